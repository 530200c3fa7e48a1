"""`agree` and its result."""

from dataclasses import asdict, dataclass, field
from pathlib import Path

from mirrorscope.api.progress import running_engine
from mirrorscope.errors import require_at_least
from mirrorscope.images.reflections import Axis
from mirrorscope.images.sources import PathLike, Source, collect
from mirrorscope.ratings.findings import AgreementSummary, RatedImage, SweepRow
from mirrorscope.ratings.reading import read_ratings
from mirrorscope.ratings.sweep import compare
from mirrorscope.report.agreement_page import agreement_lines, agreement_page
from mirrorscope.report.pages import framed
from mirrorscope.storage.atomic import check_writable, write_files
from mirrorscope.storage.documents import (
    as_record,
    check_own_folder,
    encode_document,
    read_document,
    read_stored,
)
from mirrorscope.storage.tables import encode_csv, read_csv
from mirrorscope.symmetry import mapping
from mirrorscope.symmetry.mapping import RatingMapping
from mirrorscope.symmetry.settings import Preset, SymmetrySettings, choose_settings

_KIND = "agreement"
_FILES = ("sweep.csv", "images.csv", "mapping.json", "report.html", "summary.json")


@dataclass(frozen=True)
class AgreementResult:
    """`print` gives the findings, and a notebook shows the report."""

    summary: AgreementSummary
    sweep: tuple[SweepRow, ...] = field(repr=False)
    images: tuple[RatedImage, ...] = field(repr=False)
    mapping: RatingMapping = field(repr=False)
    report_html: str = field(repr=False)

    def save(self, folder: PathLike) -> None:
        """Write the report, the summary, the tables and the mapping into a folder."""
        contents = (
            encode_csv(SweepRow, self.sweep),
            encode_csv(RatedImage, self.images),
            encode_document(mapping.KIND, asdict(self.mapping)),
            self.report_html.encode(),
            encode_document(_KIND, asdict(self.summary)),
        )
        write_files({Path(folder, name): data for name, data in zip(_FILES, contents, strict=True)})

    @classmethod
    def load(cls, folder: PathLike) -> "AgreementResult":
        """Read a folder that `save` or the `agree` command wrote."""
        sweep, images, curve, report, summary = (Path(folder, name) for name in _FILES)
        return cls(
            as_record(AgreementSummary, read_document(summary, _KIND), summary),
            read_csv(SweepRow, sweep),
            read_csv(RatedImage, images),
            mapping.load_mapping(curve),
            read_stored(report).decode(errors="replace"),
        )

    def __str__(self) -> str:
        return "\n".join(agreement_lines(self.summary))

    def _repr_html_(self) -> str:
        return framed(self.report_html)


def agree(
    source: Source,
    *,
    ratings: PathLike,
    out: PathLike | None = None,
    axis: Axis = SymmetrySettings.axis,
    preset: Preset = "default",
    backbone: str | None = None,
    layer: str | None = None,
    grid: int | None = None,
    size: int | None = None,
    weights: PathLike | None = None,
    seed: int = 0,
    workers: int | None = None,
    progress: bool = False,
) -> AgreementResult:
    """Compare symmetry scores with people's ratings, at every layer and grid of one network.

    `ratings` is a table of `file,rater,rating`, of `file,rating`, or of `file` and a column per
    rater. `out` is a folder to save the result to, and `seed` decides the folds and the halves of
    the raters. The other options are those of `score_symmetry`, and name the setting that is
    reported beside the sweep.
    """
    settings = choose_settings(axis, preset, backbone, layer, size, grid)
    require_at_least("seed", seed, 0)
    collection = collect(source)
    table = read_ratings(Path(ratings), collection)
    if out is not None:
        check_own_folder(Path(out), _KIND)
        check_writable(
            [Path(out, name) for name in _FILES], inputs=[Path(ratings), *collection.tables]
        )
    with running_engine(workers, progress) as engine:
        found = compare(
            table, collection.title, settings, Path(weights) if weights else None, engine, seed
        )
    result = AgreementResult(
        found.summary, found.sweep, found.images, found.mapping, agreement_page(found)
    )
    if out is not None:
        result.save(out)
    return result
