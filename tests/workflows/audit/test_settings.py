import pytest

import mirrorscope
from mirrorscope.workflows.audit import settings
from mirrorscope.workflows.audit.settings import AuditSettings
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


def test_a_size_that_is_given_is_kept(monkeypatch):
    monkeypatch.setattr(settings, "_MOST_AT_FULL_SIZE", 8)
    images = [scene(seed, (64, 48)) for seed in range(9)]
    usual, given = (mirrorscope.audit(images, text="off", size=size) for size in (None, 288))
    assert (usual.summary.settings.size, given.summary.settings.size) == (192, 288)
    assert (usual.model.card.preprocessing.width, given.model.card.preprocessing.width) == (
        192,
        288,
    )
