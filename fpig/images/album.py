"""What an image index's file holds: each picture's name, digest, thumbnail and descriptor."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fpig.images.intake import GivenFile
from fpig.store.connection import damaged
from fpig.store.file import Transaction
from fpig.vectors.index import VectorIndex

EMPTY: dict[str, object] = {"files": [], "digests": []}
_RECALL = 0.99


class Descriptor(NamedTuple):
    features: np.ndarray
    thumbnail: bytes


@dataclass
class Album:
    """A picture's number is its position in `files`, where a removed one has left None."""

    files: list[str | None]
    digests: list[str | None]
    vectors: VectorIndex | None
    model: str | None

    @classmethod
    def read(cls, tx: Transaction) -> "Album":
        files = tx.get_json("files")
        vectors = VectorIndex.read(tx, "vectors/") if files else None
        return cls(
            files, tx.get_json("digests"), vectors, tx.get_json("model") if "model" in tx else None
        )

    @cached_property
    def numbers(self) -> dict[str, int]:
        return {file: number for number, file in enumerate(self.files) if file is not None}

    def digests_by_name(self) -> dict[str, str]:
        return {file: str(self.digests[number]) for file, number in self.numbers.items()}

    def put(self, tx: Transaction, pictures: Sequence[tuple[GivenFile, Descriptor]]) -> None:
        """Add pictures, in place of any of the same names."""
        self.remove(tx, {file.name for file, _ in pictures} & self.numbers.keys())
        numbers = len(self.files) + np.arange(len(pictures))
        for number, (file, description) in zip(numbers.tolist(), pictures, strict=True):
            self.numbers[file.name] = number
            self.files.append(file.name)
            self.digests.append(file.digest)
            tx.put_bytes(f"thumbnails/{number}", description.thumbnail)
        features = np.array([description.features for _, description in pictures])
        if self.vectors is None:
            self.vectors = VectorIndex(recall=_RECALL).fit(features, numbers)
        else:
            self.vectors.add(features, numbers)

    def remove(self, tx: Transaction, names: Collection[str]) -> None:
        numbers = [self.numbers.pop(name) for name in names]
        for number in numbers:
            self.files[number] = self.digests[number] = None
            tx.delete(f"thumbnails/{number}")
        if numbers and self.vectors is not None:
            self.vectors.remove(numbers)

    def rename(self, tx: Transaction, moves: Mapping[str, str]) -> None:
        moves = {old: new for old, new in moves.items() if old in self.numbers}
        self.remove(tx, set(moves.values()) & self.numbers.keys())
        for old, new in moves.items():
            self.numbers[new] = self.numbers.pop(old)
            self.files[self.numbers[new]] = new

    def write(self, tx: Transaction) -> None:
        tx.put_json("files", self.files)
        tx.put_json("digests", self.digests)
        if self.vectors is not None:
            self.vectors.write(tx, "vectors/")

    def audit(self, tx: Transaction) -> None:
        numbers = sorted(self.numbers.values())
        described = [] if self.vectors is None else sorted(self.vectors.ids.tolist())
        pictured = sorted(int(key.removeprefix("thumbnails/")) for key in tx.keys("thumbnails/"))
        if not numbers == described == pictured or len(self.digests) != len(self.files):
            raise damaged(tx.path, "its pictures' names, thumbnails and descriptors do not match")
        if self.vectors is not None:
            self.vectors.check()
