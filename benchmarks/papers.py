"""The experiments of Lin et al. (2020) on the large collections, by `train`, `evaluate` and `cues`.

python -m benchmarks.papers PART OUT

A run that is killed resumes.
"""

import argparse
import csv
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

import mirrorscope
from benchmarks.common import photos
from benchmarks.large_collections import large_photos, portraits

FACES = {"backbone": "portraits", "recipe": "paired", "size": 128, "batch": 32}
FACES |= {"epochs": 1, "lr": 4e-4}
# Both sets are aligned. These boxes frame a head as the paper's FFHQ does: four eye distances wide.
HEADS = {"celeba": (11, 33, 167, 189), "faces": (41, 29, 209, 197)}
TABLE = {"size": 128, "epochs": 1, "lr": 0.01}
SINCE, TRANSFERRED = 1901, 1000


def as_table(path: Path, people: dict[Path, str]) -> Path:
    """With a group for each person, who then stays in one split."""
    with path.open("w", encoding="utf-8", newline="") as file:
        rows = [(photo.resolve(), person) for photo, person in people.items()]
        csv.writer(file).writerows([("file", "group"), *rows])
    return path


def trained(out: Path, people: dict[Path, str], **options):
    start, name, table = time.process_time(), out.name, as_table(out.with_suffix(".csv"), people)
    result = mirrorscope.train(table, out=out, resume=True, **options)
    s = result.summary
    print(
        f"{name}: paired {s.accuracy:.3f} ({s.low:.2f}-{s.high:.2f}), single "
        f"{s.single_accuracy:.3f}, {s.splits}, {s.preprocessing}, "
        f"{time.process_time() - start:.0f} processor seconds",
        flush=True,
    )
    return result.model


def heads(out: Path, name: str, paths: list[Path]) -> list[Path]:
    """Saved without loss, so that no new traces of compression come in."""
    (folder := out / f"heads of {name}").mkdir(exist_ok=True)
    copies = [folder / f"{path.stem}.bmp" for path in paths]
    for path, copy in zip(paths, copies, strict=True):
        if not copy.exists():
            with Image.open(path) as photo:
                photo.crop(HEADS[name]).save(copy)
    return copies


def celebrities(out: Path, count: int) -> dict[Path, str]:
    """As many people as possible: the first photo of each, then the second, and so on."""
    own, turn = defaultdict(list), {}
    for path in heads(out, "celeba", large_photos("celeba")):
        turn[path] = len(own[person := path.name.split("_")[0]])
        own[person].append(path)
    return {path: path.name.split("_")[0] for path in sorted(turn, key=turn.get)[:count]}


def faces(out: Path) -> None:
    """Section 6."""
    model = trained(out / "celeba", celebrities(out, 10**6), **FACES, test=3000)
    print(mirrorscope.evaluate(model, {"faces": heads(out, "faces", photos("faces"))}))


def halved(out: Path) -> None:
    """At half their size, the faces keep little trace of JPEG for the model to go by."""
    (folder := out / "half size").mkdir(exist_ok=True)
    for path in heads(out, "faces", photos("faces")):
        with Image.open(path) as head:
            head.resize((head.width // 2 - 1,) * 2, Image.Resampling.LANCZOS).save(
                folder / path.name
            )
    print(mirrorscope.evaluate(out / "celeba", {"faces": folder}))


def control(out: Path) -> None:
    """The same recipe, on a part of those faces that is mirrored at random."""
    random, people = np.random.default_rng(0), {}
    (folder := out / "mirrored at random").mkdir(exist_ok=True)
    for path, person in celebrities(out, 5000).items():
        with Image.open(path) as photo:
            turned = ImageOps.mirror(photo) if random.integers(2) else photo
            turned.save(folder / path.name)
        people[folder / path.name] = person
    trained(out / "control", people, **FACES)


def table(out: Path) -> None:
    """Table 1."""
    rows = {"resize": {"preprocess": "resize"}, "crop": {"preprocess": "crop"}}
    rows["no text"] = rows["crop"] | {"subset": "no-text"}
    everyone = portraits("train", "calibration", "test")
    people = {one.path: one.person for one in everyone if one.year >= SINCE}
    for name, options in rows.items():
        model = trained(out / name, people, **TABLE, **options)
        print(mirrorscope.evaluate(model, {"flickr": large_photos("flickr")[:TRANSFERRED]}))


def face_cues(out: Path) -> None:
    """Hair and gaze, in faces that the model of `faces` was tested on."""
    tested = [
        row.file
        for row in mirrorscope.TrainResult.load(out / "celeba").images
        if row.split == "test"
    ]
    people = {Path(file): Path(file).name.split("_")[0] for file in tested}
    options = {"clusters": 12, "names": False, "faces": True, "sample": 2000}
    source = as_table(out / "tested.csv", people)
    print(mirrorscope.cues(out / "celeba", source, **options, out=out / "face cues"))


def portrait_cues(out: Path) -> None:
    """`cues` takes a model's folder, so `train` makes one that hardly differs from the network."""
    people = {one.path: one.person for one in portraits("train")[:400]}
    model = trained(out / "portraits", people, backbone="portraits", size=200, epochs=1, lr=1e-5)
    unseen = [one.path for one in portraits("test", "calibration")]
    print(mirrorscope.cues(model, unseen, clusters=16, names=False, out=out / "portrait cues"))


if __name__ == "__main__":
    every = faces, halved, control, table, face_cues, portrait_cues
    parts = {part.__name__: part for part in every}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("out", type=Path)
    arguments = parser.parse_args()
    arguments.out.mkdir(exist_ok=True)
    parts[arguments.part](arguments.out)
