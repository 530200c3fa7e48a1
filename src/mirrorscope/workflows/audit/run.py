"""Run the list of checks over a data set, and give the advice as soon as it is settled."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from mirrorscope.backbones.catalogue import is_transformer
from mirrorscope.checks.anatomy.check import AnatomyResult
from mirrorscope.checks.common.audit import Audit, ImageAudit, LabelAudit, VolumeAudit
from mirrorscope.checks.common.records import ImageCounts, ImageRow
from mirrorscope.checks.common.sampling import Sampler
from mirrorscope.checks.common.scanning import grouped, keep_subset, purpose_of
from mirrorscope.checks.content import ContentResult, most_turned
from mirrorscope.checks.copies import DuplicateCounts, is_flip_augmented
from mirrorscope.checks.images import ImagesResult
from mirrorscope.checks.policy import PolicyResult
from mirrorscope.engine.forecast import Forecast
from mirrorscope.engine.kept import KeptFiles
from mirrorscope.features.extractor import FeatureExtractor
from mirrorscope.features.regions import LEAST_SIDE, SIDE, RegionExtractor, side_for
from mirrorscope.features.scan import require_enough, scan_images
from mirrorscope.formats.dataset import Dataset
from mirrorscope.formats.volumes.loading import VolumeSet
from mirrorscope.labels.sample import draw_sample
from mirrorscope.policy.flip_policy import FlipPolicy
from mirrorscope.stats.permutation import could_miss_much
from mirrorscope.transforms import Transform, largest_closed
from mirrorscope.workflows.audit.checklist import CHECKS, Check, Chirality, Summary

Some = TypeVar("Some", bound=Audit)

_PURPOSE = "an audit"
_CUE_SAMPLE, _MEASURED = 300, 64
_MOST_KEPT_LABELLED = 20_000


@dataclass(frozen=True)
class Findings:
    """What the checks have found so far. Until they are `complete`, only the advice is final.

    The findings that settle the advice on images are the ones that say `advises`.
    """

    audit: Audit
    summary: Summary
    complete: bool
    advises: bool = False

    @property
    def policy(self) -> FlipPolicy | None:
        decided = self.audit.result(PolicyResult) or self.audit.result(AnatomyResult)
        return decided.policy if decided else None

    @property
    def rows(self) -> tuple[ImageRow, ...]:
        table = self.audit.result(ImagesResult) or self.audit.result(AnatomyResult)
        return table.rows if table else ()


def run_audit(
    data: Dataset | VolumeSet,
    asked: Audit,
    weights: Path | None,
    *,
    quick: bool = False,
    only_check: bool = False,
) -> Iterator[Findings]:
    """Yields the findings once the advice on images is settled, and again at the end.

    The first are those of a `quick` audit, which ends there, as does one that is to `only_check`.
    """
    forecast = Forecast(asked.engine.progress)
    engine = replace(asked.engine, progress=asked.engine.progress and forecast)
    audit = replace(asked, engine=engine)
    if isinstance(data, VolumeSet):
        audit = _with_all(VolumeAudit(**vars(audit), volumes=data), CHECKS)
        yield Findings(audit, _summary(audit), complete=True)
        return
    audit, scanner = _before_the_scan(data, audit, weights)
    remaining = [check for check in CHECKS if check.kind is not VolumeAudit]
    while remaining:
        check = remaining.pop(0)
        audit = _with_all(_scanned(audit, scanner) if check.kind is ImageAudit else audit, [check])
        if check.settles(audit):
            break
    brief = _with_all(audit, [check for check in remaining if check.kind is not ImageAudit])
    summary = _summary(brief, quick=True, only_checked=only_check)
    yield Findings(brief, summary, complete=quick or only_check, advises=True)
    if quick or only_check:
        return
    audit = _scanned(audit, scanner)
    forecast.expect(**{check.name: check.most_images(audit) for check in remaining})
    forecast.begin("Completing the report")
    for check in remaining:
        with forecast.part(check.name):
            audit = _with_all(audit, [check])
    forecast.end()
    yield Findings(audit, _summary(audit), complete=True)


def _with_all(audit: Some, checks: Iterable[Check]) -> Some:
    """With the results of those of the checks that are for its kind."""
    for check in checks:
        if isinstance(audit, check.kind) and (result := check.run(audit)) is not None:
            audit = replace(audit, results={**audit.results, check.name: result})
    return audit


def _before_the_scan(
    dataset: Dataset, asked: Audit, weights: Path | None
) -> tuple[LabelAudit, FeatureExtractor]:
    settings, mirror = asked.settings, Transform(asked.settings.scanned())
    require_enough(len(dataset.samples), {}, _PURPOSE)  # Before any weights are downloaded.
    samples = keep_subset(dataset.samples, settings.subset, mirror, asked.engine)
    ranked = draw_sample(samples, 0, settings.seed)
    # The checks draw their samples in this same order, so these are the files read again.
    kept = KeptFiles(set(ranked[: _MOST_KEPT_LABELLED if dataset.is_labelled else _CUE_SAMPLE]))
    engine, transforms = replace(asked.engine, kept=kept), settings.all_transforms()
    transformer, side = is_transformer(settings.backbone), side_for(ranked[:_MEASURED], engine)
    scanner = FeatureExtractor(
        settings.for_scan(weights),
        embeds=any(sample.group is None for sample in dataset.samples),
        # Only thumbnails gain enough to be worth a score that differs from `symmetry`'s.
        side=side if side == LEAST_SIDE else SIDE,
    )
    extractor = RegionExtractor(
        scanner.chosen_network,
        engine,
        transforms[0],
        settings.seed,
        # Another transform will need the same views again.
        shared=tuple(transforms[1:]),
        # A transformer has too few tokens at a smaller side.
        side=SIDE if transformer else side,
        embedder=scanner.convolutional() if transformer else None,
    )
    audit = LabelAudit(
        **vars(replace(asked, engine=engine)),
        dataset=dataset,
        sampler=Sampler(ranked, mirror, purpose_of(_PURPOSE, settings.subset)),
        extractor=extractor,
    )
    return audit, scanner


def _scanned(audit: LabelAudit, scanner: FeatureExtractor) -> ImageAudit:
    if isinstance(audit, ImageAudit):
        return audit
    settings, chosen = audit.settings, set(audit.sampler.ranked)
    scan = scan_images(
        [sample for sample in audit.dataset.samples if sample in chosen],
        scanner,
        audit.engine,
        purpose=purpose_of(_PURPOSE, settings.subset),
        probe=settings.paired,
        mapped=_CUE_SAMPLE,
    )
    return ImageAudit(**vars(audit), scan=grouped(scan, audit.engine), mapped=_CUE_SAMPLE)


def _summary(audit: Audit, **flags: Any) -> Summary:
    fields = _of_images(audit) if isinstance(audit, LabelAudit) else {}
    fields |= _of_scan(audit) if isinstance(audit, ImageAudit) else {}
    for result in audit.results.values():
        fields |= result.summary(audit)
    return Summary(settings=audit.settings, **fields | flags)


def _of_images(audit: LabelAudit) -> dict[str, Any]:
    """The fields that describe the images that were read, or that combine several checks."""
    settings, verdicts, content = audit.settings, audit.verdicts, audit.result(ContentResult)
    seen, sampled = audit.seen, 0
    read, grouping = len(seen.images), seen.grouping
    if isinstance(audit, ImageAudit):
        sampled = len(audit.scan.probed) if settings.paired else min(read, most_turned(settings))
    turns = (content.turns if content else {}) | {settings.transform: verdicts.get("content")}
    asked = {one: turns.get(one) for one in settings.all_transforms()}
    # Without a policy, a transform is safe if its copies cannot be told from the real images.
    unseen = (one for one, v in asked.items() if v and not (v.chiral or could_miss_much(v)))
    safe = largest_closed(unseen, list(asked), keep=Transform(settings.transform))
    named = audit.scan.extractor.versions if isinstance(audit, ImageAudit) else None
    return {
        "title": audit.dataset.title,
        "versions": named or audit.extractor.network().versions(),
        "images": ImageCounts(
            read=read,
            skipped=len(seen.errors),
            groups=int(grouping.groups.max()) + 1,
            sampled=sampled,
            crowded=grouping.crowded,
            needs_groups=grouping.doubtful,
            undrawn=len(audit.sampler.ranked) - read - len(seen.errors),
        ),
        "chirality": Chirality(**verdicts),
        "duplicates": DuplicateCounts(flip_augmented=is_flip_augmented(audit)),
        "label_source": audit.dataset.label_source,
        "transforms": {one.value: verdict for one, verdict in asked.items()},
        "safe_transforms": tuple(one.value for one in safe),
    }


def _of_scan(audit: ImageAudit) -> dict[str, Any]:
    scores = [image.symmetry or 0 for image in audit.scan.images]
    return {"median_symmetry": round(float(np.median(scores)), 6)}
