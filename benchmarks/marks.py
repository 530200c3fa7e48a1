"""Two letters planted in photos that are mirrored at random: do the maps and clusters find them?"""

import sys
import tempfile
from itertools import product
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

import mirrorscope
from benchmarks.common import photos
from mirrorscope.images.drawn import draw_glyph

SIDE = 384


def plant(folder: Path, source: str, letters: str) -> dict[str, tuple[str, tuple[int, ...]]]:
    random, marks = np.random.default_rng(0), {}
    folder.mkdir()
    for number, path in enumerate(photos(source)[:400]):
        with Image.open(path) as photo:
            image = ImageOps.fit(photo.convert("RGB"), (SIDE, SIDE))
        image = ImageOps.mirror(image) if random.integers(2) else image
        letter, centre = letters[number % 2], SIDE * random.uniform(0.15, 0.85, 2)
        marks[f"{number}.png"] = letter, draw_glyph(image, letter, tuple(centre), SIDE / 8, random)
        image.save(folder / f"{number}.png")
    return marks


def report(name: str, found: mirrorscope.CuesResult, marks: dict) -> None:
    def on_mark(row) -> bool:
        left, top, right, bottom = marks[row.file][1]
        return left <= row.x <= right and top <= row.y <= bottom

    held_out = [row for row in found.images if row.held_out]
    letters = [
        [marks[row.file][0] for row in found.images if row.cluster == cluster.rank]
        for cluster in found.summary.clusters
    ]
    majorities = [max(map(own.count, set(own))) for own in letters]
    commonest = [max(set(own), key=own.count) for own in letters]
    second_half = [row for row in found.images if int(Path(row.file).stem) >= 176]
    later = [marks[row.file][0] == commonest[row.cluster - 1] for row in second_half]
    print(
        f"{name}: accuracy {found.summary.held_out.accuracy:.3f}, peak on the mark "
        f"{np.mean(list(map(on_mark, found.images))):.3f} "
        f"({np.mean(list(map(on_mark, held_out))):.3f} held out), "
        f"purity {sum(majorities) / len(found.images):.3f} over {len(letters)} clusters "
        f"({sum(later) / len(second_half):.3f} on the half not used to choose the features)"
    )


if __name__ == "__main__":
    source, letters = sys.argv[1:] or ("everyday", "RG")
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary, "marked")
        marks = plant(folder, source, letters)
        models = {
            "network": lambda: (
                mirrorscope.train(folder, out=Path(temporary, "net"), progress=True).model
            ),
            "probe": lambda: mirrorscope.audit(folder, text="off").model,
        }
        for name, fit in models.items():
            model = fit()
            for features, clusters in product(("close-up", "last-layer"), (2, None)):
                found = mirrorscope.cues(
                    model, folder, features=features, clusters=clusters, names=False
                )
                report(f"{name}, {features}", found, marks)
