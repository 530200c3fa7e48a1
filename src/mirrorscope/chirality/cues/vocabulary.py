"""The phrases that can name a cue, with their SigLIP embeddings from `tools/vocabulary.py`."""

from functools import cache
from pathlib import Path

import numpy as np

from mirrorscope.arrays import Floats

VOCABULARY = Path(__file__).with_suffix(".npz")


def as_prompt(phrase: str) -> str:
    return f"a photo of {phrase}"


@cache
def vocabulary() -> tuple[list[str], Floats]:
    with np.load(VOCABULARY) as stored:
        return stored["phrases"].tolist(), stored["vectors"].astype(np.float32)


def standing(embeddings: Floats, phrases: Floats) -> Floats:
    """(embeddings, phrases): how well each fits, in standard deviations over the vocabulary."""
    usual = embeddings @ vocabulary()[1].T
    mean, spread = usual.mean(axis=1, keepdims=True), usual.std(axis=1, keepdims=True)
    return (embeddings @ phrases.T - mean) / spread
