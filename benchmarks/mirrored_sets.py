"""Photos as they really get mirrored: flipped first, then resized and saved like all the others."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps


def resave(path: Path, folder: Path, *, mirror: bool) -> Path:
    folder.mkdir(exist_ok=True)
    with Image.open(path) as photo:
        image = ImageOps.mirror(photo) if mirror else photo
        size = [round(0.9 * side) for side in image.size]
        image.convert("RGB").resize(size, Image.Resampling.LANCZOS).save(
            folder / path.name, quality=85
        )
    return folder / path.name


def half_mirrored(
    paths: Sequence[Path], folder: Path, seed: int = 0
) -> tuple[list[Path], np.ndarray]:
    mirrored = np.random.default_rng(seed).permutation(len(paths)) % 2 == 1
    return [resave(p, folder, mirror=m) for p, m in zip(paths, mirrored, strict=True)], mirrored
