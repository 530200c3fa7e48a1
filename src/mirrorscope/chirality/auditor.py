"""Run every part of an audit over a data set."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mirrorscope.arrays import Ints
from mirrorscope.chirality.content import ContentFindings, Explanation, probe_content
from mirrorscope.chirality.copies import Copy, find_copies
from mirrorscope.chirality.findings import (
    AuditSettings,
    Chirality,
    ClassSummary,
    Duplicate,
    ImageCounts,
    ImageRow,
    Summary,
)
from mirrorscope.chirality.grouping import group_images
from mirrorscope.chirality.significance import MIN_GROUPS, with_holm
from mirrorscope.chirality.survey import Surveyed, Surveyor, draw_sample
from mirrorscope.engine.threads import Engine
from mirrorscope.errors import ImageError, MirrorscopeError
from mirrorscope.images.labels import Dataset
from mirrorscope.images.samples import Sample


@dataclass(frozen=True)
class Audit:
    summary: Summary
    images: tuple[ImageRow, ...]
    duplicates: tuple[Duplicate, ...]
    examples: list[Explanation]


def run_audit(
    dataset: Dataset, settings: AuditSettings, weights: Path | None, engine: Engine
) -> Audit:
    _require_enough(len(dataset.samples), {})
    surveyor = Surveyor(settings, weights)
    images, errors = _survey(dataset.samples, surveyor, engine)
    _require_enough(len(images), errors)

    prints = [image.fingerprint for image in images]
    copies = find_copies(prints, settings.transform)
    grouping = group_images(prints, copies, [i.sample.group for i in images], settings.transform)
    content = probe_content(images, grouping, surveyor)

    rows = _rows(dataset.samples, images, errors, grouping.groups, content)
    read = [row for row in rows if row.error is None]
    summary = Summary(
        title=dataset.title,
        settings=settings,
        versions=surveyor.overview.versions(),
        images=ImageCounts(
            read=len(images),
            skipped=len(errors),
            groups=len(set(grouping.groups)),
            sampled=sum(image.difference is not None for image in images),
            crowded=grouping.crowded,
        ),
        chirality=Chirality(**with_holm({"content": content.verdict}, settings.alpha)),
        classes=_classes(read, content),
        splits=dict(Counter(row.split for row in read if row.split)),
        median_symmetry=round(float(np.median([image.symmetry for image in images])), 6),
        label_source=dataset.label_files[0].name if dataset.label_files else None,
        label_problems=dataset.problems,
    )
    return Audit(summary, rows, _duplicates(images, copies), content.examples)


def _require_enough(count: int, errors: dict[Sample, str]) -> None:
    if count >= MIN_GROUPS:
        return
    skipped = next(
        (f" {len(errors)} skipped, such as {s.name}: {why}." for s, why in errors.items()), ""
    )
    raise MirrorscopeError(
        f"Too few images for an audit: {count}. Give it at least {MIN_GROUPS} different ones, "
        f"and a few hundred to find subtle cues.{skipped}"
    )


def _survey(
    samples: Sequence[Sample], surveyor: Surveyor, engine: Engine
) -> tuple[list[Surveyed], dict[Sample, str]]:
    chosen = set(draw_sample(samples, surveyor.settings.sample, surveyor.settings.seed))
    results = engine.map(
        "Reading images", lambda s: surveyor.survey(s, for_probe=s in chosen), samples
    )
    images, errors = [], {}
    for sample, result in zip(samples, results, strict=True):
        if isinstance(result, ImageError):
            errors[sample] = str(result)
        else:
            images.append(result)
    # Ordered by content, so that the order of the files changes no later step.
    images.sort(
        key=lambda i: (i.fingerprint.look.tobytes(), i.fingerprint.grey.tobytes(), i.sample.name)
    )
    return images, errors


def _rows(
    samples: Sequence[Sample],
    images: Sequence[Surveyed],
    errors: dict[Sample, str],
    groups: Ints,
    content: ContentFindings,
) -> tuple[ImageRow, ...]:
    names = {g: i.sample.group for i, g in zip(images, groups, strict=True) if i.sample.group}
    rows = {sample: ImageRow(sample.name, error=reason) for sample, reason in errors.items()}
    for image, group in zip(images, groups, strict=True):
        sample, score = image.sample, content.scores.get(image.sample)
        rows[sample] = ImageRow(
            file=sample.name,
            label=sample.label,
            split=sample.split,
            group=names.get(group, f"auto-{group + 1}"),
            symmetry=round(image.symmetry, 6),
            chirality=None if score is None else round(score, 6),
        )
    return tuple(rows[sample] for sample in samples)


def _classes(rows: Sequence[ImageRow], content: ContentFindings) -> dict[str, ClassSummary]:
    groups_of = defaultdict(list)
    for row in rows:
        if row.label is not None:
            groups_of[row.label].append(row.group)
    return {
        label: ClassSummary(len(groups), len(set(groups)), content.classes.get(label))
        for label, groups in sorted(groups_of.items())
    }


def _duplicates(images: Sequence[Surveyed], copies: Sequence[Copy]) -> tuple[Duplicate, ...]:
    named = [
        (sorted(images[i].sample.name for i in (copy.first, copy.second)), copy.mirrored)
        for copy in copies
    ]
    return tuple(Duplicate(file, other, mirrored) for (file, other), mirrored in sorted(named))
