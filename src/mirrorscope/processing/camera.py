"""A camera's trace profile: fitted to its untouched photos, and silent on all other images."""

import hashlib
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from mirrorscope.arrays import Pixels, Spectrum
from mirrorscope.engine.runner import Engine
from mirrorscope.errors import ImageError, MirrorscopeError, Problem, TooFewImagesError
from mirrorscope.images.decode import decode
from mirrorscope.images.handedness import canonical_draw
from mirrorscope.images.picture import Origin, Picture
from mirrorscope.images.samples import Sample, draw_sample
from mirrorscope.processing import traces
from mirrorscope.processing.steps.geometry import random_crop
from mirrorscope.processing.template import Match, Template
from mirrorscope.stats.intervals import exact_interval
from mirrorscope.storage.atomic import write_file
from mirrorscope.storage.documents import (
    encode_record,
    installed_versions,
    load_record,
)
from mirrorscope.storage.paths import PathLike
from mirrorscope.transforms import Transform

LEAST_PHOTOS, MOST_PHOTOS = 10, 200
LEAST_SIDE = 128
_KIND = "camera"
_FOLDS = 10
_SHAPE = (9, traces.PERIOD, traces.PERIOD)
_LEAST_ACCURACY, _LEAST_SIMILARITY = 0.85, 0.8
_SIMILARITY_MARGIN = 0.04
_FAINTEST_FRACTION = 0.25


@dataclass(frozen=True)
class CameraSettings:
    """The profile is tested on random crops of side `crop`."""

    crop: int = 256
    seed: int = 0


@dataclass(frozen=True)
class Reliability:
    """The fraction of held-out crops told from their reflections, with its 95% interval."""

    accuracy: float
    low: float
    high: float
    photos: int


@dataclass(frozen=True)
class CameraProfile:
    """What one camera leaves in its photos. Pass it to `detect` as `camera`.

    `strength` and `spread` are the mean and deviation of a held-out photo's handedness per pixel
    of its side. `template` has the real parts of the trace, then the imaginary ones.
    """

    settings: CameraSettings
    versions: dict[str, str]
    reliability: Reliability
    cameras: dict[str, int]
    skipped: tuple[Problem, ...]
    jpeg_tables: str | None
    landscape: bool
    least_likeness: float
    strength: float
    spread: float
    template: tuple[float, ...]

    def save(self, path: PathLike) -> None:
        """Write a JSON file."""
        write_file(Path(path), encode_record(_KIND, self))

    @classmethod
    def load(cls, path: PathLike) -> "CameraProfile":
        """Read a file that `save` or the `camera` command wrote."""
        profile = load_record(_KIND, cls, Path(path))
        numbers = [*profile.template, profile.strength, profile.least_likeness]
        whole = len(profile.template) == 2 * math.prod(_SHAPE) and np.isfinite(numbers).all()
        if not (whole and profile.spread > 0 and 0 <= profile.reliability.accuracy <= 1):
            raise MirrorscopeError(f"{path} is damaged. Fit the profile again.")
        return profile

    @property
    def usable(self) -> bool:
        """Whether the photos show a trace that is reliable enough to use."""
        reliability = self.reliability
        return (
            reliability.low > 0.5 and reliability.accuracy >= _LEAST_ACCURACY and self.strength > 0
        )

    @property
    def warnings(self) -> list[str]:
        notes = []
        if not self.usable:
            notes.append("The camera's photos show no reliable trace, so they add no evidence.")
        if not self.cameras:
            notes.append(
                "The camera's photos have no camera metadata, so they may have been saved again. "
                "A trace shows only that there was no flip since the last save."
            )
        if len(self.cameras) > 1:
            notes.append(f"The photos come from {len(self.cameras)} cameras. Use one a profile.")
        return notes

    def __str__(self) -> str:
        r = self.reliability
        return "\n".join(
            [
                f"On held-out crops of {r.photos} photos, the profile picked the original "
                f"{r.accuracy:.0%} of the time (95% interval {r.low:.0%} to {r.high:.0%}).",
                *self.warnings,
            ]
        )

    def _digest(self) -> str:
        return hashlib.sha256(encode_record(_KIND, self)).hexdigest()

    def __repr__(self) -> str:
        return f"CameraProfile({self.reliability}, cameras={self.cameras})"

    @cached_property
    def _template(self) -> Template:
        real, imaginary = np.reshape(self.template, (2, *_SHAPE))
        return Template(real + 1j * imaginary)


def trace_log_odds(profile: CameraProfile, picture: Picture) -> float | None:
    """For "mirrored as displayed", or None unless the picture's processing matches."""
    stored, tables = picture.as_stored(), picture.origin.jpeg_tables
    saved_again = None not in (tables, profile.jpeg_tables) and tables != profile.jpeg_tables
    if not profile.usable or saved_again or min(stored.shape[:2]) < LEAST_SIDE:
        return None
    flip = picture.origin.stored_flip
    match, side = profile._template.match(traces.trace(stored), flip), _side(stored)
    if profile.landscape and stored.shape[0] > stored.shape[1]:
        # A quarter turn of the pixels can leave the same trace as a reflection.
        turned = profile._template.match(traces.trace(np.rot90(stored)))
        if turned.similarity > match.similarity - _SIMILARITY_MARGIN:
            return None
    strength = match.handedness / side
    if (
        match.similarity < profile.least_likeness
        or abs(strength) < _FAINTEST_FRACTION * profile.strength
    ):
        return None
    # The odds are capped at what a test on this many photos can support.
    accuracy, photos = profile.reliability.accuracy, profile.reliability.photos
    most = math.log((accuracy * photos + 1) / ((1 - accuracy) * photos + 1))
    forwards = float(np.clip(2 * profile.strength * strength / profile.spread**2, -most, most))
    return forwards if picture.origin.transform.is_mirror else -forwards


@dataclass(frozen=True, eq=False)
class _Reference:
    whole: Spectrum
    crop: Spectrum
    crop_side: float
    landscape: bool
    origin: Origin


def _side(pixels: Pixels) -> float:
    return math.sqrt(math.prod(min(side, traces.MOST_SIDE) for side in pixels.shape[:2]))


def _reference(sample: Sample, settings: CameraSettings) -> _Reference:
    picture = decode(sample.content)
    if min(picture.width, picture.height) < LEAST_SIDE:
        raise ImageError(f"too small to show a trace; each side needs {LEAST_SIDE} pixels")
    stored = picture.as_stored()
    crop = random_crop(
        stored, canonical_draw(picture, Transform.HFLIP, settings.seed)[0], size=settings.crop
    )
    landscape = stored.shape[1] >= stored.shape[0]
    return _Reference(
        traces.trace(stored), traces.trace(crop), _side(crop), landscape, picture.origin
    )


def fit_profile(
    samples: Sequence[Sample], settings: CameraSettings, engine: Engine
) -> CameraProfile:
    chosen = draw_sample(samples, MOST_PHOTOS, settings.seed)
    results = list(
        engine.map("Reading the camera's photos", lambda s: _reference(s, settings), chosen)
    )
    skipped = [
        Problem(s.name, str(r))
        for s, r in zip(chosen, results, strict=True)
        if isinstance(r, ImageError)
    ]
    # Copies of one file would leak between the folds.
    distinct = {r.whole.tobytes(): r for r in results if isinstance(r, _Reference)}
    photos = [distinct[key] for key in sorted(distinct)]
    if len(photos) < LEAST_PHOTOS:
        why = "".join(f" Skipped {p.file}: {p.reason}." for p in skipped[:1])
        raise TooFewImagesError(
            f"Too few usable photos for a camera profile: {len(photos)}. "
            f"Give at least {LEAST_PHOTOS} different ones, and 20 if you can.{why}"
        )
    matches: list[Match] = []
    strengths: list[float] = []
    for fold in range(_FOLDS):
        template = Template.fit([p.whole for n, p in enumerate(photos) if n % _FOLDS != fold])
        for photo in photos[fold::_FOLDS]:
            matches.append(template.match(photo.crop))
            strengths.append(matches[-1].handedness / photo.crop_side)
    wins = float((np.sign(strengths) + 1).sum() / 2)
    usual_similarity = float(np.quantile([match.similarity for match in matches], 0.1))
    tables = {photo.origin.jpeg_tables for photo in photos}
    mean = Template.fit([photo.whole for photo in photos]).mean
    return CameraProfile(
        settings,
        installed_versions("numpy", "pillow"),
        Reliability(wins / len(photos), *exact_interval(wins, len(photos)), len(photos)),
        dict(Counter(photo.origin.camera for photo in photos if photo.origin.camera)),
        tuple(sorted(skipped, key=lambda problem: problem.file)),
        # Some cameras choose their tables for each photo.
        jpeg_tables=tables.pop() if len(tables) == 1 else None,
        landscape=all(photo.landscape for photo in photos),
        least_likeness=max(_LEAST_SIMILARITY, usual_similarity - _SIMILARITY_MARGIN),
        strength=float(np.mean(strengths)),
        spread=max(float(np.std(strengths, ddof=1)), 1e-6),
        template=tuple(np.round(np.array([mean.real, mean.imag], float), 6).ravel().tolist()),
    )
