"""Fit the weights of `detect`'s text evidence, on half the everyday photos and on `street`."""

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy import optimize, special

from benchmarks.common import everyday_photos, photos
from benchmarks.mirrored_sets import half_mirrored
from mirrorscope.engine.runner import Engine
from mirrorscope.images.decode import decode
from mirrorscope.ocr.direction import Word, read_words, text_log_odds

FOLDS, PENALTY = 5, 0.03


def words_of(originals: list[Path]) -> list[list[Word]]:
    """Each photo's, turned so that forwards is the truth."""
    with tempfile.TemporaryDirectory() as scratch:
        paths, mirrored = half_mirrored(originals, Path(scratch))
        found = list(Engine().map("", lambda path: read_words(decode(path)), paths))
    return [
        [replace(word, lead=sign * word.lead, shape=sign * word.shape) for word in words]
        for words, sign in zip(found, np.where(mirrored, -1, 1), strict=True)
    ]


def log_odds(found: list[list[Word]], weights: np.ndarray) -> np.ndarray:
    return np.array([text_log_odds(words, weights) for words in found])


def fit(found: list[list[Word]]) -> np.ndarray:
    def loss(weights: np.ndarray) -> float:
        return (
            PENALTY * weights[:-1] @ weights[:-1]
            - special.log_expit(log_odds(found, weights)).sum()
        )

    return optimize.minimize(loss, [1, 0, 0, 0, 0], method="L-BFGS-B").x


def report(found: list[list[Word]]) -> None:
    print("weights", fit(found).round(2))
    odds = np.concatenate(
        [
            log_odds(found[fold::FOLDS], fit([w for n, w in enumerate(found) if n % FOLDS != fold]))
            for fold in range(FOLDS)
        ]
    )
    decided, wrong = np.sum(np.abs(odds) >= np.log(9)), np.sum(odds <= -np.log(9))
    print(f"cross-validated: {decided} of {len(odds)} decided, {wrong} wrong")


if __name__ == "__main__":
    report(words_of(everyday_photos()[::2] + photos("street")[::12]))
