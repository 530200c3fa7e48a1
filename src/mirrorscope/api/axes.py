"""`find_axes` and its result."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from mirrorscope.api.drawings import drawings
from mirrorscope.api.tables import Tabled
from mirrorscope.backbones.precision import NetworkPrecision, check_precision
from mirrorscope.backbones.runtime import load_backbone
from mirrorscope.engine.jobs import Job
from mirrorscope.engine.startup import EngineName, running_engine
from mirrorscope.errors import ImageError, require_at_least
from mirrorscope.images.decode import Content, decode
from mirrorscope.images.picture import Picture
from mirrorscope.images.samples import Sample
from mirrorscope.images.sources.collection import PathLike, Source, collect
from mirrorscope.report.overlays import axes_overlay
from mirrorscope.symmetry.axes.proposals import LAYER
from mirrorscope.symmetry.axes.search import LEAST_SIDE, FoundAxis, Networks, search


@dataclass(frozen=True)
class AxisRow:
    """An axis's ends and its region's full width in displayed pixels, or why an image has none."""

    file: str
    rank: int | None = None
    x1: float | None = None
    y1: float | None = None
    x2: float | None = None
    y2: float | None = None
    width: float | None = None
    score: float | None = None
    error: str | None = None


@dataclass(frozen=True)
class AxesResult(Tabled):
    """Each image's axes, best first. The other attributes are None after loading a CSV."""

    _KIND, _ROW = "axes", AxisRow

    rows: tuple[AxisRow, ...]
    settings: dict[str, int | str] | None = None
    versions: dict[str, str] | None = None


def find_axes(
    source: Source,
    *,
    top: int = 3,
    weights: PathLike | None = None,
    precision: NetworkPrecision = "auto",
    out: PathLike | None = None,
    draw: PathLike | None = None,
    engine: EngineName = "local",
    address: str | None = None,
    workers: int | None = None,
    progress: bool = False,
) -> AxesResult:
    """Find mirror axes at any position and angle, ranked by how likely people are to see them.

    Args:
        source: The images, as for `score_symmetry`.
        top: The most axes to give for an image.
        weights: A safetensors or npz file of ResNet-18 weights to use in place of the download.
        precision: "auto" looks for tilted axes in 8-bit integers, and does the rest in floats.
            "int8" and "full" use one kind throughout.
        out: A `.csv`, `.json` or `.parquet` file to save the result to.
        draw: A new folder for pictures with the axes drawn in.
        engine: "local", or with the ray extra "ray".
        address: The Ray cluster to join; by default a local one is started.
        workers: The number of threads; by default one per core.
        progress: Whether to draw a progress bar on a terminal.
    """
    require_at_least("top", top, 1)
    check_precision(precision, "resnet18")
    collection = collect(source)
    AxesResult._check_writable(out, *collection.tables)
    load = partial(load_backbone, "resnet18", [LAYER], Path(weights) if weights else None)
    networks = Networks(load(integers=precision != "full"), load(integers=precision == "int8"))
    settings: dict[str, int | str] = {"top": top, "precision": precision}
    versions = networks.fine.versions()
    rows: list[AxisRow] = []
    with (
        running_engine(workers, progress, engine, address) as running,
        drawings(draw, collection) as save,
    ):

        def find_and_draw(sample: Sample) -> list[AxisRow]:
            picture, found = _search(sample.content, networks, top)
            assert save
            save(sample, axes_overlay(picture, [axis.region for axis in found]))
            return _rows(picture, found)

        job = Job(
            "Finding axes",
            partial(_find, networks=networks, top=top),
            (settings, versions),
            (AxisRow,),
        )
        samples = collection.samples
        results = (
            running.map(job.step, find_and_draw, samples) if save else running.run(job, samples)
        )
        for sample, own in zip(samples, results, strict=True):
            own = [AxisRow("", error=str(own))] if isinstance(own, ImageError) else own
            rows += [replace(row, file=sample.name) for row in own]
    result = AxesResult(tuple(rows), settings, versions)
    if out is not None:
        result.save(out)
    return result


def _search(content: Content, networks: Networks, top: int) -> tuple[Picture, list[FoundAxis]]:
    picture = decode(content, least_side=2 * LEAST_SIDE)
    if not (found := search(picture.shrunk(LEAST_SIDE), networks, top)):
        raise ImageError("no part of it mirrors another")
    return picture, found


def _find(content: Content, networks: Networks, top: int) -> list[AxisRow]:
    return _rows(*_search(content, networks, top))


def _rows(picture: Picture, found: list[FoundAxis]) -> list[AxisRow]:
    """Without the file's name, which is no part of its content."""
    return [_row(picture, rank, axis) for rank, axis in enumerate(found, 1)]


def _row(picture: Picture, rank: int, axis: FoundAxis) -> AxisRow:
    region = axis.region
    ends = [region.point(0, side * region.length / 2) for side in (-1, 1)]
    (x1, x2), (y1, y2) = (
        [round(min(max(0.0, end[i]), float(size)), 1) for end in ends]
        for i, size in enumerate((picture.width, picture.height))
    )
    return AxisRow("", rank, x1, y1, x2, y2, round(region.width, 1), round(axis.score, 4))
