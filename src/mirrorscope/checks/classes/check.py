"""The check of classes: a rule for each under each transform."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice

import numpy as np

from mirrorscope.checks.classes.decide import Decider
from mirrorscope.checks.classes.derive import Derived, derive_rules
from mirrorscope.checks.classes.draws import FIRST_A_CLASS, ClassDraws
from mirrorscope.checks.classes.examples import MOST_A_CLASS, class_examples, within_budget
from mirrorscope.checks.classes.rehearsal import rehearse
from mirrorscope.checks.common.audit import LabelAudit, Result
from mirrorscope.checks.common.comparing import loss_of
from mirrorscope.checks.common.examples import Example
from mirrorscope.checks.common.reading import contain_text, spell_their_labels
from mirrorscope.features.regions import RegionExtractor
from mirrorscope.formats.vocabulary.directions import class_hints
from mirrorscope.labels.sample import Sample
from mirrorscope.policy.rules import Rule
from mirrorscope.transforms import Transform

_MOST_POSED, _MOST_SEARCHED = 300, 20_000


@dataclass(frozen=True)
class ClassesResult(Result):
    """The audit's own rules, without the user's."""

    by_transform: dict[Transform, Derived]
    examples: list[Example]


def check(audit: LabelAudit) -> ClassesResult | None:
    sampler = audit.sampler
    if not (draws := ClassDraws(sampler.ranked)).names:
        return None
    drawn = sampler.add([*draws.first(), *_with_poses(audit)], audit.extractor)
    first = class_examples(drawn, audit.settings.seed)
    used = within_budget(first)
    only_boxes = all(example.scene for example in used)

    def judged(whole: RegionExtractor) -> tuple[list[Example], Derived]:
        extractor = whole.fitted_to(used) if only_boxes else whole
        examples, derived = _derive(audit, draws, first, whole, extractor)
        return examples, _vetted(audit, derived, examples, extractor)

    # The first extracts the views of all further transforms, which can then run side by side.
    *further, main = (extractors := audit.extractors()).values()
    found = [*map(judged, further[:1])]
    found += [*audit.engine.each("Comparing transforms", judged, further[1:]), judged(main)]
    rules = {one: derived for one, (_, derived) in zip(extractors, found, strict=True)}
    return ClassesResult(rules, found[-1][0])


def _with_poses(audit: LabelAudit) -> Iterator[Sample]:
    """A `flip_idx` is tested on marked keypoints, which most objects of a class may lack."""
    for skeleton in audit.dataset.skeletons:
        shown = audit.sampler.first(_MOST_SEARCHED, partial(_shows, set(skeleton.classes)))
        yield from islice(filter(partial(_has_pose, set(skeleton.classes)), shown), _MOST_POSED)


def _shows(classes: set[str], sample: Sample) -> bool:
    return not classes.isdisjoint(sample.labels())


def _has_pose(classes: set[str], sample: Sample) -> bool:
    points = (one.keypoints for one in sample.objects or () if one.label in classes)
    return any(own is not None and np.isfinite(own).any() for own in points)


def _derive(
    audit: LabelAudit,
    draws: ClassDraws,
    examples: list[Example],
    whole: RegionExtractor,
    extractor: RegionExtractor,
) -> tuple[list[Example], Derived]:
    """Under the main transform, classes that stay open get more examples, up to twice."""
    settings, sampler, transform = audit.settings, audit.sampler, extractor.transform
    hints, users = class_hints(draws.names, transform), audit.overrides[transform].over_classes({})
    decider, main = Decider(hints, settings.one_sided, users), transform == settings.transform

    def judge(examples: list[Example]) -> Derived:
        drawn = sampler.drawn
        most = MOST_A_CLASS if main else FIRST_A_CLASS
        unread = draws.unread([*(image.sample for image in drawn.images), *drawn.errors])
        return derive_rules(draws.names, examples, extractor, decider, settings.alpha, most, unread)

    derived = judge(examples)
    for last in (False, True) if main else ():
        more = draws.more(derived.rules, hints.partners, last=last)
        if not all(sample in sampler for sample in more):
            examples = class_examples(sampler.add(more, whole), settings.seed)
            derived = judge(examples)
    return examples, derived


def _vetted(
    audit: LabelAudit, derived: Derived, examples: Sequence[Example], extractor: RegionExtractor
) -> Derived:
    """With what the text in the pictures and the rehearsal have against the rules."""
    settings, transform = audit.settings, extractor.transform
    trusted = settings.one_sided == "flip"
    rules = derived.rules | _written_out(derived, examples, extractor, trusted=trusted)
    # Leaning to one side is no evidence against a saved rule to flip, but a class's own text is.
    if (saved := audit.saved and audit.saved.by_transform.get(transform)) and not derived.backdrop:
        for name, rule in rules.items():
            flipped = name in saved.classes and saved.classes[name].action == "flip"
            if flipped and rule.action == "never" and rule.evidence:
                lettered = contain_text([e for e in examples if e.label == name], extractor)
                rules[name] = replace(rule, evidence=replace(rule.evidence, lettered=lettered))
    if not trusted:
        rules = unless_harmful(rules, derived)
    return replace(derived, rules=rules)


def unless_harmful(rules: dict[str, Rule], derived: Derived) -> dict[str, Rule]:
    """The rehearsal proves no rule, but it may veto them: first the swaps, and then all."""
    for actions in (("swap",) * (not derived.backdrop), ("swap", "flip")):
        plan = {name: rule.flipped_label(name) for name, rule in rules.items()}
        if not (loss := loss_of(rehearse(derived.trials, plan).overall)):
            break
        why = f"But such flips cost {100 * loss:.0f} points of accuracy in the rehearsal."
        rules = rules | {
            name: replace(rule.held_back(why), proposed=plan[name])
            for name, rule in rules.items()
            if rule.action in actions
        }
    return rules


def _written_out(
    derived: Derived, examples: Sequence[Example], extractor: RegionExtractor, *, trusted: bool
) -> dict[str, Rule]:
    """Number plates make a class of each image. They look alike, and no flip keeps their text."""
    rules = derived.rules
    doubtful = ("unsure", "flip") if derived.backdrop and not trusted else ("unsure",)
    open_ = {n for n, rule in rules.items() if rule.action in doubtful and rule.set_by == "audit"}
    if 2 * len(open_) <= len(rules):
        return {}
    labelled = {example: example.label for example in examples if example.label in open_}
    if not spell_their_labels(labelled, extractor):
        return {}
    reason = "The labels are the text in the pictures, which a flip makes unreadable."
    return {
        name: Rule("never", reason=reason, finding="changes-label", evidence=rules[name].evidence)
        for name in open_
    }
