import numpy as np
import pytest
from PIL import ImageOps

from mirrorscope.chirality.extractor import FeatureExtractor, ScanSettings
from mirrorscope.duplicates.copies import find_copies
from mirrorscope.duplicates.grouping import group_images
from mirrorscope.transforms import Transform
from tests.helpers import save, scene


def prints_of(images):
    extractor = FeatureExtractor(ScanSettings())
    return [extractor.extract(image, False).fingerprint for image in images]


@pytest.mark.parametrize("photos", [1, 8])
def test_bursts_of_shifted_and_mirrored_crops_are_grouped(photos):
    random, images = np.random.default_rng(0), []
    for seed in range(photos):
        for shot in range(5):
            corner = random.integers(0, 30, 2)
            crop = scene(seed).crop((*corner, *np.add(corner, (170, 120))))
            images.append(ImageOps.mirror(crop) if shot % 2 else crop)
    grouping = group_images(prints_of(images), [], [None] * len(images), Transform.HFLIP)
    assert grouping.groups.tolist() == np.repeat(range(photos), 5).tolist()


def test_copies_are_found_with_their_handedness(photo, tmp_path):
    images = [scene(seed) for seed in range(12)]
    small = save(images[3].resize((120, 90)), tmp_path / "a.jpg", quality=60)
    mirrored = save(ImageOps.mirror(images[5]).resize((300, 300)), tmp_path / "b.webp")
    recoloured = np.asarray(photo)[..., ::-1]
    copies = find_copies(prints_of([*images, small, mirrored, photo, recoloured]), Transform.HFLIP)
    assert [(c.first, c.second, c.mirrored) for c in copies] == [(3, 12, False), (5, 13, True)]


def test_given_groups_are_kept_and_joined_only_by_copies():
    burst = [scene(0).crop((x, 0, x + 170, 120)) for x in (0, 12)]
    prints = prints_of([*burst, scene(1), scene(2), scene(2)])
    grouping = group_images(
        prints, find_copies(prints, Transform.HFLIP), list("abacd"), Transform.HFLIP
    )
    assert grouping.groups.tolist() == [0, 1, 0, 2, 2]
