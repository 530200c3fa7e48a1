"""Programs written against a release keep working. Never regenerate `tests/released/`."""

import json
import pickle
from pathlib import Path

import numpy as np
import pytest

from tests import surface

RELEASED = Path(__file__).parent / "released"
# The one default that differs from a release's. It is smaller for a large set, which trades
# sensitivity for speed. docs/audit.md tells users how to get the earlier value.
RETUNED = {"audit(size)": {"default": "None"}, "$ audit(--size)": {"default": "None"}}


@pytest.mark.parametrize("release", sorted(RELEASED.glob("*.json")), ids=lambda path: path.stem)
def test_every_released_name_argument_flag_and_route_is_kept(release):
    then, now = json.loads(release.read_text()), surface.current()
    assert sorted(then.keys() - now.keys()) == []
    for name, promised in then.items():
        accepted = set(promised.pop("accepts", ()))
        assert accepted <= set(now[name].pop("accepts", ())), name
        assert now[name] == promised | RETUNED.get(name, {}), name
    newly_required = [name for name in now.keys() - then.keys() if now[name].get("required")]
    assert [name for name in newly_required if name.split("(")[0] in then] == []


def test_a_policy_flip_pickled_by_68ddc0e_still_flips():
    """People pickle their pipelines, and DataLoader workers do it for them."""
    flip = pickle.loads((RELEASED / "68ddc0e-policy-flip.pickle").read_bytes())
    image = np.arange(20 * 30).reshape(20, 30)
    target = {"labels": [0], "boxes": [[3, 2, 7, 4]], "keypoints": [[[3, 2, 2], [9, 3, 1]]]}
    flipped, moved = flip(image, target)
    assert np.array_equal(flipped, image[:, ::-1])
    assert moved == {
        "labels": [1],
        "boxes": [[20, 2, 7, 4]],
        "keypoints": [[[20, 3, 1], [26, 2, 2]]],
    }
    assert flip(image, 2)[0] is image
