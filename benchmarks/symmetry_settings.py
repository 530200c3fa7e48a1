"""How well symmetry settings agree with people, and what they cost.

Axis skill is twice the share of twelve shifted or turned rivals that an image's most-voted axis
outscores, minus one. Choose on the paintings; the photos and the ratings are the check.

Most marked axes are upright, so a plain bilinear cut either copies the true box's pixels or blurs
them most, while its rivals get a middling blur. Sharpness alone then has skill, for or against.
A fair cut enlarges the image first, and moves every box by a random fraction of a pixel.
"""

import csv
import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import cv2
import imgsym
import numpy as np
from PIL import Image
from scipy.stats import bootstrap, spearmanr

import mirrorscope
from benchmarks.common import data_set

SETTINGS = [
    ("layer2", 128, 8),
    ("layer2", 96, 6),
    ("layer2", 128, 16),
    ("layer1", 128, 8),
    ("layer3", 128, 8),
]
STEPS = (-10, -5, -3, 3, 5, 10)


@dataclass(frozen=True)
class Cutter:
    """OpenCV counts coordinates from the first pixel's centre, and Pillow from its edge."""

    library: str
    fair: bool

    @property
    def zoom(self) -> int:
        return 4 if self.fair else 1

    def prepared(self, image: Image.Image) -> Image.Image | np.ndarray:
        size = (image.width * self.zoom, image.height * self.zoom)
        enlarged = image.resize(size, Image.Resampling.LANCZOS)
        return enlarged if self.library == "Pillow" else np.asarray(enlarged)


CUTTERS = [Cutter(library, fair) for fair in (True, False) for library in ("Pillow", "OpenCV")]


def upright_box(
    image: Image.Image | np.ndarray,
    axis: dict[str, float],
    shift: float,
    turn: float,
    cutter: Cutter,
) -> np.ndarray:
    dx, dy = axis["x2"] - axis["x1"], axis["y2"] - axis["y1"]
    width, length = round(axis["width"]), round(math.hypot(dx, dy))
    angle = math.atan2(dy, dx) + math.radians(turn)
    along = np.array([math.cos(angle), math.sin(angle)])
    across = np.array([along[1], -along[0]])
    centre = np.array([axis["x1"] + dx / 2, axis["y1"] + dy / 2]) + shift * across
    if cutter.library == "Pillow":  # Outside is black.
        corner = centre - across * width / 2 - along * length / 2
        matrix = cutter.zoom * np.column_stack([across, along, corner])
        warp = (Image.Transform.AFFINE, matrix.ravel().tolist(), Image.Resampling.BILINEAR)
        return np.asarray(image.transform((width, length), *warp))
    corner = centre - across * (width - 1) / 2 - along * (length - 1) / 2
    matrix = cutter.zoom * np.column_stack([across, along, corner])
    matrix[:, 2] += (cutter.zoom - 1) / 2
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(
        image, matrix, (width, length), flags=flags, borderMode=cv2.BORDER_REFLECT_101
    )


def contests(kind: str, cutter: Cutter) -> list[np.ndarray]:
    """For each image, the box around its true axis and then those of its rivals."""
    best: dict[str, dict[str, float]] = {}
    with (data_set("axes") / "axes.csv").open(encoding="utf-8") as table:
        for row in csv.DictReader(table):
            file = row.pop("file")
            if file.startswith(kind) and float(row["votes"]) > best.get(file, {}).get("votes", 0):
                best[file] = {name: float(value) for name, value in row.items()}
    boxes, random = [], np.random.default_rng(0)
    for file, axis in best.items():
        image = Image.open(data_set("axes") / file).convert("RGB")
        short = min(image.size)
        if axis["width"] < 0.1 * short:
            continue
        if (
            upright_box(Image.new("F", image.size, 1), axis, 0, 0, Cutter("Pillow", False)).mean()
            < 0.8
        ):
            continue
        moves = [
            (0, 0),
            *((short * step / 100, 0) for step in STEPS),
            *((0, step) for step in STEPS),
        ]
        prepared = cutter.prepared(image)
        for shift, turn in moves:
            x, y = cutter.fair * random.uniform(-0.5, 0.5, 2)
            nudge = {"x1": x, "y1": y, "x2": x, "y2": y}
            nudged = {name: value + nudge.get(name, 0) for name, value in axis.items()}
            boxes.append(upright_box(prepared, nudged, shift, turn, cutter))
    return boxes


def skills(scores: Sequence[float | None]) -> np.ndarray:
    """One for each image."""
    table = np.array([score or 0 for score in scores]).reshape(-1, 1 + 2 * len(STEPS))
    return 2 * (table[:, :1] > table[:, 1:]).mean(axis=1) - 1


def median_ratings() -> dict[str, float]:
    ratings = defaultdict(list)
    with (data_set("patterns") / "ratings.csv").open(encoding="utf-8") as table:
        for row in csv.DictReader(table):
            ratings[row["file"]].append(float(row["rating"]))
    return {file: float(np.median(values)) for file, values in ratings.items()}


def hog(images: Sequence[np.ndarray]) -> list[float | None]:
    return [imgsym.score(image[..., ::-1].copy(), method="hog") for image in images]


def sharpness(images: Sequence[np.ndarray]) -> list[float | None]:
    """A control that knows nothing of symmetry: the finest detail, over coarser detail."""
    planes = [image.mean(axis=2) for image in images]
    return [
        float(
            np.abs(cv2.Laplacian(plane, -1)).mean()
            / np.abs(cv2.Laplacian(plane, -1, ksize=5)).mean()
        )
        for plane in planes
    ]


def ours(images: Sequence[np.ndarray], layer: str, size: int, grid: int) -> list[float | None]:
    result = mirrorscope.score_symmetry(images, layer=layer, size=size, grid=grid)
    return [row.symmetry for row in result.rows]


def main() -> None:
    ratings = median_ratings()
    patterns = [np.asarray(Image.open(data_set("patterns") / f).convert("RGB")) for f in ratings]
    scorers = {"sharpness": sharpness, "imgsym hog": hog} | {
        f"{layer}, {size} px, grid {grid}": partial(ours, layer=layer, size=size, grid=grid)
        for layer, size, grid in SETTINGS
    }
    for cutter in CUTTERS:
        boxes, found = [contests(kind, cutter) for kind in ("art", "nat")], []
        print(f"{cutter}: setting | skill, paintings | skill, photos | Spearman, patterns")
        for name, score in list(scorers.items())[: None if cutter == CUTTERS[0] else 3]:
            agreement = spearmanr(score(patterns), list(ratings.values())).statistic
            found.append([skills(score(own)) for own in boxes])
            art, photos = map(np.mean, found[-1])
            print(f"{name} | {art:.3f} | {photos:.3f} | {agreement:.3f}", flush=True)
        lead = np.concatenate(found[2]) - np.concatenate(found[1])
        low, high = bootstrap([lead], np.mean, rng=0).confidence_interval
        print(f"The default's lead over hog: {lead.mean():.3f} ({low:.3f} to {high:.3f})")
    print(mirrorscope.agree(data_set("patterns"), ratings=data_set("patterns") / "ratings.csv"))


if __name__ == "__main__":
    main()
