"""Recall and precision on planted copies."""

import shutil
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

import mirrorscope
from benchmarks.common import photos


def planted(folder: Path) -> None:
    random, truth = np.random.default_rng(0), set()
    for path in photos("everyday"):
        shutil.copy(path, folder)
        mirrored, scale = bool(random.integers(2)), random.uniform(0.2, 1.3)
        name = f"{path.stem}_copy.{random.choice(['jpg', 'jpg', 'webp', 'png'])}"
        with Image.open(path) as photo:
            size = (round(photo.width * scale), round(photo.height * scale))
            copy = photo.resize(size, Image.Resampling(random.choice([0, 1, 2, 3])))
        (ImageOps.mirror(copy) if mirrored else copy).save(
            folder / name, quality=int(random.integers(25, 96))
        )
        truth.add((path.name, name, mirrored))
    pairs = mirrorscope.audit(folder, sample=8, text="off").duplicates
    found = {(pair.file, pair.other, pair.mirrored) for pair in pairs}
    right = len(found & truth)
    print(
        f"{len(truth)} planted: recall {right / len(truth):.3f}, precision {right / len(found):.3f}"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        planted(Path(temporary))
