"""Arrays, JSON and bytes under text keys, kept in checksummed blocks."""

import json
import math
import secrets
import zlib
from collections.abc import Iterable, Sequence
from typing import Any, cast

import numpy as np

from fpig.errors import StoreError
from fpig.store.connection import Connection, Entries, damaged
from fpig.store.overlay import Changes, Overlay

FORMAT_VERSION = 2
BLOCK_BYTES = 1 << 16
_PLAIN_KINDS = "biufSUMm"
_HEAD = "head"
_VALUES = "v/"
_BLOCKS = "b/"
_KEY_END = "\x1f"


def _checksum(key: str, content: Any = b"") -> int:
    # The key takes part, so that a sound block reached by a damaged pointer fails too.
    return zlib.crc32(content, zlib.crc32(key.encode()))


class Transaction:
    """One state of a file. Get one from `Store.read`, `Store.write` or `Store.create`.

    Attributes
    ----------
    kind : str
        What the file holds.
    generation : int
        Names the state: equal numbers mean equal contents. A write shows the state it began
        from until it has committed, and its own afterwards.
    """

    def __init__(self, connection: Connection, new_kind: str | None = None) -> None:
        self.path = connection.path
        self._entries: Entries | Overlay = Entries(connection)
        self._changed = new_kind is not None
        head: Any = {"version": FORMAT_VERSION, "kind": new_kind, "generation": 0, "keys": 0}
        if new_kind is None:
            head = json.loads(bytes(self._get(_HEAD)))
        if head["version"] > FORMAT_VERSION:
            raise StoreError(
                f"{self.path} has format version {head['version']}, but this release of fpig "
                f"reads up to version {FORMAT_VERSION}. Upgrade fpig to open it."
            )
        self.version: int = head["version"]
        self.kind: str = head["kind"]
        self.generation: int = head["generation"]
        self._key_digest: int = head["keys"]

    def put_array(self, key: str, array: np.ndarray, block_bytes: int = BLOCK_BYTES) -> None:
        """Store an array of numbers, times or fixed-width text, in blocks that are read whole."""
        array = np.asarray(array)
        if array.dtype.kind not in _PLAIN_KINDS:
            raise TypeError(f"Cannot store {key!r}: {array.dtype} is not a plain type.")
        array = np.asarray(array, dtype=array.dtype.newbyteorder("<"), order="C")
        content = array.reshape(-1).view(np.uint8)
        self.delete(key)
        self._changed = True
        self._key_digest += _checksum(_VALUES + key)
        unusual = [block_bytes] if block_bytes != BLOCK_BYTES else []
        layout = json.dumps([array.dtype.str, array.shape, *unusual]).encode()
        self._put(_VALUES + key, layout + b"\n" + content[:block_bytes].tobytes())
        for block in range(1, math.ceil(len(content) / block_bytes)):
            self._put(_block_key(key, block), content[block * block_bytes :][:block_bytes].data)

    def get_array(self, key: str, spans: Iterable[Sequence[int]] | None = None) -> np.ndarray:
        """Return an array or, reading only their blocks, its rows in each (start, stop) span."""
        entry = self._get(_VALUES + key)
        layout = bytes(entry[:512]).partition(b"\n")[0]
        code, shape, *unusual = json.loads(layout)
        block_bytes = unusual[0] if unusual else BLOCK_BYTES
        dtype = np.dtype(code)
        if dtype.kind not in _PLAIN_KINDS:
            raise damaged(self.path, f"{key!r} is not a plain array")
        runs = [range(shape[0] if shape else 1)]
        if spans is not None:
            runs = [runs[0][start:stop] for start, stop in spans]
            shape[0] = sum(map(len, runs))
        array = np.empty(shape, dtype)
        content = array.reshape(-1).view(np.uint8).data
        row_bytes, done = math.prod(shape[1:]) * dtype.itemsize, 0
        for run in runs:
            at, end = run.start * row_bytes, run.stop * row_bytes
            while at < end:
                block, skip = divmod(at, block_bytes)
                piece = self._get(_block_key(key, block)) if block else entry[len(layout) + 1 :]
                piece = piece[skip : skip + end - at]
                if not piece:
                    raise damaged(self.path, f"{key!r} is shorter than its stated size")
                content[done : done + len(piece)] = piece
                at, done = at + len(piece), done + len(piece)
        return array.astype(dtype.newbyteorder("="), copy=False)

    def put_bytes(self, key: str, content: bytes) -> None:
        self.put_array(key, np.frombuffer(content, np.uint8))

    def get_bytes(self, key: str) -> bytes:
        return self.get_array(key).tobytes()

    def put_json(self, key: str, value: Any) -> None:
        self.put_bytes(key, json.dumps(value, separators=(",", ":")).encode())

    def get_json(self, key: str) -> Any:
        return json.loads(self.get_bytes(key))

    def __contains__(self, key: str) -> bool:
        return _VALUES + key in self._entries

    def keys(self, prefix: str = "") -> list[str]:
        """Return the keys that start with `prefix`, sorted."""
        return [key.removeprefix(_VALUES) for key in self._entries.keys_from(_VALUES + prefix)]

    def delete(self, key: str) -> None:
        """Delete a value, if it is there."""
        if key in self:
            self._changed = True
            self._key_digest -= _checksum(_VALUES + key)
            del self._entries[_VALUES + key]
            self._entries.delete_from(_BLOCKS + key + _KEY_END)

    def delete_prefix(self, prefix: str) -> None:
        for key in self.keys(prefix):
            self.delete(key)

    def check_keys(self) -> None:
        """Raise if a key has vanished or changed, which no block's checksum could show."""
        # A sum, because under exclusive-or the checksums of numbered keys cancel.
        digest = sum(_checksum(str(key)) for key in self._entries.keys_from(_VALUES))
        if digest != self._key_digest:
            raise damaged(self.path, "its list of keys fails its checksum")

    def check_blocks(self) -> None:
        """Raise if any block is missing or fails its checksum."""
        for key in self.keys():
            self.get_array(key)

    def overlay(self, changes: Changes) -> None:
        """From now on, see the file as if it had these changes, and keep further ones there."""
        self._entries = Overlay(cast(Entries, self._entries), changes)

    def seal(self) -> int:
        """Write the head of a changed file, and return the generation that a commit will give."""
        if not self._changed and self.version == FORMAT_VERSION:
            return self.generation
        # A counter would repeat in a file that was rebuilt, or restored from a copy.
        generation = secrets.randbits(53)
        head = {"version": FORMAT_VERSION, "kind": self.kind, "generation": generation}
        self._put(_HEAD, json.dumps({**head, "keys": self._key_digest}).encode())
        return generation

    def _put(self, key: str, content: bytes | memoryview) -> None:
        self._entries[key] = _checksum(key, content).to_bytes(4, "little") + content

    def _get(self, key: str) -> memoryview:
        entry = self._entries.get(key)
        if not isinstance(entry, bytes):
            raise damaged(self.path, f"the block {key!r} is missing")
        content = memoryview(entry)[4:]
        if _checksum(key, content).to_bytes(4, "little") != entry[:4]:
            raise damaged(self.path, f"the block {key!r} fails its checksum")
        return content


def _block_key(key: str, block: int) -> str:
    return f"{_BLOCKS}{key}{_KEY_END}{block}"
