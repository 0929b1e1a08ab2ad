"""Find the pictures in a folder that are most like a given one."""

import os
import time
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from fpig.errors import FpigWarning, InputError
from fpig.images.batch import Progress, absolute, digest, in_parallel, no_progress
from fpig.images.features import THUMBNAIL_SIDE, describe, read_small, shrunk, thumbnail
from fpig.images.reading import IMAGE_SUFFIXES, Paths, as_picture, check_any_readable, list_files
from fpig.store.file import Store, Transaction
from fpig.vectors.index import VectorIndex

_KIND = "images"
_COMMIT_SECONDS = 30.0


@dataclass(frozen=True)
class _Entry:
    file: str
    digest: str
    features: np.ndarray
    thumbnail: bytes


@dataclass
class _Album:
    """What the file holds. A picture's id is its place in `files`."""

    generation: int
    files: list[str]
    digests: list[str]
    vectors: VectorIndex | None

    @classmethod
    def read(cls, tx: Transaction) -> "_Album":
        files = tx.get_json("files")
        vectors = VectorIndex.read(tx, "vectors/") if files else None
        return cls(tx.generation, files, tx.get_json("digests"), vectors)

    def ids(self) -> dict[str, int]:
        return {file: at for at, file in enumerate(self.files)}


class ImageIndex:
    """Pictures, searchable by their colours and shapes. Make one with `create` or `open`.

    The file keeps a thumbnail of each picture, so results can be shown after the files have moved.

    Attributes
    ----------
    unreadable : list of str
        Why each file that the last `create` or `add` left out could not be read.
    """

    def __init__(self, store: Store) -> None:
        self.unreadable: list[str] = []
        self._store = store
        self._cached: _Album | None = None

    @classmethod
    def create(
        cls,
        path: str | os.PathLike[str],
        images: Paths,
        *,
        replace: bool = False,
        progress: Progress = no_progress,
    ) -> Self:
        """Index image files, or the images in folders. `add` resumes an interrupted call.

        With `replace`, the old index stays whole until the new one is finished.
        """
        files = list_files(images, IMAGE_SUFFIXES)
        check_any_readable(files)
        with Store.build(path, _KIND, {"files": [], "digests": []}, replace) as store:
            index = cls(store).add(files, progress=progress)
        index._store = Store(path, _KIND)
        return index

    @classmethod
    def open(cls, path: str | os.PathLike[str]) -> Self:
        """Open an index. It sees the pictures that other processes add."""
        return cls(Store.open(path, _KIND))

    def add(self, images: Paths, *, progress: Progress = no_progress) -> Self:
        """Index more pictures. One that is indexed already is skipped, unless it has changed."""
        files = list_files(images, IMAGE_SUFFIXES)
        album = self._album()
        known = dict(zip(album.files, album.digests, strict=True))

        def read(file: Path) -> _Entry | InputError | None:
            try:
                content = digest(file)
                if known.get(absolute(file)) == content:
                    return None
                small = read_small(file)
            except InputError as error:
                return error
            return _Entry(absolute(file), content, describe(small), thumbnail(small))

        self.unreadable = []
        entries: list[_Entry] = []
        committed = time.monotonic()
        with progress("Reading images", len(files)) as advance, in_parallel(read, files) as results:
            for result in results:
                if isinstance(result, InputError):
                    self.unreadable.append(str(result))
                    warnings.warn(str(result), FpigWarning, stacklevel=2)
                elif result is not None:
                    entries.append(result)
                if time.monotonic() > committed + _COMMIT_SECONDS:
                    self._commit(entries)
                    entries, committed = [], time.monotonic()
                advance()
        self._commit(entries)
        return self

    def search(self, image: Any, k: int = 10) -> pd.DataFrame:
        """Return rank, file and distance of the k most like a file, Pillow image or array."""
        query = describe(shrunk(as_picture(image, "RGB", 2 * THUMBNAIL_SIDE)))
        album = self._album()
        if album.vectors is None:
            raise InputError(f"{self.path} holds no images yet. Index them again to resume.")
        distances, ids = album.vectors.search(query[None], k)
        files = pd.Series([album.files[at] for at in ids[0]], dtype=object)
        return pd.DataFrame({"rank": files.index + 1, "file": files, "distance": distances[0]})

    def thumbnails(self, files: list[str]) -> list[bytes]:
        """Return the stored thumbnails of files that a search found, as JPEGs."""
        ids = self._album().ids()
        if unknown := [file for file in files if file not in ids]:
            raise InputError(f"{unknown[0]} is not in {self.path}.")
        with self._store.read() as tx:
            return [tx.get_bytes(f"thumbnails/{ids[file]}") for file in files]

    @property
    def path(self) -> Path:
        return self._store.path

    @property
    def files(self) -> list[str]:
        return list(self._album().files)

    def __len__(self) -> int:
        return len(self._album().files)

    def __repr__(self) -> str:
        return f"<ImageIndex {str(self.path)!r}>"

    def _album(self) -> _Album:
        with self._store.read() as tx:
            if self._cached is None or self._cached.generation != tx.generation:
                self._cached = _Album.read(tx)
            return self._cached

    def _commit(self, entries: list[_Entry]) -> None:
        if not entries:
            return
        with self._store.write() as tx:
            album = _Album.read(tx)
            held, places = len(album.files), album.ids()
            twins: dict[str, list[int]] = {}
            for at, content in enumerate(album.digests):
                twins.setdefault(content, []).append(at)
            ids = []
            for entry in entries:
                # A picture whose old file has gone has been moved, and keeps its place.
                left = (
                    at for at in twins.get(entry.digest, []) if not Path(album.files[at]).exists()
                )
                at = places[entry.file] if entry.file in places else next(left, len(album.files))
                album.files[at : at + 1], album.digests[at : at + 1] = [entry.file], [entry.digest]
                tx.put_bytes(f"thumbnails/{at}", entry.thumbnail)
                ids.append(at)
            rows = np.array([entry.features for entry in entries])
            if album.vectors is None:
                album.vectors = VectorIndex(recall=0.99).fit(rows, ids)
            else:
                album.vectors.remove([at for at in ids if at < held])
                album.vectors.add(rows, ids)
            album.vectors.write(tx, "vectors/")
            tx.put_json("files", album.files)
            tx.put_json("digests", album.digests)
