"""Reading scans into an index, a few pages a transaction, so that an interrupted run can resume."""

import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path

from fpig.errors import InputError
from fpig.images.batch import Progress, absolute, digest, in_parallel
from fpig.images.reading import ImageFile
from fpig.store.file import Store
from fpig.words.pages import (
    Page,
    PageContent,
    analyse,
    delete_page,
    put_page,
    read_pages,
    write_page,
)

_COMMIT_SECONDS = 1.0


@dataclass(frozen=True)
class _Task:
    path: Path
    digest: str
    page: int


def take_in(store: Store, files: Sequence[Path], progress: Progress) -> list[str]:
    """Store the pages that the index lacks. Returns a message for each that cannot be read."""
    faults: list[str] = []
    tasks = _plan(store, files, faults)
    done: list[tuple[_Task, PageContent]] = []
    committed = time.monotonic()
    try:
        with (
            progress("Reading pages", len(tasks)) as advance,
            in_parallel(_read, _opened(tasks)) as results,
        ):
            for task, result in zip(tasks, results, strict=True):
                if isinstance(result, InputError):
                    faults.append(str(result))
                else:
                    done.append((task, result))
                if time.monotonic() > committed + _COMMIT_SECONDS:
                    _commit(store, done)
                    committed = time.monotonic()
                advance()
    finally:
        _commit(store, done)
    return faults


def _plan(store: Store, files: Sequence[Path], faults: list[str]) -> list[_Task]:
    """List the pages to read. A file that has only been moved is renamed in the index instead."""
    with store.read() as tx:
        pages = read_pages(tx)
    by_digest: dict[str, list[Page]] = defaultdict(list)
    for page in pages:
        by_digest[page.digest].append(page)
    tasks, moved = [], []
    for path in files:
        try:
            content, count = digest(path), len(ImageFile(path))
        except InputError as error:
            faults.append(str(error))
            continue
        name, twins = absolute(path), by_digest[content]
        known = {page.file for page in twins}
        same = [other for other in known if Path(other).resolve() == path.resolve()]
        gone = sorted(other for other in known if not Path(other).exists())
        if same:
            name = same[0]
        elif gone:
            twins[:] = [replace(at, file=name) if at.file == gone[0] else at for at in twins]
            moved += [page for page in twins if page.file == name]
        have = {page.page for page in twins if page.file == name}
        tasks += [_Task(path, content, page) for page in range(1, count + 1) if page not in have]
    if moved:
        renamed = {page.file: page.digest for page in moved}
        with store.write() as tx:
            for page in pages:
                if renamed.get(page.file, page.digest) != page.digest:
                    delete_page(tx, page)
            for page in moved:
                put_page(tx, page)
    return tasks


def _opened(tasks: Sequence[_Task]) -> Iterator[tuple[ImageFile | InputError, int]]:
    """Open each file once for all of its pages."""
    for path, group in groupby(tasks, lambda task: task.path):
        file: ImageFile | InputError
        try:
            file = ImageFile(path)
        except InputError as error:
            file = error
        yield from ((file, task.page) for task in group)


def _read(opened: tuple[ImageFile | InputError, int]) -> PageContent | InputError:
    file, page = opened
    if isinstance(file, InputError):
        return file
    try:
        return analyse(file.read(page))
    except InputError as error:
        return error


def _commit(store: Store, done: list[tuple[_Task, PageContent]]) -> None:
    """Store finished pages, in place of any that came from an earlier version of their file."""
    batch = done.copy()
    done.clear()
    if not batch:
        return
    digests = {absolute(task.path): task.digest for task, _ in batch}
    with store.write() as tx:
        present = set()
        for page in read_pages(tx):
            if digests.get(page.file, page.digest) != page.digest:
                delete_page(tx, page)
            else:
                present.add((page.file, page.page))
        for task, content in batch:
            # Another process may have stored it meanwhile.
            if (absolute(task.path), task.page) not in present:
                write_page(tx, absolute(task.path), task.page, task.digest, content)
