"""Encode an image's reflection, keeping its format where that loses nothing."""

import io
from pathlib import Path
from typing import Any

from PIL import Image, UnidentifiedImageError

from mirrorscope.images import codecs, formats
from mirrorscope.images.decode import decode
from mirrorscope.images.metadata import pending_orientation
from mirrorscope.images.picture import Picture
from mirrorscope.transforms import Transform

_BITS, _PHOTOMETRIC, _BLACK_IS_ZERO = 258, 262, 1
_OPTIONS: dict[str, dict[str, Any]] = {
    "JPEG": {"quality": 95, "subsampling": 0},
    "WEBP": {"lossless": True},
    "TIFF": {"compression": "tiff_adobe_deflate"},
    "PNG": {},
    "BMP": {},
    "PPM": {},
}


def encode_reflection(path: Path, transform: Transform) -> tuple[bytes, str, tuple[int, int]]:
    """The reflection of the displayed image, with its file suffix and size.

    It carries no orientation tag. What Pillow cannot write as it is becomes an 8-bit PNG.
    """
    shown = decode(path).rgb
    image, kind, suffix = shown, "PNG", ".png"
    options: dict[str, Any] = {}
    with path.open("rb") as file:
        if (native := _native(file)) is not None:
            (stored, kind), suffix = native, path.suffix
            image = Picture.whole(stored).oriented(pending_orientation(stored)).rgb
            options = {
                k: stored.info[k] for k in ("icc_profile", "transparency") if k in stored.info
            }
    reflection = transform.image(image)
    reflection.info = {}
    buffer = io.BytesIO()
    reflection.save(buffer, kind, **_OPTIONS[kind], **options)
    return buffer.getvalue(), suffix, shown.size


def _native(file: io.BufferedReader) -> tuple[Image.Image, str] | None:
    header = file.read(formats.HEADER_BYTES)
    kind = formats.sniff(header)
    if (
        kind is None
        or kind not in _OPTIONS
        or (kind == "PNG" and codecs.is_deep_colour_png(header))
    ):
        return None
    try:
        image = Image.open(file, formats=[kind])
    except UnidentifiedImageError:
        return None
    tags = getattr(image, "tag_v2", {})
    plain_grey = image.mode.startswith("I;16") and tags.get(_PHOTOMETRIC) == _BLACK_IS_ZERO
    if max(tags.get(_BITS, (8,))) > 8 and not plain_grey:
        return None
    image.load()
    return image, kind
