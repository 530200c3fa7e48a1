"""Embed the phrases of `vocabulary.txt` with SigLIP's text tower, for naming cues."""

from pathlib import Path

import numpy as np

from mirrorscope.backbones.siglip import embed_phrases
from mirrorscope.chirality.cues.vocabulary import VOCABULARY, as_prompt


def read_phrases() -> list[str]:
    lines = Path(__file__).with_suffix(".txt").read_text().splitlines()
    return [phrase for line in lines if line and line[0] != "#" for phrase in line.split(", ")]


if __name__ == "__main__":
    phrases = read_phrases()
    vectors = embed_phrases([as_prompt(phrase) for phrase in phrases])
    np.savez_compressed(VOCABULARY, phrases=phrases, vectors=vectors.astype(np.float16))
