"""Why libjpeg stays chiral where exact JPEG does not.

libjpeg's 4:2:0 pipeline is rebuilt around its own DCT, and checked to give the same bytes. Its two
roundings that alternate by column are then made even, one at a time.
"""

import io
from functools import partial

import numpy as np
from PIL import Image

import mirrorscope
from mirrorscope.arrays import Ints, Pixels
from mirrorscope.processing.noise import noise
from mirrorscope.processing.steps.compression import jpeg, quantisation_steps

QUALITY = 25
# JFIF's colour conversions in libjpeg's 16-bit fixed point.
FORWARD = np.array([[19595, 38470, 7471], [-11059, -21709, 32768], [32768, -27439, -5329]])
BACKWARD = np.array([[0, 91881], [-22554, -46802], [116130, 0]])
HALF = 1 << 15


def through_dct(plane: Ints, steps: np.ndarray) -> Ints:
    saved = io.BytesIO()
    table = steps.astype(int).ravel().tolist()
    Image.fromarray(plane.astype(np.uint8)).save(saved, "JPEG", qtables=[table])
    return np.asarray(Image.open(saved)).astype(int)


def halved(plane: Ints, biases: tuple[int, int]) -> Ints:
    sums = plane.reshape(len(plane) // 2, 2, -1, 2).sum(axis=(1, 3))
    return (sums + np.resize(biases, sums.shape[1])) >> 2


def doubled(plane: Ints, biases: tuple[int, int]) -> Ints:
    for _ in range(2):
        lines = np.pad(plane, [(1, 1), (0, 0)], mode="edge")
        pairs = [3 * plane + neighbour for neighbour in (lines[:-2], lines[2:])]
        plane = np.stack(pairs, axis=1).reshape(-1, plane.shape[1]).T
    return (plane + np.resize(biases, plane.shape[1])) >> 4


def rebuilt(pixels: Pixels, encoder: tuple[int, int], decoder: tuple[int, int]) -> Pixels:
    """For sides that are multiples of 16."""
    offsets = [HALF, (128 << 16) + HALF - 1, (128 << 16) + HALF - 1]
    luma, *chroma = np.moveaxis((pixels @ FORWARD.T + offsets) >> 16, 2, 0)
    luma_steps, chroma_steps = quantisation_steps(QUALITY)
    chroma = [doubled(through_dct(halved(c, encoder), chroma_steps), decoder) for c in chroma]
    colours = ((np.dstack(chroma) - 128) @ BACKWARD.T + HALF) >> 16
    return (through_dct(luma, luma_steps)[..., None] + colours).clip(0, 255).astype(np.uint8)


if __name__ == "__main__":
    image = noise(576, 576, np.random.default_rng(0))
    same = np.array_equal(rebuilt(image, (1, 2), (8, 7)), jpeg(image, quality=QUALITY))
    print(f"the rebuilt pipeline equals libjpeg: {same}")
    variants = {
        "as libjpeg": ((1, 2), (8, 7)),
        "even encoder": ((2, 2), (8, 7)),
        "even decoder": ((1, 2), (8, 8)),
        "both even": ((2, 2), (8, 8)),
    }
    for name, (encoder, decoder) in variants.items():
        process = partial(rebuilt, encoder=encoder, decoder=decoder)
        cases = mirrorscope.confirm(process, widths=[112]).summary.cases
        print(name, [f"{c.width or 'crops'}: {c.predicted}, {c.accuracy:.3f}" for c in cases])
