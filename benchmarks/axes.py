"""How often the first axis is one that people marked, against imgsym's `nxc` and the midline."""

import csv
import sys
import time
from collections import defaultdict

import cv2
import imgsym
import numpy as np
from PIL import Image

import mirrorscope
from benchmarks.axis_hit import hits
from benchmarks.common import data_set


def marked_axes() -> dict[str, list[list[float]]]:
    votes = defaultdict(list)
    with (data_set("axes") / "axes.csv").open(encoding="utf-8") as table:
        for row in csv.DictReader(table):
            ends = [float(row[key]) for key in ("x1", "y1", "x2", "y2")]
            votes[row["file"]].append((int(row["votes"]), ends))
    return {
        file: [ends for count, ends in axes if 2 * count >= max(axes)[0]]
        for file, axes in sorted(votes.items())
    }


def main(peer_images: int) -> None:
    marked = marked_axes()
    paths = [data_set("axes") / file for file in marked]
    start = time.perf_counter()
    rows = mirrorscope.find_axes(paths, top=1).rows
    ours = (time.perf_counter() - start) / len(paths)
    right = [hits((r.x1, r.y1, r.x2, r.y2), m) for r, m in zip(rows, marked.values(), strict=True)]
    print(
        f"hit {np.mean(right):.3f}; fitted half {np.mean(right[::2]):.2f}, other half "
        f"{np.mean(right[1::2]):.2f}; {ours:.2f} s an image"
    )
    sizes = [Image.open(path).size for path in paths]
    midline = [
        hits((w / 2, 0, w / 2, h), m) for (w, h), m in zip(sizes, marked.values(), strict=True)
    ]
    print(f"midline: hit {np.mean(midline):.3f}", flush=True)
    if not peer_images:
        return
    chosen, theirs = np.linspace(0, len(paths) - 1, peer_images).astype(int), []
    start = time.perf_counter()
    for index in chosen:
        found = imgsym.detect_axes(cv2.imread(str(paths[index])), detector="nxc")
        theirs.append(
            hits(np.ravel(imgsym.get_axis(found, 0)).tolist(), list(marked.values())[index])
        )
    taken = (time.perf_counter() - start) / peer_images
    print(
        f"nxc on {peer_images} images: hit {np.mean(theirs):.2f} (ours "
        f"{np.mean(np.take(right, chosen)):.2f}); "
        f"{taken:.1f} s an image, {taken / ours:.1f}x the time"
    )


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 10)
