"""The derived policy against the known one, on road signs and on drawn letters and arrows."""

import csv
import tempfile
from collections import Counter
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from PIL import Image

import mirrorscope
from benchmarks import drawn_sets
from benchmarks.common import data_set, photos
from mirrorscope.images.drawn import draw_background


def expected_signs() -> dict[str, str]:
    """Each class's action, or its partner if it swaps."""
    with data_set("signs-expected.csv").open(encoding="utf-8") as table:
        return {row["label"]: row["swap_with"] or row["action"] for row in csv.DictReader(table)}


def compare(
    name: str, source: Path | list[Path], expected: Mapping[str, str], seed: int = 0
) -> None:
    policy = mirrorscope.audit(source, sample=8, text="off", seed=seed).policy
    assert policy is not None
    found = {label: rule.swap_with or rule.action for label, rule in policy.classes.items()}
    right = [label for label in expected if found[label] == expected[label]]
    kinds = {label: "swap" if rule in expected else rule for label, rule in expected.items()}
    totals, hits = Counter(kinds.values()), Counter(kinds[label] for label in right)
    tally = ", ".join(f"{kind} {hits[kind]}/{total}" for kind, total in sorted(totals.items()))
    misses = [f"{c} {expected[c]}->{found[c]}" for c in expected if c not in right]
    print(
        f"{name}: {len(right)}/{len(expected)} ({tally}); others: {'; '.join(misses)}", flush=True
    )


def photo_background(size: tuple[int, int], random: np.random.Generator) -> Image.Image:
    with Image.open(random.choice(photos("everyday"))) as photo:
        corner = random.integers(np.subtract(photo.size, np.multiply(size, 3)))
        return photo.crop((*corner, *(corner + np.multiply(size, 3)))).reduce(3)


def drawn(scratch: Path) -> None:
    for name, background in (("drawn", draw_background), ("photo", photo_background)):
        classes, boxes = scratch / f"{name}-classes", scratch / f"{name}-boxes"
        drawn_sets.write_classes(classes, 40, background, seed=1)
        compare(f"{name} backgrounds, classes", classes, drawn_sets.RULES)
        scenes = drawn_sets.draw_scenes(200, drawn_sets.GLYPHS, background, seed=1)
        drawn_sets.write_detection(boxes, scenes, list(drawn_sets.GLYPHS), "coco")
        compare(f"{name} backgrounds, boxes", boxes, drawn_sets.RULES)


def everyday_classes() -> None:
    """Ordinary photos, which people flip without harm."""
    names = ("street", "faces", "everyday")
    files = [path for name in names for path in photos(name)[-100:]]
    compare("three photo sets as classes", files, dict.fromkeys(names, "flip"))


if __name__ == "__main__":
    for seed in range(2):
        compare(f"signs, seed {seed}", data_set("signs"), expected_signs(), seed)
    with tempfile.TemporaryDirectory() as temporary:
        drawn(Path(temporary))
    everyday_classes()
