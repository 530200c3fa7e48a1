"""Describe the periodic patterns that mosaics and codecs leave in full-size pixels.

A *trace* is the spectrum (9, 16, 16) of nine planes, each folded into one period of 16 pixels.
Its phase is counted from the frame's top left corner.
"""

from functools import lru_cache

import numpy as np
from scipy import fft

from mirrorscope.arrays import Floats, Pixels, Spectrum
from mirrorscope.transforms import Transform

PERIOD = 16
LEAST_SIDE = 3 * PERIOD
MOST_SIDE = 768
_REGIONS = 4
# Whole numbers, so that a reflection gives exactly the reflected planes.
_YCC = np.array([[77, 150, 29], [-43, -85, 128], [128, -107, -21]], np.float32)
_FREQUENCIES = np.arange(PERIOD)
_FAINTEST = 0.5


def planes(pixels: Pixels) -> Floats:
    """(9, H - 2, W - 2): the Laplacian of Y, Cb and Cr, and their curvature along x and along y.

    None responds to a gradient of brightness, which would fold into a false sawtooth.
    """
    colours = (_YCC @ pixels.reshape(-1, 3).T.astype(np.float32)).reshape(3, *pixels.shape[:2])
    twice = 2 * colours[:, 1:-1, 1:-1]
    result = np.empty((3, *twice.shape), np.float32)
    np.subtract(colours[:, 1:-1, :-2] + colours[:, 1:-1, 2:], twice, out=result[1])
    np.subtract(colours[:, :-2, 1:-1] + colours[:, 2:, 1:-1], twice, out=result[2])
    np.add(result[1], result[2], out=result[0])
    np.abs(result[1:], out=result[1:])
    return result.reshape(9, *twice.shape[1:])


def trace(pixels: Pixels) -> Spectrum:
    """Each frequency's amplitude, as a multiple of how much it varies between regions."""
    top, left = (max(0, side - MOST_SIDE) // 2 for side in pixels.shape[:2])
    window = planes(pixels[top : pixels.shape[0] - top, left : pixels.shape[1] - left])
    tiles = _folding(window.shape[1], top + 1) @ window @ _folding(window.shape[2], left + 1).T
    tiles = tiles.reshape(9, _REGIONS, PERIOD, _REGIONS, PERIOD)
    spectra = fft.fft2(tiles, axes=(2, 4), norm="forward")
    steady = spectra.mean(axis=(1, 3)) / (spectra.std(axis=(1, 3)) + _FAINTEST)
    steady[:, 0, 0] = 0
    return steady


@lru_cache(maxsize=64)
def _folding(length: int, offset: int) -> Floats:
    """(regions * period, length): the mean at each phase, within overlapping, tapered regions."""
    position = (np.arange(length) + 0.5) * (_REGIONS + 1) / length
    tapers = np.sin(np.pi / 2 * (position - np.arange(_REGIONS)[:, None]).clip(0, 2)) ** 2
    weights = tapers[:, None] * ((np.arange(length) + offset) % PERIOD == _FREQUENCIES[:, None])
    return (weights / weights.sum(axis=2, keepdims=True)).reshape(-1, length).astype(np.float32)


def shifted(spectrum: Spectrum, left: int, top: int) -> Spectrum:
    """The trace of the image without its first `left` columns and `top` rows."""
    turns = _FREQUENCIES * left + _FREQUENCIES[:, None] * top
    return spectrum * np.exp(2j * np.pi * turns / PERIOD).astype(np.complex64)


def reflected(spectrum: Spectrum, transform: Transform, size: tuple[int, int]) -> Spectrum:
    """The trace of the reflection of an image of this width and height."""
    across, down = transform.reverses_x, transform.reverses_y
    spectrum = shifted(spectrum, (size[0] - 1) * across, (size[1] - 1) * down)
    spectrum = spectrum[..., -_FREQUENCIES] if across else spectrum
    return spectrum[..., -_FREQUENCIES, :] if down else spectrum


def on_its_grid(spectrum: Spectrum) -> Spectrum:
    """The trace counted from the sharpest seam between blocks, which no crop changes."""
    seams = []
    for profile in (spectrum[3:6, 0, :], spectrum[6:9, :, 0]):
        curvature = fft.ifft(profile.sum(axis=0)).real
        seams.append(int((curvature + np.roll(curvature, 1)).argmax()))
    return shifted(spectrum, *seams)


def as_features(spectrum: Spectrum) -> Floats:
    """The Hartley form: real numbers that hold all that the spectrum of a real tile does."""
    return (spectrum.real - spectrum.imag).ravel()


def trace_difference(pixels: Pixels, transform: Transform) -> Floats:
    """f(x) - f(T(x)), where f is the trace counted from the frame and from its own grid."""
    as_is = trace(pixels)
    mirrored = reflected(as_is, transform, (pixels.shape[1], pixels.shape[0]))
    differences = (as_is - mirrored, on_its_grid(as_is) - on_its_grid(mirrored))
    return np.concatenate([as_features(difference) for difference in differences])
