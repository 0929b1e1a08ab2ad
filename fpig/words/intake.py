"""Reading scans into a word index, a few pages a transaction."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from fpig.errors import InputError
from fpig.images.intake import GivenFile, Intake, commit_in_batches
from fpig.images.reading import ImageFile
from fpig.store.file import Store
from fpig.words.pages import PageContent, analyse, delete_page, put_page, read_pages, write_page

_COMMIT_SECONDS = 1.0


class _Task(NamedTuple):
    file: GivenFile
    page: int
    opened: ImageFile


def take_in(store: Store, paths: Sequence[Path], intake: Intake) -> None:
    """Store the pages that the index lacks. A file that has only been moved is renamed instead."""
    with store.read() as tx:
        known = {page.file: page.digest for page in read_pages(tx)}
    files, moves = intake.identify(paths, known)
    if moves:
        _rename(store, moves)
    with store.read() as tx:
        present = {(page.file, page.digest, page.page) for page in read_pages(tx)}
    with intake.reading("Counting pages", lambda file: len(ImageFile(file.path)), files) as counts:
        wanted = [
            (file, page)
            for file, count in counts
            for page in range(1, count + 1)
            if (file.name, file.digest, page) not in present
        ]
    with intake.reading("Reading pages", _read, _opened(wanted, intake), len(wanted)) as results:
        commit_in_batches(results, partial(_commit, store), _COMMIT_SECONDS)


def _rename(store: Store, moves: dict[str, str]) -> None:
    overwritten = set(moves.values())
    with store.write() as tx:
        for page in read_pages(tx):
            if page.file in moves:
                put_page(tx, replace(page, file=moves[page.file]))
            elif page.file in overwritten:
                delete_page(tx, page)


def _opened(wanted: Sequence[tuple[GivenFile, int]], intake: Intake) -> Iterator[_Task]:
    """Open each file once for all of its pages."""
    for file, group in groupby(wanted, lambda task: task[0]):
        try:
            opened = ImageFile(file.path)
        except InputError as error:
            intake.unreadable.append(str(error))
        else:
            yield from (_Task(file, page, opened) for _, page in group)


def _read(task: _Task) -> PageContent:
    return analyse(task.opened.read(task.page), task.opened.pixel_aspect(task.page))


def _commit(store: Store, batch: list[tuple[_Task, PageContent]]) -> None:
    """Store finished pages, in place of any that came from an earlier version of their file."""
    digests = {task.file.name: task.file.digest for task, _ in batch}
    with store.write() as tx:
        present = set()
        for page in read_pages(tx):
            if digests.get(page.file, page.digest) != page.digest:
                delete_page(tx, page)
            else:
                present.add((page.file, page.page))
        for (file, number, _), content in batch:
            # Another process may have stored it meanwhile.
            if (file.name, number) not in present:
                write_page(tx, file.name, number, file.digest, content)
