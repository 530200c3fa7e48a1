"""Bring any bit depth, colour space and transparency to 8-bit sRGB."""

import io
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageCms

from mirrorscope.arrays import Pixels
from mirrorscope.errors import ImageError

_SENSOR_DEPTHS = (8, 10, 12, 14, 16)
_FLAT_RANGE = 2
_DEEP_MODES = ("I", "F", "I;16", "I;16B", "I;16L", "I;16N")


def to_8_bits(values: NDArray[Any]) -> Pixels:
    """Scale samples so that the white of their range becomes 255."""
    if values.dtype == np.uint8:
        return values
    if values.dtype == np.bool_:
        return values.astype(np.uint8) * np.uint8(255)
    if values.dtype.kind not in "iuf":
        raise ImageError(f"samples of type {values.dtype} are no picture; pass integers or floats")
    scaled = values.astype(np.float32)
    finite = np.isfinite(scaled)
    if not finite.any():
        raise ImageError("every pixel is NaN or infinite; check how the image was exported")
    low = float(scaled.min(where=finite, initial=np.inf))
    high = float(scaled.max(where=finite, initial=-np.inf))
    black, white = _nominal_range(low, high, integer=values.dtype.kind != "f")
    scaled[~finite] = black
    scaled -= black
    scaled *= 255 / ((white - black) or 1)
    return np.rint(scaled.clip(0, 255, out=scaled), out=scaled).astype(np.uint8)


def _nominal_range(low: float, high: float, *, integer: bool) -> tuple[float, float]:
    # Resampled 0-1 data overshoot a little; data that fill a sliver of 0-1 are in other units.
    if not integer and low >= -0.25 and 0.05 < high <= 1.25:
        return 0, 1
    if low >= 0 and high >= 16:
        # Sensors store 10 to 14 bits in 16 without saying so.
        for depth in _SENSOR_DEPTHS:
            if high < 2**depth:
                return 0, 2**depth - 1
    return low, high


def from_samples(values: NDArray[Any]) -> Image.Image:
    """An 8-bit image from (H, W) or (H, W, C) samples: grey or RGB, with or without alpha."""
    planes = values.reshape(*values.shape[:2], -1)
    if planes.shape[2] in (2, 4):
        # Alpha is scaled apart, or an opaque 65535 would hide that the colours have 12 bits.
        alpha = planes[..., -1:]
        if alpha.min() == alpha.max():
            return from_samples(planes[..., :-1])
        return Image.fromarray(np.dstack([to_8_bits(planes[..., :-1]), to_8_bits(alpha)]))
    scaled = to_8_bits(planes)
    return Image.fromarray(scaled[..., 0] if planes.shape[2] == 1 else scaled)


def to_srgb(image: Image.Image) -> Image.Image:
    """The image as a colour-managed viewer shows it on a white page."""
    profile = image.info.get("icc_profile")
    if image.mode in _DEEP_MODES:
        image = from_samples(np.asarray(image))
    if not image.has_transparency_data:
        return _convert_colours(image, profile)
    grey = image.mode in ("1", "L", "LA", "La")
    image = image.convert("LA" if grey else "RGBA")
    colours = _convert_colours(image.convert("L" if grey else "RGB"), profile)
    alpha = image.getchannel("A")
    on_white = Image.composite(colours, Image.new("RGB", image.size, "white"), alpha)
    if not is_flat(on_white):
        return on_white
    # White artwork on a transparent ground is meant for a dark page.
    return Image.composite(colours, Image.new("RGB", image.size, "black"), alpha)


def is_flat(image: Image.Image) -> bool:
    def spread(rgb: Image.Image) -> int:
        return int(np.ptp(np.asarray(rgb).reshape(-1, 3), axis=0).max())

    # Nearly every picture is cleared by a few of its pixels.
    glance = image.resize((8, 8), Image.Resampling.NEAREST)
    return spread(glance) <= _FLAT_RANGE and spread(image) <= _FLAT_RANGE


def _convert_colours(image: Image.Image, profile: bytes | None) -> Image.Image:
    if image.mode not in ("RGB", "L", "CMYK"):
        image = image.convert("RGB")
    transform = _transform_to_srgb(profile, image.mode) if isinstance(profile, bytes) else None
    if transform is not None:
        return transform.apply(image)
    return image if image.mode == "RGB" else image.convert("RGB")


@lru_cache(maxsize=16)
def _transform_to_srgb(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    """None for sRGB itself, and for a damaged or mismatched profile, which viewers ignore."""
    try:
        source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        if (source.profile.profile_description or "").startswith("sRGB IEC61966"):
            return None
        # Without its one-pixel cache a transform can be shared between threads.
        return ImageCms.buildTransform(
            source, ImageCms.createProfile("sRGB"), mode, "RGB", flags=ImageCms.Flags.NOCACHE
        )
    except (OSError, ImageCms.PyCMSError):
        return None
