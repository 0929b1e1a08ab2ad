"""The one way in which long work reports its progress."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext

Advance = Callable[..., None]
"""Is called with the amount of work just done, or with nothing for one item."""

Progress = Callable[[str, float | None], AbstractContextManager[Advance]]
"""Is called with a step's name and total, which is None if not known, and yields an `Advance`."""


def no_progress(description: str, total: float | None) -> AbstractContextManager[Advance]:
    return nullcontext(lambda amount=1: None)
