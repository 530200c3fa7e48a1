"""Test whether a collection's lettering reads one way."""

from dataclasses import dataclass, field

import numpy as np

from mirrorscope.chirality.passes import SampledPass
from mirrorscope.chirality.scan import Scan
from mirrorscope.engine.runner import Engine
from mirrorscope.images.samples import Sample
from mirrorscope.ocr.lettering import Lettering, lettering_job
from mirrorscope.stats.groups import equal_group_weights
from mirrorscope.stats.permutation import MIN_GROUPS, Verdict, fixed_score_test
from mirrorscope.transforms import Transform
from mirrorscope.workflows.audit.settings import TEXT_SAMPLE, AuditSettings


@dataclass(frozen=True)
class TextFindings:
    verdict: Verdict | None = None
    readings: dict[Sample, Lettering] = field(default_factory=dict)


def text_pass(settings: AuditSettings) -> SampledPass[Lettering] | None:
    if settings.text == "off":
        return None
    most = TEXT_SAMPLE if settings.text == "sample" else 0
    return SampledPass(lettering_job(Transform(settings.scanned())), most, settings.seed)


def probe_text(
    reading: SampledPass[Lettering] | None, scan: Scan, alpha: float, engine: Engine
) -> TextFindings:
    if reading is None:
        return TextFindings()
    positions, grouping = scan.positions, scan.grouping
    readings = reading.results(positions, engine)
    read = [positions[sample] for sample in readings]
    if len(set(grouping.blocks[read])) < MIN_GROUPS:
        return TextFindings(None, readings)
    scores = np.array([lettering.score for lettering in readings.values()], dtype=np.float32)
    sample_weights, blocks = equal_group_weights(grouping.groups[read]), grouping.blocks[read]
    verdict = fixed_score_test(scores, sample_weights, blocks, alpha=alpha, seed=scan.settings.seed)
    return TextFindings(verdict, readings)
