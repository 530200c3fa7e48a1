"""Features of whole images or of boxes, under several flips and turns: regions x views."""

import math
import threading
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import Any, TypeVar

import numpy as np
from PIL import Image

from mirrorscope.arrays import Floats, Pixels
from mirrorscope.backbones.base import Backbone
from mirrorscope.engine.jobs import Job
from mirrorscope.engine.runner import Engine
from mirrorscope.errors import ImageError, MirrorscopeError
from mirrorscope.features import fingerprints
from mirrorscope.features.crops import canonical_draw
from mirrorscope.features.fingerprints import Fingerprint
from mirrorscope.images.decode import Content, decode
from mirrorscope.images.identity import short_id
from mirrorscope.images.picture import Box, Picture
from mirrorscope.labels.sample import Sample
from mirrorscope.storage.spill import SpilledRows
from mirrorscope.transforms import Transform, generated

LAYERS = ("layer2", "layer3", "layer4")
JITTER = 0.1
SIDE = 128
# Below this, the network's last stage has a single cell. The content probe has the same floor.
LEAST_SIDE = 64
_NETWORK_STRIDE, _GRID = 32, 4
_MOST_FEATURES_A_POOL = 2048
# The features end with this many that do not depend on where in the crop something lies.
_PLACELESS = 896
_MOST_LOST_FRACTION = 0.1


@dataclass(frozen=True, eq=False)
class Region:
    """`box` is the part to look at of an image of `size`: all of it, or a padded object."""

    sample: Sample
    size: tuple[int, int]
    box: Box

    def least_side(self, side: int) -> int:
        """The scale to decode the image at, so that the region has about `side` pixels."""
        left, top, right, bottom = self.box
        return round(side * min(self.size) / min(right - left, bottom - top))


Some = TypeVar("Some", bound=Region)


@dataclass(frozen=True, eq=False)
class WholeImage:
    """All that one pass over an image gives: its `features` (views, D), and what groups it."""

    identity: int
    size: tuple[int, int]
    taken: float | None
    fingerprint: Fingerprint
    features: Floats


class _Extracted:
    """The features of every region so far, a row for each view. Threads may share it."""

    def __init__(self) -> None:
        self._rows, self._lock = SpilledRows(), threading.Lock()
        self._numbers: dict[tuple[Sample, Box], dict[Transform, int]] = {}

    def put(self, sample: Sample, box: Box, views: Sequence[Transform], features: Floats) -> None:
        with self._lock:
            numbers = dict(zip(views, map(self._rows.append, features), strict=True))
            self._numbers[sample, box] = numbers

    def has(self, region: Region, views: Sequence[Transform]) -> bool:
        return self._numbers.get((region.sample, region.box), {}).keys() >= set(views)

    def take(self, regions: Sequence[Region], views: Sequence[Transform]) -> Floats:
        numbers = [self._numbers[one.sample, one.box][view] for one in regions for view in views]
        with self._lock:
            rows = self._rows.as_stored(np.array(numbers, int))
        return rows.reshape(len(regions), len(views), self._rows.width)


@dataclass(frozen=True)
class RegionExtractor:
    """Extracts features under `transform`, and in the same pass under the `shared` transforms.

    Regions are resized to squares of `side` pixels. None meets the network twice, and copies made
    by `dataclasses.replace` share that memory. The network is loaded when first used. Where it is
    no ResNet, the `embedder` gives the fingerprints.
    """

    network: Callable[[], Backbone]
    engine: Engine
    transform: Transform
    seed: int
    shared: tuple[Transform, ...] = ()
    side: int = SIDE
    embedder: Callable[[], Backbone] | None = None
    _by_side: dict[int, _Extracted] = field(default_factory=lambda: defaultdict(_Extracted))

    @property
    def _extracted(self) -> _Extracted:
        return self._by_side[self.side]

    def fitted_to(self, regions: Sequence[Region]) -> "RegionExtractor":
        """With no more pixels than the median of these has. A transformer needs all its tokens."""
        if self.embedder or not regions:
            return self
        boxes = np.array([region.box for region in regions])
        usual = np.median((boxes[:, 2:] - boxes[:, :2]).prod(axis=1))
        return replace(self, side=min(self.side, _side_of(usual)))

    @property
    def views(self) -> tuple[Transform, ...]:
        return generated([self.transform, *self.shared])

    def __call__(self, regions: Sequence[Some]) -> tuple[list[Some], Floats]:
        """Those that could be read, and their features (regions, powers of the transform, D)."""
        return self.under(self.transform.powers, regions)

    def under(
        self, wanted: Sequence[Transform], regions: Sequence[Some]
    ) -> tuple[list[Some], Floats]:
        """The same for any of its `views`."""
        views = self.views
        by_image: dict[Sample, dict[Box, Region]] = defaultdict(dict)
        for region in regions:
            if not self._extracted.has(region, views):
                by_image[region.sample][region.box] = region
        if by_image:
            self._run([list(own.values()) for own in by_image.values()])
        read = [region for region in regions if self._extracted.has(region, views)]
        return read, self._extracted.take(read, wanted)

    def whole_images(self, samples: Sequence[Sample]) -> Iterator[WholeImage | ImageError]:
        """For images that have not been read yet, so that even their size is unknown."""
        views, embedder = self.views, self.embedder and self.embedder()
        # Fingerprints are compared between passes, and every pass has these views.
        alike = [views.index(power) for power in self.transform.powers]
        function = partial(_describe_whole, **self._options(), embedder=embedder, alike=alike)
        depends_on = self._depends_on(), alike, embedder and embedder.identity()
        job = Job("Reading examples", function, depends_on, (WholeImage, Fingerprint))
        for sample, found in zip(samples, self.engine.run(job, samples), strict=True):
            if isinstance(found, WholeImage):
                self._extracted.put(sample, (0, 0, *found.size), views, found.features)
            yield found

    def _options(self) -> dict[str, Any]:
        return {
            "network": self.network(),
            "views": self.views,
            "seed": self.seed,
            "side": self.side,
        }

    def _depends_on(self) -> object:
        return self.views, self.seed, self.side, self.network().identity()

    def _run(self, batches: list[list[Region]]) -> None:
        results = self.engine.run(
            Job("Comparing classes", partial(describe, **self._options()), self._depends_on()),
            [batch[0].sample for batch in batches],
            lambda n: _details_of(batches[n], self.side),
        )
        lost, views = [], self.views
        for batch, result in zip(batches, results, strict=True):
            if isinstance(result, ImageError):
                lost.append(f"{batch[0].sample.name}: {result}")
                continue
            for region, features in zip(batch, result, strict=True):
                self._extracted.put(region.sample, region.box, views, features)
        if lost:
            fault = f"{len(lost)} of the files went or changed during the audit, such as {lost[0]}."
            if len(lost) > _MOST_LOST_FRACTION * len(batches):
                raise MirrorscopeError(f"{fault} Run it again; finished work is kept.")
            warnings.warn(f"{fault} The policy is judged without them.", stacklevel=1)


def side_for(samples: Iterable[Sample], engine: Engine) -> int:
    """The side that suits the largest of these images. Small ones gain nothing from more.

    A whole set has one, since features that were taken at different sides do not compare.
    """
    side = 0
    for sample in samples:
        with suppress(ImageError):
            picture = decode(engine.content(sample), least_side=2 * SIDE)
            side = max(side, _side_of(picture.width * picture.height))
        if side >= SIDE:
            break
    return min(side, SIDE) or SIDE


def _side_of(area: float) -> int:
    return max(LEAST_SIDE, round(math.sqrt(area) / _NETWORK_STRIDE) * _NETWORK_STRIDE)


def _details_of(regions: Sequence[Region], side: int) -> tuple[tuple[Box, ...], int]:
    """The regions of one image, and the scale to decode it at."""
    return tuple(r.box for r in regions), max(r.least_side(2 * side) for r in regions)


def describe(
    content: Content,
    boxes: Sequence[Box],
    least_side: int,
    network: Backbone,
    views: Sequence[Transform],
    seed: int,
    side: int = SIDE,
) -> Floats:
    """Features (regions, views, D) of regions of one image, under each transform of a group."""
    batches = _jittered(decode(content, least_side=least_side), boxes, views, seed, side)
    return np.array([_pooled(network.maps(batch)) for batch in batches])


def _describe_whole(
    content: Content,
    network: Backbone,
    views: Sequence[Transform],
    seed: int,
    side: int,
    embedder: Backbone | None,
    alike: Sequence[int],
) -> WholeImage:
    """The fingerprint's embedding is the mean over the views at the positions `alike`."""
    picture = decode(content, least_side=2 * SIDE)
    size = picture.width, picture.height
    (batch,) = _jittered(picture, [(0, 0, *size)], views, seed, side)
    maps = network.maps(batch)
    early = embedder.maps(batch) if embedder else maps
    own = {layer: early[layer][alike] for layer in fingerprints.LAYERS}
    fingerprint = fingerprints.fingerprint(picture.view((side, side)), own, min(size))
    return WholeImage(short_id(content), size, picture.origin.taken, fingerprint, _pooled(maps))


def _jittered(
    picture: Picture, boxes: Sequence[Box], views: Sequence[Transform], seed: int, side: int
) -> Iterator[Pixels]:
    """Each box as the network's input (views, side, side, 3)."""
    random, canonical = canonical_draw(picture, views, seed)
    # Resampling rounds along one axis first, so even that is done in the canonical view.
    turned, back = picture.oriented(canonical.exif_orientation), canonical.inverse
    for box in boxes:
        # Without jitter, objects that are usually a little off centre would seem one-sided.
        offset = random.uniform(0, JITTER, 2)
        corner, far = canonical.boxes(box, (picture.width, picture.height)).reshape(2, 2)
        left, top = corner + offset * (far - corner)
        right, bottom = corner + (offset + 1 - JITTER) * (far - corner)
        values = turned.view((side, side), (left, top, right, bottom)).astype(np.float32)
        # Equal contrast, or dark and washed-out images would hide what they show.
        levelled = (120 + 55 * (values - values.mean()) / (values.std() + 3)).clip(0, 255)
        pixels = Image.fromarray(np.rint(levelled).astype(np.uint8))
        # Pillow reverses whole pixels several times as fast as NumPy.
        yield np.array([np.asarray(back.then(view).image(pixels)) for view in views])


def appearance(features: Floats) -> Floats:
    """(regions, D): what each shows, wherever it lies in the crop and whichever way round."""
    return features[:, :, -_PLACELESS:].mean(axis=1, dtype=np.float32)


@cache
def _cell_means(side: int) -> Floats:
    """(side * side, cells). A product is ten times as fast as a mean over two axes."""
    cell = side // _GRID
    along = (np.arange(side)[:, None] // cell == np.arange(_GRID)) / cell
    return np.kron(along, along).astype(np.float32)


def _pooled(maps: dict[str, Floats]) -> Floats:
    """A grid of means for the layout, maxima for details, and the last stage's mean."""
    middle, late, last = (maps[layer] for layer in LAYERS)
    layout = middle.reshape(*middle.shape[:2], -1) @ _cell_means(middle.shape[2])
    # A wide network's channels are summed in runs, which keeps the covariance small.
    runs = min(layout.shape[1], _MOST_FEATURES_A_POOL // _GRID**2)
    if runs < layout.shape[1]:
        layout = np.add.reduceat(layout, np.arange(runs) * layout.shape[1] // runs, axis=1)
    pools = [middle.max(axis=(2, 3)), late.max(axis=(2, 3)), fingerprints.channel_means(last)]
    pooled = np.concatenate([layout.reshape(len(layout), -1), *pools], axis=1)
    return np.sqrt(pooled).astype(np.float16)
