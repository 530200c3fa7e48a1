"""Analyses of a bounded sample, which ride along with the first reading of each file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Generic

from mirrorscope.chirality.extractor import draw_in_order, draw_sample
from mirrorscope.engine.jobs import Job, Result
from mirrorscope.engine.runner import Engine
from mirrorscope.errors import ImageError
from mirrorscope.images.samples import Sample


@dataclass(frozen=True)
class SampledPass(Generic[Result]):
    """A job on at `most` images (0 for all). `ahead` holds what the census has done of it."""

    job: Job[Result]
    most: int
    seed: int
    ahead: dict[Sample, Result] = field(default_factory=dict)

    def likely(self, samples: Sequence[Sample]) -> set[Sample]:
        """The draw, if every file proves usable."""
        return set(draw_sample(samples, self.most, self.seed))

    def results(self, positions: Mapping[Sample, int], engine: Engine) -> dict[Sample, Result]:
        """Of the draw from these samples, in the order of their positions."""
        drawn = draw_in_order(positions, self.most, self.seed)
        owed = [sample for sample in drawn if sample not in self.ahead]
        found = self.ahead | dict(zip(owed, engine.run(self.job, owed), strict=True))
        return {s: result for s in drawn if not isinstance(result := found[s], ImageError)}
