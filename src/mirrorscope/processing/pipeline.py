"""Pipelines of processing steps, and the text that describes them."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias, get_args, get_type_hints

import numpy as np

from mirrorscope.arrays import Pixels
from mirrorscope.errors import UsageError
from mirrorscope.processing.steps import bayer, compression, geometry
from mirrorscope.processing.steps.plugins import UserStep, load_function

Process: TypeAlias = str | Callable[..., Any]
Step: TypeAlias = Callable[[Pixels], Pixels]

_STEPS: dict[str, Callable[..., Pixels]] = {
    "demosaic": bayer.demosaic,
    "jpeg": compression.jpeg,
    "exact-jpeg": compression.exact_jpeg,
    "webp": compression.webp,
    "resize": geometry.resize,
    "opencv-resize": geometry.opencv_resize,
    "centre-crop": geometry.centre_crop,
    "random-crop": geometry.random_crop,
    "aberration": geometry.aberration,
}
_RANGES = {"quality": (1, 100), "scale": (0.05, 4), "size": (1, 1024), "strength": (0, 0.2)}


@dataclass(frozen=True)
class Stage:
    """A run of steps with nothing random in it."""

    steps: tuple[Step, ...]

    def __call__(self, pixels: Pixels) -> Pixels:
        for step in self.steps:
            pixels = step(np.ascontiguousarray(pixels))
        return pixels


@dataclass(frozen=True)
class Pipeline:
    """A random crop of side `crops[i]` follows `stages[i]`, so there is one stage more."""

    name: str
    stages: tuple[Stage, ...]
    crops: tuple[int, ...] = ()

    def __call__(self, pixels: Pixels, random: np.random.Generator) -> Pixels:
        return self.stages[-1](self.inputs(pixels, random)[-1])

    def inputs(self, pixels: Pixels, random: np.random.Generator) -> list[Pixels]:
        """What each stage is given."""
        given = [pixels]
        for stage, size in zip(self.stages, self.crops, strict=False):
            given.append(geometry.random_crop(stage(given[-1]), random, size=size))
        return given

    @property
    def has_user_step(self) -> bool:
        return any(isinstance(step, UserStep) for stage in self.stages for step in stage.steps)


def parse_process(process: Process) -> Pipeline:
    """From text such as "demosaic+jpeg:quality=25+my_module:prepare", or from a function."""
    if callable(process):
        name = getattr(process, "__name__", type(process).__name__)
        return Pipeline(name, (Stage((UserStep(name, process),)),))
    if not isinstance(process, str):
        raise UsageError(f"A process is text or a function, not {type(process).__name__}.")
    parts = [part.strip() for part in process.split("+")]
    stages: list[list[Step]] = [[]]
    crops = []
    for part in parts:
        step = _step(part)
        if isinstance(step, partial) and step.func is geometry.random_crop:
            crops.append(step.keywords["size"])
            stages.append([])
        else:
            stages[-1].append(step)
    return Pipeline("+".join(parts), tuple(Stage(tuple(steps)) for steps in stages), tuple(crops))


def _step(text: str) -> Step:
    name, _, options = text.partition(":")
    name = name.lower().replace("center", "centre").replace("_", "-")
    # A module of the user's may share a step's name.
    if name in _STEPS and not (options.isidentifier() and Path(f"{name}.py").exists()):
        return partial(_STEPS[name], **_options(name, options))
    module, _, attribute = text.rpartition(":")
    if module and attribute.replace(".", "_").isidentifier():
        return UserStep(text, load_function(module, attribute))
    raise UsageError(
        f"Unknown process {text!r}. Use {', '.join(_STEPS)} or module:function; join steps "
        "with +, and give options as in jpeg:quality=90,subsampling=444."
    )


def _options(name: str, text: str) -> dict[str, Any]:
    values, types = dict(_STEPS[name].__kwdefaults__ or {}), get_type_hints(_STEPS[name])
    for option in filter(None, text.split(",")):
        key, _, written = (part.strip().lower() for part in option.partition("="))
        if key not in values:
            known = ", ".join(f"{key}={value}" for key, value in values.items())
            raise UsageError(f"{name} has no option {key!r}. Its options are {known}.")
        values[key] = _value(f"{name}'s {key}", written, types[key], _RANGES.get(key, (0, 0)))
    return values


def _value(option: str, written: str, kind: Any, bounds: tuple[float, float]) -> Any:
    if choices := get_args(kind):
        if (choice := written.replace(":", "").replace("_", "-")) not in choices:
            raise UsageError(f"{option} must be one of {', '.join(choices)}, not {written!r}.")
        return choice
    try:
        number = kind(written)
    except ValueError:
        number = math.nan
    if not bounds[0] <= number <= bounds[1]:
        what = "a whole number" if kind is int else "a number"
        raise UsageError(
            f"{option} must be {what} from {bounds[0]} to {bounds[1]}, not {written!r}."
        )
    return number
