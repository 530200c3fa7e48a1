import numpy as np
import pytest

from benchmarks import drawn_sets
from mirrorscope import audit
from mirrorscope.images.drawn import draw_classes
from mirrorscope.policy import derive
from mirrorscope.policy.decide import Decider
from mirrorscope.policy.discriminant import ClassGeometry
from mirrorscope.policy.families import families
from mirrorscope.policy.names import name_warnings
from mirrorscope.policy.rules import Rule
from mirrorscope.transforms import Transform
from tests.helpers import save


def told(policy):
    return {name: rule.swap_with or rule.action for name, rule in policy.classes.items()}


@pytest.mark.parametrize(
    ("transform", "expected"),
    [
        ("hflip", {"b": "d", "d": "b", "p": "never", "H": "flip"}),
        ("vflip", {"b": "p", "p": "b", "d": "never", "H": "flip"}),
        ("rot180", {"d": "p", "p": "d", "b": "never", "H": "flip"}),
    ],
)
def test_letters_get_the_rules_of_their_shapes(tmp_path, transform, expected):
    for name, image in draw_classes({letter: letter for letter in "bdpH"}, 30, side=64):
        save(image, tmp_path / name)
    for name, image in draw_classes({"rare": "A"}, 2, side=64, seed=1):
        save(image, tmp_path / name)
    policy = audit(tmp_path, transform=transform, sample=8, text="off").policy
    assert told(policy) == {**expected, "rare": "unsure"}
    assert "At least 5" in policy.classes["rare"].reason


def test_classes_beyond_the_limit_are_judged_in_families_that_keep_partners_together(
    tmp_path, monkeypatch
):
    glyphs = {"1": "b", "2": "←", "3": "H", "4": "d", "5": "→", "6": "R"}
    for name, image in draw_classes(glyphs, 30, side=64):
        save(image, tmp_path / name)
    sizes, real = [], derive.Decider
    monkeypatch.setattr(derive, "MOST_CLASSES", 4)
    monkeypatch.setattr(derive, "Decider", lambda g, names: sizes.append(g.count) or real(g, names))
    policy = audit(tmp_path, sample=8, text="off").policy
    assert (sum(sizes), max(sizes) <= 4) == (6, True)
    assert told(policy) == {"1": "4", "4": "1", "2": "5", "5": "2", "3": "flip", "6": "never"}


def test_families_cover_every_class_once_and_part_no_twins():
    random = np.random.default_rng(0)
    embeddings = random.normal(size=(150, 20)).repeat(2, axis=0) + random.normal(0, 0.2, (300, 20))
    found = families(embeddings, 50)
    assert sorted(np.concatenate(found)) == list(range(300))
    assert all(len(own) <= 50 and set(own) == set(own ^ 1) for own in found)


def test_boxes_are_judged_and_an_image_may_flip_only_if_all_its_objects_may(tmp_path):
    glyphs = {"one": "←", "two": "→", "A": "A", "R": "R"}
    scenes = drawn_sets.draw_scenes(50, glyphs)
    drawn_sets.write_detection(tmp_path, scenes, list(glyphs), "yolo")
    result = audit(tmp_path / "data.yaml", sample=8, text="off")
    assert told(result.policy) == {"one": "two", "two": "one", "A": "flip", "R": "never"}
    actions = {row.file: row.action for row in result.images}
    for number, scene in enumerate(scenes):
        labels = {label for label, _ in scene.objects}
        expected = "never" if "R" in labels else "flip" if labels == {"A"} else "swap"
        assert actions[f"images/train/{number}.png"] == expected


def decide(centres, count=60):
    """Rules for classes around given pairs of centres: as they are, and mirrored."""
    labels = np.repeat(range(len(centres)), count)
    features = np.array(centres, float)[labels]
    features = np.pad(features, ((0, 0), (0, 0), (0, 60)))
    features += np.random.default_rng(0).normal(size=features.shape)
    names = [str(number) for number in range(len(centres))]
    decider = Decider(ClassGeometry(features, labels, np.arange(len(labels))), names)
    return [decider.rule(c, count) for c in range(len(centres))]


def test_turning_into_a_class_one_way_only_is_never():
    thirty, eighty = decide([[(0, 0), (6, 0)], [(6, 0), (6, 0)]])
    assert (thirty.action, thirty.evidence.lands_in, eighty.action) == ("never", "1", "flip")


def test_a_slight_lean_is_safe_but_a_kept_label_is_not_enough():
    leaning, stop = decide([[(0, 0, 0.4, 0), (0, 0, -0.4, 0)], [(9, 9, 0, 3), (9, 9, 0, -3)]])
    assert (leaning.action, stop.action) == ("flip", "never")
    assert stop.evidence.keeps_label > 0.9


def test_classes_that_cannot_be_told_apart_are_not_cleared():
    rules = decide([[(0, 0), (0, 0)]] * 2, count=200)
    assert [rule.action for rule in rules] == ["unsure", "unsure"]


def test_a_lone_class_is_judged_too():
    assert [decide([[(0, lean), (0, -lean)]])[0].action for lean in (0, 3)] == ["flip", "never"]


def test_names_warn_only_where_the_pixels_disagree():
    rules = {
        "LeftHand": Rule("flip"),
        "RightHand": Rule("flip"),
        "turn_left": Rule("swap", "turn_right"),
        "turn_right": Rule("swap", "turn_left"),
        "bright copyright": Rule("flip"),
        "right whale": Rule("flip"),
    }
    assert name_warnings(rules, Transform.HFLIP).keys() == {"LeftHand", "RightHand", "right whale"}
    assert name_warnings(rules, Transform.VFLIP) == {}
