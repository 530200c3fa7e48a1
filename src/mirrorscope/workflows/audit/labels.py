"""The audit's work on labels: a rule for each class and numeric column, and their rehearsal."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cache, partial

import numpy as np

from mirrorscope.backbones.loading import load_backbone
from mirrorscope.chirality.scan import Scan
from mirrorscope.datasets.model import Dataset
from mirrorscope.engine.runner import Engine
from mirrorscope.errors import Problem
from mirrorscope.ocr.lettering import lettered_region_job
from mirrorscope.policy.decide import Decider
from mirrorscope.policy.derive import derive_rules
from mirrorscope.policy.describer import Describer
from mirrorscope.policy.examples import LAYERS, Example
from mirrorscope.policy.keypoints import with_pairings
from mirrorscope.policy.labelled import STRONG_COMPONENTS
from mirrorscope.policy.names import name_warnings
from mirrorscope.policy.numeric import Columns, numeric_rules, rehearse_columns
from mirrorscope.policy.overrides import Overrides
from mirrorscope.policy.reasons import unless_harmful
from mirrorscope.policy.rules import FlipPolicy, NumericRule, action_for, spelled
from mirrorscope.policy.scores import Comparison, Score
from mirrorscope.stats.components import compress
from mirrorscope.workflows.audit.examples import gather, regroup
from mirrorscope.workflows.audit.settings import AuditSettings

_MOST_NUMBERED = 1500
_READ_A_CLASS = 8


@dataclass(frozen=True)
class PolicyFindings:
    """`own` is the policy without the rules that the user set."""

    policy: FlipPolicy | None = None
    typical: dict[str, list[Example]] = field(default_factory=dict)
    problems: tuple[Problem, ...] = ()
    own: FlipPolicy | None = None


def find_policy(
    dataset: Dataset, scan: Scan, settings: AuditSettings, engine: Engine, overrides: Overrides
) -> PolicyFindings:
    classes = {label for s in dataset.samples for label in s.labels() if label is not None}
    if not classes and not any(image.sample.targets for image in scan.images):
        return PolicyFindings()
    examples, numbered, problems = gather(scan, settings.seed)
    network = load_backbone(settings.backbone, LAYERS, scan.settings.weights, settings.device)
    transform = scan.settings.transform
    describer = Describer(network, engine, transform, settings.seed)
    users = FlipPolicy(settings.transform, overrides.over_classes({}))
    fixed = {name: users.flipped_label(name) for name in users.classes}
    is_lettered = cache(partial(_is_lettered, examples, describer))
    decider = Decider(settings.alpha, settings.one_sided, fixed, is_lettered)
    derived = derive_rules(classes, examples, describer, decider, regroup)
    numeric, columns = _judge_columns(numbered[:_MOST_NUMBERED], describer, overrides)

    rules = derived.rules
    if settings.one_sided != "flip" and not fixed:
        rules = unless_harmful(rules, derived.rehearsal)
    for name, warning in name_warnings(derived.rules, transform).items():
        rules[name] = replace(rules[name], warnings=(warning,))
    rules = with_pairings(rules, dataset.skeletons, examples, transform)
    rules = {name: replace(rule, suggested=spelled(rule)) for name, rule in rules.items()}
    numeric = {name: replace(rule, suggested=spelled(rule)) for name, rule in numeric.items()}
    own = FlipPolicy(settings.transform, rules, asdict(settings), network.versions(), numeric)
    policy = replace(
        own, classes=overrides.over_classes(rules), numeric=overrides.over_columns(numeric) or None
    )
    flipped = np.mean([action_for(policy, i.sample.labels()) != "never" for i in scan.images])
    rehearsal = replace(derived.rehearsal, columns=columns, flipped=round(float(flipped), 4))
    policy = replace(policy, rehearsal=rehearsal)
    return PolicyFindings(policy, derived.typical, tuple(problems), own)


def _is_lettered(examples: Sequence[Example], describer: Describer, name: str) -> bool:
    one_a_group = {example.group: example for example in examples if example.label == name}
    shown = list(one_a_group.values())[:_READ_A_CLASS]
    job, samples = lettered_region_job(describer.transform), [e.sample for e in shown]
    readings = describer.engine.run(job, samples, lambda n: (shown[n].region,))
    return sum(reading is True for reading in readings) >= len(shown) / 3


def _judge_columns(
    numbered: Sequence[Example], describer: Describer, overrides: Overrides
) -> tuple[dict[str, NumericRule], dict[str, Comparison]]:
    if not numbered:
        return {}, {}
    read, features = describer(numbered)
    rows = [example.sample.targets or {} for example in read]
    names = list(dict.fromkeys(name for row in rows for name in row))
    values = np.array([[row.get(name, np.nan) for name in names] for row in rows], float)
    values[~np.isfinite(values)] = np.nan
    axes = [describer.transform.reverses_x, describer.transform.reverses_y]
    groups, sides = np.array([e.group for e in read]), np.array([e.size for e in read])[:, axes]

    def judge() -> tuple[dict[str, NumericRule], dict[str, Comparison]]:
        data = Columns(compress(features, STRONG_COMPONENTS), values, groups, sides)
        rules = dict(zip(names, numeric_rules(data, names), strict=True))
        return rules, rehearse_columns(data, names, overrides.numeric)

    inputs = ["columns", features, values, groups, sides, names, overrides.numeric]
    return describer.engine.memoise(judge, inputs, (NumericRule, Comparison, Score))
