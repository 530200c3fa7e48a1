"""A user's own function as a processing step."""

import importlib
import importlib.util
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from mirrorscope.arrays import Floats, Pixels
from mirrorscope.errors import MirrorscopeError, UsageError, one_line
from mirrorscope.processing.noise import noise

_REPEATS = 16


def load_function(module_name: str, attribute: str) -> Callable[..., Any]:
    """From an importable module, one in the current folder, or the path of a .py file."""
    here = str(Path.cwd())
    sys.path.insert(0, here)
    try:
        if module_name.endswith(".py"):
            spec = importlib.util.spec_from_file_location(Path(module_name).stem, module_name)
            assert spec is not None
            assert spec.loader is not None
            found: Any = importlib.util.module_from_spec(spec)
            sys.modules.setdefault(spec.name, found)
            spec.loader.exec_module(found)
        else:
            found = importlib.import_module(module_name)
    except (Exception, SystemExit) as error:
        raise UsageError(
            f"Cannot import {module_name} ({type(error).__name__}: {one_line(error)}). "
            "Name a module that Python can import from here, or a .py file."
        ) from error
    finally:
        sys.path.remove(here)
    for name in attribute.split("."):
        found = getattr(found, name, None)
    if not callable(found):
        raise UsageError(f"{module_name} has no function {attribute!r}. Check the name.")
    return found


class UserStep:
    """Calls the function on a copy of the pixels, and turns its result into 8-bit RGB."""

    def __init__(self, name: str, function: Callable[..., Any]) -> None:
        self._name, self._function = name, function
        self._checked: set[tuple[int, ...]] = set()
        self._range: tuple[float, float] | None = None

    def __call__(self, pixels: Pixels) -> Pixels:
        values = self._values(pixels)
        if pixels.shape not in self._checked:
            self._require_repeatable(pixels, values, _REPEATS if len(self._checked) < 4 else 1)
            self._checked.add(pixels.shape)
        if self._range is None:
            # Fixed once, so that every image is mapped alike.
            probe = noise(pixels.shape[1], pixels.shape[0], np.random.default_rng(0))
            self._range = _value_range(self._values(probe))
        low, high = self._range
        return np.rint((values - low) * 255 / (high - low)).clip(0, 255).astype(np.uint8)

    def _require_repeatable(self, pixels: Pixels, values: Floats, repeats: int) -> None:
        if not all(np.array_equal(values, self._values(pixels)) for _ in range(repeats)):
            raise MirrorscopeError(
                f"{self._name} is random: it gave different results for the same image. Fix its "
                "seed or leave out its random steps; for a random crop, add +random-crop."
            )

    def _values(self, pixels: Pixels) -> Floats:
        height, width = pixels.shape[:2]
        try:
            result = self._function(pixels.copy())
        except (Exception, SystemExit) as error:
            raise MirrorscopeError(
                f"{self._name} raised {type(error).__name__} ({one_line(error)}) on a uint8 array "
                f"of shape ({height}, {width}, 3). Make it accept one, or choose other --sizes."
            ) from error
        if isinstance(result, Image.Image):
            result = np.asarray(result.convert("RGB"))
        elif hasattr(result, "detach"):
            result = result.detach().cpu().float().numpy()
        if not isinstance(result, np.ndarray) or result.dtype.kind not in "buif":
            kind = getattr(result, "dtype", type(result).__name__)
            raise MirrorscopeError(f"{self._name} returned {kind}. Return an RGB array of numbers.")
        values = np.atleast_3d(result) if result.ndim > 1 else result
        if values.ndim == 3 and values.shape[2] > 4 and values.shape[0] in (1, 3):
            values = np.moveaxis(values, 0, 2)
        if values.ndim != 3 or values.shape[2] not in (1, 3, 4) or not values.size:
            raise MirrorscopeError(
                f"{self._name} returned an array of shape {result.shape}. Return (H, W, 3)."
            )
        if not np.isfinite(values).all():
            raise MirrorscopeError(f"{self._name} returned NaN or infinity. Return pixel values.")
        return np.broadcast_to(values[..., :3], (*values.shape[:2], 3)).astype(np.float64)


def _value_range(values: Floats) -> tuple[float, float]:
    """What stands for black and white: 0 to 1, 8 or 16 bits, or normalised values' own span."""
    low, high = float(values.min()), float(values.max())
    if low >= -0.1 and high <= 1.1:
        return 0, 1
    if low >= -64 and high > 32:
        return (0, 255) if high < 512 else (0, max(high, 65535))
    return low, max(high, low + 1)
