"""Test whether a collection's lettering reads one way."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from mirrorscope.chirality.passes import SampledPass
from mirrorscope.duplicates.grouping import Grouping
from mirrorscope.engine.runner import Engine
from mirrorscope.images.samples import Sample
from mirrorscope.ocr.lettering import Lettering, lettering_job
from mirrorscope.stats.permutation import MIN_GROUPS, Verdict, judge_fixed
from mirrorscope.stats.ridge import equal_group_shares
from mirrorscope.workflows.audit.summary import TEXT_SAMPLE, AuditSettings


@dataclass(frozen=True)
class TextFindings:
    verdict: Verdict | None = None
    readings: dict[Sample, Lettering] = field(default_factory=dict)


def text_pass(settings: AuditSettings) -> SampledPass[Lettering] | None:
    if settings.text == "off":
        return None
    most = TEXT_SAMPLE if settings.text == "sample" else 0
    return SampledPass(lettering_job(settings.transform), most, settings.seed)


def probe_text(
    reading: SampledPass[Lettering] | None,
    positions: Mapping[Sample, int],
    grouping: Grouping,
    settings: AuditSettings,
    engine: Engine,
) -> TextFindings:
    if reading is None:
        return TextFindings()
    readings = reading.results(positions, engine)
    read = [positions[sample] for sample in readings]
    if len(set(grouping.blocks[read])) < MIN_GROUPS:
        return TextFindings(None, readings)
    scores = np.array([lettering.score for lettering in readings.values()], dtype=np.float32)
    shares, blocks = equal_group_shares(grouping.groups[read]), grouping.blocks[read]
    verdict = judge_fixed(scores, shares, blocks, alpha=settings.alpha, seed=settings.seed)
    return TextFindings(verdict, readings)
