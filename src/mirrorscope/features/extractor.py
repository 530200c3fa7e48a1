"""The features that a scan takes from one image, and the settings that they depend on."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from mirrorscope.arrays import Floats
from mirrorscope.backbones.architectures import STAGES
from mirrorscope.backbones.base import Backbone
from mirrorscope.backbones.catalogue import is_transformer
from mirrorscope.backbones.loading import LazyBackbone
from mirrorscope.backbones.precision import NetworkPrecision
from mirrorscope.engine.jobs import Job
from mirrorscope.features import fingerprints
from mirrorscope.features.asymmetry import GRID, LAYER, SIZE, symmetry_of_maps
from mirrorscope.features.crops import Crop, inner_crop, probe_scale, whole_frame
from mirrorscope.features.fingerprints import Fingerprint
from mirrorscope.features.kept_maps import KeepingBackbone, KeptMaps
from mirrorscope.features.pooling import Pooling, activation_map, describe
from mirrorscope.features.subsets import Subset
from mirrorscope.images.decode import Content, decode
from mirrorscope.images.identity import short_id
from mirrorscope.images.picture import Picture
from mirrorscope.transforms import Transform


@dataclass(frozen=True)
class ScanSettings:
    """`size` is the side of the probe's crops. At most `sample` images get one; 0 means all.

    With `fine`, the probe also learns where in the frame each feature lies.
    """

    transform: Transform = Transform.HFLIP
    backbone: str = "resnet18"
    size: int = 288
    sample: int = 4000
    seed: int = 0
    subset: Subset = "all"
    device: str = "cpu"
    precision: NetworkPrecision = "auto"
    weights: Path | None = None
    fine: bool = False

    @property
    def integers(self) -> bool:
        """ResNet-50's features lose too much in 8 bits, so it uses them only when asked to."""
        return self.precision == "int8" or (
            self.precision == "auto" and self.backbone != "resnet50"
        )

    @property
    def pooling(self) -> Pooling:
        return "plain" if is_transformer(self.backbone) else "layout" if self.fine else "ramps"


@dataclass(frozen=True, eq=False)
class ImageFeatures:
    """`probe` holds f(x) - f(T(x)) and the embedding, for the images in the probe's sample."""

    identity: int
    size: tuple[int, int]
    symmetry: float
    fingerprint: Fingerprint
    probe: tuple[Floats, Floats] | None
    taken: float | None = None


class FeatureExtractor:
    """A shallow network sees every image as a square of `side`. The probe's sees a larger crop.

    Unless it `embeds` the images, to find their groups, the shallow one stops at symmetry's layer.
    """

    def __init__(self, settings: ScanSettings, *, embeds: bool = True, side: int = SIZE) -> None:
        self.settings = s = settings
        self.side = side
        depth = None if embeds else STAGES.index(LAYER) + 1
        self._shallow = self.convolutional(fingerprints.LAYERS[:depth])
        self.chosen_network = LazyBackbone(
            s.backbone, STAGES, s.weights, s.device, integers=s.integers
        )
        self._kept_maps = KeptMaps()

    @cached_property
    def versions(self) -> dict[str, str]:
        # A probe that shares the shallow network's weights need not be loaded yet.
        named = self.chosen_network if is_transformer(self.settings.backbone) else self._shallow
        return named().versions()

    def convolutional(self, layers: tuple[str, ...] = fingerprints.LAYERS) -> LazyBackbone:
        """The network for copies, groups and symmetry, whose thresholds were set on a ResNet."""
        s = self.settings
        if is_transformer(s.backbone):
            s = replace(s, backbone=ScanSettings.backbone, weights=None)
        return LazyBackbone(s.backbone, layers, s.weights, s.device, integers=s.integers)

    def probe_network(self, *, keeps: bool = False) -> Backbone:
        """With `keeps`, it will not have to run on the same views again."""
        return KeepingBackbone(self.chosen_network(), self._kept_maps, keeps=keeps)

    @property
    def _depends_on(self) -> object:
        s = self.settings
        return s.pooling, s.precision, s.transform, s.size, s.seed, self.versions

    @property
    def job(self) -> Job[ImageFeatures]:
        depends_on = self._depends_on, self._shallow().layers, self.side
        return Job("Reading images", self.extract, depends_on, (ImageFeatures, Fingerprint))

    @property
    def resized_job(self) -> Job[Floats]:
        """The probe's features of the whole frame, edges included."""
        return Job("Comparing resizing with cropping", self._resized_features, self._depends_on)

    def extract(self, content: Content, for_probe: bool, keeps: bool = False) -> ImageFeatures:
        """With `keeps`, the probe's maps will be asked for again."""
        picture = self._decode(content)
        square = picture.view((self.side, self.side))
        maps = self._shallow().maps(self.settings.transform.pair(square))
        return ImageFeatures(
            short_id(content),
            (picture.width, picture.height),
            symmetry_of_maps(maps[LAYER], GRID),
            fingerprints.fingerprint(square, maps, min(picture.width, picture.height)),
            self._describe(self._crop(picture), keeps) if for_probe else None,
            picture.origin.taken,
        )

    def explain(
        self, content: Content, weights: Floats, *, resized: bool = False
    ) -> tuple[Crop, Floats]:
        """What the probe saw, and its activation map."""
        picture, s = self._decode(content), self.settings
        crop = whole_frame(picture, s.size) if resized else self._crop(picture)
        network = self.probe_network()
        return crop, activation_map(network, crop.pixels, s.transform, weights, s.pooling)

    def probe_features(self, content: Content) -> tuple[Floats, Floats]:
        return self._describe(self._crop(self._decode(content)))

    def _resized_features(self, content: Content) -> Floats:
        return self._describe(whole_frame(self._decode(content), self.settings.size))[0]

    def _decode(self, content: Content) -> Picture:
        return decode(content, least_side=probe_scale(self.settings.size))

    def _crop(self, picture: Picture) -> Crop:
        return inner_crop(picture, self.settings.transform, self.settings.size, self.settings.seed)

    def _describe(self, crop: Crop, keeps: bool = False) -> tuple[Floats, Floats]:
        s = self.settings
        return describe(self.probe_network(keeps=keeps), crop.pixels, s.transform, s.pooling)
