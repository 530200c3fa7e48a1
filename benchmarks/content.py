"""The content verdict on real photos, with the audit's time and peak memory, and the JPEG trap."""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

import mirrorscope
from benchmarks.common import data_set, photos
from mirrorscope.backbones.catalogue import STAGES
from mirrorscope.backbones.runtime import load_backbone
from mirrorscope.chirality.significance import Verdict, judge
from mirrorscope.engine.threads import Engine
from mirrorscope.images.decode import decode
from mirrorscope.models.features import describe
from mirrorscope.models.probe import PairedProbe


def show(name: str, verdict: Verdict | None) -> None:
    assert verdict is not None
    print(
        f"{name}: accuracy {verdict.accuracy:.3f} ({verdict.low:.3f}-{verdict.high:.3f}), "
        f"p {verdict.p_value:.4f}, chiral {verdict.chiral}"
    )


def street(scratch: Path) -> None:
    start = time.perf_counter()
    command = [sys.executable, "-m", "mirrorscope", "audit", data_set("street"), "--out", scratch]
    subprocess.run(command, check=True, capture_output=True)
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
    peak_bytes = peak if sys.platform == "darwin" else 1024 * peak
    print(f"street: {time.perf_counter() - start:.0f} s, peak {peak_bytes / 1e9:.2f} GB")
    result = mirrorscope.AuditResult.load(scratch)
    show("street", result.summary.chirality.content)
    right = [(row.chirality or 0) > 0 for row in result.images[1::2]]
    print(f"street, the half not used to choose settings: accuracy {np.mean(right):.3f}")


def jpeg_trap(folder: Path, side: int) -> None:
    folder.mkdir()
    random = np.random.default_rng(0)
    for path in photos("faces"):
        with Image.open(path) as face:
            turned = ImageOps.mirror(face) if random.integers(2) else face
            turned.resize((side, side)).save(folder / path.name, quality=60)
    name = f"faces mirrored at random, {side} px JPEG"
    show(name, mirrorscope.audit(folder).summary.chirality.content)
    network = load_backbone("resnet18", STAGES)
    whole = Engine().map(
        "",
        lambda path: describe(network, decode(path).view((2 * side, 2 * side)), "hflip")[0],
        sorted(folder.iterdir()),
    )
    differences = np.array(list(whole))
    uncropped = PairedProbe(differences, np.arange(len(differences)))
    show(f"{name}, uncropped", judge(uncropped, alpha=0.05, seed=0))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        street(Path(temporary, "street"))
        for side in (150, 100, 50):
            jpeg_trap(Path(temporary, f"faces{side}"), side)
