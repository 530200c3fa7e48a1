"""Draw letters and arrows as a classification set, or as scenes in any detection format."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from mirrorscope.images.drawn import draw_background, draw_glyph

# The names say nothing about direction, and differ on file systems that ignore letter case.
GLYPHS = {f"c{number}": glyph for number, glyph in enumerate("bdpq←→AH↑R")}
RULES = {
    **{"c0": "c1", "c1": "c0", "c2": "c3", "c3": "c2", "c4": "c5", "c5": "c4"},
    **{"c6": "flip", "c7": "flip", "c8": "flip", "c9": "never"},
}
Background = Callable[[tuple[int, int], np.random.Generator], Image.Image]


@dataclass(frozen=True)
class Scene:
    image: Image.Image
    objects: list[tuple[str, tuple[int, int, int, int]]]


def write_classes(folder: Path, per_class: int, background: Background, seed: int) -> None:
    random = np.random.default_rng(seed)
    for label, glyph in GLYPHS.items():
        (folder / label).mkdir(parents=True)
        for number in range(per_class):
            image = background((96, 96), random)
            x, y = 96 * random.uniform(0.38, 0.62, 2)
            draw_glyph(image, glyph, (x, y), 96 * random.uniform(0.4, 0.65), random)
            image.save(folder / label / f"{number}.png")


def draw_scenes(
    count: int, glyphs: Mapping[str, str], background: Background = draw_background, seed: int = 0
) -> list[Scene]:
    """Two objects a scene, with every class equally often."""
    random = np.random.default_rng(seed)
    labels = random.permutation(np.resize(list(glyphs), 2 * count)).reshape(count, 2).tolist()
    scenes = []
    for pair in labels:
        image, objects = background((240, 160), random), []
        for label, middle in zip(pair, (60, 180), strict=True):
            centre = (middle + random.uniform(-15, 15), random.uniform(45, 115))
            objects.append(
                (label, draw_glyph(image, glyphs[label], centre, random.uniform(30, 70), random))
            )
        scenes.append(Scene(image, objects))
    return scenes


def write_detection(folder: Path, scenes: list[Scene], names: list[str], kind: str) -> None:
    """`kind` is coco, yolo, voc or jsonl."""
    images = folder / {"yolo": "images/train", "voc": "JPEGImages"}.get(kind, "images")
    images.mkdir(parents=True)
    for number, scene in enumerate(scenes):
        scene.image.save(images / f"{number}.png")
    writer = {"coco": _coco, "yolo": _yolo, "voc": _voc, "jsonl": _jsonl}[kind]
    for name, text in writer(scenes, names).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")


def _xywh(box: tuple[int, int, int, int]) -> list[int]:
    return [box[0], box[1], box[2] - box[0], box[3] - box[1]]


def _coco(scenes: list[Scene], names: list[str]) -> dict[str, str]:
    objects = [(n, label, box) for n, scene in enumerate(scenes) for label, box in scene.objects]
    content = {
        "images": [
            {"id": n, "file_name": f"{n}.png", "width": s.image.width, "height": s.image.height}
            for n, s in enumerate(scenes)
        ],
        "annotations": [
            {"id": i, "image_id": n, "category_id": names.index(label) + 1, "bbox": _xywh(box)}
            for i, (n, label, box) in enumerate(objects)
        ],
        "categories": [{"id": n, "name": name} for n, name in enumerate(names, 1)],
    }
    return {"annotations/instances.json": json.dumps(content)}


def _yolo(scenes: list[Scene], names: list[str]) -> dict[str, str]:
    files = {"data.yaml": f"train: images/train\nnames: [{', '.join(names)}]\n"}
    for number, scene in enumerate(scenes):
        lines = []
        for label, box in scene.objects:
            corner, far = np.reshape(box, (2, 2)) / scene.image.size
            values = " ".join(f"{v:.6f}" for v in (*(corner + far) / 2, *(far - corner)))
            lines.append(f"{names.index(label)} {values}\n")
        files[f"labels/train/{number}.txt"] = "".join(lines)
    return files


def _voc(scenes: list[Scene], names: list[str]) -> dict[str, str]:
    files = {}
    for number, scene in enumerate(scenes):
        objects = "".join(
            f"<object><name>{label}</name><bndbox><xmin>{x1 + 1}</xmin><ymin>{y1 + 1}</ymin>"
            f"<xmax>{x2}</xmax><ymax>{y2}</ymax></bndbox></object>"
            for label, (x1, y1, x2, y2) in scene.objects
        )
        files[f"Annotations/{number}.xml"] = (
            f"<annotation><filename>{number}.png</filename><size><width>{scene.image.width}</width>"
            f"<height>{scene.image.height}</height></size>{objects}</annotation>"
        )
    return files


def _jsonl(scenes: list[Scene], names: list[str]) -> dict[str, str]:
    lines = []
    for number, scene in enumerate(scenes):
        labels, boxes = zip(*scene.objects, strict=True)
        objects = {"bbox": list(map(_xywh, boxes)), "category": labels}
        lines.append(json.dumps({"file_name": f"images/{number}.png", "objects": objects}) + "\n")
    return {"metadata.jsonl": "".join(lines)}
