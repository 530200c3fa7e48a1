"""Read an image's lettering both ways round with PP-OCR."""

import math
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from PIL import Image

from mirrorscope.arrays import Floats, Pixels
from mirrorscope.images.handedness import dice_and_side
from mirrorscope.images.picture import Box, Picture
from mirrorscope.images.reflections import Transform, reflect, reverses_x, reverses_y

DETECTION_SIDE = 800
_SMALLEST_DETECTION_SIDE = 96
_MOST_PIECES = 6
_LINE_HEIGHT, _LONGEST_LINE = 48, 960
_SURE, _LEGIBLE = 0.9, 0.8
_DOUBT_RATIO = 3
_LEAST_CHARACTERS = 2


@dataclass(frozen=True)
class Lettering:
    """`score` is the characters read surely as the image is, less those read in its reflection.

    `text` is what is legible either way, and `box` holds the piece that weighed most.
    """

    score: int = 0
    text: str = ""
    box: Box | None = None


@cache
def _engines() -> tuple[Any, Any]:
    """One engine to find text and one to read it, since rapidocr keeps per-call options."""
    from rapidocr import RapidOCR

    def engine(step: str, **options: Any) -> Any:
        switches = {f"Global.use_{name}": name == step for name in ("det", "cls", "rec")}
        quiet = {"Global.log_level": "critical", "EngineConfig.onnxruntime.intra_op_num_threads": 1}
        return RapidOCR(params={**switches, **quiet, **options})

    finder = engine("det", **{"Det.limit_side_len": 32, "Global.use_vertical_padding": False})
    # The stock reader pads every word to 320 pixels, which triples its time.
    return finder, engine("rec", **{"Rec.rec_img_shape": [3, _LINE_HEIGHT, 2 * _LINE_HEIGHT]})


class LetterReader:
    def __init__(self, transform: Transform) -> None:
        self._transform = transform
        self._finder, self._reader = _engines()

    def read(self, picture: Picture) -> Lettering:
        """Text is found in one view, which an image shares with its reflection.

        The finder prefers text that reads the right way. Run on the image as it is, it would make
        even a set that is mirrored at random seem to read one way.
        """
        _, turned = dice_and_side(picture, self._transform, 0)
        pixels = picture.view(_detection_size(picture))
        pixels = np.ascontiguousarray(reflect(pixels, self._transform) if turned else pixels)
        found = self._finder(np.ascontiguousarray(pixels[..., ::-1])).boxes
        quads = sorted([] if found is None else found, key=lambda q: -math.prod(_sides(q)))
        pieces = []
        for quad in quads[:_MOST_PIECES]:
            strip = _straightened(pixels, quad)
            readings = [self._reading(view) for view in (strip, reflect(strip, self._transform))]
            text, confidence = max(readings, key=lambda reading: reading[1])
            if _characters(text, confidence, _LEGIBLE):
                lead = _lead(*readings) - _lead(*readings[::-1])
                pieces.append((-lead if turned else lead, text, quad))
        if not pieces:
            return Lettering()
        score = sum(lead for lead, _, _ in pieces)
        pieces.sort(key=lambda piece: -piece[0] * score)
        box = self._displayed_box(pieces[0][2], pixels, picture, turned)
        return Lettering(score, " ".join(text for _, text, _ in pieces), box)

    def _reading(self, strip: Pixels) -> tuple[str, float]:
        tall = strip.shape[0] >= 1.5 * strip.shape[1]
        readings = []
        for view in (np.rot90(strip), np.rot90(strip, -1)) if tall else (strip,):
            width = min(_LONGEST_LINE, round(_LINE_HEIGHT * view.shape[1] / view.shape[0]))
            line = Image.fromarray(view).resize((width, _LINE_HEIGHT), Image.Resampling.BICUBIC)
            result = self._reader(np.ascontiguousarray(np.asarray(line)[..., ::-1]))
            readings.append(
                (result.txts[0].strip(), float(result.scores[0])) if result.txts else ("", 0.0)
            )
        return max(readings, key=lambda reading: reading[1])

    def _displayed_box(self, quad: Floats, pixels: Pixels, picture: Picture, turned: bool) -> Box:
        shares = (quad / pixels.shape[1::-1]).clip(0, 1)
        reverse = np.array([reverses_x(self._transform), reverses_y(self._transform)]) & turned
        corners = np.where(reverse, 1 - shares, shares) * (picture.width, picture.height)
        (left, top), (right, bottom) = corners.min(axis=0).tolist(), corners.max(axis=0).tolist()
        return left, top, right, bottom


def _detection_size(picture: Picture) -> tuple[int, int]:
    longest = max(picture.width, picture.height)
    scale = min(max(longest, _SMALLEST_DETECTION_SIDE), DETECTION_SIDE) / longest
    width, height = (32 * max(1, round(n * scale / 32)) for n in (picture.width, picture.height))
    return width, height


def _sides(quad: Floats) -> tuple[int, int]:
    width, height = (max(1, round(math.dist(quad[0], quad[corner]))) for corner in (1, 3))
    return width, height


def _straightened(pixels: Pixels, quad: Floats) -> Pixels:
    corners = (quad[[0, 3, 2, 1]] + 0.5).ravel().tolist()
    image = Image.fromarray(pixels)
    return np.asarray(
        image.transform(_sides(quad), Image.Transform.QUAD, corners, Image.Resampling.BICUBIC)
    )


def _lead(reading: tuple[str, float], rival: tuple[str, float]) -> int:
    """The characters read surely one way. Words such as TOT read as well the other way."""
    doubt, rival_doubt = (1.005 - confidence for _, confidence in (reading, rival))
    clear = rival_doubt > _DOUBT_RATIO * doubt or not _characters(*rival, 0)
    return _characters(*reading, _SURE) if clear else 0


def _characters(text: str, confidence: float, least_confidence: float) -> int:
    count = sum(character.isalnum() for character in text)
    return count if confidence >= least_confidence and count >= _LEAST_CHARACTERS else 0
