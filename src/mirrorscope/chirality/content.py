"""Test whether what images show differs from its reflection, overall and per class."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np

from mirrorscope.arrays import Floats, Ints, Pixels
from mirrorscope.chirality.extractor import Surveyor
from mirrorscope.chirality.scan import Census
from mirrorscope.engine.runner import Engine
from mirrorscope.images.samples import Sample
from mirrorscope.stats.permutation import MIN_GROUPS, Verdict, judge, judge_fixed, with_holm
from mirrorscope.stats.ridge import PairedProbe
from mirrorscope.stats.streamed_ridge import StreamedProbe
from mirrorscope.workflows.audit.summary import AuditSettings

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


@dataclass(frozen=True, eq=False)
class Fitted:
    """What is kept of a probe: its test, its weights, and its arrays of a value for each image.

    `best` are the images to show, and `best_weights` the held-out weights that scored them.
    """

    verdict: Verdict
    directions: Floats
    scale: Floats
    scores: Floats
    shares: Floats
    blocks: Ints
    folds: Ints
    best: list[int]
    best_weights: list[Floats]


@dataclass(frozen=True)
class ContentFindings:
    fitted: Fitted | None = None
    classes: dict[str, Verdict | None] = field(default_factory=dict)
    scores: dict[Sample, float] = field(default_factory=dict)
    examples: list[Explanation] = field(default_factory=list)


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


def fit_content(census: Census, settings: AuditSettings, engine: Engine) -> Fitted | None:
    """One probe for the census's whole sample."""
    labels = [census.images[n].sample.label for n in census.probed]

    def fit() -> Fitted | None:
        if (probe := fit_to(census, census.probed)) is None:
            return None
        scores = probe.held_out_scores()[:, 0]
        best = _best(scores, probe.blocks, labels)
        return Fitted(
            judge_probe(probe, alpha=settings.alpha, seed=settings.seed),
            probe.directions,
            probe.fitted().scale,
            scores,
            probe.shares,
            probe.blocks,
            probe.folds,
            best,
            [probe.held_out_weights(position) for position in best],
        )

    inputs = ["content", labels, settings.alpha, settings.seed, *census.probe_inputs()]
    return engine.recall(fit, inputs, (Fitted, Verdict))


def probe_content(census: Census, surveyor: Surveyor, engine: Engine) -> ContentFindings:
    if (fitted := fit_content(census, surveyor.settings, engine)) is None:
        return ContentFindings()
    samples = [census.images[n].sample for n in census.probed]
    scores = dict(zip(samples, fitted.scores.tolist(), strict=True))

    def explained(number: int) -> Explanation:
        sample = samples[fitted.best[number]]
        crop, shares = surveyor.explain(sample, fitted.best_weights[number])
        return Explanation(sample.name, scores[sample], crop.pixels, shares)

    # A file may have gone since it was scored.
    results = engine.map("Drawing maps", explained, range(len(fitted.best)))
    examples = [result for result in results if isinstance(result, Explanation)]
    return ContentFindings(fitted, _by_class(census, surveyor.settings, engine), scores, examples)


def _by_class(census: Census, settings: AuditSettings, engine: Engine) -> dict[str, Verdict | None]:
    """Each class gets a probe of its own: b and d are both chiral, yet cancel in a shared one."""
    by_label: dict[str, list[int]] = {}
    for position in census.probed:
        if (label := census.images[position].sample.label) is not None:
            by_label.setdefault(label, []).append(position)

    def verdict_of(positions: list[int]) -> Verdict | None:
        probe = fit_to(census, positions)
        return judge_probe(probe, alpha=settings.alpha, seed=settings.seed) if probe else None

    return engine.recall(
        lambda: with_holm({c: verdict_of(own) for c, own in by_label.items()}, settings.alpha),
        ["classes", by_label, settings.alpha, settings.seed, *census.probe_inputs()],
        (Verdict,),
    )


def _best(scores: Floats, blocks: Ints, labels: Sequence[str | None]) -> list[int]:
    """The top scorers, one per block, and no class filling the page while others have some."""
    best_of_block: dict[int, int] = {}
    for position in np.argsort(-scores, kind="stable")[: int((scores > 0).sum())].tolist():
        best_of_block.setdefault(blocks[position], position)
    shown_of = Counter[str | None]()
    turn = {}
    for position in best_of_block.values():
        turn[position] = shown_of[labels[position]] // 2
        shown_of[labels[position]] += 1
    return sorted(turn, key=turn.__getitem__)[:_EXAMPLES]
