"""Run every part of an audit over a data set."""

import warnings
from collections import Counter
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from mirrorscope.backbones.architectures import SIGLIP
from mirrorscope.backbones.loading import load_backbone
from mirrorscope.chirality.cues.discovery import CueFindings, find_cues
from mirrorscope.chirality.cues.names import with_names
from mirrorscope.chirality.extractor import FeatureExtractor
from mirrorscope.chirality.model import Model
from mirrorscope.chirality.passes import SampledPass
from mirrorscope.chirality.predictor import Predictor
from mirrorscope.chirality.probe_model import probe_as_model
from mirrorscope.chirality.scan import Scan, require_enough, scan_images
from mirrorscope.datasets.model import Dataset
from mirrorscope.engine.runner import Engine
from mirrorscope.errors import MirrorscopeError
from mirrorscope.images.samples import draw_in_order
from mirrorscope.policy.check import contradictions
from mirrorscope.policy.describer import Describer
from mirrorscope.policy.examples import LAYERS
from mirrorscope.policy.overrides import Overrides
from mirrorscope.policy.rules import FlipPolicy
from mirrorscope.stats.permutation import with_holm
from mirrorscope.transforms import Transform
from mirrorscope.workflows.audit import rows
from mirrorscope.workflows.audit.content import ContentFindings, probe_content
from mirrorscope.workflows.audit.framing import Framing, compare_framing, resized_pass
from mirrorscope.workflows.audit.labels import PolicyFindings, find_policy
from mirrorscope.workflows.audit.orientation import stored_otherwise
from mirrorscope.workflows.audit.processing import (
    ProcessingFindings,
    name_the_cause,
    probe_processing,
    processing_pass,
)
from mirrorscope.workflows.audit.settings import AuditSettings
from mirrorscope.workflows.audit.summary import (
    Chirality,
    Duplicate,
    ImageCounts,
    ImageRow,
    ProcessingParts,
    Summary,
)
from mirrorscope.workflows.audit.text import TextFindings, probe_text, text_pass
from mirrorscope.workflows.audit.turns import find_safe, most_turned, probe_turns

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
    overrides: Mapping[Transform, Overrides],
) -> Audit:
    require_enough(len(dataset.samples), {}, "an audit")  # Before any weights are downloaded.
    extractor, alpha = FeatureExtractor(settings.for_scan(weights)), settings.alpha
    # The probes of the scan pair an image with a copy of the same shape.
    paired = settings.scanned() == settings.transform
    traces, resized = processing_pass(extractor.settings), resized_pass(extractor)
    reading = text_pass(settings)
    passes: list[SampledPass[Any]] = [traces, resized] if paired else []
    passes += [reading] if reading else []
    scan = scan_images(
        dataset.samples, extractor, engine, purpose="an audit", probe=paired, passes=passes
    )
    images, errors, grouping = scan.images, scan.errors, scan.grouping

    # A p-value means nothing unless the groups are independent.
    testable = not grouping.doubtful
    probed = testable and paired
    describer = cache(partial(_describer, scan, settings, engine))
    content = probe_content(scan, alpha, engine) if probed else ContentFindings()
    labelled = find_policy(dataset, scan, settings, describer, overrides)
    turns = probe_turns(scan, describer(), settings) if settings.others or not paired else {}
    text = probe_text(reading, scan, alpha, engine)
    processing = probe_processing(traces, scan, alpha, engine) if probed else ProcessingFindings()
    framing = compare_framing(resized, scan, alpha, engine) if probed else Framing()

    policy, own = labelled.policy, labelled.own
    by_sample = rows.image_rows(
        scan, content.scores, text.readings, policy, Transform(settings.transform)
    )
    read = list(by_sample.values())
    duplicates = rows.duplicate_rows(images, scan.copies)
    verdicts = with_holm(
        {
            "content": content.fitted.verdict if content.fitted else turns.get(settings.transform),
            "processing": processing.verdict,
            "text": text.verdict if testable else None,
        },
        alpha,
    )
    turns[settings.transform] = verdicts["content"]
    turns = {one.value: turns.get(one) for one in settings.all_transforms()}
    parts = name_the_cause(verdicts["processing"], processing.parts, alpha)
    model = None
    if content.fitted and (verdict := verdicts["content"]):
        try:
            model = probe_as_model(content.fitted, scan, verdict, dataset.title, asdict(settings))
        except MirrorscopeError as error:
            warnings.warn(f"The audit saves no model and shows no cues. {error}", stacklevel=1)
    cues = _top_cues(model, scan, settings, engine)
    summary = Summary(
        title=dataset.title,
        settings=settings,
        versions=extractor.versions,
        images=ImageCounts(
            read=len(images),
            skipped=len(errors),
            groups=len(set(grouping.groups)),
            sampled=len(scan.probed) if paired else min(len(read), most_turned(settings)),
            crowded=grouping.crowded,
            needs_groups=grouping.doubtful,
        ),
        chirality=Chirality(**verdicts),
        classes=rows.class_summaries(read, content.classes),
        splits=dict(sorted(Counter(row.split for row in read if row.split).items())),
        median_symmetry=round(float(np.median([image.symmetry for image in images])), 6),
        lettering=rows.text_counts(text.readings),
        duplicates=rows.duplicate_counts(duplicates, read),
        label_source=dataset.label_source,
        label_problems=(*dataset.problems, *labelled.problems),
        contradictions=contradictions(saved_policy, own) if saved_policy and own else None,
        processing=ProcessingParts(**parts, resized=framing.resized, cropped=framing.cropped),
        cues=cues.clusters[:TOP_CUES] if cues else (),
        has_model=model is not None,
        disagreeing=rows.disagreements(
            read,
            model.card.slope if model else 0,
            bool(verdicts["text"] and verdicts["text"].chiral),
        )
        + stored_otherwise([image.sample for image in images], engine),
        held_back=sum(r.action in ("flip", "swap") and r.flip_safe is False for r in read),
        transforms=turns,
        safe_transforms=find_safe(policy, turns),
    )
    table = tuple(
        by_sample.get(s) or ImageRow(s.name, error=errors[s])
        for s in dataset.samples
        if s in by_sample or s in errors
    )
    return Audit(summary, table, duplicates, content, text, labelled, framing, model, cues)


def _describer(scan: Scan, settings: AuditSettings, engine: Engine) -> Describer:
    backbone, weights = scan.settings.convolutional
    network = load_backbone(backbone, LAYERS, weights, settings.device)
    first, *others = settings.all_transforms()
    # These views are asked for again, by the other transforms or by the test of the whole set.
    shared = (first, *others) if others or first.swaps_axes else ()
    return Describer(network, engine, first, settings.seed, shared)


def _top_cues(
    model: Model | None, scan: Scan, settings: AuditSettings, engine: Engine
) -> CueFindings | None:
    if model is None or not model.card.slope:
        return None
    probed = scan.probed
    samples = draw_in_order(probed, _CUE_SAMPLE, settings.seed)
    found = find_cues(
        samples,
        scan.grouping.blocks[[probed[sample] for sample in samples]],
        np.full(len(samples), True),
        Predictor(model, settings.seed),
        engine,
        describer=scan.extractor.shallow_network,
        clusters=None,
        read_text_in=0 if settings.text == "off" else TOP_CUES,
        seed=settings.seed,
    )
    return with_names(found, TOP_CUES, engine) if settings.backbone == SIGLIP.name else found
