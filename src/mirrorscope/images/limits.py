"""The sizes of image that mirrorscope accepts."""

from PIL import Image

from mirrorscope.errors import ImageError

MAX_PIXELS = 300_000_000
MIN_SIDE = 8
TOO_LARGE = f"larger than the limit of {MAX_PIXELS // 10**6} megapixels; scale it down first"

# Pillow's own guard is global and would refuse the large scans that ours admits.
if Image.MAX_IMAGE_PIXELS is not None:
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)


def check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise ImageError(f"{width} x {height} pixels is {TOO_LARGE}")
    if min(width, height) < MIN_SIDE:
        raise ImageError(
            f"too small ({width} x {height} pixels); each side needs at least {MIN_SIDE}"
        )
