"""The audit's pass over the images: decode each once and keep a few numbers."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeAlias

from mirrorscope.arrays import Floats
from mirrorscope.backbones.catalogue import STAGES
from mirrorscope.backbones.precision import OnDemand
from mirrorscope.backbones.runtime import load_backbone
from mirrorscope.chirality.crops import Crop, inner_crop, probe_scale, whole_frame
from mirrorscope.chirality.features import Pooling, activation_map, describe
from mirrorscope.duplicates import fingerprints
from mirrorscope.duplicates.fingerprints import Fingerprint
from mirrorscope.engine.jobs import Job
from mirrorscope.images.decode import Content, decode
from mirrorscope.images.identity import short_id
from mirrorscope.images.picture import Picture
from mirrorscope.images.samples import Sample
from mirrorscope.symmetry.measure import symmetry_of_maps
from mirrorscope.symmetry.settings import SymmetrySettings
from mirrorscope.transforms import with_reflection
from mirrorscope.workflows.audit.summary import AuditSettings

_SYMMETRY = SymmetrySettings()

Measures: TypeAlias = tuple[int, tuple[int, int], float, Fingerprint, tuple[Floats, Floats] | None]


@dataclass(frozen=True, eq=False, slots=True)
class Surveyed:
    """Images in the probe's sample have a `row` in the census's features."""

    sample: Sample
    identity: int
    size: tuple[int, int]
    symmetry: float
    fingerprint: Fingerprint
    row: int | None = None


def draw_sample(samples: Sequence[Sample], most: int, seed: int) -> list[Sample]:
    """At most `most` samples (0 for all), in an order that depends only on names and the seed."""
    ranked = sorted(samples, key=lambda s: hashlib.blake2b(f"{seed}/{s.name}".encode()).digest())
    return ranked[: most or None]


def draw_in_order(positions: Mapping[Sample, int], most: int, seed: int) -> list[Sample]:
    """The same draw, in the order of the samples' positions."""
    return sorted(draw_sample(list(positions), most, seed), key=positions.__getitem__)


class Surveyor:
    def __init__(
        self, settings: AuditSettings, weights: Path | None, pooling: Pooling = "ramps"
    ) -> None:
        self.settings, self.pooling = settings, pooling
        self._symmetry = replace(
            _SYMMETRY, backbone=settings.backbone, precision=settings.precision
        )
        name, device = settings.backbone, settings.device
        self.overview = load_backbone(name, fingerprints.LAYERS, weights, device)
        self._quick_overview = OnDemand(
            name, fingerprints.LAYERS, weights, device, integers=settings.precision != "full"
        )
        self.network = OnDemand(
            name, STAGES, weights, device, integers=settings.precision != "full"
        )

    @property
    def _depends_on(self) -> object:
        s = self.settings
        return self.pooling, s.precision, s.transform, s.size, s.seed, self.overview.identity()

    @property
    def survey_job(self) -> Job[Measures]:
        return Job("Reading images", self.survey, self._depends_on, (Fingerprint,))

    @property
    def resized_job(self) -> Job[Floats]:
        return Job("Comparing resizing with cropping", self._resized_features, self._depends_on)

    def survey(self, content: Content, for_probe: bool) -> Measures:
        picture = self._decode(content)
        square = picture.view((_SYMMETRY.size, _SYMMETRY.size))
        quick = self._symmetry.in_integers(picture.width * picture.height)
        network = self._quick_overview() if quick else self.overview
        maps = network.maps(with_reflection(square, self.settings.transform))
        return (
            short_id(content),
            (picture.width, picture.height),
            symmetry_of_maps(maps[_SYMMETRY.layer], _SYMMETRY.grid),
            fingerprints.fingerprint(square, maps, min(picture.width, picture.height)),
            self._describe(self._crop(picture)) if for_probe else None,
        )

    def content_features(self, content: Content) -> Floats:
        return self._describe(self._crop(self._decode(content)))[0]

    def explain(
        self, sample: Sample, weights: Floats, *, resized: bool = False
    ) -> tuple[Crop, Floats]:
        """What the probe saw, and its activation map."""
        picture = self._decode(sample.content)
        crop = whole_frame(picture, self.settings.size) if resized else self._crop(picture)
        return crop, activation_map(self.network(), crop.pixels, self.settings.transform, weights)

    def _resized_features(self, content: Content) -> Floats:
        return self._describe(whole_frame(self._decode(content), self.settings.size))[0]

    def _decode(self, content: Content) -> Picture:
        return decode(content, least_side=probe_scale(self.settings.size))

    def _crop(self, picture: Picture) -> Crop:
        return inner_crop(picture, self.settings.transform, self.settings.size, self.settings.seed)

    def _describe(self, crop: Crop) -> tuple[Floats, Floats]:
        return describe(self.network(), crop.pixels, self.settings.transform, self.pooling)
