"""One camera's trace as a template, which a crop of any of its photos matches at some shift."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import fft

from mirrorscope.arrays import Spectrum
from mirrorscope.processing.traces import reflected, shifted
from mirrorscope.transforms import Transform

_GRID_TERMS, _HANDED_TERMS = 200, 40
# A decoder rounds chroma unevenly whichever way round the file is, so only luma is trusted.
_IS_LUMA = (np.arange(9) % 3 == 0)[:, None, None]


@dataclass(frozen=True)
class Match:
    """`similarity` is a cosine on the part of the trace that no reflection changes.

    `handedness` is the strength of the other part: above 0 if it runs as the template's does.
    """

    similarity: float
    handedness: float


def _unit(spectrum: Spectrum) -> Spectrum:
    return spectrum / max(float(np.linalg.norm(spectrum)), 1e-12)


def _strongest(spectrum: Spectrum, terms: int) -> Spectrum:
    sizes = np.abs(spectrum)
    return spectrum * (sizes >= np.sort(sizes, axis=None)[-terms])


def _turned(spectrum: Spectrum, transform: Transform) -> Spectrum:
    return reflected(spectrum, transform, (0, 0))


def _aligned(spectrum: Spectrum, target: Spectrum) -> tuple[float, Spectrum]:
    """The best correlation over all shifts, and the trace at that shift."""
    correlations = fft.ifft2((spectrum * target.conj()).sum(axis=0), norm="forward").real
    top, left = divmod(int(correlations.argmax()), correlations.shape[1])
    return float(correlations.max()), shifted(spectrum, left, top)


@dataclass(frozen=True, eq=False)
class Template:
    mean: Spectrum

    @classmethod
    def fit(cls, traces: Sequence[Spectrum]) -> "Template":
        mean = max(traces, key=lambda trace: float(np.linalg.norm(trace)))
        for _ in range(3):
            aligned = np.array([_aligned(_unit(trace), mean)[1] for trace in traces])
            mean = aligned.mean(axis=0)
        # Terms that chance could have given are dropped.
        chance = 2 * aligned.var(axis=0) / len(traces)
        return cls(_unit(mean * (1 - chance / (np.abs(mean) ** 2 + 1e-12)).clip(0, 1)))

    def match(self, trace: Spectrum, transform: Transform = Transform.HFLIP) -> Match:
        mirrored = _aligned(_turned(self.mean, transform), self.mean)[1]
        grid = _strongest(self.mean + mirrored, _GRID_TERMS)
        handed = _strongest((self.mean - mirrored) * _IS_LUMA, _HANDED_TERMS)
        as_is, turned = (_aligned(t, grid + handed) for t in (trace, _turned(trace, transform)))
        way, found = (1, as_is[1]) if as_is[0] > turned[0] else (-1, turned[1])
        strength = max(0.0, float(np.vdot(_unit(handed), found).real))
        return Match(float(np.vdot(_unit(grid), _unit(found * (grid != 0))).real), way * strength)
