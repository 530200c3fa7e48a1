"""Check annotations against the image that they describe."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from mirrorscope.arrays import Floats
from mirrorscope.errors import Problem
from mirrorscope.images.picture import Box
from mirrorscope.images.samples import Annotation, Sample

_ASPECT_TOLERANCE = 0.05
_OVERHANG_PIXELS = 2


def numbers(values: Any) -> list[float] | None:
    """A list of finite numbers, or None if `values` is anything else."""
    try:
        parsed = [float(v.replace(",", ".") if isinstance(v, str) else v) for v in values]
    except (TypeError, ValueError):
        return None
    return parsed if all(map(math.isfinite, parsed)) else None


def box_from_corner(values: Any) -> Box | None:
    """From x, y, width and height."""
    box = numbers(values)
    return (box[0], box[1], box[0] + box[2], box[1] + box[3]) if box and len(box) == 4 else None


def declared_frame(width: Any, height: Any) -> tuple[float, float] | None:
    size = numbers([width, height])
    return (size[0], size[1]) if size and min(size) > 0 else None


def keypoint_array(flat: Sequence[float], stride: int) -> Floats:
    """(keypoints, 2), with NaN for those not marked."""
    values = np.reshape(flat, (-1, stride))
    marked = values[:, 2] > 0 if stride == 3 else values.any(axis=1)
    return np.where(np.reshape(marked, (-1, 1)), values[:, :2], np.nan)


def fits_frame(sample: Sample, width: int, height: int) -> bool:
    """False if the labels were made for another shape, as when they ignore an EXIF turn."""
    if sample.frame is None or sample.frame == (1, 1):
        return True
    return abs(sample.frame[0] / sample.frame[1] * height / width - 1) <= _ASPECT_TOLERANCE


def placed(sample: Sample, width: int, height: int) -> tuple[list[Annotation], list[Problem]]:
    """A sample's usable objects in displayed pixels, and what is wrong with the others."""
    frame = sample.frame or (width, height)
    if not fits_frame(sample, width, height):
        reason = (
            f"annotated as {frame[0]:g} x {frame[1]:g} but displayed as {width} x {height}; "
            "check its size and orientation"
        )
        return [], [Problem(sample.name, reason)]
    scale = np.array([width, height]) / frame
    usable, problems = [], []
    for annotation in sample.objects or ():
        if annotation.box is None or annotation.label is None:
            continue
        corners = np.reshape(annotation.box, (2, 2)) * scale
        inside = corners.clip(0, (width, height))
        if (corners[1] <= corners[0]).any():
            problems.append(Problem(sample.name, f"{annotation.where}: empty box"))
        elif np.prod(inside[1] - inside[0]) < np.prod(corners[1] - corners[0]) / 2:
            problems.append(Problem(sample.name, f"{annotation.where}: box out of the frame"))
        else:
            if np.abs(inside - corners).max() > _OVERHANG_PIXELS:
                reason = f"{annotation.where}: box partly out of the frame, and cut to it"
                problems.append(Problem(sample.name, reason))
            points = None if annotation.keypoints is None else annotation.keypoints * scale
            usable.append(replace(annotation, box=tuple(inside.ravel().tolist()), keypoints=points))
    return usable, problems
