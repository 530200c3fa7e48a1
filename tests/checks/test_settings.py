import pytest

import mirrorscope
from mirrorscope.checks.common import settings
from mirrorscope.checks.common.settings import AuditSettings
from tests.helpers import scene


@pytest.mark.parametrize(
    ("options", "images", "size"),
    [
        ({}, 500, 288),
        ({}, 501, 192),
        ({"sample": 0}, 501, 192),
        ({"sample": 500}, 9000, 288),
        ({"backbone": "siglip"}, 9000, 288),
    ],
)
def test_only_the_default_network_takes_smaller_crops_of_many_images(options, images, size):
    assert AuditSettings(**options).sized_for(images).size == size


def test_labelled_images_get_smaller_crops_however_few():
    assert AuditSettings().sized_for(20, labelled=True).size == 192


def test_a_size_that_is_given_is_kept(monkeypatch):
    monkeypatch.setattr(settings, "_MOST_AT_FULL_SIZE", 8)
    images = [scene(seed, (64, 48)) for seed in range(40)]
    usual, given = (mirrorscope.audit(images, text="off", size=size) for size in (None, 288))
    assert (usual.summary.settings.size, given.summary.settings.size) == (192, 288)
    assert usual.model.card.preprocessing.width == 192
    assert "--size 288 sees smaller details" in str(usual)
    assert "--size" not in str(given)


def test_the_shorter_scan_of_given_groups_changes_no_score():
    images = [scene(seed, (64, 48)) for seed in range(12)]
    found, given = (
        mirrorscope.audit(images, text="off", groups=groups)
        for groups in (None, [str(number) for number in range(12)])
    )
    assert [(row.symmetry, row.chirality) for row in found.images] == [
        (row.symmetry, row.chirality) for row in given.images
    ]
