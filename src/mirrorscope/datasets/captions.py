"""Whether an image's caption names a direction that a reflection would make false."""

import re
from pathlib import Path

from mirrorscope.errors import MirrorscopeError
from mirrorscope.images.samples import Sample
from mirrorscope.storage.spreadsheets import read_text
from mirrorscope.transforms import Transform


def _any_of(words: str) -> re.Pattern[str]:
    # An underscore ends a word too, as in the tag left_hand.
    return re.compile(rf"(?<![^\W_])({words})(most|wards?|hand(ed)?)?(?![^\W_])", re.IGNORECASE)


_SIDEWAYS = _any_of("left|right")
_UPRIGHT = _any_of("up|down|top|bottom|above|below|upper|lower")


def caption_file(sample: Sample) -> Path | None:
    """A .txt or .caption file beside the image. Beside detection data that is no caption."""
    if not isinstance(sample.content, Path) or sample.frame == (1, 1):
        return None
    beside = (sample.content.with_suffix(suffix) for suffix in (".txt", ".caption"))
    return next(filter(Path.is_file, beside), None)


def names_a_direction(sample: Sample, transform: Transform) -> bool:
    file = caption_file(sample)
    try:
        caption = f"{sample.caption or ''} {read_text(file) if file else ''}"
    except MirrorscopeError:
        return True  # What cannot be read cannot be cleared.
    patterns = [_SIDEWAYS] * transform.reverses_x + [_UPRIGHT] * transform.reverses_y
    return any(pattern.search(caption) for pattern in patterns)
