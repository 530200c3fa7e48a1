"""Recognise an image again by its bytes."""

import hashlib
from pathlib import Path

import numpy as np
from PIL import Image

from mirrorscope.errors import ImageError, one_line
from mirrorscope.images.decode import Content


def digest(content: Content) -> bytes:
    """SHA-256 of a file, or of the pixels of an image in memory."""
    if isinstance(content, Image.Image | np.ndarray):
        return hashlib.sha256(content.tobytes()).digest()
    try:
        if isinstance(content, Path) and not content.is_file():
            raise ImageError("file not found; check its path")
        with content.open("rb") as file:
            return hashlib.file_digest(file, "sha256").digest()
    except OSError as error:
        raise ImageError(f"cannot be opened ({one_line(error)}); check the path") from None


def short_id(content: Content) -> int:
    """63 bits of the digest."""
    return int.from_bytes(digest(content)[:8]) >> 1
