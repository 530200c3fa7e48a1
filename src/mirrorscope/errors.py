"""Errors whose message is one line that names the cause and the fix."""

import errno
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from typing import get_args

_FIXES: dict[int | None, str] = {
    errno.ENOSPC: "Free some space",
    errno.ENAMETOOLONG: "Use a shorter name",
}
# As ONNX Runtime, PyTorch, OpenCV, Python's threads and the loader of libraries say it.
_NO_MEMORY = re.compile(
    "bad_alloc|(failed to|can't|cannot|unable to) allocate|out of memory|insufficient memory"
    "|can't start new thread|failed to map segment",
    re.IGNORECASE,
)


class MirrorscopeError(Exception):
    """The job cannot be done with this input or in this environment."""


class UsageError(MirrorscopeError, ValueError):
    """An option has a value that it cannot take."""


class DownloadError(MirrorscopeError):
    """Weights that are not cached cannot be fetched."""


class MissingLayerError(MirrorscopeError):
    """A file of weights ends before the layer that was asked for."""


class TooFewImagesError(MirrorscopeError):
    """A collection is too small to learn from."""


class ImageError(MirrorscopeError):
    """One image cannot be used. Its row gets the message, and the run goes on."""


@dataclass(frozen=True)
class Problem:
    """Something that was left out of a run, and why. `file` is the image or table concerned."""

    file: str
    reason: str


def one_line(error: BaseException) -> str:
    """Another library's error as a phrase that fits inside one of ours."""
    text = getattr(error, "strerror", None) or str(error) or type(error).__name__
    return " ".join(text.split())[:200].rstrip(".")


def _about_path(error: OSError) -> MirrorscopeError:
    named = isinstance(error.filename, str | bytes | os.PathLike)
    lead = f"Cannot use {os.fsdecode(error.filename)}" if named else "Cannot go on"
    fix = _FIXES.get(error.errno, "Check the path and your rights")
    return MirrorscopeError(f"{lead}: {one_line(error)}. {fix}.")


def _lacks_opencv(error: BaseException) -> bool:
    if isinstance(error, AttributeError):  # Uninstalling one build may leave an empty package.
        return getattr(error.obj, "__name__", "") == "cv2" and not hasattr(error.obj, "__version__")
    return isinstance(error, ImportError) and (error.name or "").partition(".")[0] == "cv2"


def explained(error: BaseException) -> MirrorscopeError | None:
    """In one line, if it comes from the input or the machine. Anything else is a bug."""
    if isinstance(error, MirrorscopeError):
        return error
    if isinstance(error, MemoryError) or _NO_MEMORY.search(str(error)):
        return MirrorscopeError(
            f"Out of memory ({one_line(error)}). Use fewer --workers or fewer images, "
            "or allow more memory."
        )
    if _lacks_opencv(error):
        return MirrorscopeError(
            f"OpenCV does not load ({one_line(error)}), as happens when two builds share its "
            "folder. Run: pip install --force-reinstall --no-deps opencv-python-headless"
        )
    if isinstance(error, OSError) and error.errno:
        return _about_path(error)
    cause = error.__cause__  # Libraries wrap what went wrong while they were loading.
    return explained(cause) if cause else None


@contextmanager
def explaining_paths() -> Iterator[None]:
    """Even asking whether a path exists fails if it is too long, or its folder is closed."""
    try:
        yield
    except OSError as error:
        raise _about_path(error) from None


def require_extra(extra: str, purpose: str, *modules: str) -> None:
    if not all(map(find_spec, modules)):
        raise MirrorscopeError(
            f"{purpose} needs the '{extra}' extra. "
            f'Install it with: pip install "mirrorscope[{extra}]", or from a checkout ".[{extra}]".'
        )


def require_choice(name: str, value: object, choices: object) -> None:
    """`choices` is a Literal type."""
    *others, last = allowed = get_args(choices)
    if value not in allowed:
        raise UsageError(f"Unknown {name} {value!r}. Use {', '.join(others)} or {last}.")


def require_at_least(name: str, value: int, least: int) -> None:
    if value < least:
        raise UsageError(f"{name} must be at least {least}, not {value}.")
