"""The audit's work on labels: gather the examples of each class, and derive the policy."""

from dataclasses import asdict, dataclass, field

import numpy as np

from mirrorscope.backbones.loading import load_backbone
from mirrorscope.chirality.scan import Scan, ScannedImage
from mirrorscope.datasets.model import Dataset
from mirrorscope.datasets.objects import placed
from mirrorscope.engine.runner import Engine
from mirrorscope.errors import Problem
from mirrorscope.images.limits import MIN_SIDE
from mirrorscope.policy.derive import derive_rules
from mirrorscope.policy.examples import LAYERS, Example, with_margin
from mirrorscope.policy.rules import FlipPolicy
from mirrorscope.workflows.audit.settings import AuditSettings


@dataclass(frozen=True)
class PolicyFindings:
    policy: FlipPolicy | None = None
    typical: dict[str, list[Example]] = field(default_factory=dict)
    problems: tuple[Problem, ...] = ()


def find_policy(
    dataset: Dataset, scan: Scan, settings: AuditSettings, engine: Engine
) -> PolicyFindings:
    classes = {label for s in dataset.samples for label in s.labels() if label is not None}
    if not classes:
        return PolicyFindings()
    images, groups = scan.images, scan.grouping.groups
    examples, problems = [], []
    for position in np.random.default_rng(settings.seed).permutation(len(images)):
        own, faults = _examples_in(images[position], int(groups[position]))
        examples += own
        problems += faults
    network = load_backbone(settings.backbone, LAYERS, scan.settings.weights, settings.device)
    derived = derive_rules(
        classes,
        examples,
        dataset.skeletons,
        network,
        engine,
        transform=scan.settings.transform,
        seed=settings.seed,
    )
    policy = FlipPolicy(settings.transform, derived.rules, asdict(settings), network.versions())
    return PolicyFindings(policy, derived.typical, tuple(sorted(problems, key=lambda p: p.file)))


def _examples_in(image: ScannedImage, group: int) -> tuple[list[Example], list[Problem]]:
    sample, size = image.sample, image.size
    examples = (
        [] if sample.label is None else [Example(sample, sample.label, group, size, (0, 0, *size))]
    )
    objects, problems = placed(sample, *size)
    for found in objects:
        if found.label is None or found.box is None or found.crowd:
            continue
        left, top, right, bottom = found.box
        if min(right - left, bottom - top) >= MIN_SIDE:
            region = with_margin(found.box, size)
            examples.append(Example(sample, found.label, group, size, region, found.keypoints))
    return examples, problems
