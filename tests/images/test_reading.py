import struct
import zlib

import numpy as np
import pytest
from PIL import Image, TiffImagePlugin

from fpig.errors import InputError
from fpig.images.reading import IMAGE_SUFFIXES, ImageFile, as_picture, list_files

GREY = np.add.outer(np.linspace(0, 200, 60), np.linspace(0, 55, 90)).round().astype(np.uint8)


def read(path, mode="L"):
    return ImageFile(path).read(1, mode).astype(int)


@pytest.mark.parametrize("ending", ["png", "jpg", "jp2", "tif", "bmp", "webp"])
@pytest.mark.parametrize("mode", ["L", "RGB"])
def test_formats_give_the_same_pixels(tmp_path, ending, mode):
    Image.fromarray(GREY).convert(mode).save(tmp_path / f"a.{ending}")
    assert np.abs(read(tmp_path / f"a.{ending}") - GREY).mean() < 1.5


@pytest.mark.parametrize("ending", ["png", "tif", "jp2"])
@pytest.mark.parametrize("scale", [257, 16], ids=["16 bits", "12 of 16 bits"])
def test_deep_grey_is_scaled_not_clipped(tmp_path, ending, scale):
    Image.fromarray(GREY.astype(np.uint16) * scale).save(tmp_path / f"a.{ending}")
    assert np.array_equal(read(tmp_path / f"a.{ending}"), GREY)


@pytest.mark.parametrize("mode", ["P", "CMYK", "RGBA", "LA", "F", "LAB"])
def test_tiff_modes(tmp_path, mode):
    Image.fromarray(GREY).convert("RGB" if mode == "LAB" else "L").convert(mode).save(
        tmp_path / "a.tif"
    )
    assert np.abs(read(tmp_path / "a.tif") - GREY).mean() < 1.5


def test_bilevel_fax(tmp_path):
    Image.fromarray(GREY > 100).save(tmp_path / "a.tif", compression="group4")
    assert np.array_equal(read(tmp_path / "a.tif"), 255 * (GREY > 100))


def test_transparent_paper_is_white(tmp_path):
    Image.fromarray(np.dstack([0 * GREY, 255 - GREY])).save(tmp_path / "a.png")
    assert np.abs(read(tmp_path / "a.png") - GREY).max() <= 1


@pytest.mark.parametrize("ending", ["jpg", "png", "tif"])
@pytest.mark.parametrize(("orientation", "turns"), [(3, 2), (6, 1), (8, 3)])
def test_exif_rotation_is_undone(tmp_path, ending, orientation, turns):
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(np.rot90(GREY, turns)).save(tmp_path / f"a.{ending}", exif=exif)
    assert np.abs(read(tmp_path / f"a.{ending}") - GREY).mean() < 1.5


def test_tiff_thumbnails_are_not_pages(tmp_path):
    with TiffImagePlugin.AppendingTiffWriter(tmp_path / "a.tif", new=True) as tiff:
        for pixels, kind in [(GREY, 0), (GREY[::4, ::4], 1), (255 - GREY, 2)]:
            Image.fromarray(pixels).save(tiff, "TIFF", tiffinfo={254: kind})
            tiff.newFrame()
    file = ImageFile(tmp_path / "a.tif")
    assert len(file) == 2
    assert np.array_equal(file.read(2), 255 - GREY)
    assert np.array_equal(file.read(1), GREY)


@pytest.mark.parametrize("dpi", [72, 150, 600])
def test_pdf_scan_keeps_its_pixels(tmp_path, dpi):
    scan = Image.fromarray(GREY).resize((901, 1203))
    scan.save(tmp_path / "a.pdf", resolution=dpi)
    assert np.abs(read(tmp_path / "a.pdf") - np.asarray(scan)).mean() < 1.5


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [13_300, 100_000])
def test_image_past_the_limit_is_refused_from_its_header(tmp_path, side):
    Image.new("L", (1, 1)).save(tmp_path / "a.png")
    content = bytearray((tmp_path / "a.png").read_bytes())
    content[16:24] = struct.pack(">II", side, side)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    (tmp_path / "a.png").write_bytes(content)
    with pytest.raises(InputError, match=r"a\.png.*more than 175,000,000 pixels"):
        read(tmp_path / "a.png")


def test_pdf_page_past_the_limit_is_refused(tmp_path):
    Image.new("L", (100, 100)).save(tmp_path / "a.pdf", resolution=1)
    with pytest.raises(InputError, match="more than 175,000,000 pixels"):
        read(tmp_path / "a.pdf")


@pytest.mark.parametrize("ending", ["png", "jpg", "jp2", "tif", "pdf"])
@pytest.mark.parametrize("share", [0, 0.6])
def test_cut_file_is_named(tmp_path, ending, share):
    path = tmp_path / f"cut.{ending}"
    Image.fromarray(np.random.default_rng(0).integers(0, 255, (99, 99), np.uint8)).save(path)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(InputError, match=f"Cannot read .*cut.{ending}"):
        read(path)


def test_folder_is_listed_in_natural_order_without_hidden_or_other_files(tmp_path):
    for name in ["p10.png", "p2.JPG", "._p2.JPG", "notes.txt", "v2/p1.tif", ".cache/p0.png"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    listed = list_files([tmp_path, tmp_path / "p10.png"], IMAGE_SUFFIXES)
    assert [path.name for path in listed] == ["p2.JPG", "p10.png", "p1.tif"]


def test_folder_without_images_is_refused(tmp_path):
    with pytest.raises(InputError, match="holds no images"):
        list_files(tmp_path, IMAGE_SUFFIXES)


def test_arrays_of_any_depth_are_pictures():
    assert np.array_equal(as_picture(GREY / 255, "L"), GREY)
    assert as_picture(GREY, "RGB").shape == (60, 90, 3)
    with pytest.raises(InputError, match="array of pixels"):
        as_picture([1, 2, 3], "L")
