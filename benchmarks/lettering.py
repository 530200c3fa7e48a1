"""The lettering verdict on everyday photos, as they are and mirrored at random."""

import tempfile
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

import mirrorscope
from benchmarks.common import data_set, photos
from benchmarks.content import show


def report(name: str, folder: Path) -> None:
    summary = mirrorscope.audit(folder).summary
    show(f"{name}, content", summary.chirality.content)
    show(f"{name}, text", summary.chirality.text)
    print(summary.lettering, flush=True)


if __name__ == "__main__":
    report("everyday", data_set("everyday"))
    random = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as temporary:
        for path in photos("everyday"):
            with Image.open(path) as photo:
                turned = ImageOps.mirror(photo) if random.integers(2) else photo
                turned.save(Path(temporary, path.name), quality=90)
        report("mirrored at random", Path(temporary))
