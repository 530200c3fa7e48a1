"""What a reflection does to labels and to coordinates that run from 0 to the frame's size."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from mirrorscope.arrays import Floats
from mirrorscope.errors import MirrorscopeError
from mirrorscope.transforms import Frame, Transform


@dataclass(frozen=True)
class Mirror:
    """`labels` maps each class that may be reflected to the class that it becomes."""

    transform: Transform
    labels: Mapping[str, str]
    flip_idx: Mapping[str, Sequence[int]]

    def points(self, flat: Sequence[float], frame: Frame) -> list[float]:
        """x1, y1, x2, y2 and so on."""
        return _rounded(self.transform.points(np.reshape(flat, (-1, 2)), frame))

    def corners(self, box: Sequence[float], frame: Frame) -> list[float]:
        return _rounded(self.transform.boxes(box, frame))

    def corner_and_size(self, box: Sequence[float], frame: Frame) -> list[float]:
        return _rounded(self.transform.boxes(np.array(box, float), frame, "xywh"))

    def keypoints(
        self, label: str, flat: Sequence[float], stride: int, frame: Frame
    ) -> list[float]:
        """x, y and, with a stride of 3, visibility. Unmarked points stay at the origin."""
        points = [list(flat[start : start + stride]) for start in range(0, len(flat), stride)]
        order = self.flip_idx.get(label, ())
        if len(order) != len(points):
            raise MirrorscopeError(
                f"The policy has no flip_idx for the {len(points)} keypoints of {label!r}. "
                "Add one to that class in the policy file."
            )
        moved = [[*self.points(p[:2], frame), *p[2:]] if any(p) else p for p in points]
        return [value for index in order for value in moved[index]]


def _rounded(values: Floats) -> list[float]:
    return [round(value, 8) for value in values.ravel().tolist()]
