"""Recall and precision on planted copies, and what a smaller scan of thumbnails changes."""

import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps
from scipy.stats import spearmanr

import mirrorscope
from benchmarks.common import data_set, photos
from mirrorscope.checks.common.scanning import scan_and_group
from mirrorscope.engine.runner import Engine
from mirrorscope.features.extractor import FeatureExtractor, ScanSettings
from mirrorscope.formats.loading import load_dataset


def planted(folder: Path) -> None:
    random, truth = np.random.default_rng(0), set()
    for path in photos("everyday"):
        shutil.copy(path, folder)
        mirrored, scale = bool(random.integers(2)), random.uniform(0.2, 1.3)
        name = f"{path.stem}_copy.{random.choice(['jpg', 'jpg', 'webp', 'png'])}"
        with Image.open(path) as photo:
            size = (round(photo.width * scale), round(photo.height * scale))
            copy = photo.resize(size, Image.Resampling(random.choice([0, 1, 2, 3])))
        (ImageOps.mirror(copy) if mirrored else copy).save(
            folder / name, quality=int(random.integers(25, 96))
        )
        truth.add((path.name, name, mirrored))
    pairs = mirrorscope.audit(folder, sample=8, text="off").duplicates
    found = {(pair.file, pair.other, pair.mirrored) for pair in pairs}
    right = len(found & truth)
    print(
        f"{len(truth)} planted: recall {right / len(truth):.3f}, precision {right / len(found):.3f}"
    )


def thumbnails(name: str) -> None:
    """The first 900 images, without their groups. Where these are known, they are the truth."""
    samples, scores = load_dataset(data_set(name), None).samples[:900], []
    truth = {sample.name: sample.group or sample.name for sample in samples}
    for side in (128, 64):
        extractor = FeatureExtractor(ScanSettings(), side=side)
        free = [replace(sample, group=None) for sample in samples]
        scan = scan_and_group(free, extractor, Engine(), purpose="a benchmark", probe=False)
        names, groups = [image.sample.name for image in scan.images], scan.grouping.groups
        known = np.unique([truth[name] for name in names], return_inverse=True)[1]
        true, found = (np.triu(own[:, None] == own, 1) for own in (known, groups))
        scores.append([scan.images[n].symmetry for n in np.argsort(names)])
        print(
            f"{name} at {side}: {len(scan.copies)} copies, {groups.max() + 1} groups, joining "
            f"{(true & found).sum()} of {true.sum()} true pairs, doubtful {scan.grouping.doubtful}"
        )
    print(f"  symmetry: {np.median(scores, axis=1).round(2)}, Spearman {spearmanr(*scores)[0]:.2f}")


if __name__ == "__main__":
    for name in ("signs", "labelled/cifar", "labelled/digits", "wild/head-turn"):
        thumbnails(name)
    with tempfile.TemporaryDirectory() as temporary:
        planted(Path(temporary))
