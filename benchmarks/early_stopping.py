"""False alarms of the tests that stop early, and what the screen for text misses.

Mirroring an image only negates its score and its traces, so one reading serves every draw.
"""

import sys
import time

import numpy as np

from benchmarks.common import data_set, photos
from mirrorscope.checks.common.scanning import GroupedScan, scan_groups
from mirrorscope.checks.lettering import lettering_test
from mirrorscope.checks.processing import processing_job, processing_test
from mirrorscope.engine.runner import LOCAL
from mirrorscope.features.extractor import ScanSettings
from mirrorscope.formats.loading import load_dataset
from mirrorscope.ocr.lettering import lettering_job, screened_job
from mirrorscope.stats.intervals import exact_interval
from mirrorscope.stats.permutation import ALPHA, Verdict, block_signs
from mirrorscope.transforms import Transform

DRAWS = 1000
PROCESSED = 256
# The most lenient level at which an audit ever stops.
LEVELS = {"alpha": ALPHA, "level": ALPHA}


def show(name: str, verdicts: list[Verdict]) -> None:
    found = sum(verdict.chiral for verdict in verdicts)
    low, high = exact_interval(found, len(verdicts))
    images = np.median([verdict.images for verdict in verdicts])
    print(
        f"{name}: chiral in {found} of {len(verdicts)} ({low:.1%} to {high:.1%}), "
        f"after a median of {images:.0f} images",
        flush=True,
    )


def lettering(scan: GroupedScan) -> None:
    samples, grouping, random = list(scan.positions), scan.grouping, np.random.default_rng(0)
    readings = list(LOCAL.run(screened_job(Transform.HFLIP), samples))
    scores = np.array([reading.score if reading else 0 for reading in readings])
    for name, mirrored in (("mirrored at random", True), ("as it is", False)):
        verdicts = []
        for draw in range(DRAWS):
            signs = block_signs(grouping.blocks, 1, random)[grouping.blocks, 0] if mirrored else 1
            order = random.permutation(len(samples))
            own = (scores * signs)[order], grouping.groups[order], grouping.blocks[order]
            verdicts.append(lettering_test(*own, **LEVELS, seed=draw))
        show(f"lettering, {name}", verdicts)


def screen(_: GroupedScan) -> None:
    """On the photos that `tools.text_screen` does not train on."""
    for name in ("everyday", "street"):
        samples, found, seconds = load_dataset(photos(name)[1::2], None).samples, [], []
        for job in (lettering_job, screened_job):
            start, readings = time.process_time(), LOCAL.run(job(Transform.HFLIP), samples)
            found.append(np.array([bool(reading and reading.score) for reading in readings]))
            seconds.append(time.process_time() - start)
        whole, screened = found
        print(
            f"{name}: text reads one way in {whole.sum()} of {len(whole)}; the screen misses "
            f"{np.sum(whole & ~screened)}, adds {np.sum(screened & ~whole)}, and is "
            f"{seconds[0] / seconds[1]:.1f} times as fast",
            flush=True,
        )


def processing(scan: GroupedScan) -> None:
    samples, random, verdicts = list(scan.positions), np.random.default_rng(0), []
    found = list(LOCAL.run(processing_job(Transform.HFLIP), samples))
    for draw in range(DRAWS):
        signs = block_signs(scan.grouping.blocks, 1, random)[scan.grouping.blocks, 0]
        order = random.permutation(len(samples))[:PROCESSED]
        rows = ({part: signs[n] * row for part, row in found[n].items()} for n in order)
        verdicts.append(processing_test(rows, order, scan.grouping, **LEVELS, seed=draw).verdict)
    show("processing, mirrored at random", verdicts)


if __name__ == "__main__":
    everyday = load_dataset(data_set("everyday"), None).samples
    scan = scan_groups(everyday, ScanSettings(), LOCAL, purpose="a benchmark")
    for part in (lettering, screen, processing):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part(scan)
