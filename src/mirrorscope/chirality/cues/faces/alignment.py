"""Find a face by correlation with a sketch of one: eyes, brows, nose and mouth.

Lengths are in eye distances, from the point between the eyes, with y pointing down.
"""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from mirrorscope.arrays import Floats
from mirrorscope.images.picture import Picture

EYE_DISTANCE = 42
"""In pixels, the scale at which faces are matched and measured."""

# x, y, width, height and brightness of each mark on one half of the face.
_SKETCH = (
    (0.5, 0, 0.2, 0.09, -1),
    (0.55, -0.27, 0.25, 0.06, -0.6),
    (0, 0.2, 0.08, 0.3, 0.4),
    (0, 0.75, 0.2, 0.06, -0.5),
    (0, 1.1, 0.35, 0.08, -0.7),
)
_ABOVE, _BELOW, _BESIDE = 0.6, 1.4, 0.8
_STRAY_X, _STRAY_Y = 0.4, 0.25
_LEAST_CONTRAST = 0.04


@dataclass(frozen=True)
class Frame:
    """Where a set has its faces: the side of the central square, and the eyes' depth in it."""

    side: float
    depth: float


@dataclass(frozen=True)
class Face:
    """The point between the eyes, in pixels of `shades`."""

    shades: Floats
    x: float
    y: float

    def moved(self, x: float, y: float) -> "Face":
        return Face(self.shades, self.x + x * EYE_DISTANCE, self.y + y * EYE_DISTANCE)

    def cut(self, across: float, down: float) -> Floats:
        """The shades within these distances of the point. The image's edge is repeated."""
        size = (2 * round(across * EYE_DISTANCE) + 1, 2 * round(down * EYE_DISTANCE) + 1)
        return cv2.getRectSubPix(self.shades, size, (self.x, self.y))  # type: ignore[return-value]


def square_shades(picture: Picture, side: int) -> Floats:
    """Log brightness of the central square, so that lighting adds to it instead of scaling it."""
    width, height = picture.width, picture.height
    short = min(width, height)
    box = ((width - short) / 2, (height - short) / 2, (width + short) / 2, (height + short) / 2)
    return np.log(picture.view((side, side), box).mean(axis=2, dtype=np.float32) + 10)


def blur(values: Floats, sigma: float) -> Floats:
    return cv2.GaussianBlur(values, (0, 0), sigma * EYE_DISTANCE)  # type: ignore[return-value]


def detail(shades: Floats) -> Floats:
    """Without noise, and without the slow changes that lighting makes."""
    return blur(shades, 0.035) - blur(shades, 0.25)


def grid(values: Floats) -> tuple[Floats, Floats]:
    """A row of x and a column of y, from the centre of the array."""
    y, x = ((np.arange(length) - (length - 1) / 2) / EYE_DISTANCE for length in values.shape)
    return x, y[:, None]


def bump(x: Floats, y: Floats, width: float, height: float) -> Floats:
    return np.exp(-((x / width) ** 2) / 2) * np.exp(-((y / height) ** 2) / 2)


def find_frame(mean: Floats) -> tuple[Frame, float]:
    """The frame of a set's mean square, and its correlation with the sketch."""
    found = []
    for side in np.geomspace(2.2, 9, 48):
        size = 2 * round(side * EYE_DISTANCE / 2) + 1
        shades = cv2.resize(mean, (size, size), interpolation=cv2.INTER_CUBIC)
        strip = Face(shades, size // 2, size // 2).cut(_BESIDE, side / 2)  # type: ignore[arg-type]
        match = _match(strip)[:, 0]
        depth = int(match.argmax()) / EYE_DISTANCE + _ABOVE
        features = detail(strip)[match.argmax() :][: len(_template())]
        # Any average has faint smudges, and those of retinas lie much like eyes.
        likeness = float(match.max()) if features.std() > _LEAST_CONTRAST else 0.0
        found.append((Frame(size / EYE_DISTANCE, depth), likeness))
    return max(found, key=lambda pair: pair[1])


def find_face(picture: Picture, frame: Frame) -> tuple[Face, float]:
    """The best face near its place in the frame, and its correlation with the sketch."""
    size = round(frame.side * EYE_DISTANCE)
    expected = Face(square_shades(picture, size), size // 2, frame.depth * EYE_DISTANCE)
    middle = expected.moved(0, (_BELOW - _ABOVE) / 2)
    match = _match(middle.cut(_BESIDE + _STRAY_X, (_ABOVE + _BELOW) / 2 + _STRAY_Y))
    return expected.moved(*peak(match)), float(match.max())


def peak(values: Floats) -> tuple[float, float]:
    x, y = grid(values)
    row, column = np.unravel_index(values.argmax(), values.shape)
    return float(x[column]), float(y[row, 0])


def _match(shades: Floats) -> Floats:
    marks = detail(shades)
    # Equal contrast everywhere, or a hairline or a collar would outweigh the eyes.
    marks /= np.sqrt(blur(marks**2, 0.3) + 1e-4)
    return cv2.matchTemplate(marks, _template(), cv2.TM_CCOEFF_NORMED)  # type: ignore[return-value]


@cache
def _template() -> Floats:
    across, down = round(_BESIDE * EYE_DISTANCE), round((_ABOVE + _BELOW) / 2 * EYE_DISTANCE)
    sketch = np.zeros((2 * down + 1, 2 * across + 1), np.float32)
    x, y = grid(sketch)
    for at_x, at_y, width, height, brightness in _SKETCH:
        sketch += brightness * bump(abs(x) - at_x, y + (_BELOW - _ABOVE) / 2 - at_y, width, height)
    return detail(sketch)
