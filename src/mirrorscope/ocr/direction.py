"""Which way an image's text runs, from OCR and from a small network on letter shapes."""

import math
from dataclasses import dataclass, replace
from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np
from PIL import Image

from mirrorscope.arrays import Floats
from mirrorscope.backbones.onnx_backbone import single_thread_session
from mirrorscope.images.picture import Box, Picture
from mirrorscope.ocr.reader import TextRegion, find_regions, read_both_ways
from mirrorscope.transforms import Transform

DETECTION_SIDE = 960
_MOST_REGIONS = 8
_WINDOW_HEIGHT, _WINDOW_WIDTH = 32, 80
_MOST_WINDOWS = 12
_LEGIBLE, _SURE = 0.8, 0.9
_NETWORK_NOISE = 2.0
# Fitted by benchmarks/text_weights.py.
WEIGHTS = (1.25, 2.72)
SOFT_LIMIT = 1.58


@dataclass(frozen=True)
class Word:
    """`signs` are the measures that `WEIGHTS` weigh, each above 0 if the region runs forwards."""

    text: str
    box: Box
    signs: tuple[float, ...]

    @property
    def forwards(self) -> float:
        return float(np.dot(WEIGHTS, self.signs))


@cache
def _network() -> Any:
    return single_thread_session(files(__package__).joinpath("text_network.onnx").read_bytes())


def read_words(picture: Picture) -> list[Word]:
    return [
        _word(region)
        for region in find_regions(picture, Transform.HFLIP, DETECTION_SIDE, _MOST_REGIONS)
    ]


def text_log_odds(total: float, soft_limit: float = SOFT_LIMIT) -> float:
    """Damp the total, since words are not independent: a window seen from behind reverses all."""
    return soft_limit * math.asinh(total / soft_limit)


def _word(region: TextRegion) -> Word:
    reads = read_both_ways(region, Transform.HFLIP)
    if not region.tall and max(read.confidence for read in reads) < _SURE:
        upside_down = read_both_ways(
            replace(region, strip=Transform.ROT180.array(region.strip)), Transform.HFLIP
        )
        reads = max(reads, upside_down, key=lambda pair: max(read.confidence for read in pair))
    best = max(reads, key=lambda read: (read.confidence, read.text))
    # A word that reads both ways leaves the reader equally sure, and so counts for nothing.
    as_is, mirrored = (1.005 - read.confidence * bool(read.characters) for read in reads)
    reading = math.log(mirrored / as_is) * math.log(np.clip(best.characters, 1, 8))
    shape = 0.0
    # The finder also returns whole objects, on which the network is no better than a coin.
    if best.characters >= 2 and max(region.strip.shape[:2]) >= 1.5 * min(region.strip.shape[:2]):
        shape = _shape_log_odds(region) * (-1 if region.turned else 1)
        shape -= float(np.clip(shape, -_NETWORK_NOISE, _NETWORK_NOISE))
    legible = best.confidence >= _LEGIBLE and best.characters >= 2
    return Word(best.text if legible else "", region.box, (reading, shape))


def _shape_log_odds(region: TextRegion) -> float:
    grey = Image.fromarray(region.strip).convert("L")
    lines = [grey.rotate(turn, expand=True) for turn in (90, -90)] if region.tall else [grey]
    odds = [_network().run(None, {"windows": _windows(line)})[0] for line in lines]
    return float(np.mean([one.sum() / math.sqrt(len(one)) for one in odds]))


def _windows(line: Image.Image) -> Floats:
    width = 2 * max(4, round(line.width * _WINDOW_HEIGHT / line.height / 2))
    pixels = np.asarray(line.resize((width, _WINDOW_HEIGHT), Image.Resampling.BICUBIC), np.float32)
    pixels = np.pad(pixels, [(0, 0), (max(0, _WINDOW_WIDTH - width) // 2,) * 2], mode="edge")
    count = min(_MOST_WINDOWS, math.ceil(pixels.shape[1] / _WINDOW_WIDTH))
    starts = np.linspace(0, pixels.shape[1] - _WINDOW_WIDTH, count).round().astype(int)
    return np.array([pixels[:, start : start + _WINDOW_WIDTH] for start in starts])
