"""Where each command's time goes: beside its bare networks, and the processor's matrix rate."""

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
from mirrorscope.backbones.catalogue import STAGES
from mirrorscope.backbones.runtime import load_backbone
from mirrorscope.engine.threads import Engine, available_cores
from mirrorscope.images import decode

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
        "symmetry and axes": ("layer2", (200, 2, 128, 128), False),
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


def large_photos(folder: Path) -> None:
    """Mosaics of real photos at their own scale, so that every pixel carries a photo's detail."""
    tiles = [Image.open(path).copy() for path in photos("everyday")[:100]]
    for number in range(40):
        large = Image.new("RGB", (4000, 3000))
        for cell, tile in enumerate(np.random.default_rng(number).permutation(100)[:25]):
            large.paste(tiles[tile], (cell % 5 * 800 - 3, cell // 5 * 600 - 3))
        large.save(folder / f"{number}.jpg", quality=92)
    files = sorted(folder.iterdir())

    def draft(path: Path) -> None:
        with Image.open(path) as image:
            image.draft("RGB", (256, 256))
            image.load()

    runners = {
        "mirrorscope": lambda: mirrorscope.score_symmetry(folder),
        "draft decoding alone": lambda: list(Engine().map("", draft, files)),
    }
    print(f"12 megapixels, {np.mean([file.stat().st_size for file in files]) / 1e6:.1f} MB a file")
    show_rates(race(runners, rounds=7), len(files))


if __name__ == "__main__":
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
    threads_against_processes()
    with tempfile.TemporaryDirectory() as temporary:
        large_photos(Path(temporary))
