"""What held-out images say about how far a model's scores can be trusted, and on what."""

import numpy as np
from scipy import optimize, special

from mirrorscope.arrays import Floats, Ints

_MOST_EMBEDDINGS = 1000
_NEAREST = 5
_STRANGE_FRACTION = 0.03


def fit_slope(scores: Floats, sample_weights: Floats, groups: int) -> float:
    """Platt scaling without an offset. The soft target keeps the slope finite at 100% accuracy."""
    spread = float(np.abs(scores).mean())
    if not (spread > 0 and sample_weights @ scores > 0):
        return 0.0
    target, unit = (groups + 1) / (groups + 2), scores / spread

    def loss(slope: float) -> float:
        right, wrong = special.log_expit(slope * unit), special.log_expit(-slope * unit)
        return -float(sample_weights @ (target * right + (1 - target) * wrong))

    slope = float(optimize.minimize_scalar(loss, bounds=(0, 50)).x)
    right = special.expit(slope * unit)
    error = float(groups * sample_weights @ (right * (1 - right) * unit**2)) ** -0.5
    # Overconfidence does the most harm, so the slope is lowered by its standard error.
    return max(slope - error, slope / 2) / spread


def unit_embeddings(embeddings: Floats) -> Floats:
    roots = np.sqrt(np.abs(embeddings, dtype=np.float32)) * np.sign(embeddings)
    return roots / np.maximum(np.linalg.norm(roots, axis=-1, keepdims=True), 1e-12)


def similarity(cosines: Floats) -> Floats:
    """The mean cosine to the nearest few of the known images, along the last axis."""
    return np.sort(cosines, axis=-1)[..., -min(_NEAREST, max(1, cosines.shape[-1] - 1)) :].mean(-1)


def representatives(blocks: Ints) -> Ints:
    """One image from each of a bounded number of blocks."""
    firsts = np.unique(blocks, return_index=True)[1]
    return firsts[:: -(-len(firsts) // _MOST_EMBEDDINGS)]


def reference_embeddings(embeddings: Floats) -> tuple[Floats, float]:
    """The embeddings to keep, and the similarity that nearly all of them reach among the others."""
    known = unit_embeddings(embeddings)
    cosines = known @ known.T
    np.fill_diagonal(cosines, -1)
    return known.astype(np.float16), float(np.quantile(similarity(cosines), _STRANGE_FRACTION))
