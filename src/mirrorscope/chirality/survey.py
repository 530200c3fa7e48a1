"""The audit's pass over the images: decode each once and keep a few numbers."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from mirrorscope.arrays import Floats
from mirrorscope.backbones.catalogue import STAGES
from mirrorscope.backbones.runtime import load_backbone
from mirrorscope.chirality import fingerprints
from mirrorscope.chirality.crops import Crop, inner_crop, whole_frame
from mirrorscope.chirality.features import activation_map, difference
from mirrorscope.chirality.findings import AuditSettings
from mirrorscope.images.decode import decode
from mirrorscope.images.picture import Picture
from mirrorscope.images.reflections import with_reflection
from mirrorscope.images.samples import Sample
from mirrorscope.symmetry.measure import symmetry_of_maps
from mirrorscope.symmetry.settings import SymmetrySettings

_SYMMETRY = SymmetrySettings()


@dataclass(frozen=True, eq=False)
class Surveyed:
    """`difference` is f(x) - f(T(x)) of the inner crop, for images in the probe's sample."""

    sample: Sample
    size: tuple[int, int]
    symmetry: float
    fingerprint: fingerprints.Fingerprint
    difference: Floats | None


def draw_sample(samples: Sequence[Sample], most: int, seed: int) -> list[Sample]:
    """At most `most` samples (0 for all), in an order that depends only on names and the seed."""
    ranked = sorted(samples, key=lambda s: hashlib.blake2b(f"{seed}/{s.name}".encode()).digest())
    return ranked[: most or None]


class Surveyor:
    def __init__(self, settings: AuditSettings, weights: Path | None) -> None:
        self.settings = settings
        self.overview = load_backbone(settings.backbone, fingerprints.LAYERS, weights)
        self._network = load_backbone(settings.backbone, STAGES, weights)

    def survey(self, sample: Sample, *, for_probe: bool) -> Surveyed:
        picture = self._decode(sample)
        square = picture.view((_SYMMETRY.size, _SYMMETRY.size))
        maps = self.overview.maps(with_reflection(square, self.settings.transform))
        return Surveyed(
            sample,
            (picture.width, picture.height),
            symmetry_of_maps(maps[_SYMMETRY.layer], _SYMMETRY.grid),
            fingerprints.fingerprint(square, maps, min(picture.width, picture.height)),
            self._difference(picture) if for_probe else None,
        )

    def content_features(self, sample: Sample) -> Floats:
        return self._difference(self._decode(sample))

    def resized_features(self, sample: Sample) -> Floats:
        frame = whole_frame(self._decode(sample), self.settings.size)
        return difference(self._network, frame.pixels, self.settings.transform)

    def explain(
        self, sample: Sample, weights: Floats, *, resized: bool = False
    ) -> tuple[Crop, Floats]:
        """What the probe saw, and its activation map."""
        picture = self._decode(sample)
        crop = whole_frame(picture, self.settings.size) if resized else self._crop(picture)
        return crop, activation_map(self._network, crop.pixels, self.settings.transform, weights)

    def _decode(self, sample: Sample) -> Picture:
        # At the default size this is the symmetry command's scale, so that the two agree.
        least_side = max(_SYMMETRY.least_side, self.settings.size * 8 // 9)
        return decode(sample.content, least_side=least_side)

    def _crop(self, picture: Picture) -> Crop:
        return inner_crop(picture, self.settings.transform, self.settings.size, self.settings.seed)

    def _difference(self, picture: Picture) -> Floats:
        return difference(self._network, self._crop(picture).pixels, self.settings.transform)
