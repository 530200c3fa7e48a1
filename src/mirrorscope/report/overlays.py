"""Findings drawn over a picture."""

import io
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from mirrorscope.arrays import Floats
from mirrorscope.images.picture import Picture
from mirrorscope.images.regions import Region

_COLOURS = ("#ff6a00", "#18b7ff", "#ffe033", "#ff5fd2", "#5dff8f")
_LONGEST_SIDE = 1024
# The local asymmetry at which the tint starts and is full. One scale serves all images.
_TINT_RANGE = (0.35, 0.9)


def _canvas(picture: Picture) -> Image.Image:
    longest = max(picture.width, picture.height)
    scale = min(max(longest, 256), _LONGEST_SIDE) / longest
    width, height = (max(1, round(n * scale)) for n in (picture.width, picture.height))
    return Image.fromarray(picture.view((width, height)))


def as_png(image: Image.Image) -> bytes:
    buffer = io.BytesIO()
    image.save(buffer, "PNG", compress_level=3)
    return buffer.getvalue()


def asymmetry_overlay(picture: Picture, contributions: Floats) -> Image.Image:
    """The picture in grey, tinted where its symmetry breaks."""
    canvas = _canvas(picture).convert("L").convert("RGB")
    local = Image.fromarray((contributions * contributions.size).astype(np.float32))
    opacity = np.interp(
        np.asarray(local.resize(canvas.size, Image.Resampling.BILINEAR)), _TINT_RANGE, (0, 200)
    )
    canvas.paste(_COLOURS[0], mask=Image.fromarray(opacity.astype(np.uint8)))
    return canvas


def axes_overlay(picture: Picture, regions: Sequence[Region]) -> Image.Image:
    """Each axis with its extent and rank, the first on top."""
    canvas = _canvas(picture)
    scale, pen = canvas.width / picture.width, ImageDraw.Draw(canvas)
    weight = max(2, round(max(canvas.size) / 200))
    font = ImageFont.load_default(6 * weight)
    for index, region in reversed(list(enumerate(regions))):
        colour = _COLOURS[index % len(_COLOURS)]
        ends = scale * np.array([region.point(0, side * region.length / 2) for side in (-1, 1)])
        pen.polygon((scale * region.corners()).ravel().tolist(), outline=colour)
        pen.line(ends.ravel().tolist(), "black", weight + 2)
        pen.line(ends.ravel().tolist(), colour, weight)
        x, y = ends[0].clip(4 * weight, np.subtract(canvas.size, 4 * weight))
        pen.text((x, y), str(index + 1), colour, font, "mm", stroke_width=2, stroke_fill="black")
    return canvas
