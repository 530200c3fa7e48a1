"""Training on `street`: the default run, its control, and the paper's comparisons and preset."""

import resource
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

import mirrorscope
from benchmarks.common import data_set, photos

# The comparisons share a smaller setting and one learning rate.
SMALL = {"size": 128, "epochs": 4, "lr": 0.01}


def trained(name: str, source, scratch: Path, **options) -> mirrorscope.Model:
    start = time.perf_counter()
    result = mirrorscope.train(source, out=scratch / name, **options)
    s = result.summary
    print(
        f"{name}: paired {s.accuracy:.3f} ({s.low:.3f}-{s.high:.3f}), single "
        f"{s.single_accuracy:.3f}, {s.tested} tested, lr {s.lr}, "
        f"{s.metrics[-1].images_per_second} images/s, {time.perf_counter() - start:.0f} s"
    )
    return result.model


def default(scratch: Path) -> None:
    model = trained("default", data_set("street"), scratch)
    others = {name: data_set(name) for name in ("street", "everyday", "faces")}
    print(mirrorscope.evaluate(model, others))


def control(scratch: Path) -> None:
    random, folder = np.random.default_rng(0), scratch / "photos"
    folder.mkdir()
    for path in photos("street"):
        with Image.open(path) as photo:
            turned = ImageOps.mirror(photo) if random.integers(2) else photo
            turned.save(folder / path.name, quality=90)
    trained("mirrored at random", folder, scratch, **SMALL)


def comparisons(scratch: Path) -> None:
    street = data_set("street")
    variants = {
        "inner crop": {},
        "resized": {"preprocess": "resize"},
        "random crop": {"preprocess": "crop"},
        "independent batches": {"batches": "independent"},
        "no text": {"subset": "no-text"},
        "text": {"subset": "text"},
    }
    models = [trained(name, street, scratch, **SMALL, **more) for name, more in variants.items()]
    print(
        mirrorscope.evaluate(
            models, {name: data_set(name) for name in ("everyday", "faces")}, sample=350
        )
    )


def paper_preset(scratch: Path) -> None:
    trained("photos preset", photos("street")[:44], scratch, preset="photos", epochs=1, lr=0.01)
    print(f"peak memory {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9:.1f} GB")


if __name__ == "__main__":
    for part in (paper_preset, default, control, comparisons):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            with tempfile.TemporaryDirectory() as temporary:
                part(Path(temporary))
