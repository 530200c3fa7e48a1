"""Fit the weights of `detect`'s text evidence, on every other `everyday` photo and on `street`."""

import tempfile
from pathlib import Path

import numpy as np
from scipy import optimize, special

from benchmarks.common import photos
from benchmarks.mirrored_sets import half_mirrored
from mirrorscope.engine.runner import Engine
from mirrorscope.images.decode import decode
from mirrorscope.ocr.direction import read_words, text_log_odds


def signs_of(name: str, step: int, scratch: str) -> np.ndarray:
    """(photos, 2), turned so that above 0 is the truth."""
    paths, mirrored = half_mirrored(photos(name)[::step], Path(scratch, name))
    found = Engine().map("", lambda path: read_words(decode(path)), paths)
    sums = [np.sum([(0, 0), *(word.signs for word in words)], axis=0) for words in found]
    return np.array(sums) * np.where(mirrored, -1, 1)[:, None]


def log_odds(signs: np.ndarray, parameters: np.ndarray) -> np.ndarray:
    return np.array([text_log_odds(total, parameters[2]) for total in signs @ parameters[:2]])


def fit(signs: np.ndarray, free: tuple[int, ...]) -> np.ndarray:
    def loss(parameters: np.ndarray) -> float:
        # One photo in a hundred is taken to show its text through glass or in a mirror.
        odds = log_odds(signs, parameters)
        return -float(np.sum(0.99 * special.log_expit(odds) + 0.01 * special.log_expit(-odds)))

    bounds = [(0, 5 * (n in free)) for n in range(2)]
    return optimize.minimize(loss, [0, 0, 2], bounds=[*bounds, (1, 20)]).x


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sets = {
            "everyday": signs_of("everyday", 2, scratch),
            "street": signs_of("street", 4, scratch),
        }
    for name, free in {"reader alone": (0,), "network alone": (1,), "both": (0, 1)}.items():
        parameters = fit(np.concatenate(list(sets.values())), free)
        print(f"{name}: weights and soft limit {parameters.round(3)}")
        for source, signs in sets.items():
            odds = log_odds(signs, parameters)
            decided = np.abs(odds) >= np.log(9)
            wrong = np.sum(odds[decided] < 0)
            print(f"  {source}: {decided.sum()} of {len(odds)} decided, {wrong} wrong")
