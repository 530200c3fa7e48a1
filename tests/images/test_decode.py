import io
import struct
import sys
import zlib

import imagecodecs
import numpy as np
import pillow_heif
import pydicom
import pytest
import tifffile
from PIL import Image, ImageCms, ImageOps

from benchmarks import awkward
from mirrorscope.errors import ImageError
from mirrorscope.images.decode import decode
from tests.helpers import gap, save

# What a camera stores for each orientation, from the EXIF standard's row and column table.
STORED = {
    1: lambda a: a,
    2: lambda a: a[:, ::-1],
    3: lambda a: a[::-1, ::-1],
    4: lambda a: a[::-1],
    5: lambda a: a.swapaxes(0, 1),
    6: lambda a: np.rot90(a, 1),
    7: lambda a: a[::-1, ::-1].swapaxes(0, 1),
    8: lambda a: np.rot90(a, -1),
}


def save_oriented(image, path, orientation, **options):
    exif = Image.Exif()
    exif[274] = orientation
    stored = Image.fromarray(STORED[orientation](np.asarray(image)))
    return save(stored, path, exif=exif.tobytes(), **options)


@pytest.mark.parametrize("orientation", STORED)
@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "avif", "tif", "heic"])
def test_orientation_is_applied_exactly_once(photo, tmp_path, suffix, orientation):
    pillow_heif.register_heif_opener()
    path = save_oriented(photo, tmp_path / f"a.{suffix}", orientation)
    assert gap(decode(path).rgb, photo) < 8
    with path.open("rb") as file, Image.open(file) as opened:
        assert gap(decode(opened).rgb, photo) < 8
        assert gap(decode(ImageOps.exif_transpose(opened)).rgb, photo) < 8


@pytest.mark.parametrize("orientation", STORED)
def test_deep_and_grey_tiffs_are_oriented(photo, tmp_path, orientation):
    tag = [(274, "H", 1, orientation, False)]
    stored = STORED[orientation](np.asarray(photo))
    tifffile.imwrite(tmp_path / "deep.tif", stored.astype(np.uint16) * 257, extratags=tag)
    assert gap(decode(tmp_path / "deep.tif").rgb, photo) == 0
    grey = photo.convert("L")
    path = save_oriented(grey, tmp_path / "grey.tif", orientation)
    assert gap(decode(path).rgb.convert("L"), grey) == 0


def test_an_orientation_in_xmp_alone_does_not_mirror(photo, tmp_path):
    path = save(photo, tmp_path / "a.jpg", xmp=b'<rdf:Description tiff:Orientation="2"/>')
    assert gap(decode(path).rgb, photo) < 8


@pytest.mark.parametrize("orientation", STORED)
def test_reduced_scale_does_not_shift_the_picture(photo, tmp_path, orientation):
    path = save_oriented(photo.resize((521, 401)), tmp_path / "a.jpg", orientation, quality=95)
    reduced, full = decode(path, least_side=50), decode(path)
    assert reduced.rgb.width == 66
    assert (reduced.width, reduced.height) == (521, 401)
    assert gap(reduced.view((24, 24)), full.view((24, 24))) < 1.5


@pytest.mark.parametrize("kind", ["PNG", "BMP", "PPM", "TIFF", "GIF", "WEBP", "AVIF", "JPEG2000"])
def test_the_format_is_read_from_the_content(photo, tmp_path, kind):
    assert gap(decode(save(photo, tmp_path / "a.jpg", format=kind)).rgb, photo) < 8


@pytest.mark.parametrize("white", [1023, 4095, 65535])
@pytest.mark.parametrize("mode", ["L", "RGB"])
def test_deep_samples_are_scaled(photo, tmp_path, white, mode):
    shown = photo.convert(mode)
    values = np.rint(np.asarray(shown) * (white / 255)).astype(np.uint16)
    (tmp_path / "a.png").write_bytes(imagecodecs.png_encode(values))
    tifffile.imwrite(tmp_path / "a.tif", values, compression="lzw", byteorder=">")
    for name in ("a.png", "a.tif"):
        assert gap(decode(tmp_path / name).rgb, shown.convert("RGB")) < 0.1


def test_float_planes_with_a_hole_are_scaled(photo, tmp_path):
    values = np.asarray(photo, dtype=np.float32).transpose(2, 0, 1) / 255
    values[:, 0, 0] = np.nan
    tifffile.imwrite(tmp_path / "a.tif", values, photometric="rgb", planarconfig="separate")
    assert gap(decode(tmp_path / "a.tif").rgb, photo) < 0.1


def test_cmyk_is_converted(photo, tmp_path):
    assert gap(decode(save(photo.convert("CMYK"), tmp_path / "a.jpg")).rgb, photo) < 8


def test_a_colour_profile_is_applied_and_a_damaged_one_ignored(photo, tmp_path):
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"????").replace(b"bXYZ", b"rXYZ").replace(b"????", b"bXYZ")
    blue_first = Image.merge("RGB", photo.split()[::-1])
    assert gap(decode(save(blue_first, tmp_path / "a.png", icc_profile=swapped)).rgb, photo) < 1
    assert gap(decode(save(photo, tmp_path / "b.png", icc_profile=b"junk")).rgb, photo) == 0


def test_transparency_shows_white_unless_the_ink_is_white(photo):
    alpha = np.zeros((120, 160), np.uint8)
    alpha[:, :80] = 255
    shown = np.asarray(decode(np.dstack([photo, alpha])).rgb)
    assert (shown[:, 80:] == 255).all()
    assert (shown[:, :80] == np.asarray(photo)[:, :80]).all()
    white_ink = decode(np.dstack([np.full_like(photo, 255), alpha])).rgb
    assert gap(white_ink.convert("L"), alpha) == 0


def write_dicom(path, grey):
    dataset = pydicom.Dataset()
    dataset.SOPClassUID, dataset.SOPInstanceUID = pydicom.uid.CTImageStorage, "1.2.3"
    dataset.set_pixel_data(4080 - 16 * grey.astype(np.uint16), "MONOCHROME1", 12)
    dataset.save_as(path, enforce_file_format=True)
    return path


def test_inverted_dicom_is_shown_upright(photo, tmp_path):
    grey = ImageOps.autocontrast(photo.convert("L"))
    assert gap(decode(write_dicom(tmp_path / "scan", np.asarray(grey))).rgb.convert("L"), grey) < 1


def test_a_missing_extra_is_named(photo, tmp_path, monkeypatch):
    pillow_heif.register_heif_opener()
    files = {
        "heic": save(photo, tmp_path / "a.heic"),
        "dicom": write_dicom(tmp_path / "a.dcm", np.asarray(photo.convert("L"))),
    }
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    monkeypatch.setitem(sys.modules, "pydicom", None)
    for extra, path in files.items():
        with pytest.raises(ImageError, match=rf"pip install \".\[{extra}\]"):
            decode(path)


def png_header(width, height):
    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    size = struct.pack(">IIBBBBB", width, height, 8, 0, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR" + size) + chunk(b"IDAT")


def encoded(image, kind="PNG"):
    buffer = io.BytesIO()
    image.save(buffer, kind)
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b"", "empty file"),
        (b"<!DOCTYPE html><html>404", "web page"),
        (b"version https://git-lfs.github.com/spec/v1", "git lfs pull"),
        (b"\xff\xd8\xff\xe0 nothing", "export it again"),
        (b"II*\x00\xff\xff\xff\xff", "export it again"),
        (encoded(Image.effect_noise((64, 64), 50), "JPEG")[:900], "truncated"),
        (encoded(Image.new("RGB", (1, 1))), "too small"),
        (encoded(Image.new("RGB", (50, 50), "teal")), "flat colour"),
        (png_header(20_000, 20_000), "300 megapixels"),
        (png_header(90_000, 90_000), "300 megapixels"),
        (png_header(16_000, 16_000), "fewer pixels than its header says"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_gets_its_reason(tmp_path, content, reason):
    (tmp_path / "a.jpg").write_bytes(content)
    with pytest.raises(ImageError, match=reason):
        decode(tmp_path / "a.jpg")


def test_every_awkward_file_does_what_is_expected(reference_data):
    results = awkward.check(reference_data / "awkward")
    assert len(results) > 100
    assert [name for name, passed in results.items() if not passed] == []
