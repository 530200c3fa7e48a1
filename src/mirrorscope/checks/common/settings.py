"""What an audit is asked to do."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any, Literal, TypeAlias, get_args

from mirrorscope.backbones.catalogue import check_four_stages
from mirrorscope.backbones.precision import NetworkPrecision, check_precision
from mirrorscope.errors import UsageError, require_at_least, require_choice
from mirrorscope.features.extractor import ScanSettings
from mirrorscope.features.subsets import Subset, check_subset
from mirrorscope.policy.rules import OneSided
from mirrorscope.stats.permutation import ALPHA, MIN_GROUPS
from mirrorscope.transforms import Transform, TransformName

TransformChoice: TypeAlias = Literal[TransformName, "all"]
TextMode: TypeAlias = Literal["sample", "all", "off"]
MIN_SIZE, MAX_SIZE = 96, 1024
_QUICK_SIZE, _MOST_AT_FULL_SIZE = 192, 500


def named_transforms(asked: TransformChoice | Sequence[TransformChoice]) -> list[TransformName]:
    names: list[Any] = [asked] if isinstance(asked, str) else list(asked) or [None]
    for name in names:
        require_choice("transform", name, TransformChoice)
    each: list[Any] = [get_args(TransformName) if n == "all" else [str(n)] for n in names]
    return list(dict.fromkeys(name for own in each for name in own))


@dataclass(frozen=True)
class AuditSettings:
    """`sample` is the most images that the content probe sees; 0 means all.

    `others` are the transforms that were asked for after the first.
    """

    transform: TransformName = "hflip"
    backbone: str = ScanSettings.backbone
    size: int = ScanSettings.size
    sample: int = ScanSettings.sample
    text: TextMode = "sample"
    alpha: float = ALPHA
    seed: int = 0
    subset: Subset = "all"
    device: str = ScanSettings.device
    precision: NetworkPrecision = ScanSettings.precision
    one_sided: OneSided = "auto"
    others: tuple[TransformName, ...] = ()

    def sized_for(self, images: int, *, labelled: bool = False) -> "AuditSettings":
        """Many images partly make up for smaller crops, which take half the time.

        The advice on `labelled` images does not rest on the probe, so they get those too.
        A user who picks another backbone wants accuracy more than speed, so it keeps its size.
        """
        many = min(images, self.sample or images) > _MOST_AT_FULL_SIZE
        quick = (many or labelled) and self.backbone == AuditSettings.backbone
        return replace(self, size=_QUICK_SIZE) if quick else self

    def all_transforms(self) -> list[Transform]:
        return [Transform(name) for name in (self.transform, *self.others)]

    def scanned(self) -> TransformName:
        """The scan needs a transform that keeps an image's shape."""
        return "hflip" if Transform(self.transform).swaps_axes else self.transform

    @property
    def paired(self) -> bool:
        """Whether the scan's probes, which need a copy of the same shape, test `transform`."""
        return self.scanned() == self.transform

    def for_scan(self, weights: Path | None) -> ScanSettings:
        """The scan takes every setting that it has a field for."""
        own: dict[str, Any] = vars(self) | {"transform": Transform(self.scanned())}
        shared = {f.name: own[f.name] for f in fields(ScanSettings) if f.name in own}
        return ScanSettings(**shared, weights=weights)

    def check(self) -> None:
        check_four_stages(self.backbone)
        check_subset(self.subset)
        require_at_least("seed", self.seed, 0)
        require_choice("text mode", self.text, TextMode)
        require_choice("one_sided", self.one_sided, OneSided)
        check_precision(self.precision, self.backbone, self.device)
        if self.sample:
            require_at_least("sample (0 for all images)", self.sample, MIN_GROUPS)
        if not MIN_SIZE <= self.size <= MAX_SIZE:
            raise UsageError(f"size must be from {MIN_SIZE} to {MAX_SIZE}, not {self.size}.")
        if not 0.001 <= self.alpha <= 0.5:
            raise UsageError(f"alpha must be from 0.001 to 0.5, not {self.alpha}.")
