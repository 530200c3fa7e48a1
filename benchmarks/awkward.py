"""Check every file of the `awkward` set against its `expected.csv`."""

import csv
from pathlib import Path

import numpy as np

import mirrorscope
from benchmarks.common import data_set
from mirrorscope.images.decode import decode

# Mean grey levels. Lossy codecs and palettes stay below it; a mirrored picture is at 80.
SAME = 5.0
NO_SCORE = {"one_pixel.png", "flat_colour.png"}


def check(folder: Path) -> dict[str, bool]:
    rows = {row.file.removeprefix("./"): row for row in mirrorscope.score_symmetry(folder).rows}
    reference = decode(folder / "reference.png").rgb
    targets = {"same": reference, "same-grey": reference.convert("L").convert("RGB")}

    def behaves(file: str, expect: str) -> bool:
        if expect == "ignore" or file not in rows:
            return expect == "ignore" and file not in rows
        row = rows[file]
        if expect == "refuse" or file in NO_SCORE:
            return row.symmetry is None and bool(row.error)
        if row.symmetry is None:
            return False
        if file == "rgba_garbage_under.png":
            return row.symmetry == rows["rgba_clean_under.png"].symmetry
        if expect == "other-valid":
            return 0 < row.symmetry <= 1
        shown = decode(folder / file).rgb
        return shown.size == reference.size and bool(
            np.abs(np.asarray(shown, dtype=float) - np.asarray(targets[expect])).mean() < SAME
        )

    with (folder / "expected.csv").open(encoding="utf-8", newline="") as table:
        return {row["file"]: behaves(row["file"], row["expect"]) for row in csv.DictReader(table)}


if __name__ == "__main__":
    results = check(data_set("awkward"))
    print(f"{sum(results.values())} of {len(results)} files behave as expected")
    for name in (name for name, passed in results.items() if not passed):
        print("wrong:", name)
