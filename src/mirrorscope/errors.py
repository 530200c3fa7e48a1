"""Errors whose message is one line that names the cause and the fix."""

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
