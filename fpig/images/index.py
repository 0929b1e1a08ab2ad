"""Find the pictures in a folder that are most like a given one."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Self

import numpy as np
import pandas as pd

from fpig.errors import InputError, checked_count
from fpig.images.album import EMPTY, Album, Descriptor
from fpig.images.features import describe_source, thumbnail
from fpig.images.intake import (
    GivenFile,
    Intake,
    absolute,
    commit_in_batches,
    is_gone,
    names_under,
    required_names,
)
from fpig.images.networks import ModelName, Network, load_network, model_key
from fpig.images.reading import (
    IMAGE_SUFFIXES,
    Paths,
    Picture,
    check_any_readable,
    list_files,
    path_list,
)
from fpig.progress import Progress, no_progress
from fpig.store.file import Store, Transaction
from fpig.store.index import Index

_COMMIT_SECONDS = 30.0


class ImageIndex(Index[Album]):
    """Pictures, searchable by their colours and shapes. Make one with `create` or `open`.

    A picture's id is its file's path. The index keeps a thumbnail of each, so results can be
    shown after the files have moved.

    Attributes
    ----------
    unreadable : list of str
        Why each file that the last `create` or `add` left out could not be read.

    Examples
    --------
    >>> from PIL import Image
    >>> for colour in ("red", "blue"):
    ...     Image.new("RGB", (64, 64), colour).save(f"{colour}.png")
    >>> index = ImageIndex.create("colours.fpig", ["red.png", "blue.png"])
    >>> index.search(Image.new("RGB", (9, 9), "navy"), k=1)["file"][0].endswith("blue.png")
    True
    >>> index.remove("red.png"), len(index), "blue.png" in index
    (1, 1, True)
    """

    _KIND = "images"

    def __init__(self, store: Store) -> None:
        super().__init__(store)
        self.unreadable: list[str] = []

    @classmethod
    def create(
        cls,
        path: str | os.PathLike[str],
        images: Paths,
        *,
        model: ModelName | None = None,
        replace: bool = False,
        progress: Progress = no_progress,
    ) -> Self:
        """Index pictures in a new file. `add` resumes an interrupted call.

        Parameters
        ----------
        path : str or path
        images : path or list of paths
            Image files, or folders of them.
        model : str or path, optional
            A pretrained network, by its name on the Hugging Face hub or its folder. It tells
            subjects apart, and needs the `pretrained` extra.
        replace : bool, default=False
            Replace an image index at `path`. It stays whole until the new one is finished.
        progress : callable, optional
            As for `PairIndex.create`.

        Returns
        -------
        ImageIndex
        """
        files = list_files(images, IMAGE_SUFFIXES)
        check_any_readable(files)
        start = EMPTY if model is None else EMPTY | {"model": model_key(model)}
        with Store.build(path, cls._KIND, start, replace) as store:
            unreadable = cls(store).add(files, model=model, progress=progress).unreadable
        index = cls(Store(path, cls._KIND))
        index.unreadable = unreadable
        return index

    def add(
        self, images: Paths, *, model: ModelName | None = None, progress: Progress = no_progress
    ) -> Self:
        """Index new and changed pictures, follow moved ones, and drop those deleted from a folder.

        Parameters
        ----------
        images : path or list of paths
            Image files, or folders of them. Only these folders are searched for deletions.
        model : str or path, optional
            The index's own model. It is downloaded only if it is named here.
        progress : callable, optional
            As for `PairIndex.create`.

        Returns
        -------
        self : ImageIndex
        """
        if model is not None and model_key(model) != self.model:
            raise InputError(
                f"{self._store.path} was made with {self.model or 'no model'}. "
                "Replace the index to change that."
            )
        network = self._network(may_download=model is not None)

        def described(file: GivenFile) -> Descriptor:
            features, small = describe_source(file.path, network)
            return Descriptor(features, thumbnail(small))

        paths, intake, known = (
            path_list(images),
            Intake(progress),
            self._current().digests_by_name(),
        )
        files, moves = intake.identify(list_files(paths, IMAGE_SUFFIXES), known)
        inside = (name for path in paths if path.is_dir() for name in names_under(known, path))
        deleted = set(filter(is_gone, inside))
        if moves or deleted:
            with self._editing() as (tx, album):
                album.rename(tx, moves)
                album.remove(tx, deleted & album.numbers.keys())
            known = album.digests_by_name()
        changed = [file for file in files if known.get(file.name) != file.digest]
        with intake.reading("Reading images", described, changed) as results:
            commit_in_batches(results, self._commit, _COMMIT_SECONDS)
        self.unreadable = intake.unreadable
        intake.warn()
        return self

    def remove(self, images: Paths) -> int:
        """Remove pictures from the index. If any is not in it, none is removed.

        Parameters
        ----------
        images : path or list of paths
            Indexed files, or folders of them. They are not touched, and need not exist.

        Returns
        -------
        int
            How many were removed.
        """
        with self._editing() as (tx, album):
            names = required_names(album.numbers, images)
            album.remove(tx, names)
        return len(names)

    def search(self, image: Picture, k: int = 10) -> pd.DataFrame:
        """Find the pictures most like one.

        Parameters
        ----------
        image : path, Pillow image or array
        k : int, default=10

        Returns
        -------
        DataFrame
            rank (from 1), file and distance, nearest first.
        """
        k, album = checked_count("k", k), self._current()
        query = describe_source(image, self._network(may_download=False))[0]
        if album.vectors is None:
            raise InputError(f"{self._store.path} holds no images yet. Index them again to resume.")
        distances, numbers = album.vectors.search(query[None], k)
        files = pd.Series([album.files[number] for number in numbers[0]], dtype=object)
        ranks = np.arange(1, len(files) + 1)
        return pd.DataFrame({"rank": ranks, "file": files, "distance": distances[0]})

    def thumbnails(self, files: list[str]) -> list[bytes]:
        """Read stored thumbnails.

        Parameters
        ----------
        files : list of str
            Names as `search` or `files` gives them.

        Returns
        -------
        list of bytes
            A JPEG for each.
        """
        with self._store.read() as tx:
            numbers = self._state_in(tx).numbers
            if unknown := [file for file in files if file not in numbers]:
                raise InputError(f"{unknown[0]} is not in {self._store.path}.")
            return [tx.get_bytes(f"thumbnails/{numbers[file]}") for file in files]

    @property
    def files(self) -> list[str]:
        """The pictures' paths."""
        return list(self._current().numbers)

    @property
    def model(self) -> str | None:
        """The pretrained network that describes the pictures, if any."""
        return self._current().model

    def __len__(self) -> int:
        return len(self._current().numbers)

    def __contains__(self, id_: object) -> bool:
        return isinstance(id_, str | os.PathLike) and absolute(id_) in self._current().numbers

    def _read_state(self, tx: Transaction, earlier: Album | None) -> Album:
        return Album.read(tx)

    def _summary(self) -> dict[str, Any]:
        return {"images": len(self)} | ({"model": self.model} if self.model else {})

    def _network(self, may_download: bool) -> Network | None:
        """A file must not make its reader download anything, so its model is only looked up."""
        return None if self.model is None else load_network(self.model, may_download)

    def _audit(self, tx: Transaction) -> None:
        Album.read(tx).audit(tx)

    def _erase_removed(self) -> None:
        with self._editing() as (_, album):
            if album.vectors is not None:
                album.vectors.compact()

    @contextmanager
    def _editing(self) -> Iterator[tuple[Transaction, Album]]:
        with self._store.write() as tx:
            album = Album.read(tx)
            yield tx, album
            album.write(tx)

    def _commit(self, pictures: list[tuple[GivenFile, Descriptor]]) -> None:
        with self._editing() as (tx, album):
            album.put(tx, pictures)
