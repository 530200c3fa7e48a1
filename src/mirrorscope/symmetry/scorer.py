"""Score samples under one choice of settings."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mirrorscope._version import __version__
from mirrorscope.arrays import Floats
from mirrorscope.backbones.runtime import load_backbone
from mirrorscope.images.decode import Content, decode
from mirrorscope.images.picture import Picture
from mirrorscope.symmetry.measure import asymmetry_map, responses
from mirrorscope.symmetry.parts import Part
from mirrorscope.symmetry.pixels import mismatch_map
from mirrorscope.symmetry.settings import PixelSettings, SymmetrySettings


@dataclass(frozen=True)
class Scored:
    """`shares` says where in `picture` symmetry breaks, and sums to 1 - `score`."""

    score: float
    picture: Picture
    shares: Floats


class Scorer:
    def __init__(
        self,
        settings: SymmetrySettings | PixelSettings,
        weights: Path | None,
        part: Part | None,
        device: str = "cpu",
    ) -> None:
        self._settings, self._part = settings, part
        self._least_side = None
        self.versions = {"mirrorscope": __version__}
        if isinstance(settings, SymmetrySettings):
            self._network = load_backbone(settings.backbone, [settings.layer], weights, device)
            self._least_side = None if part else settings.least_side
            self.versions = self._network.versions()

    def score_only(self, content: Content) -> float:
        return self.score(content).score

    def score(self, content: Content) -> Scored:
        picture = decode(content, least_side=self._least_side)
        picture = self._part.cut(picture) if self._part else picture
        if isinstance(self._settings, PixelSettings):
            shares = mismatch_map(picture, self._settings)
        else:
            pair = responses(picture, self._network, self._settings)[self._settings.layer]
            shares = asymmetry_map(pair, self._settings.grid)
        return Scored(max(0.0, round(1 - float(shares.sum(dtype=np.float64)), 6)), picture, shares)
