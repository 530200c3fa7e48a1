"""How well symmetry settings agree with people, and what they cost.

Axis skill is twice the share of twelve shifted or turned rivals that an image's most-voted axis
outscores, minus one. Choose on the paintings; the photos and the ratings are the check.
"""

import csv
import math
from collections import defaultdict
from collections.abc import Sequence
from functools import partial

import cv2
import imgsym
import numpy as np
from PIL import Image
from scipy.stats import spearmanr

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


def upright_box(
    pixels: np.ndarray, axis: dict[str, float], shift: float, turn: float, cutter: str
) -> np.ndarray:
    dx, dy = axis["x2"] - axis["x1"], axis["y2"] - axis["y1"]
    width, length = round(axis["width"]), round(math.hypot(dx, dy))
    angle = math.atan2(dy, dx) + math.radians(turn)
    along = np.array([math.cos(angle), math.sin(angle)])
    across = np.array([along[1], -along[0]])
    centre = np.array([axis["x1"] + dx / 2, axis["y1"] + dy / 2]) + shift * across
    if cutter == "Pillow":  # Coordinates count from pixels' edges, and outside is black.
        matrix = np.column_stack([across, along, centre - across * width / 2 - along * length / 2])
        warp = (Image.Transform.AFFINE, matrix.ravel().tolist(), Image.Resampling.BILINEAR)
        return np.asarray(Image.fromarray(pixels).transform((width, length), *warp))
    corner = centre - across * (width - 1) / 2 - along * (length - 1) / 2
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    matrix = np.column_stack([across, along, corner])
    return cv2.warpAffine(
        pixels, matrix, (width, length), flags=flags, borderMode=cv2.BORDER_REFLECT_101
    )


def contests(kind: str, cutter: str) -> list[np.ndarray]:
    """For each image, the box around its true axis and then those of its rivals."""
    best: dict[str, dict[str, float]] = {}
    with (data_set("axes") / "axes.csv").open(encoding="utf-8") as table:
        for row in csv.DictReader(table):
            file = row.pop("file")
            if file.startswith(kind) and float(row["votes"]) > best.get(file, {}).get("votes", 0):
                best[file] = {name: float(value) for name, value in row.items()}
    boxes = []
    for file, axis in best.items():
        image = np.asarray(Image.open(data_set("axes") / file).convert("RGB"))
        short = min(image.shape[:2])
        if axis["width"] < 0.1 * short:
            continue
        if upright_box(np.ones(image.shape[:2], np.float32), axis, 0, 0, "Pillow").mean() < 0.8:
            continue
        moves = [
            (0, 0),
            *((short * step / 100, 0) for step in STEPS),
            *((0, step) for step in STEPS),
        ]
        boxes += [upright_box(image, axis, shift, turn, cutter) for shift, turn in moves]
    return boxes


def skill(scores: Sequence[float | None]) -> float:
    table = np.array([score or 0 for score in scores]).reshape(-1, 1 + 2 * len(STEPS))
    return float(2 * (table[:, :1] > table[:, 1:]).mean() - 1)


def median_ratings() -> dict[str, float]:
    ratings = defaultdict(list)
    with (data_set("patterns") / "ratings.csv").open(encoding="utf-8") as table:
        for row in csv.DictReader(table):
            ratings[row["file"]].append(float(row["rating"]))
    return {file: float(np.median(values)) for file, values in ratings.items()}


def hog(images: Sequence[np.ndarray]) -> list[float | None]:
    return [imgsym.score(image[..., ::-1].copy(), method="hog") for image in images]


def ours(images: Sequence[np.ndarray], layer: str, size: int, grid: int) -> list[float | None]:
    result = mirrorscope.score_symmetry(images, layer=layer, size=size, grid=grid)
    return [row.symmetry for row in result.rows]


def main() -> None:
    ratings = median_ratings()
    patterns = [np.asarray(Image.open(data_set("patterns") / f).convert("RGB")) for f in ratings]
    scorers = {"imgsym hog": hog} | {
        f"{layer}, {size} px, grid {grid}": partial(ours, layer=layer, size=size, grid=grid)
        for layer, size, grid in SETTINGS
    }
    for cutter in ("OpenCV", "Pillow"):
        boxes = [contests(kind, cutter) for kind in ("art", "nat")]
        print(f"{cutter}: setting | skill, paintings | skill, photos | Spearman, patterns")
        for name, score in list(scorers.items())[: None if cutter == "OpenCV" else 2]:
            agreement = spearmanr(score(patterns), list(ratings.values())).statistic
            art, photos = (skill(score(own)) for own in boxes)
            print(f"{name} | {art:.3f} | {photos:.3f} | {agreement:.3f}", flush=True)
    print(mirrorscope.agree(data_set("patterns"), ratings=data_set("patterns") / "ratings.csv"))


if __name__ == "__main__":
    main()
