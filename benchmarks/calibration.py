"""False alarms and interval coverage on real features whose groups are mirrored at random.

Mirroring an image negates its features exactly, so one pass of the network serves all draws.
"""

import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

import mirrorscope
from benchmarks.common import data_set, given_groups, photos, scan_all
from mirrorscope.arrays import Floats, Ints
from mirrorscope.duplicates.copies import find_copies
from mirrorscope.duplicates.grouping import group_images
from mirrorscope.duplicates.hints import Hint
from mirrorscope.stats.linear.ridge import PairedProbe
from mirrorscope.stats.permutation import Verdict, block_signs, permutation_test
from mirrorscope.transforms import Transform

DRAWS = 2000
SUBSET_GROUPS = 100


@dataclass
class Mirrored:
    """A fitted probe, as it would be had the images with sign -1 been mirrored."""

    probe: PairedProbe
    influences: Floats
    signs: Floats

    def __post_init__(self) -> None:
        self.blocks, self.sample_weights = self.probe.blocks, self.probe.sample_weights

    def held_out_scores(self, signs: Floats | None = None) -> Floats:
        both = self.signs if signs is None else self.signs * signs[self.blocks]
        return both * (self.influences @ both)


def show(name: str, verdicts: Iterable[Verdict]) -> None:
    rows = [(v.chiral, v.low <= 0.5 <= v.high, v.accuracy) for v in verdicts]
    alarms, covered, accuracy = np.mean(rows, axis=0)
    print(
        f"{name}, {len(rows)} draws: false alarms {alarms:.1%}, coverage {covered:.1%}, "
        f"mean accuracy {accuracy:.3f}",
        flush=True,
    )


def subsets(differences: Floats, groups: Ints) -> Iterable[Verdict]:
    """Each draw fits and tests a fresh random subset, exactly as an audit would."""
    random = np.random.default_rng(0)
    for draw in range(DRAWS):
        kept = np.isin(groups, random.choice(groups.max() + 1, SUBSET_GROUPS, replace=False))
        mirrored = differences[kept] * block_signs(groups, 1, random)[groups[kept]]
        yield permutation_test(PairedProbe(mirrored, groups[kept]), alpha=0.05, seed=draw)


def whole(probe: PairedProbe, true_groups: Ints, draws: int) -> Iterable[Verdict]:
    """The whole set, with 199 null draws a test to save time."""
    random, influences = np.random.default_rng(0), probe.influences(np.arange(len(true_groups)))
    for draw in range(draws):
        mirrored = Mirrored(probe, influences, block_signs(true_groups, 1, random)[true_groups])
        yield permutation_test(mirrored, alpha=0.05, seed=draw + 1, draws=199)


def bursts() -> None:
    random = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder:
        # Other photos than those on which the thresholds were set.
        originals = photos("everyday")[-50:] + photos("street")[-50:]
        for number, path in enumerate(originals):
            with Image.open(path) as photo:
                size = np.array(photo.size) * 4 // 5
                for shot in range(5):
                    corner = random.integers(photo.size - size + 1)
                    photo.crop((*corner, *(corner + size))).save(
                        Path(folder, f"{number}_{shot}.jpg")
                    )
        result = mirrorscope.audit(folder, sample=8)
    pairs = {(row.file.split("_")[0], row.group) for row in result.images}
    groups = result.summary.images.groups
    print(f"100 bursts of 5 crops: {groups} groups, {len(pairs)} distinct (photo, group) pairs")


def main() -> None:
    bursts()
    street = scan_all(data_set("street"))
    differences = street.differences(street.probed.values())
    alone = np.arange(len(differences))
    show("street, subsets", subsets(differences, alone))
    show("street, whole", whole(PairedProbe(differences, alone), alone, DRAWS))

    scan = scan_all(data_set("signs"))
    signs = scan.images
    differences, true = scan.differences(scan.probed.values()), given_groups(signs)
    show("signs, groups given, subsets", subsets(differences, true))
    show("signs, groups given, whole", whole(PairedProbe(differences, true), true, DRAWS))
    prints = scan.prints
    copies = find_copies(prints, Transform.HFLIP)
    hints = [Hint(image.sample.name, image.sample.label) for image in signs]
    for name, known in (("by names and pixels", hints), ("by pixels alone", [])):
        found = group_images(prints, copies, [None] * len(signs), Transform.HFLIP, known)
        print(
            f"signs, {name}: {true.max() + 1} true groups, {found.groups.max() + 1} found, "
            f"{found.blocks.max() + 1} blocks; an audit {'abstains' if found.doubtful else 'tests'}"
        )
        probe = PairedProbe(differences, found.groups, found.blocks)
        show(f"signs, {name}", whole(probe, true, 500))
    show("signs, no groups", whole(PairedProbe(differences, np.arange(len(signs))), true, 500))


if __name__ == "__main__":
    main()
