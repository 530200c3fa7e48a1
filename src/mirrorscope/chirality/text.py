"""Test whether a collection's lettering reads one way."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from mirrorscope.chirality.findings import TEXT_SAMPLE, AuditSettings
from mirrorscope.chirality.grouping import Grouping
from mirrorscope.chirality.lettering import Lettering, lettering_job
from mirrorscope.chirality.significance import MIN_GROUPS, Verdict, judge_fixed
from mirrorscope.chirality.survey import draw_in_order
from mirrorscope.engine.threads import Engine
from mirrorscope.images.samples import Sample
from mirrorscope.models.probe import equal_group_shares


@dataclass(frozen=True)
class TextFindings:
    verdict: Verdict | None = None
    readings: dict[Sample, Lettering] = field(default_factory=dict)


def probe_text(
    positions: Mapping[Sample, int], grouping: Grouping, settings: AuditSettings, engine: Engine
) -> TextFindings:
    if settings.text == "off":
        return TextFindings()
    most = TEXT_SAMPLE if settings.text == "sample" else 0
    samples = draw_in_order(positions, most, settings.seed)
    results = engine.run(lettering_job(settings.transform), samples)
    readings = {s: r for s, r in zip(samples, results, strict=True) if isinstance(r, Lettering)}
    read = [positions[sample] for sample in readings]
    if len(set(grouping.blocks[read])) < MIN_GROUPS:
        return TextFindings(None, readings)
    scores = np.array([reading.score for reading in readings.values()], dtype=np.float32)
    shares, blocks = equal_group_shares(grouping.groups[read]), grouping.blocks[read]
    verdict = judge_fixed(scores, shares, blocks, alpha=settings.alpha, seed=settings.seed)
    return TextFindings(verdict, readings)
