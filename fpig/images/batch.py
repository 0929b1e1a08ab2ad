"""Working through many pictures on all cores, and making small copies of them."""

import base64
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from typing import TypeVar

import cv2
import numpy as np

from fpig.numerics.threads import map_ahead, serial_blas, thread_count

Item = TypeVar("Item")
Result = TypeVar("Result")


@contextmanager
def in_parallel(
    work: Callable[[Item], Result], items: Iterable[Item]
) -> Iterator[Iterator[Result]]:
    """Yield an iterator of `work(item)`, in order, of which only a few are in memory at once."""
    threads = thread_count()
    with (
        serial_blas(),
        _serial_opencv(),
        closing(map_ahead(work, items, threads, 2 * threads)) as results,
    ):
        yield results


@contextmanager
def _serial_opencv() -> Iterator[None]:
    threads = cv2.getNumThreads()
    cv2.setNumThreads(1)
    try:
        yield
    finally:
        if threads > 1:  # As in `serial_blas`.
            cv2.setNumThreads(threads)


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
