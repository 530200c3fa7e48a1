from collections import Counter

import pytest

import mirrorscope
from mirrorscope.checks.classes import draws
from mirrorscope.checks.classes.draws import ClassDraws
from mirrorscope.images.drawn import draw_classes
from mirrorscope.labels.sample import Parts, Sample
from mirrorscope.policy.rules import Evidence, Rule


def listed(sizes, group=lambda n: None):
    """Images that cannot be read."""
    return [
        Sample(f"{name}/{n}", None, Parts.of(label=name), group(n))
        for name, size in sizes.items()
        for n in range(size)
    ]


def counts(samples):
    return Counter(sample.label for sample in set(samples))


def found(action, finding, groups=100, shift=0.0):
    evidence = Evidence(groups, groups, shift=shift, shift_error=0.14)
    return Rule(action, "other" if action == "swap" else None, finding=finding, evidence=evidence)


def test_the_first_draw_is_bounded_and_misses_no_small_class():
    first = ClassDraws(listed({"huge": 3000, "small": 30, "rare": 2})).first()
    assert counts(first) == {"huge": 100, "small": 30, "rare": 2}


def test_a_class_for_each_image_bounds_the_draw_and_keeps_its_count():
    own = ClassDraws(listed({str(n): 1 for n in range(1000)}))
    assert (len(own.first()), own.unread(own.first()).total()) == (240, 760)


def test_every_given_group_is_drawn_before_any_is_drawn_twice():
    samples = listed({"a": 1099}, lambda n: "video" if n < 1000 else str(n))
    assert len({sample.group for sample in ClassDraws(samples).first()}) == 100


@pytest.mark.parametrize(
    ("groups", "first", "open_"), [(10, 50, 80), (20, 60, 160), (40, 100, 200)]
)
def test_further_images_of_few_groups_wait_until_the_class_stays_open(groups, first, open_):
    own = ClassDraws(listed({"a": 900}, lambda n: str(n % groups)))
    assert len(own.first()) == first
    assert own.more({"a": found("flip", "safe", groups)}, [], last=False) == []
    assert len(own.more({"a": found("unsure", "undecided", groups)}, [], last=False)) == open_


@pytest.mark.parametrize(
    ("rule", "named", "drawn"),
    [
        (found("flip", "safe"), [], 0),
        (found("swap", "swaps"), ["a"], 0),
        (found("never", "one-sided", shift=4), [], 0),
        (found("swap", "swaps"), [], 200),
        (found("never", "one-sided", shift=2), [], 200),
        (found("flip", "undecided"), [], 200),
        (found("unsure", "safe"), ["a"], 200),
        (found("flip", "safe", groups=20), [], 200),
        (found("unsure", "undecided", groups=3), [], 800),
    ],
)
def test_only_an_open_class_gets_more(rule, named, drawn):
    assert counts(ClassDraws(listed({"a": 900})).more({"a": rule}, named, last=True))["a"] == drawn


def test_an_audit_reads_more_of_an_open_class_and_groups_it_with_the_first(monkeypatch):
    monkeypatch.setattr(draws, "FIRST_A_CLASS", 10)
    pictures = [image for _, image in draw_classes({"": "R"}, 12, side=48)]
    copied = [image for _, image in draw_classes({"": "H"}, 4, side=48)] * 4
    labels = ["R"] * 12 + ["H"] * 16
    monkeypatch.setattr(draws, "is_settled", lambda rule, *_: rule.evidence.groups >= 5)
    result = mirrorscope.audit(pictures + copied, labels=labels, quick=True)
    read = {name: (own.images, own.groups) for name, own in result.summary.classes.items()}
    assert (read, result.summary.images.undrawn) == ({"R": (10, 10), "H": (16, 4)}, 2)
    assert "The rules rest on 26 of the 28 images." in str(result)
