import io

import imagecodecs
import numpy as np
import pydicom
import pytest
import tifffile
from PIL import Image, ImageSequence

from mirrorscope.errors import ImageError
from mirrorscope.images.decode import decode
from mirrorscope.images.encode import encode_reflection
from mirrorscope.images.stored import Blob
from mirrorscope.transforms import Transform


def noise(*shape, kind=np.uint16):
    return np.random.default_rng(0).integers(0, 60_000, shape).astype(kind)


def flipped(data, transform=Transform.HFLIP):
    return encode_reflection(Blob(data), transform).content


@pytest.mark.parametrize(
    ("values", "options", "axis"),
    [
        (noise(5, 20, 30), {"imagej": True}, 2),
        (noise(2, 5, 20, 30), {"ome": True}, 3),
        (noise(20, 30, 7, kind=np.uint8), {"planarconfig": "contig"}, 1),
        (noise(7, 20, 30, kind=np.float32), {"planarconfig": "separate"}, 2),
        (noise(20, 30, 3), {"photometric": "rgb", "compression": "lzw"}, 1),
        (noise(20, 30) > 30_000, {}, 1),
    ],
)
def test_a_tiff_keeps_every_page_band_and_bit(values, options, axis):
    buffer = io.BytesIO()
    tifffile.imwrite(buffer, values, **{"photometric": "minisblack", **options})
    copy = tifffile.imread(io.BytesIO(flipped(buffer.getvalue())))
    np.testing.assert_array_equal(copy, np.flip(values, axis), strict=True)
    assert decode(Blob(buffer.getvalue())).width == 30


@pytest.mark.parametrize(
    ("encode", "read"),
    [
        (imagecodecs.png_encode, imagecodecs.png_decode),
        (lambda v: imagecodecs.jpeg2k_encode(v, reversible=True), imagecodecs.jpeg2k_decode),
        (
            lambda v: b"P6 30 20 65535\n" + v.astype(">u2").tobytes(),
            lambda data: np.frombuffer(data[-3600:], ">u2").reshape(20, 30, 3),
        ),
    ],
)
def test_colour_of_16_bits_is_kept(encode, read):
    values = noise(20, 30, 3)
    np.testing.assert_array_equal(read(flipped(bytes(encode(values)))), values[:, ::-1])


@pytest.mark.parametrize("kind", ["GIF", "PNG", "WEBP"])
def test_an_animation_keeps_its_frames(kind):
    frames, buffer = [Image.fromarray(v) for v in noise(3, 20, 30, kind=np.uint8)], io.BytesIO()
    frames[0].save(buffer, kind, save_all=True, append_images=frames[1:], lossless=True)
    copy = ImageSequence.Iterator(Image.open(io.BytesIO(flipped(buffer.getvalue()))))
    np.testing.assert_array_equal([np.array(f.convert("L")) for f in copy], np.flip(frames, 2))


def test_dicom_stays_dicom_and_states_no_side():
    file, buffer, values = pydicom.Dataset(), io.BytesIO(), noise(2, 20, 30)
    file.SOPClassUID, file.Laterality = pydicom.uid.SecondaryCaptureImageStorage, "L"
    file.set_pixel_data(values, "MONOCHROME2", 16)
    file.save_as(buffer, enforce_file_format=True)
    copy = pydicom.dcmread(io.BytesIO(flipped(buffer.getvalue())))
    np.testing.assert_array_equal(copy.pixel_array, values[..., ::-1])
    assert "Laterality" not in copy


@pytest.mark.parametrize("data", [b"", b"II*\0junk", b"\xff\xd8\xff\xe0"])
def test_a_damaged_file_is_an_image_error(data):
    with pytest.raises(ImageError):
        flipped(data)
