"""Changes to a file's entries that are kept in memory only."""

from fpig.store.connection import Entries

Changes = dict[str, bytes | None]
"""The new value of each changed key, or None for one that is deleted."""


class Overlay:
    """Reads as `Entries` would after the `changes`, to which it adds any further ones."""

    def __init__(self, entries: Entries, changes: Changes) -> None:
        self._entries, self._changes = entries, changes

    def get(self, key: str) -> bytes | None:
        return self._changes[key] if key in self._changes else self._entries.get(key)

    def __contains__(self, key: str) -> bool:
        return self._changes[key] is not None if key in self._changes else key in self._entries

    def __setitem__(self, key: str, value: bytes) -> None:
        self._changes[key] = value

    def __delitem__(self, key: str) -> None:
        self._changes[key] = None

    def keys_from(self, prefix: str) -> list[str]:
        changed = {key for key in self._changes if key.startswith(prefix)}
        keys = changed.union(self._entries.keys_from(prefix))
        return sorted(key for key in keys if self._changes.get(key, b"") is not None)

    def delete_from(self, prefix: str) -> None:
        self._changes.update(dict.fromkeys(self.keys_from(prefix)))
