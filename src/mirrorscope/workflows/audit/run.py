"""Run every part of an audit over a data set."""

import warnings
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from mirrorscope.chirality.content import ContentFindings, probe_content
from mirrorscope.chirality.cues.discovery import CueFindings, find_cues
from mirrorscope.chirality.extractor import Surveyor, draw_in_order
from mirrorscope.chirality.model import Model
from mirrorscope.chirality.passes import SampledPass
from mirrorscope.chirality.predictor import Examiner
from mirrorscope.chirality.probe_model import probe_as_model
from mirrorscope.chirality.scan import Census, require_enough, take_census
from mirrorscope.datasets.model import Dataset
from mirrorscope.engine.runner import Engine
from mirrorscope.errors import MirrorscopeError
from mirrorscope.policy.check import contradictions
from mirrorscope.policy.rules import FlipPolicy
from mirrorscope.stats.permutation import with_holm
from mirrorscope.workflows.audit import rows
from mirrorscope.workflows.audit.framing import Framing, compare_framing, resized_pass
from mirrorscope.workflows.audit.labels import PolicyFindings, find_policy
from mirrorscope.workflows.audit.processing import name_the_cause, probe_processing, processing_pass
from mirrorscope.workflows.audit.summary import (
    AuditSettings,
    Chirality,
    Duplicate,
    ImageCounts,
    ImageRow,
    ProcessingParts,
    Summary,
)
from mirrorscope.workflows.audit.text import TextFindings, probe_text, text_pass

TOP_CUES = 3
_CUE_SAMPLE = 300


@dataclass(frozen=True)
class Audit:
    summary: Summary
    images: tuple[ImageRow, ...]
    duplicates: tuple[Duplicate, ...]
    content: ContentFindings
    text: TextFindings
    labelled: PolicyFindings
    framing: Framing
    model: Model | None
    cues: CueFindings | None


def run_audit(
    dataset: Dataset,
    settings: AuditSettings,
    weights: Path | None,
    engine: Engine,
    saved_policy: FlipPolicy | None,
) -> Audit:
    require_enough(len(dataset.samples), {}, "an audit")  # Before any weights are downloaded.
    surveyor = Surveyor(settings, weights)
    reading, traces, whole = text_pass(settings), processing_pass(settings), resized_pass(surveyor)
    riders: list[SampledPass[Any]] = [traces, whole, *([reading] if reading else [])]
    census = take_census(
        dataset.samples, surveyor, engine, job="an audit", probe=True, riders=riders
    )
    images, errors, grouping = census.images, census.errors, census.grouping
    content = probe_content(census, surveyor, engine)
    labelled = find_policy(dataset, images, grouping.groups, settings, weights, engine)
    text = probe_text(
        reading, {i.sample: n for n, i in enumerate(images)}, grouping, settings, engine
    )
    processing = probe_processing(traces, images, grouping, settings, engine)
    framing = compare_framing(whole, census, surveyor, engine)

    policy = labelled.policy
    by_sample = rows.image_rows(
        images, grouping.groups, content.scores, text.readings, policy, settings.transform
    )
    read = list(by_sample.values())
    duplicates = rows.duplicate_rows(images, census.copies)
    verdicts = with_holm(
        {
            "content": content.fitted.verdict if content.fitted else None,
            "processing": processing.verdict,
            "text": text.verdict,
        },
        settings.alpha,
    )
    parts = name_the_cause(verdicts["processing"], processing.parts, settings.alpha)
    model = None
    if content.fitted and (verdict := verdicts["content"]):
        try:
            model = probe_as_model(content.fitted, census, verdict, surveyor, dataset.title)
        except MirrorscopeError as error:
            warnings.warn(f"The audit saves no model and shows no cues. {error}", stacklevel=1)
    cues = _top_cues(model, census, surveyor, engine)
    summary = Summary(
        title=dataset.title,
        settings=settings,
        versions=surveyor.overview.versions(),
        images=ImageCounts(
            read=len(images),
            skipped=len(errors),
            groups=len(set(grouping.groups)),
            sampled=len(census.probed),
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
        cues=cues.clusters[:TOP_CUES] if cues else (),
        has_model=model is not None,
        disagreeing=rows.disagreements(
            read,
            model.card.slope if model else 0,
            bool(verdicts["text"] and verdicts["text"].chiral),
        ),
    )
    table = tuple(
        by_sample.get(s) or ImageRow(s.name, error=errors[s])
        for s in dataset.samples
        if s in by_sample or s in errors
    )
    return Audit(summary, table, duplicates, content, text, labelled, framing, model, cues)


def _top_cues(
    model: Model | None, census: Census, surveyor: Surveyor, engine: Engine
) -> CueFindings | None:
    if model is None or not model.card.slope:
        return None
    settings = surveyor.settings
    probed = {census.images[n].sample: n for n in census.probed}
    samples = draw_in_order(probed, _CUE_SAMPLE, settings.seed)
    return find_cues(
        samples,
        census.grouping.blocks[[probed[sample] for sample in samples]],
        np.full(len(samples), True),
        Examiner(model, settings.seed),
        engine,
        describer=surveyor.overview,
        clusters=None,
        read_text_in=0 if settings.text == "off" else TOP_CUES,
        seed=settings.seed,
    )
