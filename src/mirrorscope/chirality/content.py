"""Test whether what images show differs from its reflection, overall and per class."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np

from mirrorscope.arrays import Floats, Pixels
from mirrorscope.chirality.grouping import Grouping
from mirrorscope.chirality.significance import MIN_GROUPS, Verdict, judge, with_holm
from mirrorscope.chirality.survey import Surveyed, Surveyor
from mirrorscope.errors import ImageError
from mirrorscope.images.samples import Sample
from mirrorscope.models.probe import PairedProbe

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
    probe: PairedProbe | None = None


def fit_probe(
    images: Sequence[Surveyed], grouping: Grouping, positions: Sequence[int]
) -> PairedProbe | None:
    groups, blocks = grouping.groups[list(positions)], grouping.blocks[list(positions)]
    if len(set(blocks)) < MIN_GROUPS:
        return None
    return PairedProbe(np.array([images[i].difference for i in positions]), groups, blocks)


def probe_content(
    images: Sequence[Surveyed], grouping: Grouping, surveyor: Surveyor
) -> ContentFindings:
    settings = surveyor.settings

    def verdict_of(probe: PairedProbe | None) -> Verdict | None:
        return judge(probe, alpha=settings.alpha, seed=settings.seed) if probe else None

    sampled = [i for i, image in enumerate(images) if image.difference is not None]
    by_label: dict[str, list[int]] = {}
    for position in sampled:
        if (label := images[position].sample.label) is not None:
            by_label.setdefault(label, []).append(position)
    # Each class gets a probe of its own: b and d are both chiral, yet cancel in a shared one.
    classes = {
        label: verdict_of(fit_probe(images, grouping, positions))
        for label, positions in by_label.items()
    }
    probe = fit_probe(images, grouping, sampled)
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
    samples: list[Sample], scores: Floats, probe: PairedProbe, surveyor: Surveyor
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
