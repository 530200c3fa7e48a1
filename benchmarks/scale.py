"""Growth from 5,000 to 50,000 images, and an audit repeated with 1% more images and with none."""

import io
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image

import mirrorscope
from benchmarks.common import photos
from benchmarks.content import show
from mirrorscope.storage.places import cache_folder


def audit(name: str, *arguments, **environment) -> float:
    command = [sys.executable, "-m", "mirrorscope", "audit", *arguments]
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, env=os.environ | environment)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode, taken = os.waitstatus_to_exitcode(status), time.perf_counter() - start
    print(
        f"{name}: {taken:.1f} s, peak {usage.ru_maxrss * 1024 / 1e9:.2f} GB, exit "
        f"{process.returncode}"
    )
    return taken


def repeated(scratch: Path) -> None:
    for name in ("hub", "graphs"):
        (scratch / name).symlink_to(cache_folder() / name)
    cache = {"MIRRORSCOPE_CACHE": str(scratch), "MIRRORSCOPE_CACHE_LIMIT": "1GB"}
    (folder := scratch / "street").mkdir()
    files, seconds = photos("street"), {}
    for turn, added in {"first": files[8:], "with 1% more": files[:8], "again": []}.items():
        for file in added:
            shutil.copy(file, folder)
        seconds[turn] = audit(f"street, {turn}", folder, "--out", scratch / turn, **cache)
        print(f"  {seconds[turn] / seconds['first']:.3f} of the first")
    summary = mirrorscope.AuditResult.load(scratch / "again").summary
    for name, verdict in (vars(summary.chirality) | vars(summary.processing)).items():
        show(f"street, {name}", verdict)


def growth(scratch: Path) -> None:
    """Distinct 64-pixel collages of four random windows into the photos, in one tar shard."""
    small = [np.asarray(Image.open(path).convert("RGB").reduce(4)) for path in photos("everyday")]
    random, seconds = np.random.default_rng(0), []
    for count in (5_000, 50_000):
        with tarfile.open(scratch / f"{count}.tar", "w") as shard:
            for number in range(count):
                windows = random.integers((len(small), 118, 168), size=(4, 3))
                a, b, c, d = (small[n][y : y + 32, x : x + 32] for n, y, x in windows)
                saved, entry = io.BytesIO(), tarfile.TarInfo(f"{number}.jpg")
                Image.fromarray(np.vstack([np.hstack([a, b]), np.hstack([c, d])])).save(
                    saved, "JPEG"
                )
                entry.size = saved.tell()
                shard.addfile(entry, io.BytesIO(saved.getvalue()))
        options = ("--sample", "0", "--text", "off", "--out", scratch / str(count))
        seconds.append(audit(f"{count} images", scratch / f"{count}.tar", *options))
        print(f"report: {(scratch / str(count) / 'report.html').stat().st_size / 1e6:.2f} MB")
    print(f"growth: {seconds[1] / seconds[0]:.1f} times")


if __name__ == "__main__":
    for part in (repeated, growth):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            with tempfile.TemporaryDirectory() as temporary:
                part(Path(temporary))
