"""Lossy codecs: the real ones, and JPEG without the shortcuts of integer arithmetic."""

import io
from functools import cache
from typing import Any, Literal, TypeAlias

import numpy as np
from PIL import Image
from scipy import fft

from mirrorscope.arrays import Floats, Pixels

Subsampling: TypeAlias = Literal["420", "422", "444"]

_BLOCK = 8
_DCT = fft.dct(np.eye(_BLOCK), axis=0, norm="ortho")
_TO_YCC = np.array(
    [[0.299, 0.587, 0.114], [-0.168736, -0.331264, 0.5], [0.5, -0.418688, -0.081312]]
)
_HALVED_AXES: dict[Subsampling, tuple[int, ...]] = {"420": (0, 1), "422": (1,), "444": ()}


def _saved(pixels: Pixels, kind: str, **options: Any) -> Image.Image:
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, kind, **options)
    return Image.open(buffer)


def jpeg(pixels: Pixels, *, quality: int = 75, subsampling: Subsampling = "420") -> Pixels:
    """Save and load with libjpeg."""
    return np.asarray(_saved(pixels, "JPEG", quality=quality, subsampling=":".join(subsampling)))


def webp(pixels: Pixels, *, quality: int = 80) -> Pixels:
    """Save and load with libwebp."""
    return np.asarray(_saved(pixels, "WEBP", quality=quality))


def exact_jpeg(pixels: Pixels, *, quality: int = 75, subsampling: Subsampling = "420") -> Pixels:
    """JPEG that rounds only the DCT coefficients and the output."""
    halved = _HALVED_AXES[subsampling]
    height, width = pixels.shape[:2]
    padding = [(0, -pixels.shape[axis] % (_BLOCK << (axis in halved))) for axis in (0, 1)]
    luma, *chroma = np.moveaxis(np.pad(pixels, [*padding, (0, 0)], mode="edge") @ _TO_YCC.T, 2, 0)
    luma_steps, chroma_steps = quantisation_steps(quality)
    planes = [quantised(luma - 128, luma_steps) + 128]
    for plane in chroma:
        for axis in halved:
            plane = _halved(plane, axis)
        plane = quantised(plane, chroma_steps)
        for axis in halved:
            plane = _doubled(plane, axis)
        planes.append(plane)
    colours = np.dstack(planes)[:height, :width] @ np.linalg.inv(_TO_YCC).T
    return _rounded(colours).clip(0, 255).astype(np.uint8)


@cache
def quantisation_steps(quality: int) -> tuple[Floats, Floats]:
    """libjpeg's (8, 8) tables for luma and for chroma."""
    tables = vars(_saved(np.zeros((8, 8, 3), np.uint8), "JPEG", quality=quality))["quantization"]
    luma, chroma = (np.reshape(tables[number], (_BLOCK, _BLOCK)).astype(float) for number in (0, 1))
    return luma, chroma


def block_spectra(plane: Floats) -> Floats:
    """(rows, columns, 8, 8): the DCT of each block of a plane whose sides are multiples of 8."""
    blocks = plane.reshape(len(plane) // _BLOCK, _BLOCK, -1, _BLOCK).swapaxes(1, 2)
    return _DCT @ blocks @ _DCT.T


def quantised(plane: Floats, steps: Floats) -> Floats:
    spectra = _rounded(block_spectra(plane) / steps) * steps
    return (_DCT.T @ spectra @ _DCT).swapaxes(1, 2).reshape(plane.shape)


def _rounded(values: Floats) -> Floats:
    # The order of a sum changes its last bits, which must not decide a tie.
    return np.rint(np.round(values, 7))


def _halved(plane: Floats, axis: int) -> Floats:
    lines = plane.swapaxes(0, axis)
    return ((lines[::2] + lines[1::2]) / 2).swapaxes(0, axis)


def _doubled(plane: Floats, axis: int) -> Floats:
    lines = np.pad(plane.swapaxes(0, axis), [(1, 1), (0, 0)], mode="edge")
    pairs = [0.75 * lines[1:-1] + 0.25 * neighbour for neighbour in (lines[:-2], lines[2:])]
    return np.stack(pairs, axis=1).reshape(-1, lines.shape[1]).swapaxes(0, axis)
