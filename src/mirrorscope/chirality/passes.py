"""A job on a random sample of images, which a scan runs while it has each of them decoded."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Generic

from mirrorscope.engine.jobs import Job, Result
from mirrorscope.engine.runner import Engine
from mirrorscope.errors import ImageError
from mirrorscope.images.samples import Sample, draw_in_order, draw_sample


@dataclass(frozen=True)
class SampledPass(Generic[Result]):
    """A job on at `most` images (0 for all). `done` holds the results from the scan."""

    job: Job[Result]
    most: int
    seed: int
    done: dict[Sample, Result] = field(default_factory=dict)

    def likely(self, samples: Sequence[Sample]) -> set[Sample]:
        """The draw, if every file proves usable."""
        return set(draw_sample(samples, self.most, self.seed))

    def results(self, positions: Mapping[Sample, int], engine: Engine) -> dict[Sample, Result]:
        """Results for the draw from the usable samples, in the order of their positions."""
        drawn = draw_in_order(positions, self.most, self.seed)
        missing = [sample for sample in drawn if sample not in self.done]
        found = self.done | dict(zip(missing, engine.run(self.job, missing), strict=True))
        return {s: result for s in drawn if not isinstance(result := found[s], ImageError)}
