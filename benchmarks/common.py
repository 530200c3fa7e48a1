"""Reference data, timing and feature extraction for the benchmarks."""

import os
import statistics
import time
from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np

from mirrorscope.arrays import Ints
from mirrorscope.chirality.extractor import Surveyed, Surveyor
from mirrorscope.chirality.scan import Census, take_census
from mirrorscope.datasets.loading import load_dataset
from mirrorscope.engine.runner import Engine
from mirrorscope.workflows.audit.summary import AuditSettings

DATA = Path(os.environ.get("MIRRORSCOPE_DATA", Path(__file__).parents[2] / "shared" / "data"))
# Kept results would flatter every timing.
os.environ.setdefault("MIRRORSCOPE_CACHE_LIMIT", "0")


def data_set(name: str) -> Path:
    if not (DATA / name).exists():
        raise SystemExit(f"{DATA / name} is missing. Point MIRRORSCOPE_DATA at the reference data.")
    return DATA / name


def photos(name: str) -> list[Path]:
    return sorted(data_set(name).glob("*.jpg"))


def race(runners: Mapping[str, Callable[[], object]], rounds: int = 3) -> dict[str, float]:
    """Median seconds of each runner. They take turns, so that drift in the machine hits all."""
    seconds: dict[str, list[float]] = {name: [] for name in runners}
    for _ in range(rounds):
        for name, run in runners.items():
            start = time.perf_counter()
            run()
            seconds[name].append(time.perf_counter() - start)
    return {name: statistics.median(times) for name, times in seconds.items()}


def show_rates(seconds: Mapping[str, float], images: int) -> None:
    for name, taken in seconds.items():
        ratio = taken / seconds["mirrorscope"]
        print(f"{name}: {images / taken:.1f} images/s, {ratio:.2f}x the time")


def survey(folder: Path) -> Census:
    surveyor = Surveyor(AuditSettings(sample=0), None)
    samples = load_dataset(folder, None).samples
    return take_census(samples, surveyor, Engine(), job="a benchmark", probe=True)


def given_groups(images: list[Surveyed]) -> Ints:
    return np.unique([str(image.sample.group) for image in images], return_inverse=True)[1]
