"""Read a collection once, to learn which files are usable and which belong together."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np

from mirrorscope.arrays import Floats
from mirrorscope.chirality.extractor import Surveyed, Surveyor, draw_sample
from mirrorscope.chirality.passes import SampledPass
from mirrorscope.duplicates.copies import Copy, find_copies
from mirrorscope.duplicates.grouping import Grouping, group_images
from mirrorscope.engine.jobs import Bundle
from mirrorscope.engine.runner import Engine
from mirrorscope.errors import ImageError, TooFewImagesError
from mirrorscope.images.samples import Problem, Sample
from mirrorscope.ocr.subsets import keep_subset
from mirrorscope.stats.permutation import MIN_GROUPS
from mirrorscope.storage.spill import SpilledRows
from mirrorscope.transforms import Transform


@dataclass(frozen=True)
class Census:
    """`images` are ordered by content, so that the order of the files changes no later step."""

    images: list[Surveyed]
    errors: dict[Sample, str]
    copies: list[Copy]
    grouping: Grouping
    _differences: SpilledRows
    _looks: SpilledRows

    @property
    def probed(self) -> list[int]:
        """The positions of the images in the probe's sample."""
        return [n for n, image in enumerate(self.images) if image.row is not None]

    def probe_inputs(self) -> list[object]:
        """All that a probe's result owes to the images."""
        rows = [image.row for image in self.images]
        return [self._differences.digest(), rows, self.grouping.groups, self.grouping.blocks]

    def differences(self, positions: Iterable[int]) -> Floats:
        """f(x) - f(T(x)) of the inner crops."""
        return self._differences.take(np.array([self.images[n].row for n in positions]))

    def looks(self, positions: Iterable[int]) -> Floats:
        return self._looks.take(np.array([self.images[n].row for n in positions]))

    @property
    def skipped(self) -> tuple[Problem, ...]:
        return tuple(Problem(sample.name, reason) for sample, reason in self.errors.items())


def take_census(
    samples: Sequence[Sample],
    surveyor: Surveyor,
    engine: Engine,
    *,
    job: str,
    probe: bool = False,
    riders: Sequence[SampledPass[Any]] = (),
) -> Census:
    """Of the settings' subset. With `probe`, a sample also gets the probe's features."""
    settings = surveyor.settings
    job += f" of the {settings.subset} subset" * (settings.subset != "all")
    samples = keep_subset(samples, settings.subset, settings.transform, engine)
    require_enough(len(samples), {}, job)
    chosen = set(draw_sample(samples, settings.sample, settings.seed) if probe else ())
    draws = [chosen, *(rider.likely(samples) for rider in riders)]
    bundle = Bundle(surveyor.survey_job, [rider.job for rider in riders])
    results = engine.run(bundle, samples, lambda n: tuple(samples[n] in draw for draw in draws))
    images, errors, differences, looks = [], {}, SpilledRows(), SpilledRows()
    for sample, result in zip(samples, results, strict=True):
        if isinstance(result, ImageError):
            errors[sample] = str(result)
            continue
        (identity, size, symmetry, fingerprint, features), *extras = result
        row = None
        if features is not None:
            row = differences.append(features[0])
            looks.append(features[1])
        images.append(Surveyed(sample, identity, size, symmetry, fingerprint, row))
        for rider, extra in zip(riders, extras, strict=True):
            if extra is not None:
                rider.ahead[sample] = extra
    require_enough(len(images), errors, job)
    images.sort(
        key=lambda i: (
            i.fingerprint.look[:16].tobytes(),
            i.fingerprint.grey[16].tobytes(),
            i.sample.name,
        )
    )
    copies, grouping = _relate(images, settings.transform, engine)
    return Census(images, errors, copies, grouping, differences, looks)


def _relate(
    images: list[Surveyed], transform: Transform, engine: Engine
) -> tuple[list[Copy], Grouping]:
    prints, given = [image.fingerprint for image in images], [i.sample.group for i in images]
    parts = ((p.look, p.grey, p.colours, p.short_side) for p in prints)

    def relate() -> tuple[list[Copy], Grouping]:
        copies = find_copies(prints, transform)
        return copies, group_images(prints, copies, given, transform)

    inputs = chain(["relations", transform, given], chain.from_iterable(parts))
    return engine.recall(relate, inputs, (Copy, Grouping))


def require_enough(count: int, errors: dict[Sample, str], job: str) -> None:
    if count >= MIN_GROUPS:
        return
    skipped = next(
        (f" {len(errors)} skipped, such as {s.name}: {why}." for s, why in errors.items()), ""
    )
    raise TooFewImagesError(
        f"Too few images for {job}: {count}. Give it at least {MIN_GROUPS} different ones, "
        f"and a few hundred to find subtle cues.{skipped}"
    )
