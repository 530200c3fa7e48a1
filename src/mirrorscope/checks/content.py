"""Test whether what the images show differs from its reflection, and draw where."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import TypeVar

import numpy as np

from mirrorscope.arrays import Floats, Pixels
from mirrorscope.checks.common.audit import ImageAudit, Tested
from mirrorscope.checks.common.examples import whole_images
from mirrorscope.checks.common.scanning import GroupedScan
from mirrorscope.checks.common.settings import AuditSettings
from mirrorscope.checks.common.stopping import settling_level
from mirrorscope.chirality.probe import FittedProbe, fit_and_test, verdicts_by_class
from mirrorscope.engine.runner import Engine
from mirrorscope.labels.sample import Sample
from mirrorscope.stats.cyclic import cyclic_test
from mirrorscope.stats.permutation import MIN_GROUPS, Verdict, with_holm
from mirrorscope.transforms import Transform

Fit = TypeVar("Fit")

_MOST_TURNED = 1000


@dataclass(frozen=True)
class Explanation:
    """A crop that the probe scored highly, and each of its cells' contribution to that score."""

    file: str
    score: float
    pixels: Pixels
    contributions: Floats


@dataclass(frozen=True)
class ContentResult(Tested):
    """`turns` are the verdicts that the probe does not give.

    Nothing is `fitted` under a quarter turn, or to too few different images.
    """

    source = "content"
    turns: dict[str, Verdict | None]
    fitted: FittedProbe | None = None
    classes: dict[str, Verdict | None] = field(default_factory=dict)
    scores: dict[Sample, float] = field(default_factory=dict)
    examples: list[Explanation] = field(default_factory=list)


def check(audit: ImageAudit) -> ContentResult | None:
    scan, settings, engine = audit.scan, audit.settings, audit.engine
    if scan.grouping.doubtful:
        return None
    fitted = fit_content(scan, settings.alpha, engine) if audit.can_probe else None
    if fitted is None:
        turns = _test_turns(audit)
        return ContentResult(turns.get(settings.transform), turns)
    samples = list(scan.probed)
    scores = dict(zip(samples, fitted.scores.tolist(), strict=True))

    def explained(number: int) -> Explanation:
        sample = samples[fitted.best[number]]
        weights = fitted.best_weights[number]
        crop, contributions = scan.extractor.explain(engine.content(sample), weights)
        return Explanation(sample.name, scores[sample], crop.pixels, contributions)

    # A file may have gone since it was scored.
    results = engine.map("Drawing maps", explained, range(len(fitted.best)))
    examples = [result for result in results if isinstance(result, Explanation)]
    classes = _fit(verdicts_by_class, scan, settings.alpha, engine)
    turns = _test_turns(audit)
    return ContentResult(fitted.verdict, turns, fitted, classes, scores, examples)


def settles_advice(audit: ImageAudit) -> bool:
    """Whether the advice on images without labels stands, whatever the later tests find."""
    verdict, level = audit.uncorrected.get("content"), settling_level(audit.settings.alpha, [])
    return audit.scan.grouping.doubtful or bool(verdict and verdict.p_value <= level)


def fit_content(scan: GroupedScan, alpha: float, engine: Engine) -> FittedProbe | None:
    return _fit(fit_and_test, scan, alpha, engine)


def _fit(method: Callable[..., Fit], scan: GroupedScan, alpha: float, engine: Engine) -> Fit:
    """A method of `chirality.probe` on the probe's sample, through the cache."""
    probed, grouping = scan.probed, scan.grouping
    at, labels = np.array(list(probed.values()), int), [sample.label for sample in probed]
    given = grouping.groups[at], grouping.blocks[at], labels, alpha, scan.settings.seed
    fit = partial(method, lambda some: scan.differences(at[some]), *given)
    inputs = [method.__name__, *given, *scan.probe_inputs()]
    return engine.memoise(fit, inputs, (FittedProbe, Verdict))


def most_turned(settings: AuditSettings) -> int:
    return min(settings.sample or _MOST_TURNED, _MOST_TURNED)


def _test_turns(audit: ImageAudit) -> dict[str, Verdict | None]:
    """Test whole images under the transforms that the scan's own probe does not cover."""
    scan, settings, extractor = audit.scan, audit.settings, audit.extractor
    alpha, seed = settings.alpha, settings.seed
    asked = [one for one in settings.all_transforms() if one != scan.settings.transform]
    # A quarter turn and its inverse have the same powers, and so share one test.
    tested = {one: min(one, one.inverse) for one in asked}
    verdicts: dict[Transform, Verdict | None] = dict.fromkeys(tested.values())
    if asked:
        examples = whole_images(scan, seed)[: most_turned(settings)]
        read, views = extractor.under(extractor.views, examples)
        positions = scan.positions
        blocks = scan.grouping.blocks[[positions[example.sample] for example in read]]
        groups = np.array([example.group for example in read])

        def tested_under(one: Transform) -> Verdict:
            own = views[:, [extractor.views.index(power) for power in one.powers]]
            test = partial(cyclic_test, own, groups, blocks, alpha=alpha, seed=seed)
            inputs = ["turns", own, groups, blocks, alpha, seed]
            return extractor.engine.memoise(test, inputs, (Verdict,))

        turns = list(verdicts) if len(set(blocks)) >= MIN_GROUPS else []
        verdicts |= zip(turns, audit.engine.each("Testing turns", tested_under, turns), strict=True)
    corrected = with_holm(verdicts, alpha)
    return {one.value: corrected[tested[one]] for one in asked}
