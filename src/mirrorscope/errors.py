"""Errors whose message is one line that names the cause and the fix."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from typing import get_args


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


def about_path(error: OSError) -> MirrorscopeError:
    path = (
        f"Cannot use {os.fsdecode(error.filename)}"
        if isinstance(error.filename, str | bytes | os.PathLike)
        else "Cannot go on"
    )
    fixes = {errno.ENOSPC: "Free some space", errno.ENAMETOOLONG: "Use a shorter name"}
    fix = fixes.get(error.errno or 0, "Check the path and your rights")
    return MirrorscopeError(f"{path}: {one_line(error)}. {fix}.")


@contextmanager
def explaining_paths() -> Iterator[None]:
    """Even asking whether a path exists fails if it is too long, or its folder is closed."""
    try:
        yield
    except OSError as error:
        raise about_path(error) from None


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
