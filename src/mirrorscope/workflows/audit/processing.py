"""Test whether cameras and codecs, rather than content, tell images from their reflections."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from mirrorscope.arrays import Floats, Ints, Pixels
from mirrorscope.chirality.extractor import Surveyed
from mirrorscope.chirality.passes import SampledPass
from mirrorscope.duplicates.grouping import Grouping
from mirrorscope.engine.jobs import Job
from mirrorscope.engine.runner import Engine
from mirrorscope.images.decode import Content, decode
from mirrorscope.processing.edges import edge_difference
from mirrorscope.processing.traces import trace_difference
from mirrorscope.stats.permutation import MIN_GROUPS, Verdict, judge, with_holm
from mirrorscope.stats.ridge import PairedProbe
from mirrorscope.transforms import Transform
from mirrorscope.workflows.audit.summary import AuditSettings

PROCESSING_SAMPLE = 500
# In a smaller image a period is so large a part of the frame that content passes for a trace.
LEAST_SIDE = 96


@dataclass(frozen=True)
class ProcessingFindings:
    verdict: Verdict | None = None
    parts: dict[str, Verdict | None] = field(default_factory=dict)


def processing_differences(pixels: Pixels, transform: Transform) -> dict[str, Floats]:
    return {
        "traces": trace_difference(pixels, transform),
        "edges": edge_difference(pixels, transform),
    }


def _read(content: Content, transform: Transform) -> dict[str, Floats]:
    rgb = decode(content).rgb
    return processing_differences(np.asarray(rgb), transform) if min(rgb.size) >= LEAST_SIDE else {}


def processing_pass(settings: AuditSettings) -> SampledPass[dict[str, Floats]]:
    read = partial(_read, transform=settings.transform)
    job = Job("Looking for processing traces", read, settings.transform)
    return SampledPass(job, PROCESSING_SAMPLE, settings.seed)


def fit_probes(
    differences: Sequence[Mapping[str, Floats]], groups: Ints, blocks: Ints | None = None
) -> dict[str, PairedProbe]:
    return {
        part: PairedProbe(
            np.array([one[part] for one in differences]), groups, blocks, standardise=False
        )
        for part in differences[0]
    }


class _Summed:
    """Several probes as one scorer. A probe that learnt nothing scores near 0 and adds little."""

    def __init__(self, probes: Sequence[PairedProbe]) -> None:
        self._probes, self.blocks, self.shares = probes, probes[0].blocks, probes[0].shares

    def held_out_scores(self, signs: Floats | None = None) -> Floats:
        return np.sum([probe.held_out_scores(signs) for probe in self._probes], axis=0)


def probe_processing(
    traces: SampledPass[dict[str, Floats]],
    images: Sequence[Surveyed],
    grouping: Grouping,
    settings: AuditSettings,
    engine: Engine,
) -> ProcessingFindings:
    large = {image.sample: n for n, image in enumerate(images) if min(image.size) >= LEAST_SIDE}
    read = {
        large[sample]: found for sample, found in traces.results(large, engine).items() if found
    }
    positions = list(read)
    if len(set(grouping.blocks[positions])) < MIN_GROUPS:
        return ProcessingFindings()
    probes = fit_probes(list(read.values()), grouping.groups[positions], grouping.blocks[positions])
    return ProcessingFindings(
        judge(_Summed(list(probes.values())), alpha=settings.alpha, seed=settings.seed),
        {part: judge(p, alpha=settings.alpha, seed=settings.seed) for part, p in probes.items()},
    )


def name_the_cause(
    whole: Verdict | None, parts: Mapping[str, Verdict | None], alpha: float
) -> dict[str, Verdict | None]:
    """A part is chiral only if the whole is, and after Holm's correction over the parts."""
    found = bool(whole and whole.chiral)
    return {
        part: verdict and replace(verdict, chiral=found and verdict.chiral)
        for part, verdict in with_holm(parts, alpha).items()
    }
