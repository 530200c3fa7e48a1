"""Draw labelled pictures whose behaviour in a mirror is known, for the demo."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

DEMO_CLASSES = {
    "arrow-left": "←",
    "arrow-right": "→",
    "arrow-up": "↑",
    "letter-A": "A",
    "letter-R": "R",
    "digit-4": "4",
    "digit-7": "7",
    "word-EXIT": "EXIT",
}
_FONTS = ("DejaVuSans-Bold", "DejaVuSans", "DejaVuSansMono-Bold", "DejaVuSerif-Bold")


def draw_classes(
    classes: Mapping[str, str], per_class: int, *, side: int = 128, seed: int = 0
) -> Iterator[tuple[str, Image.Image]]:
    """Pairs of a relative file name and a picture of its class's glyph."""
    random = np.random.default_rng(seed)
    for label, glyph in classes.items():
        for number in range(per_class):
            image = draw_background((side, side), random)
            centre = side * random.uniform(0.42, 0.58, 2)
            draw_glyph(
                image, glyph, (centre[0], centre[1]), side * random.uniform(0.42, 0.62), random
            )
            yield f"{label}/{number:03}.png", image


def draw_background(size: tuple[int, int], random: np.random.Generator) -> Image.Image:
    """Washes of colour with a few discs on them. It favours no direction."""
    washes = random.uniform(70, 200) + random.normal(0, 22, 3) + random.normal(0, 9, (5, 5, 3))
    washes += random.normal(0, 18, (5, 5, 1))
    large = (2 * size[0], 2 * size[1])
    image = Image.fromarray(washes.clip(0, 255).astype(np.uint8))
    image = image.resize(large, Image.Resampling.BICUBIC)
    pen = ImageDraw.Draw(image, "RGBA")
    for _ in range(random.integers(4, 12)):
        x, y = random.uniform(0, large)
        colour = (*random.integers(0, 256, 3).tolist(), 50)
        pen.circle((x, y), min(large) * random.uniform(0.04, 0.25), fill=colour)
    return image.reduce(2)


def draw_glyph(
    image: Image.Image,
    glyph: str,
    centre: tuple[float, float],
    extent: float,
    random: np.random.Generator,
) -> tuple[int, int, int, int]:
    """Draw a glyph, slightly turned, whose longer side is `extent`. Returns its box."""
    from matplotlib import get_data_path

    face = Path(get_data_path(), "fonts", "ttf", f"{random.choice(_FONTS)}.ttf")
    mask = Image.new("L", (640, 320))
    ImageDraw.Draw(mask).text((320, 160), glyph, 255, ImageFont.truetype(face, 160), anchor="mm")
    mask = mask.rotate(random.uniform(-8, 8), Image.Resampling.BILINEAR)
    mask = mask.crop(mask.getbbox())
    width, height = (max(1, round(n * extent / max(mask.size))) for n in mask.size)
    left, top = round(centre[0] - width / 2), round(centre[1] - height / 2)
    box = (left, top, left + width, top + height)
    dark_ground = np.asarray(image.crop(box).convert("L")).mean() < 128
    ink = random.integers(215, 256, 3) if dark_ground else random.integers(0, 50, 3)
    image.paste(tuple(ink.tolist()), box, mask.resize((width, height), Image.Resampling.LANCZOS))
    return box
