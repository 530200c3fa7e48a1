"""Run every part of an audit over a data set."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mirrorscope.chirality import rows
from mirrorscope.chirality.content import ContentFindings, probe_content
from mirrorscope.chirality.copies import find_copies
from mirrorscope.chirality.findings import (
    AuditSettings,
    Chirality,
    Duplicate,
    ImageCounts,
    ImageRow,
    ProcessingParts,
    Summary,
)
from mirrorscope.chirality.framing import Framing, compare_framing
from mirrorscope.chirality.grouping import group_images
from mirrorscope.chirality.labelled import PolicyFindings, find_policy
from mirrorscope.chirality.processing import name_the_cause, probe_processing
from mirrorscope.chirality.significance import MIN_GROUPS, with_holm
from mirrorscope.chirality.survey import Surveyed, Surveyor, draw_sample
from mirrorscope.chirality.text import TextFindings, probe_text
from mirrorscope.datasets.model import Dataset
from mirrorscope.engine.threads import Engine
from mirrorscope.errors import ImageError, MirrorscopeError
from mirrorscope.images.samples import Sample
from mirrorscope.policy.check import contradictions
from mirrorscope.policy.rules import FlipPolicy


@dataclass(frozen=True)
class Audit:
    summary: Summary
    images: tuple[ImageRow, ...]
    duplicates: tuple[Duplicate, ...]
    content: ContentFindings
    text: TextFindings
    labelled: PolicyFindings
    framing: Framing


def run_audit(
    dataset: Dataset,
    settings: AuditSettings,
    weights: Path | None,
    engine: Engine,
    saved_policy: FlipPolicy | None,
) -> Audit:
    _require_enough(len(dataset.samples), {})
    surveyor = Surveyor(settings, weights)
    images, errors = _survey(dataset.samples, surveyor, engine)
    _require_enough(len(images), errors)

    prints = [image.fingerprint for image in images]
    copies = find_copies(prints, settings.transform)
    grouping = group_images(prints, copies, [i.sample.group for i in images], settings.transform)
    content = probe_content(images, grouping, surveyor)
    labelled = find_policy(dataset, images, grouping.groups, settings, weights, engine)
    text = probe_text({i.sample: n for n, i in enumerate(images)}, grouping, settings, engine)
    processing = probe_processing(images, grouping, settings, engine)
    framing = compare_framing(images, grouping, surveyor, engine)

    policy = labelled.policy
    by_sample = rows.image_rows(
        images, grouping.groups, content.scores, text.readings, policy, settings.transform
    )
    read = list(by_sample.values())
    duplicates = rows.duplicate_rows(images, copies)
    verdicts = with_holm(
        {"content": content.verdict, "processing": processing.verdict, "text": text.verdict},
        settings.alpha,
    )
    parts = name_the_cause(verdicts["processing"], processing.parts, settings.alpha)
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
        chirality=Chirality(**verdicts),
        classes=rows.class_summaries(read, content.classes),
        splits=dict(sorted(Counter(row.split for row in read if row.split).items())),
        median_symmetry=round(float(np.median([image.symmetry for image in images])), 6),
        lettering=rows.text_counts(text.readings),
        duplicates=rows.duplicate_counts(duplicates, read),
        label_source=dataset.label_source,
        label_problems=(*dataset.problems, *labelled.problems),
        contradictions=contradictions(saved_policy, policy) if saved_policy and policy else None,
        processing=ProcessingParts(**parts, resized=framing.resized, cropped=framing.cropped),
    )
    table = tuple(by_sample.get(s) or ImageRow(s.name, error=errors[s]) for s in dataset.samples)
    return Audit(summary, table, duplicates, content, text, labelled, framing)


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
