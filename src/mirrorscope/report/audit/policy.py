"""The report's pictures of a flip policy: flipped samples, and a card for each class."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any
from weakref import WeakKeyDictionary

from mirrorscope.checks.classes.check import ClassesResult
from mirrorscope.checks.common.audit import LabelAudit
from mirrorscope.checks.common.examples import Example
from mirrorscope.engine.runner import Engine
from mirrorscope.formats.fields.declared import UNSURE
from mirrorscope.labels.flip import Flip
from mirrorscope.labels.sample import Sample
from mirrorscope.policy.flip_policy import FlipPolicy, changed_columns, unruled_columns
from mirrorscope.policy.flips import flips_of
from mirrorscope.policy.questions import Question
from mirrorscope.report.common.labelled import Pair, flipped_pair
from mirrorscope.report.common.pictures import data_uri, excerpt
from mirrorscope.transforms import Transform

_MOST_CARDS = 120
_SIDE = 112
_MOST_URGENT_FIRST = ("swap", "never", "unsure", "flip")


def opening_pairs(audit: LabelAudit, policy: FlipPolicy) -> list[Pair]:
    """A label of each kind of rule in turn, starting with those that a flip changes."""
    kinds = [[*changed_columns(policy), *unruled_columns(policy)][:1]] + [
        [n for n, r in policy.classes.items() if r.action == action and n <= (r.swap_with or n)]
        for action in ("swap", "flip", "never", "unsure")
    ]
    names = [name for turn in range(4) for kind in kinds for name in kind[turn : turn + 1]]
    flip = flips_of(policy)[Transform(policy.transform)]
    pairs = _pairs(audit, flip, names or list(policy.numeric or ()), (), 4)
    return pairs[:2] if any(pair.original.key for pair in pairs) else pairs


def question_pairs(audit: LabelAudit, policy: FlipPolicy, question: Question) -> list[Pair]:
    """As they would be under the first answer, if no other label stood in the way."""
    flip = flips_of(question.answers[0].applied_to(policy))[Transform(policy.transform)]
    classes = {name: becomes or name for name, becomes in flip.classes.items()}
    fields = {name: "keep" if kind == UNSURE else kind for name, kind in flip.fields.items()}
    flip, names = replace(flip, classes=classes, fields=fields), question.names
    return _pairs(audit, flip, names, names, 2 if len(names) <= 2 else 4)


def _pairs(
    audit: LabelAudit, flip: Flip, names: Sequence[str], about: Collection[str], most: int
) -> list[Pair]:
    def refused(sample: Sample) -> bool:
        return not all(flip.classes.get(label or "") for label in sample.labels())

    own = [sorted(_samples_of(audit, name, flip.transform), key=refused) for name in names[:most]]
    samples = dict.fromkeys(one for turn in range(2) for some in own for one in some[turn:][:1])
    return list(filter(None, (flipped_pair(s, flip, about=about) for s in list(samples)[:most])))


def _samples_of(audit: LabelAudit, name: str, transform: Transform) -> list[Sample]:
    """Typical images of a class, or a column's low and high values, on which its rule shows."""
    classes = audit.result(ClassesResult)
    if classes and (typical := classes.by_transform[transform].typical.get(name)):
        return [example.sample for example in typical]
    samples = [image.sample for image in audit.sampler.drawn.images]
    values = {s: v for s in samples if (v := (s.targets or {}).get(name)) is not None and v == v}
    ranked = sorted(values, key=values.__getitem__)
    ends = [ranked[len(ranked) // 20], ranked[-1 - len(ranked) // 20]] if ranked else []
    return ends or [sample for sample in samples if sample.caption][:2]


# An audit draws its page twice: with the advice, and at the end. Entries go with their examples.
_pictures: WeakKeyDictionary[Example, dict[Transform, str]] = WeakKeyDictionary()


def _picture(example: Example, view: Transform, flip: Transform) -> str | None:
    """The example as it is, or under the `flip`. One decoding gives both."""
    if example not in _pictures or view not in _pictures[example]:
        if (pixels := excerpt(example.sample, _SIDE, example.box)) is None:
            return None
        views = (Transform.IDENTITY, flip)
        _pictures[example] = {one: data_uri(one.array(pixels)) for one in views}
    return _pictures[example][view]


def class_cards(
    policy: FlipPolicy, typical: Mapping[str, Sequence[Example]], engine: Engine
) -> dict[str, Any]:
    def rank(name: str) -> tuple[bool, int, bool, str, str]:
        rule = policy.classes[name]
        urgency, pair = _MOST_URGENT_FIRST.index(rule.action), min(name, rule.swap_with or name)
        return rule.set_by != "user", urgency, rule.finding == "undecided", pair, name

    def pictures(name: str | None, *, mirrored: bool = False) -> list[str]:
        flip = Transform(policy.transform)
        view = flip if mirrored else Transform.IDENTITY
        return list(filter(None, (_picture(e, view, flip) for e in typical.get(name or "", ()))))

    def card(name: str) -> dict[str, Any]:
        rule = policy.classes[name]
        turns = rule.finding in ("swaps", "changes-label")
        lands_in = rule.evidence.lands_in if rule.evidence and turns else None
        other = None if lands_in == name else lands_in
        strips = [("As they are", pictures(name)), ("Flipped", pictures(name, mirrored=True))]
        strips += [("What they pass for", pictures(other))] if other else []
        return {"name": name, "rule": rule, "strips": strips}

    names = sorted(policy.classes, key=rank)
    cards = list(replace(engine, progress=None).each("", card, names[:_MOST_CARDS]))
    return {"cards": cards, "rest": [(name, policy.classes[name]) for name in names[_MOST_CARDS:]]}
