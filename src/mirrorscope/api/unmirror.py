"""`unmirror` and its result."""

import os
import shutil
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from mirrorscope._version import __version__
from mirrorscope.api.detect import DetectResult
from mirrorscope.api.tables import Tabled
from mirrorscope.engine.startup import running_engine
from mirrorscope.errors import ImageError, UsageError
from mirrorscope.images.lossless.reflect import reflected_file
from mirrorscope.images.samples import table_name
from mirrorscope.images.sources.collection import PathLike
from mirrorscope.storage.atomic import check_writable, write_file
from mirrorscope.workflows.unmirror import SourceFolder, read_verdicts


@dataclass(frozen=True)
class UnmirrorRow:
    """What was `changed` in the copy, "orientation tag" or "pixels", or why there is no copy."""

    file: str
    changed: str | None = None
    error: str | None = None


@dataclass(frozen=True)
class UnmirrorResult(Tabled):
    """A row for each file whose verdict is "mirrored"."""

    _KIND, _ROW = "correction", UnmirrorRow

    rows: tuple[UnmirrorRow, ...]
    settings: dict[str, bool] | None = None
    versions: dict[str, str] | None = None


def unmirror(
    table: DetectResult | PathLike,
    *,
    source: PathLike,
    out: PathLike,
    force: bool = False,
    dry_run: bool = False,
    workers: int | None = None,
    progress: bool = False,
) -> UnmirrorResult:
    """Write a corrected copy of each file whose verdict is "mirrored", without loss.

    Originals are never changed. A file that cannot be corrected gets a row with the reason.

    Args:
        table: The result of `detect`, or a file with the columns `file` and `verdict`.
        source: The folder that holds the files. A row that points outside it is refused.
        out: The folder for the copies, which keep their names and subfolders.
        force: Whether to overwrite copies that exist.
        dry_run: Check everything, and write nothing.
        workers: The number of threads; by default one per core.
        progress: Whether to draw a progress bar on a terminal.
    """
    folder, target = SourceFolder(Path(source)), Path(out)
    if folder.path.resolve().is_relative_to(target.resolve()):
        raise UsageError(f"Copies in {out} could replace originals. Choose a separate folder.")
    if isinstance(table, DetectResult):
        verdicts = [(row.file, str(row.verdict or "")) for row in table.rows]
    else:
        verdicts = read_verdicts(Path(table))
    said: dict[Path, set[str]] = defaultdict(set)
    refused = []
    for file, verdict in verdicts:
        try:
            said[folder.locate(file)].add(verdict)
        except ImageError as error:
            refused += [UnmirrorRow(table_name(file), error=str(error))] * (verdict == "mirrored")
    chosen = [path for path, verdicts in said.items() if "mirrored" in verdicts]
    if chosen and not dry_run:
        check_writable([target / ".probe"])

    def correct(path: Path) -> str:
        copy = target / path
        if "original" in said[path]:
            raise ImageError("the table calls it both mirrored and original; keep one row")
        if os.path.lexists(copy) and folder.holds(copy):
            raise ImageError("its copy would replace a file in the source; choose another --out")
        if os.path.lexists(copy) and not force:
            raise ImageError("its copy exists already; use --force to replace it")
        content, changed = reflected_file(folder.path / path)
        if not dry_run:
            write_file(copy, content)
            with suppress(OSError):  # Archives are often sorted by the files' dates.
                shutil.copystat(folder.path / path, copy)
        return changed

    with running_engine(workers, progress) as engine:
        results = zip(chosen, engine.map("Correcting", correct, chosen), strict=True)
        rows = [
            UnmirrorRow(
                table_name(path.as_posix()), *((r, None) if isinstance(r, str) else (None, str(r)))
            )
            for path, r in results
        ]
    return UnmirrorResult(
        (*rows, *refused), {"force": force, "dry_run": dry_run}, {"mirrorscope": __version__}
    )
