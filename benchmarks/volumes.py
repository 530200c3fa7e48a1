"""Pairs, exchanged cases, time and memory of an audit of volumes.

The atlases are in Debian's mricron-data; MRICRON_TEMPLATES names their folder if it is elsewhere.
"""

import os
import re
import resource
import shutil
import subprocess
import sys
import tempfile
from itertools import permutations
from pathlib import Path

import nibabel
import numpy as np

import mirrorscope
from benchmarks.common import data_set

ATLASES = Path(os.environ.get("MRICRON_TEMPLATES", "/usr/share/mricron/templates"))
LEFT = (2, 3, 4, 5, 7, 8, 10, 11, 12, 13, 17, 18, 25, 26, 28, 30, 136, 137)
RIGHT = (41, 42, 43, 44, 46, 47, 49, 50, 51, 52, 53, 54, 57, 58, 60, 62, 163, 164)
BRAIN_PAIRS = set(map(frozenset, zip(LEFT, RIGHT, strict=True)))
LONE = {"liver": 5, "spleen": 1, "aorta": 52, "vena cava": 63}


def score(title: str, source: Path, truth: set[frozenset[int]], labels: Path | None = None) -> None:
    result = mirrorscope.audit(source, labels=labels or source)
    numbers, rules = result.policy.numbers, result.policy.classes.items()
    found = {frozenset((numbers[n], numbers[r.swap_with])) for n, r in rules if r.swap_with}
    flagged = [case.file for case in result.summary.disagreeing]
    false = [sorted(pair) for pair in found - truth]
    print(f"{title}: {len(found & truth)} of {len(truth)} pairs, false {false}, flagged {flagged}")


def folder(root: Path, name: str) -> Path:
    (root / name).mkdir()
    return root / name


def rewrite(file: Path, into: Path, table: np.ndarray | None = None, order=None) -> Path:
    image = nibabel.load(file)
    voxels = np.asarray(image.dataobj).astype(np.int16)
    image = nibabel.Nifti1Image(voxels if table is None else table[voxels], image.affine)
    (image if order is None else image.as_reoriented(order)).to_filename(into / file.name)
    return into / file.name


def brains(root: Path) -> None:
    source, random = data_set("volumes/brains"), np.random.default_rng(0)
    files = sorted(source.glob("*.nii.gz"))
    score("brains", source, BRAIN_PAIRS)
    for file in files:
        score(f"{file.name} alone", file, BRAIN_PAIRS)
    table = np.array([0, *random.permutation(999) + 1], np.int16)
    mixed, orders = folder(root, "mixed"), list(permutations(range(3)))
    for number, file in enumerate(files):
        rewrite(file, mixed, table, np.c_[orders[number % 6], random.choice([-1, 1], 3)])
    renumbered = {frozenset(table[list(pair)].tolist()) for pair in BRAIN_PAIRS}
    score("brains, renumbered and in six axis orders", mixed, renumbered)
    swap = np.arange(1000, dtype=np.int16)
    swap[[*LEFT, *RIGHT]] = [*RIGHT, *LEFT]
    for file in files:
        exchanged = shutil.copytree(source, root / file.name, copy_function=os.symlink)
        exchanged.chmod(0o755)
        (exchanged / file.name).unlink()
        rewrite(file, exchanged, swap)
        score(f"brains, {file.name} exchanged", exchanged, BRAIN_PAIRS)


def named_pairs(names: dict[int, str], left: str, right: str) -> set[frozenset[int]]:
    numbers = {name: number for number, name in names.items()}
    others = {n: re.sub(left, right, name) for n, name in names.items() if re.search(left, name)}
    return {frozenset((n, numbers[other])) for n, other in others.items() if other in numbers}


def abdomen(root: Path) -> None:
    source = data_set("volumes/abdomen")
    rows = (line.split(",") for line in (source / "names.csv").read_text().split()[1:])
    truth = named_pairs({int(number): name for number, name in rows}, "left", "right")
    ct, labels = source / "ct.nii.gz", source / "labels.nii.gz"
    score("abdomen, with names", ct, truth, labels)
    score("abdomen, without names", rewrite(labels, folder(root, "unnamed")), truth)
    for kept in (list(LONE), ["aorta", "vena cava"], ["liver", "spleen"]):
        table = np.where(np.isin(range(200), [LONE[name] for name in kept]), range(200), 0)
        few = rewrite(labels, folder(root, " ".join(kept)), table.astype(np.int16))
        score(f"abdomen, only {', '.join(kept)}, without names", few, set())


def atlases(root: Path) -> None:
    for atlas in ("aal", "JHU-WhiteMatter-labels-1mm"):
        if not (ATLASES / f"{atlas}.nii.gz").exists():
            print(f"{atlas}: not in {ATLASES}")
            continue
        rows = map(str.split, (ATLASES / f"{atlas}.nii.txt").read_text().splitlines())
        truth = named_pairs({int(row[0]): row[1] for row in rows if row}, "_L$", "_R")
        # Written again with the sform alone, since the JHU file's qform is in conflict with it.
        score(f"{atlas}, without names", rewrite(ATLASES / f"{atlas}.nii.gz", root), truth)
    if (macaque := ATLASES / "inia19-NeuroMaps.nii.gz").exists():
        # It comes without names. A label and that label plus 1,000 are taken to be partners.
        held = set(np.unique(nibabel.load(macaque).dataobj).astype(int).tolist()) - {0}
        truth = {frozenset((n, n + 1000)) for n in held if n + 1000 in held}
        score("inia19", rewrite(macaque, root), truth)


def scaling(root: Path) -> None:
    """Each in a process of its own, whose start-up is not timed."""
    files = sorted(data_set("volumes/brains").glob("*.nii.gz"))
    for count in (10, 100):
        cases = folder(root, f"{count} cases")
        for number in range(count):
            (cases / f"{number}.nii.gz").symlink_to(files[number % len(files)].resolve())
        subprocess.run([sys.executable, "-m", "benchmarks.volumes", cases], check=True)


def time_one(cases: Path) -> None:
    mirrorscope.audit(cases / "0.nii.gz", labels=cases / "0.nii.gz")
    before = resource.getrusage(resource.RUSAGE_SELF)
    mirrorscope.audit(cases, labels=cases)
    after = resource.getrusage(resource.RUSAGE_SELF)
    seconds = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    peak = re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]
    print(f"{cases.name}: {seconds:.1f} CPU seconds, peak memory {int(peak) / 1024:.0f} MiB")


if __name__ == "__main__" and sys.argv[1:]:
    time_one(Path(sys.argv[1]))
elif __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for part in (atlases, abdomen, brains, scaling):
            part(Path(scratch))
