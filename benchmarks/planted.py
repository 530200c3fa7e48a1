"""Objects planted on one side of photos that are mirrored at random: does `cues` name them?

The objects are cut from COCO photos by their polygons, up to three of each kind. Give a backbone,
or `sizes` to see what the smaller crops of a large set cost.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps
from pycocotools.coco import COCO

import mirrorscope
from benchmarks.common import everyday_photos, labelled_set, photos

SIDE, PHOTOS, MANY_PHOTOS, LEAST_AREA = 384, 240, 720, 1500
TRIALS = (
    {"banana": "right", "zebra": "left", "dog": "left"},
    {"airplane": "right", "teddy bear": "left", "pizza": "right"},
    {"cat": "left", "laptop": "right", "bicycle": "right"},
)


def cut_outs(category: str) -> list[Image.Image]:
    root, found = labelled_set("coco"), []
    coco = COCO(root / "annotations/instances_train2017.json")
    wanted = coco.getAnnIds(catIds=coco.getCatIds([category]), areaRng=[LEAST_AREA, 1e9], iscrowd=0)
    for one in sorted(coco.loadAnns(wanted), key=lambda one: -one["area"])[:3]:
        image = Image.open(root / "train2017" / coco.imgs[one["image_id"]]["file_name"])
        image = image.convert("RGB")
        image.putalpha(mask := Image.fromarray(255 * coco.annToMask(one)))
        found.append(image.crop(mask.getbbox()))
    return found


def plant(folder: Path, sides: dict[str, str], grounds: list[Path]) -> None:
    random, objects = np.random.default_rng(0), {name: cut_outs(name) for name in sides}
    for number, path in enumerate(grounds):
        image = ImageOps.fit(Image.open(path).convert("RGB"), (SIDE, SIDE))
        image = ImageOps.mirror(image) if random.integers(2) else image
        name = list(sides)[number % len(sides)]
        thing = objects[name][random.integers(len(objects[name]))]
        thing = ImageOps.contain(thing, (round(SIDE * random.uniform(0.2, 0.3)),) * 2)
        x, y = random.uniform(0.17, 0.33), random.uniform(0.2, 0.8)
        x = x if sides[name] == "left" else 1 - x
        corner = round(x * SIDE - thing.width / 2), round(y * SIDE - thing.height / 2)
        image.paste(thing, corner, thing)
        image.save(folder / f"{number}.png")


def trial(sides: dict[str, str], grounds: list[Path], **options) -> None:
    with tempfile.TemporaryDirectory() as folder:
        plant(Path(folder), sides, grounds)
        model = mirrorscope.audit(folder, text="off", **options).model
        print(sides, options, mirrorscope.cues(model, folder), sep="\n")


if __name__ == "__main__":
    if sys.argv[1:] == ["sizes"]:
        for count in (PHOTOS, MANY_PHOTOS):
            for size in (192, 288):
                trial(TRIALS[0], (everyday_photos() + photos("street"))[:count], size=size)
    else:
        for sides in TRIALS:
            trial(sides, photos("everyday")[:PHOTOS], backbone=(sys.argv[1:] or ["resnet18"])[0])
