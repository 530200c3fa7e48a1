"""The paper's six cases, the residual table, common resizers, and processing in real folders."""

import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from typing import get_args

import numpy as np
import torch
from PIL import Image, ImageOps

import mirrorscope
from benchmarks.common import photos
from benchmarks.content import show
from mirrorscope.processing.pipeline import parse_process
from mirrorscope.processing.residuals import residual
from mirrorscope.processing.steps.geometry import OpenCVFilter, PillowFilter

RESIDUAL_TABLE = (
    "demosaic",
    "exact-jpeg:quality=25",
    "jpeg:quality=25",
    "jpeg:quality=25,subsampling=444",
    "demosaic+jpeg:quality=25",
)


def residuals() -> None:
    for process in RESIDUAL_TABLE:
        stage = parse_process(process).stages[0]
        found = [residual(stage, (width, 112), "hflip", 0, 0) for width in (99, 100, 104, 112)]
        print(process, [f"{one.mean:.2f} {one.level}" for one in found])


def resizers() -> None:
    """From every width between 96 and 128, and from four usual ones."""

    def by_torch(mode: str, size: int):
        def resize(pixels: np.ndarray) -> torch.Tensor:
            batch = torch.from_numpy(pixels).permute(2, 0, 1)[None].float()
            return torch.nn.functional.interpolate(batch, size, mode=mode)[0]

        return resize

    makers = {
        **{f"Pillow {f}": f"resize:filter={f},size={{}}".format for f in get_args(PillowFilter)},
        **{
            f"OpenCV {f}": f"opencv-resize:filter={f},size={{}}".format
            for f in get_args(OpenCVFilter)
        },
        **{
            f"PyTorch {mode}": lambda size, mode=mode: by_torch(mode, size)
            for mode in ("nearest", "nearest-exact", "bilinear", "bicubic", "area")
        },
    }
    for name, make in makers.items():
        for way, sizes in (("shrinking", (48, 64, 90)), ("enlarging", (224,))):
            stages = [parse_process(make(size)).stages[0] for size in sizes]
            widths = [*range(96, 129), *([256, 500, 640, 1024] if way == "shrinking" else [])]
            levels = [residual(s, (w, 96), "hflip", 0, 0).level for s in stages for w in widths]
            print(f"{name}, {way}: {dict(Counter(levels))}")


def six_cases(learner: str = "probe") -> None:
    start = time.perf_counter()
    print(mirrorscope.confirm(learner=learner))
    print(f"{time.perf_counter() - start:.0f} s")


def from_scratch() -> None:
    six_cases("network")


def faces() -> None:
    random = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as jpegs, tempfile.TemporaryDirectory() as pngs:
        for path in photos("faces"):
            with Image.open(path) as face:
                turned = ImageOps.mirror(face) if random.integers(2) else face
                turned.resize((150, 150)).save(Path(jpegs, path.name))
            with Image.open(Path(jpegs, path.name)) as saved:
                turned = ImageOps.mirror(saved) if random.integers(2) else saved
                turned.save(Path(pngs, f"{path.stem}.png"))
        for name, folder in (("mirrored, then JPEG", jpegs), ("mirrored after decoding", pngs)):
            summary = mirrorscope.audit(folder, text="off").summary
            sources = vars(summary.chirality) | vars(summary.processing)
            for source, verdict in sources.items():
                if verdict:
                    show(f"faces {name}: {source}", verdict)


if __name__ == "__main__":
    for part in (residuals, resizers, faces, six_cases, from_scratch):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
