"""`score_symmetry` and its result."""

from dataclasses import asdict, dataclass
from pathlib import Path

from mirrorscope.api.progress import running_engine
from mirrorscope.backbones.runtime import load_backbone
from mirrorscope.errors import ImageError
from mirrorscope.images.decode import decode
from mirrorscope.images.reflections import Axis
from mirrorscope.images.samples import Sample
from mirrorscope.images.sources import PathLike, Source, collect
from mirrorscope.storage import tables
from mirrorscope.storage.atomic import check_writable, write_file
from mirrorscope.storage.documents import as_record
from mirrorscope.symmetry.measure import SymmetrySettings, symmetry_of_picture

_KIND = "symmetry"


@dataclass(frozen=True)
class SymmetryRow:
    """One image's score from 0 to 1, or the reason why it has none."""

    file: str
    symmetry: float | None
    error: str | None


@dataclass(frozen=True)
class SymmetryResult:
    """A row per image. `settings` and `versions` are None after loading a CSV, which lacks them."""

    rows: tuple[SymmetryRow, ...]
    settings: SymmetrySettings | None = None
    versions: dict[str, str] | None = None

    def save(self, path: PathLike) -> None:
        """Write a `.csv`, `.json` or `.parquet` file."""
        about = {"settings": self.settings and asdict(self.settings), "versions": self.versions}
        write_file(
            Path(path), tables.encode_table(Path(path), _KIND, SymmetryRow, self.rows, about)
        )

    @classmethod
    def load(cls, path: PathLike) -> "SymmetryResult":
        """Read a file that `save` wrote."""
        rows, about = tables.read_table(Path(path), _KIND, SymmetryRow)
        return as_record(cls, {**about, "rows": rows}, Path(path))

    def _repr_html_(self) -> str:
        from mirrorscope.report.pages import render

        return render("scores.html", rows=self.rows)


def score_symmetry(
    source: Source,
    *,
    axis: Axis = SymmetrySettings.axis,
    backbone: str | None = None,
    layer: str | None = None,
    grid: int | None = None,
    size: int | None = None,
    weights: PathLike | None = None,
    out: PathLike | None = None,
    workers: int | None = None,
    progress: bool = False,
) -> SymmetryResult:
    """Score how mirror-symmetric each image is, from 0 to 1, as Brachmann and Redies (2016) do.

    Args:
        source: A folder, image file, glob or CSV list; a PIL image, RGB array or tensor; or a
            list of these. An image that cannot be scored gets a row with the reason.
        axis: "left-right", "up-down", or "both" for one score under a 180-degree turn.
        backbone: "resnet18" (the default) or "resnet50".
        layer: "conv1" or "layer1" to "layer4"; by default "layer2".
        grid: The number of pooling cells along each side; by default 8, or a smaller map's side.
        size: The side of the square that images are resized to; by default 128.
        weights: A safetensors or npz file to use in place of the download.
        out: A `.csv`, `.json` or `.parquet` file to save the result to.
        workers: The number of threads; by default one per core.
        progress: Whether to draw a progress bar on a terminal.
    """
    settings = SymmetrySettings.choose(axis, backbone=backbone, layer=layer, grid=grid, size=size)
    if out is not None:
        tables.check_suffix(Path(out))
    collection = collect(source)
    if out is not None:
        check_writable([Path(out)], inputs=collection.tables)
    network = load_backbone(settings.backbone, [settings.layer], Path(weights) if weights else None)

    def score(sample: Sample) -> float:
        picture = decode(sample.content, least_side=settings.least_side)
        return round(symmetry_of_picture(picture, network, settings), 6)

    with running_engine(workers, progress) as engine:
        scores = engine.map("Scoring symmetry", score, collection.samples)
        rows = tuple(
            SymmetryRow(sample.name, None, str(value))
            if isinstance(value, ImageError)
            else SymmetryRow(sample.name, value, None)
            for sample, value in zip(collection.samples, scores, strict=True)
        )
    result = SymmetryResult(rows, settings, network.versions())
    if out is not None:
        result.save(out)
    return result
