"""Where each command's time goes: beside its bare networks, and the processor's matrix rate."""

import os
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from unittest.mock import patch

import numpy as np
import onnxruntime
from PIL import Image

import mirrorscope
from benchmarks.common import photos, race, show_rates
from mirrorscope.backbones.architectures import STAGES
from mirrorscope.backbones.loading import load_backbone
from mirrorscope.engine.runner import Engine, available_cores
from mirrorscope.images import decode
from mirrorscope.storage.places import cache_folder

# Multiply-adds of ResNet-18 for each input pixel, up to the end of each stage.
ADDS_A_PIXEL = dict(zip(STAGES, (11_568, 19_760, 27_952, 36_144), strict=True))


def matrix_rate() -> float:
    """Floating-point operations a second, on all cores."""
    matrix = np.ones((3000, 3000), np.float32)
    return 2 * 3000**3 / race({"": lambda: matrix @ matrix})[""]


def shares(command: Callable[[], object]) -> str:
    """Processor time inside ONNX Runtime and inside the decoder, as shares of all that is used."""
    spent, lock = Counter(), threading.Lock()

    def timed(name: str, function: Callable) -> Callable:
        def call(*arguments, **options):
            start = time.thread_time()
            try:
                return function(*arguments, **options)
            finally:
                with lock:
                    spent[name] += time.thread_time() - start

        return call

    session = onnxruntime.InferenceSession
    with (
        patch.object(session, "run", timed("networks", session.run)),
        patch.object(decode, "_decode", timed("decoding", decode._decode)),
    ):
        wall, start = time.perf_counter(), time.process_time()
        command()
        wall, total = time.perf_counter() - wall, time.process_time() - start
    parts = ", ".join(f"{name} {taken / total:.0%}" for name, taken in spent.most_common())
    return f"{wall:.1f} s; {parts}, the rest {1 - spent.total() / total:.0%}"


def bare_rates(peak: float) -> None:
    cases = {
        "the audit's probe, int8": ("layer4", (96, 1, 352, 224), True),
        "the same in batches of 8": ("layer4", (12, 8, 352, 224), True),
        "the audit's probe, floats": ("layer4", (48, 1, 352, 224), False),
        "symmetry and axes, floats": ("layer2", (200, 2, 128, 128), False),
        "symmetry and axes, int8": ("layer2", (400, 2, 128, 128), True),
    }
    for name, (last, shape, integers) in cases.items():
        network = load_backbone("resnet18", STAGES[: STAGES.index(last) + 1], integers=integers)
        views = np.zeros((*shape, 3), np.uint8)
        taken = race({"": lambda n=network, v=views: list(Engine().map("", n.maps, v))})[""]
        rate = 2 * ADDS_A_PIXEL[last] * views[..., 0].size / taken
        print(
            f"{name}: {rate / 1e9:.0f} billion operations a second, {rate / peak:.2f} of the peak"
        )


def threads_against_processes() -> None:
    files, cores = photos("everyday"), available_cores()
    with ProcessPoolExecutor(cores, get_context("spawn")) as pool:
        score, parts = (
            partial(mirrorscope.score_symmetry, workers=1),
            [files[n::cores] for n in range(cores)],
        )
        runners = {
            "mirrorscope": lambda: mirrorscope.score_symmetry(files),
            "a process per core": lambda: list(pool.map(score, parts)),
        }
        show_rates(race(runners), len(files))


def mosaic(number: int) -> Image.Image:
    """Real photos at their own scale, so that every pixel carries a photo's detail."""
    large = Image.new("RGB", (4000, 3000))
    for cell, path in enumerate(np.random.default_rng(number).permutation(photos("everyday"))[:25]):
        large.paste(Image.open(path), (cell % 5 * 800 - 3, cell // 5 * 600 - 3))
    return large


def enlarged(number: int) -> Image.Image:
    """Smoother than any camera's file, and so the quickest to decode."""
    return Image.open(photos("everyday")[number]).resize((4000, 3000), Image.Resampling.BICUBIC)


def large_photos(scratch: Path, make: Callable[[int], Image.Image]) -> None:
    """With the cache on and empty, as in a user's first run."""
    (folder := scratch / make.__name__).mkdir()
    for number in range(60):
        make(number).save(folder / f"{number}.jpg", quality=92)
    files = sorted(folder.iterdir())

    def draft(path: Path) -> None:
        with Image.open(path) as image:
            image.draft("RGB", (256, 256))
            image.load()

    def score(precision: str) -> None:
        for file in scratch.glob("results-*"):
            file.unlink()
        mirrorscope.score_symmetry(folder, precision=precision)

    runners = {
        "mirrorscope": partial(score, "auto"),
        "--precision full": partial(score, "full"),
        "draft decoding alone": lambda: list(Engine().map("", draft, files)),
    }
    megabytes = np.mean([file.stat().st_size for file in files]) / 1e6
    print(f"12 megapixels, {make.__name__}, {megabytes:.1f} MB a file")
    with patch.dict(os.environ, MIRRORSCOPE_CACHE=str(scratch), MIRRORSCOPE_CACHE_LIMIT="1GB"):
        seconds = race(runners, rounds=9)
    for name, taken in seconds.items():
        ratio = taken / seconds["draft decoding alone"]
        print(f"{name}: {len(files) / taken:.1f} images/s, {ratio:.2f}x the time")


def twelve_megapixels() -> None:
    with tempfile.TemporaryDirectory() as temporary:
        for name in ("hub", "graphs"):
            Path(temporary, name).symlink_to(cache_folder() / name)
        for make in (mosaic, enlarged):
            large_photos(Path(temporary), make)


def profile() -> None:
    peak = matrix_rate()
    print(f"matrix product: {peak / 1e9:.0f} billion operations a second")
    bare_rates(peak)
    commands = {
        "audit, 200 photos, no text": lambda: mirrorscope.audit(photos("street")[:200], text="off"),
        "symmetry, 350 photos": lambda: mirrorscope.score_symmetry(photos("everyday")),
        "axes, 30 photos": lambda: mirrorscope.find_axes(photos("everyday")[:30]),
        "detect, 30 photos": lambda: mirrorscope.detect(photos("everyday")[:30]),
    }
    for name, command in commands.items():
        print(f"{name}: {shares(command)}")


if __name__ == "__main__":
    for part in (profile, threads_against_processes, twelve_megapixels):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
