import json

import pytest

from mirrorscope import FlipPolicy, MirrorscopeError
from mirrorscope.policy.check import contradictions
from mirrorscope.policy.rules import Rule
from tests.helpers import arrows_policy


def load(tmp_path, classes):
    content = {"format": 1, "transform": "hflip", "classes": classes}
    (tmp_path / "p.json").write_text(json.dumps(content), encoding="utf-8-sig")
    return FlipPolicy.load(tmp_path / "p.json")


def test_a_policy_written_by_hand_loads_and_keeps_its_names(tmp_path):
    policy = load(
        tmp_path, {"00": {"action": "flip"}, "0": {"action": "unsure", "swap_with": None}}
    )
    assert [policy.flipped_label(name) for name in ("00", "0")] == ["00", None]
    with pytest.raises(MirrorscopeError, match="does not know the label '000'"):
        policy.flipped_label("000")


@pytest.mark.parametrize(
    ("classes", "message"),
    [
        ({"a": {"action": "maybe"}}, "classes.a.action"),
        ({"a": {"action": "swap", "swap_with": "b"}, "b": {"action": "flip"}}, "other way round"),
        ({"a": {"action": "flip", "flip_idx": [1, 2, 0]}}, "does not pair"),
    ],
)
def test_an_inconsistent_policy_is_refused(tmp_path, classes, message):
    with pytest.raises(MirrorscopeError, match=message):
        load(tmp_path, classes)


def test_trainers_flip_only_if_every_class_may():
    assert arrows_policy().settings_for("ultralytics") == {"fliplr": 0}
    free = FlipPolicy("vflip", {"a": Rule("flip")})
    assert free.settings_for("ultralytics") == {"flipud": 0.5}


def test_timm_takes_the_settings():
    from timm.data import create_transform

    def flips(policy):
        return "HorizontalFlip" in repr(create_transform(32, True, **policy.settings_for("timm")))

    assert flips(FlipPolicy("hflip", {"a": Rule("flip")}))
    assert not flips(arrows_policy())


def test_only_what_would_do_harm_contradicts():
    saved = {"a": "flip", "b": "never", "c": "flip", "d": "flip"}
    found = {"a": "never", "b": "flip", "c": "unsure", "d": "flip", "new": "flip"}
    policies = (FlipPolicy("hflip", {k: Rule(v) for k, v in p.items()}) for p in (saved, found))
    assert [line.split(":")[0] for line in contradictions(*policies)] == ["a", "new"]
