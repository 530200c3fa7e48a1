"""Cameras drawn at random, which photograph the `everyday` and `street` pictures."""

import io
from dataclasses import dataclass, replace
from pathlib import Path
from typing import get_args

import cv2
import numpy as np
from colour_demosaicing import demosaicing_CFA_Bayer_Menon2007
from PIL import Image

from mirrorscope.processing.steps.bayer import Pattern, demosaic, mosaic

FRAME = (704, 528)
PATTERNS = get_args(Pattern)


@dataclass(frozen=True)
class Camera:
    """`noise` is the sensor's at mid grey, in grey levels. `smoothing` is the denoiser's reach.

    A camera that `adapts` picks a quality for each photo. One that `turns` rotates the pixels of
    a portrait photo before it saves them, as some phones do, and any other sets the EXIF tag.
    """

    pattern: Pattern
    method: str
    noise: float
    smoothing: float
    sharpening: float
    quality: int
    subsampling: str
    adapts: bool
    turns: bool

    @classmethod
    def drawn(cls, random: np.random.Generator, phone: bool) -> "Camera":
        def one_of(*choices):
            return choices[random.integers(len(choices))]

        return cls(
            one_of(*PATTERNS),
            one_of("malvar", "vng", "menon") if phone else one_of("bilinear", "malvar", "vng"),
            round(random.uniform(2, 5), 1),
            round(random.uniform(1, 2), 1) * phone,
            round(random.uniform(0.5 * phone, 1.2), 1),
            one_of(85, 90, 92, 95, 96, 98),
            "4:2:0" if phone else one_of("4:2:0", "4:2:2", "4:2:2", "4:4:4"),
            adapts=random.random() < 0.25,
            turns=phone and random.random() < 0.5,
        )

    def photograph(self, scene: Path, random: np.random.Generator) -> bytes:
        """A JPEG that names no camera. Three photos in ten are portraits."""
        upright = random.random() < 0.3
        light = _light(scene, random)
        noise = self.noise * 2 ** random.uniform(-1, 1)
        grain = noise * np.sqrt(light / 128 + 0.1) * random.standard_normal(light.shape, np.float32)
        pixels = self._demosaiced(_bytes(light + grain)).astype(np.float32)
        luma, *chroma = cv2.split(cv2.cvtColor(pixels, cv2.COLOR_RGB2YCrCb))
        if self.smoothing:
            luma = cv2.bilateralFilter(luma, 5, self.smoothing * noise, self.smoothing)
            chroma = [cv2.GaussianBlur(plane, (0, 0), self.smoothing) for plane in chroma]
        luma += self.sharpening * (luma - cv2.GaussianBlur(luma, (0, 0), 1.2))
        pixels = _bytes(cv2.cvtColor(cv2.merge([luma, *chroma]), cv2.COLOR_YCrCb2RGB))
        exif, file = Image.Exif(), io.BytesIO()
        if upright and self.turns:
            pixels = np.rot90(pixels, -1)
        elif upright:
            exif[274] = 6
        quality = self.quality - self.adapts * int(random.integers(5))
        Image.fromarray(pixels).save(
            file, "JPEG", quality=quality, subsampling=self.subsampling, exif=exif
        )
        return file.getvalue()

    def _demosaiced(self, light: np.ndarray) -> np.ndarray:
        if self.method in ("bilinear", "malvar"):
            return demosaic(light, pattern=self.pattern, method=self.method)
        raw, pattern = mosaic(light, self.pattern), self.pattern.upper()
        if self.method == "menon":
            return _bytes(demosaicing_CFA_Bayer_Menon2007(raw, pattern))
        return cv2.cvtColor(raw, getattr(cv2, f"COLOR_Bayer{pattern}2RGB_VNG"))


def _bytes(values: np.ndarray) -> np.ndarray:
    return np.rint(values).clip(0, 255).astype(np.uint8)


def _light(scene: Path, random: np.random.Generator) -> np.ndarray:
    """A part of the picture, enlarged and tilted so that its own JPEG grid is gone."""
    with Image.open(scene) as image:
        pixels = np.asarray(image.convert("RGB"), np.float32)[:, :: random.choice([-1, 1])]
    centre = np.array(pixels.shape[1::-1]) * random.uniform(0.4, 0.6, 2)
    matrix = cv2.getRotationMatrix2D(centre, random.uniform(2, 10), random.uniform(1.1, 2.5))
    matrix[:, 2] += np.array(FRAME) / 2 - centre
    view = cv2.warpAffine(pixels, matrix, FRAME, None, cv2.INTER_CUBIC, cv2.BORDER_REFLECT)
    return view.clip(0, 255) * np.float32(random.uniform(0.5, 1.1))


def fleet(seed: int) -> list[Camera]:
    """Four plain cameras and six phones, then four twins that differ only in the mosaic's phase."""
    random = np.random.default_rng(seed)
    cameras = [Camera.drawn(random, phone=number >= 4) for number in range(10)]
    for camera, step in zip(cameras[2:6], (1, 2, 3, 2), strict=True):
        cameras.append(replace(camera, pattern=PATTERNS[PATTERNS.index(camera.pattern) - step]))
    return cameras
