"""`export` and its result."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from mirrorscope.datasets.loading import load_dataset
from mirrorscope.engine.startup import running_engine
from mirrorscope.images.sources.collection import Source
from mirrorscope.policy.rules import FlipPolicy
from mirrorscope.storage.documents import load_record
from mirrorscope.storage.paths import PathLike
from mirrorscope.workflows.export import RECORD, ExportSummary, write_copies


@dataclass(frozen=True)
class ExportResult(ExportSummary):
    """`left_out` counts the images that got no copy, by reason; `skipped` could not be used."""

    @classmethod
    def load(cls, folder: PathLike) -> Self:
        """Read the record that `export` leaves in its folder."""
        return load_record("export", cls, Path(folder, RECORD))


def export(
    source: Source,
    *,
    policy: FlipPolicy | PathLike,
    out: PathLike,
    labels: PathLike | None = None,
    workers: int | None = None,
    progress: bool = False,
) -> ExportResult:
    """Write the flipped and relabelled copies that a policy permits, in the source's own format.

    Validation and test images get no copy, nor do those whose caption names a direction.

    Args:
        source: The images, as for `audit`. They must be files.
        policy: A policy, or the path of one.
        out: A new or empty folder outside the source.
        labels: The labels, as for `audit`.
        workers: The number of threads; by default one per core.
        progress: Whether to draw a progress bar on a terminal.
    """
    policy = policy if isinstance(policy, FlipPolicy) else FlipPolicy.load(policy)
    dataset = load_dataset(source, labels, strict=True)
    with running_engine(workers, progress) as engine:
        return ExportResult(**vars(write_copies(dataset, policy, Path(out), engine)))
