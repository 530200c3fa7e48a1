"""Symmetry from file to score against imgsym's `hog`, and the start-up of a cold process."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import imgsym

import mirrorscope
from benchmarks.common import photos, race, show_rates
from mirrorscope.engine.runner import available_cores


def hog(path: Path) -> float:
    return imgsym.score(cv2.imread(str(path)), method="hog")


def hog_on_threads(files: list[Path]) -> list[float]:
    with ThreadPoolExecutor(available_cores()) as pool:
        return list(pool.map(hog, files))


def python(*arguments: str | Path) -> None:
    subprocess.run([sys.executable, *arguments], check=True, capture_output=True)


def main() -> None:
    files = photos("everyday")
    mirrorscope.score_symmetry(files[0])
    seconds = race(
        {
            "mirrorscope": lambda: mirrorscope.score_symmetry(files),
            "hog": lambda: [hog(path) for path in files],
            "hog on a thread per core": lambda: hog_on_threads(files),
        }
    )
    show_rates(seconds, len(files))
    cold = race(
        {
            "ours": lambda: python("-m", "mirrorscope", "symmetry", files[0]),
            "torch": lambda: python("-c", "import torch, timm"),
        },
        rounds=7,
    )
    print(
        f"cold process, one image: {cold['ours']:.2f} s, {cold['ours'] / cold['torch']:.2f} of "
        f"importing torch and timm ({cold['torch']:.2f} s)"
    )


if __name__ == "__main__":
    main()
