"""Test whether cameras and codecs, rather than content, tell images from their reflections."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from mirrorscope.arrays import Floats
from mirrorscope.chirality.extractor import ScanSettings
from mirrorscope.chirality.passes import SampledPass
from mirrorscope.chirality.scan import Scan
from mirrorscope.engine.jobs import Job
from mirrorscope.engine.runner import Engine
from mirrorscope.images.decode import Content, decode
from mirrorscope.processing.probes import fit_probes, processing_differences
from mirrorscope.stats.permutation import MIN_GROUPS, Verdict, permutation_test, with_holm
from mirrorscope.stats.ridge import PairedProbe
from mirrorscope.transforms import Transform

PROCESSING_SAMPLE = 500
# In a smaller image a period is so large a part of the frame that content passes for a trace.
LEAST_SIDE = 96


@dataclass(frozen=True)
class ProcessingFindings:
    verdict: Verdict | None = None
    parts: dict[str, Verdict | None] = field(default_factory=dict)


def _read(content: Content, transform: Transform) -> dict[str, Floats]:
    rgb = decode(content).rgb
    return processing_differences(np.asarray(rgb), transform) if min(rgb.size) >= LEAST_SIDE else {}


def processing_pass(settings: ScanSettings) -> SampledPass[dict[str, Floats]]:
    read = partial(_read, transform=settings.transform)
    job = Job("Looking for processing traces", read, settings.transform)
    return SampledPass(job, PROCESSING_SAMPLE, settings.seed)


class _Summed:
    """Several probes as one scorer. A probe that learnt nothing scores near 0 and adds little."""

    def __init__(self, probes: Sequence[PairedProbe]) -> None:
        self._probes, self.blocks, self.sample_weights = (
            probes,
            probes[0].blocks,
            probes[0].sample_weights,
        )

    def held_out_scores(self, signs: Floats | None = None) -> Floats:
        return np.sum([probe.held_out_scores(signs) for probe in self._probes], axis=0)


def probe_processing(
    traces: SampledPass[dict[str, Floats]], scan: Scan, alpha: float, engine: Engine
) -> ProcessingFindings:
    images, grouping, seed = scan.images, scan.grouping, scan.settings.seed
    large = {image.sample: n for n, image in enumerate(images) if min(image.size) >= LEAST_SIDE}
    read = {
        large[sample]: found for sample, found in traces.results(large, engine).items() if found
    }
    positions = list(read)
    if len(set(grouping.blocks[positions])) < MIN_GROUPS:
        return ProcessingFindings()
    probes = fit_probes(list(read.values()), grouping.groups[positions], grouping.blocks[positions])
    return ProcessingFindings(
        permutation_test(_Summed(list(probes.values())), alpha=alpha, seed=seed),
        {part: permutation_test(p, alpha=alpha, seed=seed) for part, p in probes.items()},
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
