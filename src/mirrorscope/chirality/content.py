"""Test whether what images show differs from its reflection, overall and per class."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np

from mirrorscope.arrays import Floats, Ints, Pixels
from mirrorscope.chirality.census import Census
from mirrorscope.chirality.significance import MIN_GROUPS, Verdict, judge, judge_fixed, with_holm
from mirrorscope.chirality.survey import Surveyor
from mirrorscope.errors import ImageError
from mirrorscope.images.samples import Sample
from mirrorscope.models.probe import PairedProbe
from mirrorscope.models.streamed import StreamedProbe

Probe: TypeAlias = PairedProbe | StreamedProbe

# Leaving out one group at a time needs memory for every pair of images.
MOST_HELD = 6000
_EXAMPLES = 9


@dataclass(frozen=True)
class Explanation:
    """A crop that the probe scored highly, and each of its cells' share of that score."""

    file: str
    score: float
    pixels: Pixels
    shares: Floats


@dataclass(frozen=True)
class ContentFindings:
    verdict: Verdict | None = None
    classes: dict[str, Verdict | None] = field(default_factory=dict)
    scores: dict[Sample, float] = field(default_factory=dict)
    examples: list[Explanation] = field(default_factory=list)
    probe: Probe | None = None


def fit_probe(read: Callable[[Ints], Floats], groups: Ints, blocks: Ints) -> Probe | None:
    """`read` gives the differences at some positions."""
    if len(np.unique(blocks)) < MIN_GROUPS:
        return None
    if len(groups) > MOST_HELD:
        return StreamedProbe(read, groups, blocks)
    return PairedProbe(read(np.arange(len(groups))), groups, blocks)


def fit_to(census: Census, positions: Sequence[int]) -> Probe | None:
    chosen, grouping = np.array(positions, int), census.grouping
    return fit_probe(
        lambda some: census.differences(chosen[some]),
        grouping.groups[chosen],
        grouping.blocks[chosen],
    )


def judge_probe(probe: Probe, *, alpha: float, seed: int) -> Verdict:
    if isinstance(probe, PairedProbe):
        return judge(probe, alpha=alpha, seed=seed)
    tested = probe.folds == 1
    scores, shares = probe.held_out_scores()[tested, 0], probe.shares[tested]
    return judge_fixed(scores, shares / shares.sum(), probe.blocks[tested], alpha=alpha, seed=seed)


def probe_content(census: Census, surveyor: Surveyor) -> ContentFindings:
    settings, images, sampled = surveyor.settings, census.images, census.probed

    def verdict_of(probe: Probe | None) -> Verdict | None:
        return judge_probe(probe, alpha=settings.alpha, seed=settings.seed) if probe else None

    by_label: dict[str, list[int]] = {}
    for position in sampled:
        if (label := images[position].sample.label) is not None:
            by_label.setdefault(label, []).append(position)
    # Each class gets a probe of its own: b and d are both chiral, yet cancel in a shared one.
    classes = {label: verdict_of(fit_to(census, own)) for label, own in by_label.items()}
    probe = fit_to(census, sampled)
    if probe is None:
        return ContentFindings()
    samples = [images[i].sample for i in sampled]
    scores = probe.held_out_scores()[:, 0]
    return ContentFindings(
        verdict_of(probe),
        with_holm(classes, settings.alpha),
        dict(zip(samples, scores.tolist(), strict=True)),
        _explain_best(samples, scores, probe, surveyor),
        probe,
    )


def _explain_best(
    samples: list[Sample], scores: Floats, probe: Probe, surveyor: Surveyor
) -> list[Explanation]:
    """The top scorers, one per block, and no class filling the page while others have some."""
    best_of_block: dict[int, int] = {}
    for position in np.argsort(-scores, kind="stable")[: int((scores > 0).sum())]:
        best_of_block.setdefault(probe.blocks[position], position)
    shown_of: dict[str | None, int] = {}
    turn = {}
    for position in best_of_block.values():
        label = samples[position].label
        shown_of[label] = shown_of.get(label, 0) + 1
        turn[position] = (shown_of[label] - 1) // 2
    examples = []
    for position in sorted(turn, key=turn.__getitem__)[:_EXAMPLES]:
        with suppress(ImageError):  # The file may have gone since it was scored.
            crop, shares = surveyor.explain(samples[position], probe.held_out_weights(position))
            score = float(scores[position])
            examples.append(Explanation(samples[position].name, score, crop.pixels, shares))
    return examples
