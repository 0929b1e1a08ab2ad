"""Taking files into a word or image index: which are new or moved, reading and committing them."""

import hashlib
import os
import time
import warnings
from collections import defaultdict
from collections.abc import Callable, Collection, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple, TypeVar

from fpig.errors import FpigWarning, InputError
from fpig.images.batch import in_parallel
from fpig.images.reading import Paths
from fpig.progress import Progress

Item = TypeVar("Item")
Result = TypeVar("Result")


class GivenFile(NamedTuple):
    """A file, the name under which an index knows it, and a fingerprint of its content."""

    path: Path
    name: str
    digest: str


class Intake:
    """One run over some files. `unreadable` says why each that was left out could not be read."""

    def __init__(self, progress: Progress) -> None:
        self.unreadable: list[str] = []
        self._progress = progress

    def identify(
        self, files: Sequence[Path], known: Mapping[str, str]
    ) -> tuple[list[GivenFile], dict[str, str]]:
        """Return the files, and the new name of each `known` one that has only been moved.

        `known` maps names to digests.
        """
        twins = defaultdict(list)
        for name, digest in sorted(known.items()):
            twins[digest].append(name)
        given, moves = [], {}
        with self.reading("Checking files", _digest, files) as digests:
            for path, digest in digests:
                name = absolute(path)
                if known.get(name) != digest:
                    linked = (old for old in twins[digest] if Path(old).resolve() == path.resolve())
                    name = next(linked, name)
                gone = (old for old in twins[digest] if old not in moves and is_gone(old))
                if known.get(name) != digest and (old_name := next(gone, None)):
                    moves[old_name] = name
                given.append(GivenFile(path, name, digest))
        return given, moves

    @contextmanager
    def reading(
        self,
        step: str,
        read: Callable[[Item], Result],
        items: Iterable[Item],
        total: int | None = None,
    ) -> Iterator[Iterator[tuple[Item, Result]]]:
        """Yield an iterator of the items that can be read, each with its result, in order."""

        def attempt(item: Item) -> tuple[Item, Result | InputError]:
            try:
                return item, read(item)
            except InputError as error:
                return item, error

        def readable() -> Generator[tuple[Item, Result], None, None]:
            for item, result in results:
                if isinstance(result, InputError):
                    self.unreadable.append(str(result))
                else:
                    yield item, result
                advance()

        total = len(items) if isinstance(items, Sequence) else total
        with (
            self._progress(step, total) as advance,
            in_parallel(attempt, items) as results,
            closing(readable()) as found,
        ):
            yield found

    def warn(self) -> None:
        for fault in self.unreadable:
            warnings.warn(fault, FpigWarning, stacklevel=4)


def commit_in_batches(
    results: Iterable[Result], commit: Callable[[list[Result]], None], seconds: float
) -> None:
    """Commit every few seconds and when interrupted, so that a later run can resume."""
    waiting: list[Result] = []
    due = time.monotonic() + seconds
    try:
        for result in results:
            waiting.append(result)
            if time.monotonic() > due:
                batch, waiting = waiting, []
                commit(batch)
                due = time.monotonic() + seconds
    finally:
        if waiting:
            commit(waiting)


def absolute(path: str | os.PathLike[str]) -> str:
    """Return the name under which an index knows a file."""
    return os.path.abspath(path)  # noqa: PTH100  (Path.resolve would follow the user's links.)


def is_gone(name: str) -> bool:
    """Say whether a file has surely been deleted or moved, and is not just out of reach."""
    try:
        Path(name).stat()
    except OSError as error:
        return isinstance(error, FileNotFoundError | NotADirectoryError)
    return False


def names_under(names: Collection[str], path: str | os.PathLike[str]) -> list[str]:
    """Return the indexed names of a file, or of the files in a folder."""
    for spelled in (absolute(path), os.path.realpath(path)):
        if spelled in names:
            return [spelled]
        folder = spelled.rstrip(os.sep) + os.sep
        if inside := [name for name in names if name.startswith(folder)]:
            return inside
    return []


def required_names(names: Collection[str], paths: Paths) -> set[str]:
    """Return `names_under` some paths, or raise an error that names one with none."""
    found = set()
    for path in [paths] if isinstance(paths, str | os.PathLike) else paths:
        # An empty name, as from a script's unset variable, would mean the whole current folder.
        if not os.fspath(path) or not (own := names_under(names, path)):
            raise InputError(f"The index has no file {os.fspath(path)!r}.")
        found.update(own)
    return found


def _digest(path: Path) -> str:
    try:
        if path.exists() and not path.is_file():
            raise InputError(f"Cannot read {path}: it is not a file.")
        with path.open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()[:32]
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
