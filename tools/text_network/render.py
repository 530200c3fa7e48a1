"""Strips of text as a finder cuts them from photos: small, slanted, blurred and compressed."""

import io
import subprocess
from functools import cache, lru_cache
from pathlib import Path

import numpy as np
from numpy.random import Generator
from PIL import Image, ImageDraw, ImageFilter, ImageFont, ImageOps

from mirrorscope.arrays import Pixels

HEIGHT, WIDTH = 32, 80
_DRAWN_SIZE = 40
_WORDS = Path("/usr/share/dict/words")
_SYMBOL_FONTS = ("D050000L", "Symbol", "Math")
# A language for fontconfig, its share of the strips, and its letters' code points.
_SCRIPTS = {
    "ru": (0.04, (0x430, 0x450)),
    "el": (0.015, (0x3B1, 0x3CA)),
    "ar": (0.025, (0x627, 0x63B)),
    "he": (0.015, (0x5D0, 0x5EB)),
    "hi": (0.015, (0x915, 0x93A)),
    "th": (0.015, (0xE01, 0xE2F)),
    "ja": (0.025, (0x3042, 0x30F3)),
    "zh-cn": (0.04, (0x4E00, 0x9FA0)),
    "ko": (0.02, (0xAC00, 0xD7A3)),
}


@cache
def _families(language: str) -> list[list[str]]:
    """Upright faces count three times, as they are the commoner in photos."""
    listing = ["fc-list", "-f", "%{family[0]}\t%{slant}\t%{file}\n", f":lang={language}"]
    files: dict[str, list[str]] = {}
    for line in sorted(subprocess.check_output(listing, text=True).splitlines()):
        family, slant, file = line.split("\t")
        if file.endswith(("tf", "ttc")) and not any(word in family for word in _SYMBOL_FONTS):
            files.setdefault(family.split(" CJK")[0], []).extend([file] * (1 + 2 * (slant == "0")))
    return list(files.values())


@cache
def _words() -> list[str]:
    return [word for word in _WORDS.read_text().split() if word.isalpha() and word.isascii()]


@lru_cache(maxsize=600)
def _font(file: str) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(file, _DRAWN_SIZE)


def _pick(options, random: Generator):
    return options[random.integers(len(options))]


def _phrase(random: Generator) -> tuple[str, str]:
    shares = [share for share, _ in _SCRIPTS.values()]
    language = random.choice([*_SCRIPTS, "en"], p=[*shares, 1 - sum(shares)])
    length = _pick((1, 2, 2, 3, 3, 4, 4, 5, 5, 6, 7, 8, 10), random)
    if language != "en":
        text = "".join(map(chr, random.integers(*_SCRIPTS[language][1], length)))
    elif random.random() < 0.2:
        text = "".join(_pick("01234567890123456789.-:$/ ", random) for _ in range(length))
    else:
        text = " ".join(_pick(_words(), random) for _ in range(3))[:length]
    case = _pick((str.upper, str.upper, str.lower, str.title), random)
    return case(text).strip() or "7", language


def lettering(random: Generator) -> Image.Image:
    """An ink mask: 255 for the letters, and a middle grey for any outline."""
    text, language = _phrase(random)
    font = _font(_pick(_pick(_families(language), random), random))
    stacked = random.random() < 0.05
    if stacked or (language == "en" and random.random() < 0.08):
        text = ("\n" if stacked else " ").join(text[:5])
    mask = Image.new("L", (100, 340) if stacked else (520, 100))
    style = {"stroke_width": _pick((0, 0, 0, 0, 1, 1, 2), random), "spacing": 0, "align": "center"}
    outline = _pick((255, 255, 255, 110), random)
    ImageDraw.Draw(mask).text((20, 15), text, 255, font, stroke_fill=outline, **style)
    mask = mask.crop(mask.getbbox())
    return mask.rotate(_pick((90, -90), random), expand=True) if stacked else mask


def _clutter(size: tuple[int, int], random: Generator) -> Image.Image:
    """Shapes and stripes with no handedness, like the things that a finder mistakes for text."""
    mask = Image.new("L", size)
    pen = ImageDraw.Draw(mask)
    period = random.uniform(8, 50) if random.random() < 0.4 else size[0]
    for _ in range(random.integers(2, 12)):
        x, y = np.sort(random.uniform(-0.1, 1.1, (2, 2)) * [[period], [size[1]]])
        shape, tone, line = random.integers(4), int(random.integers(256)), random.integers(1, 6)
        ends = y[:: _pick((1, -1), random)]
        for start in np.arange(0, size[0], period):
            box = (start + x[0], y[0], start + x[1], y[1])
            if shape == 0:
                pen.line((box[0], ends[0], box[2], ends[1]), tone, int(line))
            else:
                filled = {"fill": tone} if line > 3 else {"outline": tone, "width": int(line)}
                (pen.rectangle if shape == 1 else pen.ellipse)(box, **filled)
    return mask


def _as_found(mask: Image.Image, random: Generator) -> Image.Image:
    """Cut out with a loose, skewed box, at times with a neighbouring line intruding."""
    width, height = mask.size
    sheet = Image.new("L", (width + 2 * height, 3 * height))
    sheet.paste(mask, (height, height))
    if random.random() < 0.15:
        gap = _pick((-1, 1), random) * height * random.uniform(1.1, 1.4)
        sheet.paste(mask, (round(height * random.uniform(0, 2)), round(height + gap)))
    margins = height * random.uniform(-0.03, 0.35, 4)
    left, top = height - margins[:2]
    right, bottom = height + margins[2:] + (width, height)
    corners = np.array([[left, top], [left, bottom], [right, bottom], [right, top]])
    corners += random.normal(0, 0.05 * height, (4, 2))
    corners[[0, 3], 0] += random.normal(0, 0.14 * min(height, width))
    stretch = np.exp(random.normal(-0.1, 0.25))
    size = (max(12, round(48 * stretch * (right - left) / (bottom - top))), 48)
    return sheet.transform(size, Image.Transform.QUAD, corners.ravel(), Image.Resampling.BILINEAR)


def _photographed(mask: Image.Image, random: Generator) -> Image.Image:
    def wash(cells: int) -> np.ndarray:
        coarse = Image.fromarray(random.normal(size=(cells, 3 * cells)).astype(np.float32))
        return np.asarray(coarse.resize(mask.size, Image.Resampling.BICUBIC))

    ink = np.asarray(mask) / 255 * (1 + random.uniform(0, 0.25) * wash(3))
    ground = random.uniform(0, 0.25) * wash(random.integers(1, 9))
    if random.random() < 0.3:
        ground += random.uniform(-0.6, 0.6) * np.asarray(_clutter(mask.size, random)) / 255
    contrast = _pick((1, -1), random) * random.uniform(35, 190)
    grey = 128 + contrast * (ink + ground * (1 - ink.clip(0, 1)) - 0.5)
    image = Image.fromarray(grey.clip(0, 255).astype(np.uint8))
    image = image.filter(ImageFilter.GaussianBlur(random.uniform(0, 1.4) ** 2))
    height = round(np.exp(random.uniform(np.log(8), np.log(36))))
    size = (max(4, round(mask.width * height / mask.height)), height)
    small = np.asarray(image.resize(size, Image.Resampling.BILINEAR))
    small = (small + random.normal(0, random.uniform(0, 5), small.shape)).clip(0, 255)
    left, top = random.integers(8, size=2).tolist()  # Where the JPEG grid falls.
    saved = io.BytesIO()
    padded = np.pad(small.astype(np.uint8), [(top, 0), (left, 0)], mode="edge")
    Image.fromarray(padded).save(saved, "JPEG", quality=int(random.integers(45, 96)))
    return Image.open(saved).crop((left, top, left + size[0], top + size[1]))


def strip(seed: int) -> tuple[Pixels, float]:
    """A window (32, 80) that reads forwards, and the target: 1 for text, 0.5 for anything else.

    Half are photographed in a mirror and turned back, so that the camera gives nothing away.
    """
    random = np.random.default_rng(seed)
    is_text, in_mirror = random.random() < 0.9, random.random() < 0.5
    if is_text:
        mask = _as_found(lettering(random), random)
        mask = mask.rotate(180) if random.random() < 0.08 else mask
    else:
        mask = _clutter((int(random.integers(40, 160)), 48), random)
    image = _photographed(ImageOps.mirror(mask) if in_mirror else mask, random)
    image = ImageOps.mirror(image) if in_mirror else image
    width = 2 * max(4, round(image.width * HEIGHT / image.height / 2))
    line = np.asarray(image.resize((width, HEIGHT), Image.Resampling.BICUBIC))
    line = np.pad(line, [(0, 0), (max(0, WIDTH - width) // 2,) * 2], mode="edge")
    start = random.integers(line.shape[1] - WIDTH + 1)
    return line[:, start : start + WIDTH], 1.0 if is_text else 0.5
