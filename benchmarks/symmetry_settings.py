"""How well symmetry settings agree with people, and what they cost.

Axis skill is twice the share of twelve shifted or turned rivals that an image's most-voted axis
outscores, minus one. Choose on the paintings; the photos and the ratings are the check.
"""

import csv
import math
import time
from collections import defaultdict
from collections.abc import Sequence

import imgsym
import numpy as np
from PIL import Image
from scipy.stats import spearmanr

import mirrorscope
from benchmarks.common import data_set

SETTINGS = [
    ("layer1", 128, 8),
    ("layer1", 128, 16),
    ("layer2", 96, 6),
    ("layer2", 128, 4),
    ("layer2", 128, 8),
    ("layer2", 128, 16),
    ("layer2", 256, 16),
    ("layer3", 128, 8),
]
STEPS = (-10, -5, -3, 3, 5, 10)


def upright_box(
    image: Image.Image, axis: dict[str, float], shift: float, turn: float
) -> Image.Image:
    dx, dy = axis["x2"] - axis["x1"], axis["y2"] - axis["y1"]
    width, length = round(axis["width"]), round(math.hypot(dx, dy))
    angle = math.atan2(dy, dx) + math.radians(turn)
    along = np.array([math.cos(angle), math.sin(angle)])
    across = np.array([along[1], -along[0]])
    centre = np.array([axis["x1"] + dx / 2, axis["y1"] + dy / 2]) + shift * across
    corner = centre - across * width / 2 - along * length / 2
    matrix = np.column_stack([across, along, corner]).ravel().tolist()
    return image.transform(
        (width, length), Image.Transform.AFFINE, matrix, Image.Resampling.BILINEAR
    )


def contests(kind: str) -> list[Image.Image]:
    """For each image, the box around its true axis and then those of its rivals."""
    best: dict[str, dict[str, float]] = {}
    with (data_set("axes") / "axes.csv").open(encoding="utf-8") as table:
        for row in csv.DictReader(table):
            file = row.pop("file")
            if file.startswith(kind) and float(row["votes"]) > best.get(file, {}).get("votes", 0):
                best[file] = {name: float(value) for name, value in row.items()}
    boxes = []
    for file, axis in best.items():
        image = Image.open(data_set("axes") / file).convert("RGB")
        short = min(image.size)
        if axis["width"] < 0.1 * short:
            continue
        if np.mean(upright_box(Image.new("L", image.size, 255), axis, 0, 0)) < 0.8 * 255:
            continue
        moves = [
            (0, 0),
            *((short * step / 100, 0) for step in STEPS),
            *((0, step) for step in STEPS),
        ]
        boxes += [upright_box(image, axis, shift, turn) for shift, turn in moves]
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


def main() -> None:
    art, photos, ratings = contests("art"), contests("nat"), median_ratings()
    patterns = [Image.open(data_set("patterns") / file).convert("RGB") for file in ratings]
    scorers = {
        f"{layer}, {size} px, grid {grid}": lambda images, layer=layer, size=size, grid=grid: [
            row.symmetry
            for row in mirrorscope.score_symmetry(images, layer=layer, size=size, grid=grid).rows
        ]
        for layer, size, grid in SETTINGS
    }
    scorers["imgsym hog"] = lambda images: [
        imgsym.score(np.asarray(image)[..., ::-1].copy(), method="hog") for image in images
    ]
    print("setting | skill, paintings | skill, photos | Spearman, patterns | ms a box")
    for name, score in scorers.items():
        agreement = spearmanr(score(patterns), list(ratings.values())).statistic
        start = time.perf_counter()
        skills = skill(score(art)), skill(score(photos))
        cost = 1000 * (time.perf_counter() - start) / (len(art) + len(photos))
        print(
            f"{name} | {skills[0]:.2f} | {skills[1]:.2f} | {agreement:.2f} | {cost:.0f}", flush=True
        )


if __name__ == "__main__":
    main()
