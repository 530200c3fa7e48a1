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
