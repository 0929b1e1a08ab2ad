"""Working through many image files on all cores."""

import base64
import hashlib
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import TypeVar

import cv2
import numpy as np

from fpig.errors import InputError
from fpig.numerics.threads import serial_blas, thread_count

Item = TypeVar("Item")
Result = TypeVar("Result")
# Given a step's name and size, opens a context that yields a function to call after each item.
Progress = Callable[[str, int], AbstractContextManager[Callable[[], None]]]


def no_progress(description: str, total: int) -> AbstractContextManager[Callable[[], None]]:
    return nullcontext(lambda: None)


@contextmanager
def in_parallel(
    work: Callable[[Item], Result], items: Iterable[Item]
) -> Iterator[Iterator[Result]]:
    """Yield an iterator of `work(item)`, in order, of which only a few are in memory at once."""
    threads = thread_count()
    pool = ThreadPoolExecutor(threads)

    def results() -> Iterator[Result]:
        running: deque[Future[Result]] = deque()
        for item in items:
            running.append(pool.submit(work, item))
            if len(running) > 2 * threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()

    with serial_blas(), _serial_opencv():
        try:
            yield results()
        finally:
            pool.shutdown(cancel_futures=True)


@contextmanager
def _serial_opencv() -> Iterator[None]:
    threads = cv2.getNumThreads()
    cv2.setNumThreads(1)
    try:
        yield
    finally:
        if threads > 1:  # As in `serial_blas`.
            cv2.setNumThreads(threads)


def absolute(path: str | os.PathLike[str]) -> str:
    """Return the name under which an index knows a file."""
    return os.path.abspath(path)  # noqa: PTH100  (Path.resolve would follow the user's links.)


def digest(path: Path) -> str:
    """Return a fingerprint of a file's content."""
    try:
        if path.exists() and not path.is_file():
            raise InputError(f"Cannot read {path}: it is not a file.")
        with path.open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()[:32]
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error


def to_jpeg(image: np.ndarray, quality: int) -> bytes:
    """Compress a grey or RGB array."""
    channels = image[..., ::-1] if image.ndim == 3 else image
    return cv2.imencode(".jpg", channels, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()


def from_jpeg(content: bytes) -> np.ndarray:
    """Decompress a grey array."""
    return np.asarray(cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_GRAYSCALE))


def data_uri(jpeg: bytes) -> str:
    return "data:image/jpeg;base64," + base64.b64encode(jpeg).decode()


def reduced(image: np.ndarray, scale: float) -> np.ndarray:
    """Return an image scaled down, or as it is if `scale` is one or more."""
    if scale >= 1:
        return image
    size = [max(1, round(side * scale)) for side in image.shape[1::-1]]
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA)
