"""Image and PDF files: finding them, and decoding their pages to 8-bit arrays."""

import os
import re
import threading
import weakref
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pypdfium2
from PIL import Image, ImageOps, UnidentifiedImageError

from fpig.errors import InputError

Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]
Picture = str | os.PathLike[str] | Image.Image | np.ndarray

MAX_PIXELS = 175_000_000  # An A2 sheet at 600 dpi has 139 million.
IMAGE_SUFFIXES = frozenset(
    ".png .jpg .jpeg .jp2 .j2k .jpx .jpf .tif .tiff .bmp .webp .gif .pbm .pgm .ppm".split()  # noqa: SIM905
)
PAGE_SUFFIXES = IMAGE_SUFFIXES | {".pdf"}
# Named, because some of Pillow's other decoders start programs.
_FORMATS = ("JPEG", "PNG", "TIFF", "JPEG2000", "BMP", "WEBP", "GIF", "PPM")
_PDF_DPI = 300
_NEARLY_WHITE = 225
_SUBFILE_TYPE, _PHOTOMETRIC, _ORIENTATION = 254, 262, 274
_PDFIUM = threading.RLock()  # PDFium may not be called from two threads at once.


def path_list(paths: Paths) -> list[Path]:
    return list(map(Path, [paths] if isinstance(paths, str | os.PathLike) else paths))


def list_files(paths: Paths, suffixes: frozenset[str]) -> list[Path]:
    """Return the files named, each once, with folders replaced by their images in natural order."""
    found: dict[Path, Path] = {}
    for path in path_list(paths):
        files = sorted(_walk(path, suffixes), key=_natural) if path.is_dir() else [path]
        if not files:
            raise InputError(f"{path} holds no images ({', '.join(sorted(suffixes))}).")
        for file in files:
            found.setdefault(file.resolve(), file)
    return list(found.values())


def check_any_readable(files: list[Path]) -> None:
    """Raise the first file's fault if no page at all can be read, before an index is replaced."""
    faults = []
    for file in files:
        try:
            ImageFile(file).read(1, "L", least=64)
            return
        except InputError as error:
            faults.append(error)
    raise faults[0] if faults else InputError("There are no images to index.")


def _walk(folder: Path, suffixes: frozenset[str]) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith(".")]
        for name in names:
            if not name.startswith(".") and Path(name).suffix.lower() in suffixes:
                yield Path(parent, name)


def _natural(path: Path) -> list[list[str | int]]:
    """Sort p2 before p10."""
    return [
        [int(run) if at % 2 else run.casefold() for at, run in enumerate(re.split(r"(\d+)", part))]
        for part in path.parts
    ]


@contextmanager
def _naming(name: str) -> Iterator[None]:
    """Turn a decoder's failure, which may be of any type, into an error that names the file."""
    try:
        yield
    except InputError as error:
        raise InputError(f"Cannot read {name}: {error}") from None
    except Image.DecompressionBombError:
        raise InputError(f"Cannot read {name}: it has more than {MAX_PIXELS:,} pixels.") from None
    except UnidentifiedImageError:
        raise InputError(f"Cannot read {name}: it is not an image of a known format.") from None
    except Exception as error:
        cause = getattr(error, "strerror", None) or str(error) or type(error).__name__
        raise InputError(f"Cannot read {name}: {cause.rstrip('.')}.") from error


def _check_size(width: float, height: float) -> None:
    if width * height > MAX_PIXELS:
        raise InputError(f"{width:.0f} × {height:.0f} is more than {MAX_PIXELS:,} pixels.")


class ImageFile:
    """An open image or PDF, whose pages any thread may read. It closes when it is dropped."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)
        self._pdf = None
        with _naming(str(path)):
            if self.path.exists() and not self.path.is_file():
                raise InputError("it is not a file.")
            if self.path.suffix.lower() == ".pdf":
                self.path.stat()
                with _PDFIUM:
                    self._pdf = pypdfium2.PdfDocument(self.path)
                    self._frames = list(range(len(self._pdf)))
                weakref.finalize(self, _close_pdf, self._pdf)
            else:
                # Given a path, Pillow maps a plain TIFF into memory, and garbles a rotated one.
                stream = self.path.open("rb")
                weakref.finalize(self, stream.close)
                self._image = Image.open(stream, formats=_FORMATS)
                self._lock = threading.Lock()
                self._frames = _page_frames(self._image)

    def __len__(self) -> int:
        return len(self._frames)

    def read(self, page: int = 1, mode: str = "L", least: int | None = None) -> np.ndarray:
        """Return a page (from 1), upright, in mode "L" or "RGB".

        With `least`, a JPEG may come reduced, to no less than that many pixels a side.
        """
        with _naming(f"page {page} of {self.path}" if len(self) > 1 else str(self.path)):
            if not 1 <= page <= len(self):
                raise InputError(f"it has no page {page}.")
            if self._pdf is not None:
                with _PDFIUM:
                    return _to_array(_render(self._pdf, page - 1), mode)
            with self._lock:
                self._image.seek(self._frames[page - 1])
                _check_size(*self._image.size)
                self._image.draft(mode, (least, least) if least else None)
                pixels = _to_array(ImageOps.exif_transpose(self._image), mode)
                # Pillow inverts the other depths itself.
                is_deep = self._image.mode.startswith("I")
                tags = getattr(self._image, "tag_v2", {})
                return 255 - pixels if is_deep and tags.get(_PHOTOMETRIC) == 0 else pixels

    def pixel_aspect(self, page: int = 1) -> float:
        """Return the height of an upright page's pixels over their width: about 2 for a fax."""
        if self._pdf is not None:
            return 1.0
        with _naming(str(self.path)), self._lock:
            self._image.seek(self._frames[page - 1])
            across, down = map(float, self._image.info.get("dpi", (1, 1)))
            is_turned = self._image.getexif().get(_ORIENTATION) in range(5, 9)
        aspect = across / down if across > 0 and down > 0 else 1.0
        return aspect ** (-1 if is_turned else 1) if 1.05 < max(aspect, 1 / aspect) <= 4 else 1.0


def _close_pdf(pdf: pypdfium2.PdfDocument) -> None:
    with _PDFIUM:
        pdf.close()


def _page_frames(image: Image.Image) -> list[int]:
    """Return the frames that are pages: a TIFF's, less its thumbnails and pyramid levels."""
    if image.format != "TIFF":
        return [0]
    frames = []
    for frame in range(getattr(image, "n_frames", 1)):
        image.seek(frame)
        if not getattr(image, "tag_v2", {}).get(_SUBFILE_TYPE, 0) & 1:
            frames.append(frame)
    return frames or [0]


def _render(pdf: pypdfium2.PdfDocument, number: int) -> Image.Image:
    """Draw a PDF page at the resolution of the scan that fills it, if there is one."""
    page = pdf[number]
    try:
        width, height = page.get_size()
        scales = []
        for picture in page.get_objects(filter=[pypdfium2.raw.FPDF_PAGEOBJ_IMAGE]):
            columns, rows = picture.get_px_size()
            _check_size(columns, rows)
            left, bottom, right, top = picture.get_bounds()
            area = (right - left) * (top - bottom)
            form = picture
            while (form := form.container) is not None:  # Bounds are in the form's own units.
                a, b, c, d, _, _ = form.get_matrix().get()
                area *= abs(a * d - b * c)
            if area > 0.9 * width * height:
                scales.append((columns * rows / area) ** 0.5)
        # A coarse picture may be only the background of sharp text.
        is_scan = scales and max(scales) ** 2 * width * height > 500_000
        scale = max(scales) if is_scan else _PDF_DPI / 72
        _check_size(width * scale, height * scale)
        # Sizes are rounded up, so a rounding error must not add a row of pixels.
        bitmap = page.render(scale=scale * (1 - 1e-5))
        image = bitmap.to_pil().copy()
        bitmap.close()
        return image
    finally:
        page.close()


def _eight_bits(pixels: np.ndarray) -> np.ndarray:
    """Make the brightest pixel white: scanners often fill only 12 or 14 of their 16 bits."""
    deep = np.nan_to_num(pixels.astype(np.float32), copy=False, posinf=0).clip(0)
    deep *= 255 / max(float(deep.max()), 1e-9)
    return deep.round().astype(np.uint8)


def _on_a_ground(image: Image.Image) -> Image.Image:
    """Lay a picture on white or, if that would hide all of it, on black."""
    on_white = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image)
    grey, opacity = np.asarray(on_white.convert("L")), np.asarray(image.getchannel("A"))
    is_hidden = grey.min() > _NEARLY_WHITE and opacity.any()
    return (
        Image.alpha_composite(Image.new("RGBA", image.size, "black"), image)
        if is_hidden
        else on_white
    )


def _to_array(image: Image.Image, mode: str) -> np.ndarray:
    if image.mode.startswith(("I", "F")):
        image = Image.fromarray(_eight_bits(np.asarray(image)))  # Pillow would clip at 255.
    elif image.mode == "LAB":
        image = image.convert("RGB")
    elif image.has_transparency_data:
        image = _on_a_ground(image.convert("RGBA"))
    return np.asarray(image if image.mode == mode else image.convert(mode))


def as_picture(source: Picture, mode: str, least: int | None = None) -> np.ndarray:
    """Return a file's first page, a Pillow image or an array as 8-bit "L" or "RGB"."""
    if isinstance(source, str | os.PathLike):
        return ImageFile(source).read(1, mode, least)
    with _naming("the picture"):
        if not isinstance(source, Image.Image):
            pixels = np.asarray(source)
            if pixels.ndim not in (2, 3) or not pixels.size or pixels.dtype.kind not in "buif":
                raise InputError("give a file, a Pillow image, or an array of pixels.")
            source = Image.fromarray(pixels if pixels.dtype == np.uint8 else _eight_bits(pixels))
        return _to_array(ImageOps.exif_transpose(source), mode)
