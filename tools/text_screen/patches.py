"""Grey patches of photos, some with real or rendered text, and which of their cells hold it."""

import io
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.random import Generator
from PIL import Image, ImageDraw, ImageFilter, ImageOps

from mirrorscope.arrays import Pixels
from mirrorscope.images.decode import decode
from mirrorscope.images.picture import Box
from mirrorscope.ocr.reader import find_regions, read_both_ways
from mirrorscope.transforms import Transform
from tools.text_network.render import lettering

SIDE, CELL = 128, 16
NONE, DOUBTFUL, TEXT = range(3)
_LEAST_COVERED = 0.2
_TALLEST, _MOST_REGIONS = 56, 12


@dataclass(frozen=True)
class Photo:
    """With the regions that the finder marks, by whether the reader can read them."""

    grey: Image.Image
    legible: list[Box]
    illegible: list[Box]


def marked(path: Path) -> Photo:
    picture, boxes = decode(path), {True: [], False: []}
    for region in find_regions(picture, Transform.HFLIP, 800, _MOST_REGIONS):
        best = max(read_both_ways(region, Transform.HFLIP), key=lambda read: read.confidence)
        boxes[best.confidence >= 0.7 and best.characters >= 2].append(region.box)
    if len(boxes[True] + boxes[False]) == _MOST_REGIONS:  # There may be more text anywhere.
        boxes[False].append((0, 0, picture.width, picture.height))
    return Photo(picture.rgb.convert("L"), boxes[True], boxes[False])


def patch(photos: list[Photo], seed: int) -> tuple[Pixels, Pixels]:
    """The pixels, and the kind of each cell. A quarter show real text, and a third get some."""
    random = np.random.default_rng(seed)
    kind = random.choice(["real", "rendered", "any"], p=[0.25, 0.35, 0.4])
    photo = photos[random.integers(len(photos))]
    while kind == "real" and not photo.legible:
        photo = photos[random.integers(len(photos))]
    size, scale = np.array(photo.grey.size), np.exp(random.uniform(-0.4, 0.3))
    centre = random.uniform(0, size)
    if kind == "real":
        corners = np.reshape(photo.legible[random.integers(len(photo.legible))], (2, 2))
        scale = min(scale, _TALLEST / np.ptp(corners, axis=0).min())
        centre = random.uniform(*corners) + random.uniform(-40, 40, 2) / scale
    elif random.random() < 0.2:
        scale /= 3
    side = min(SIDE / scale, size.min())
    corner = np.clip(centre - side / 2, 0, size - side)
    box = (*corner.tolist(), *np.minimum(corner + side, size).tolist())
    image = photo.grey.resize((SIDE, SIDE), Image.Resampling.BILINEAR, box)
    text, doubtful = Image.new("L", image.size), Image.new("L", image.size)
    for own in photo.legible + photo.illegible:
        moved = (np.reshape(own, (2, 2)) - corner) * SIDE / side
        sure = own in photo.legible and 8 <= np.ptp(moved, axis=0).min() <= 1.3 * _TALLEST
        ImageDraw.Draw(text if sure else doubtful).rectangle(moved.ravel().tolist(), 255)
    if kind == "rendered":
        _write(image, text, random)
    if kind != "real" or random.random() < 0.3:
        image = _degraded(image, random)
    near = Image.fromarray(np.maximum(text, doubtful)).reduce(CELL // 2)
    cells = np.minimum(np.asarray(near.filter(ImageFilter.MaxFilter(3)).reduce(2)), DOUBTFUL)
    cells[np.asarray(text.reduce(CELL)) >= 255 * _LEAST_COVERED] = TEXT
    return np.asarray(image), cells


def _write(image: Image.Image, covered: Image.Image, random: Generator) -> None:
    """One line or several, on the photo itself or on a sign."""
    height = np.exp(random.uniform(np.log(6), np.log(_TALLEST * 0.8)))
    layer = Image.new("L", (2 * SIDE, 2 * SIDE))
    x, y = random.uniform(0.45 * SIDE, 1.2 * SIDE, 2)
    for line in range(random.choice([1, 1, 1, 2, 3, 6])):
        word = lettering(random)
        stretch = np.exp(random.normal(-0.05, 0.2))
        zoom = height / min(word.size)
        word = word.resize(
            (max(2, round(word.width * zoom * stretch)), max(2, round(word.height * zoom)))
        )
        layer.paste(word, (round(x), round(y + 1.5 * height * line)))
    if not (bounds := layer.getbbox()):
        return
    sign, area = Image.new("L", layer.size), Image.new("L", layer.size)
    if random.random() < 0.6:
        margins = height * random.uniform(0.2, 2.5, 4) * (-1, -1, 1, 1)
        ImageDraw.Draw(sign).rectangle((bounds + margins).tolist(), int(random.uniform(170, 256)))
    ImageDraw.Draw(area).rectangle(bounds, 255)
    angle, frame = random.normal(0, random.choice([2, 6, 20])), (SIDE // 2,) * 4
    layer, sign, area = (
        ImageOps.crop(one.rotate(angle, Image.Resampling.BILINEAR), frame)
        for one in (layer, sign, area)
    )
    image.paste(int(random.integers(256)), mask=sign)
    ground = np.average(image, weights=np.asarray(area) + 1e-6)
    ink = ground + np.sign(random.uniform(70, 185) - ground) * random.uniform(45, 200)
    image.paste(int(np.clip(ink, 0, 255)), mask=layer)
    covered.paste(255, mask=area)


def _degraded(image: Image.Image, random: Generator) -> Image.Image:
    saved = io.BytesIO()
    blurred = image.filter(ImageFilter.GaussianBlur(random.uniform(0, 1) ** 2))
    blurred.save(saved, "JPEG", quality=int(random.integers(50, 98)))
    return Image.open(saved)
