"""Figure 4 of Lin et al. (2020): the content probe on resized images and on random crops."""

from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np

from mirrorscope.arrays import Floats
from mirrorscope.chirality.content import Explanation
from mirrorscope.chirality.extractor import Surveyor
from mirrorscope.chirality.passes import SampledPass
from mirrorscope.chirality.scan import Census
from mirrorscope.engine.runner import Engine
from mirrorscope.errors import ImageError
from mirrorscope.stats.permutation import MIN_GROUPS, Verdict, judge
from mirrorscope.stats.ridge import PairedProbe

FRAMING_SAMPLE = 200
_EXAMPLES = 3


@dataclass(frozen=True)
class Framing:
    """Each example is one image, resized and cropped."""

    resized: Verdict | None = None
    cropped: Verdict | None = None
    examples: list[tuple[Explanation, Explanation]] = field(default_factory=list)


def resized_pass(surveyor: Surveyor) -> SampledPass[Floats]:
    settings = surveyor.settings
    most = min(FRAMING_SAMPLE, settings.sample or FRAMING_SAMPLE)
    return SampledPass(surveyor.resized_job, most, settings.seed)


def compare_framing(
    whole: SampledPass[Floats], census: Census, surveyor: Surveyor, engine: Engine
) -> Framing:
    settings, grouping = surveyor.settings, census.grouping
    probed = {census.images[n].sample: n for n in census.probed}
    read = whole.results(probed, engine)
    samples, positions = list(read), [probed[sample] for sample in read]
    groups, blocks = grouping.groups[positions], grouping.blocks[positions]
    if len(set(blocks)) < MIN_GROUPS:
        return Framing()
    resized = PairedProbe(np.array(list(read.values())), groups, blocks)
    cropped = PairedProbe(census.differences(positions), groups, blocks)

    def explained(probe: PairedProbe, n: int) -> Explanation:
        weights = probe.held_out_weights(n)
        view, shares = surveyor.explain(samples[n], weights, resized=probe is resized)
        return Explanation(samples[n].name, float(shares.sum()), view.pixels, shares)

    surest_last = np.argsort(resized.held_out_scores()[:, 0], kind="stable").tolist()
    best_of_block = set({blocks[n]: n for n in surest_last}.values())
    examples = []
    for n in [n for n in reversed(surest_last) if n in best_of_block][:_EXAMPLES]:
        with suppress(ImageError):
            examples.append((explained(resized, n), explained(cropped, n)))
    verdicts = (judge(p, alpha=settings.alpha, seed=settings.seed) for p in (resized, cropped))
    return Framing(next(verdicts), next(verdicts), examples)
