"""Look for text at half the scale, and spare the finder the images that show none."""

from functools import partial

from mirrorscope.engine.jobs import Job
from mirrorscope.images.decode import Content
from mirrorscope.ocr.lettering import Lettering, decode_for_lettering, lettering_in
from mirrorscope.ocr.reader import find_regions, ocr_version
from mirrorscope.transforms import Transform

_SCREEN_SIDE = 416
# In a smaller image the screen would cost half as much as the finder, or more.
_LEAST_SCREENED = 600


def screened_job(transform: Transform) -> Job[Lettering | None]:
    read = partial(read_if_any, transform=transform)
    return Job("Looking for lettering", read, (transform, ocr_version()), (Lettering,))


def read_if_any(content: Content, transform: Transform) -> Lettering | None:
    """None where the screen sees no text, which is the same for an image and its reflection."""
    picture = decode_for_lettering(content)
    large = max(picture.width, picture.height) >= _LEAST_SCREENED
    if large and not find_regions(picture, transform, _SCREEN_SIDE, 1):
        return None
    return lettering_in(picture, transform)
