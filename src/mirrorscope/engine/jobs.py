"""A per-image function whose results may be kept, and computed on another machine."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version
from typing import Generic, TypeVar

import numpy as np
from PIL import Image

from mirrorscope.engine.cache import code_digest
from mirrorscope.errors import ImageError
from mirrorscope.images.decode import Content
from mirrorscope.images.formats import RAW_SUFFIXES
from mirrorscope.images.identity import digest

Result = TypeVar("Result")

CHANGED = "it changed while it was being read; run again"


@dataclass(frozen=True)
class Job(Generic[Result]):
    """`function` takes an image's content, then any plain values that differ by image.

    The repr of `depends_on` must cover all else that the result depends on, such as weights and
    settings. `records` are the dataclasses in the result.
    """

    step: str
    function: Callable[..., Result]
    depends_on: object
    records: tuple[type, ...] = ()

    @cached_property
    def _prefix(self) -> bytes:
        libraries = [version(name) for name in ("numpy", "onnxruntime", "pillow")]
        return code_digest() + repr((self.step, self.depends_on, libraries)).encode()

    def key(self, content: Content, details: tuple[object, ...]) -> bytes | None:
        """None for an image in memory, and for a file whose fault the job itself will name."""
        if isinstance(content, Image.Image | np.ndarray):
            return None
        try:
            # A camera raw file is refused by its suffix alone.
            named = repr((content.suffix.lower() in RAW_SUFFIXES, details)).encode()
            return hashlib.sha256(self._prefix + digest(content) + named).digest()
        except ImageError:
            return None

    def __call__(self, content: Content, details: tuple[object, ...]) -> Result:
        return self.function(content, *details)
