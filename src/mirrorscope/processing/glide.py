"""The glide test, which predicts whether a process stays chiral under random cropping.

Noise on a blank canvas is shifted by p before J(T(.)) and by q before T(J(.)). If every p has a q
that gives the same result, and every q a p, then a random crop cannot tell the two orders apart.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np

from mirrorscope.arrays import Floats, Pixels
from mirrorscope.processing.noise import noise
from mirrorscope.processing.pipeline import Step
from mirrorscope.processing.residuals import (
    Level,
    Transformation,
    gap,
    level_of,
    nudged,
    output_shifts,
    worst,
)
from mirrorscope.transforms import Transform

_PATCH, _MARGIN, _BLANK = 96, 48, 128
_LEAST_OVERLAP = 0.5


@dataclass(frozen=True)
class Glide:
    """`residuals[p][q]` in grey levels. `level` and `residual` are of the worst-matched phase."""

    level: Level
    residual: float
    partners: tuple[int | None, ...]
    residuals: tuple[tuple[float, ...], ...]


def glide_test(
    process: Step, transform: Transformation, *, phases: int, shift: int, side: int, seed: int
) -> Glide:
    """The canvas is at least `side` long, and a multiple of `phases`."""
    random = np.random.default_rng(seed)
    patch = noise(_PATCH, _PATCH, random)
    room = 2 * (_MARGIN + phases + shift * (transform == "translate"))
    side = -(-max(side, _PATCH + room) // phases) * phases

    def placed(pixels: Pixels, left: int, top: int) -> Pixels:
        canvas = np.full((side, side, 3), _BLANK, np.uint8)
        left, top = ((side - _PATCH - phases) // 2 + offset for offset in (left, top))
        canvas[top : top + _PATCH, left : left + _PATCH] = pixels
        return canvas

    plain = process(placed(patch, 0, 0))
    rounding = gap(process(placed(nudged(patch, random), 0, 0)), plain)[None]
    # Means are over the pixels that the patch reaches, however much canvas surrounds it.
    reached = gap(plain, process(np.full((side, side, 3), _BLANK, np.uint8))).any(axis=2).mean()
    scales = plain.shape[1] / side, plain.shape[0] / side

    reflection = Transform.IDENTITY if transform == "translate" else Transform(transform)
    if transform == "translate":
        across, down, sign = True, False, 1
        first = [process(placed(patch, p + shift, 0)) for p in range(phases)]
    else:
        across, down, sign, shift = reflection.reverses_x, reflection.reverses_y, -1, 0
        canvases = (placed(patch, p * across, p * down) for p in range(phases))
        first = [process(reflection.array(canvas)) for canvas in canvases]

    means = np.full((phases, phases), np.inf)
    levels: dict[tuple[int, int], Level] = {}
    # A half turn moves both axes, whose partners may differ, so q ranges over both.
    for left, top in product(range(phases if across else 1), range(phases if down else 1)):
        second = reflection.array(process(placed(patch, left, top)))
        q = left if across else top
        for p in range(phases):
            moves = sign * (p + shift - left) * across, sign * (p - top) * down
            gaps = _aligned_gap(first[p], second, moves, scales)
            mean = float(gaps.mean()) * gaps.size / plain.size / max(float(reached), 1e-3)
            if mean < means[p, q]:
                means[p, q], levels[p, q] = mean, level_of(gaps[None], rounding)
    return _paired_phases(means.round(6), levels)


def _aligned_gap(
    first: Pixels, second: Pixels, moves: tuple[int, int], scales: tuple[float, float]
) -> Floats:
    """The gap where the two overlap, once `first` is moved back by `moves`."""
    height, width = first.shape[:2]

    def moved(right: int, down: int) -> Floats:
        rows, columns = (
            [slice(max(0, way * by), length + min(0, way * by)) for way in (1, -1)]
            for by, length in ((down, height), (right, width))
        )
        return gap(first[rows[0], columns[0]], second[rows[1], columns[1]])

    candidates = [
        [by for by in output_shifts(move, scale) if abs(by) <= _LEAST_OVERLAP * length] or [0]
        for move, scale, length in zip(moves, scales, (width, height), strict=True)
    ]
    return min((moved(*by) for by in product(*candidates)), key=np.mean)


def _paired_phases(means: Floats, levels: dict[tuple[int, int], Level]) -> Glide:
    # For a periodic process, a partner for every phase on both sides is a pairing one to one.
    of_p = list(enumerate(means.argmin(axis=1).tolist()))
    pairs = [*of_p, *((p, q) for q, p in enumerate(means.argmin(axis=0).tolist()))]
    return Glide(
        worst(*(levels[pair] for pair in pairs)),
        max(float(means[pair]) for pair in pairs),
        tuple(None if levels[p, q] == "structural" else q for p, q in of_p),
        tuple(map(tuple, means.tolist())),
    )
