"""How far a face's gaze and hair part lie to the viewer's right. Lengths are in eye distances."""

import numpy as np

from mirrorscope.arrays import Floats
from mirrorscope.chirality.cues.faces.alignment import Face, blur, bump, detail, grid, peak

_WHITE, _CORNER = 0.107, 0.24


def gaze_score(face: Face) -> float:
    """Irises that turn right bare the white on their left. Zero unless both eyes agree."""
    left, right = (_bared_white(_iris(face.moved(x, 0))) for x in (-0.5, 0.5))
    return (left + right) / 2 if left * right > 0 else 0.0


def part_score(face: Face) -> float:
    """Hair falls away from its part, so with a part on the right the fringe slants like "/"."""
    head = detail(face.cut(1.5, 2))
    down, across = np.gradient(head, axis=0), np.gradient(head, axis=1)
    energy = blur(across**2 + down**2, 0.07) + 1e-4
    slant, upright = blur(2 * across * down, 0.07) / energy, blur(across**2, 0.07) / energy
    # A turned head has the outline of its far cheek close to the eye, and its crown on the other
    # side. Above the eyes themselves, the slope of the skull would pass for a part.
    turn = _mean_at(upright, 0.8, 0.3, 0.15, 0.35) - _mean_at(upright, -0.8, 0.3, 0.15, 0.35)
    return _mean_at(slant, -0.7 * turn, -1.1, 0.4, 0.25)


def _iris(eye: Face) -> Face:
    shades = eye.cut(0.5, 0.5)
    dark_spots = blur(shades, 0.1) - blur(shades, 0.05)
    return eye.moved(*peak(dark_spots * bump(*grid(shades), 0.15, 0.15)))


def _bared_white(iris: Face) -> float:
    shades = iris.cut(0.35, 0.15)
    odd = shades - shades[:, ::-1]
    white, corner = (_mean_at(odd, -x, 0.01, 0.03, 0.03) for x in (_WHITE, _CORNER))
    # In this proportion, light that fades evenly across the eye cancels.
    return white - corner * _WHITE / _CORNER


def _mean_at(values: Floats, at_x: float, at_y: float, width: float, height: float) -> float:
    x, y = grid(values)
    return float(np.average(values, weights=bump(x - at_x, y - at_y, width, height)))
