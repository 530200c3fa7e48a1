"""Give a collection's images the labels and groups of a table."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from mirrorscope.errors import MirrorscopeError
from mirrorscope.images.folders import split_named
from mirrorscope.images.paths import FileIndex
from mirrorscope.images.samples import Problem, Sample
from mirrorscope.images.sources import Collection
from mirrorscope.images.tables import Row, read_table


@dataclass(frozen=True)
class Dataset:
    """Labelled samples. `label_files` are the files that the labels came from."""

    samples: list[Sample]
    title: str
    problems: tuple[Problem, ...] = ()
    label_files: tuple[Path, ...] = ()


def label(collection: Collection, labels: Path | None) -> Dataset:
    """Use `labels`, else the source's own columns, else a `labels.csv` on top, else the folders."""
    if labels is not None:
        return _from_rows(collection, labels, read_table(labels), required=True)
    beside = [collection.root / "labels.csv"] if collection.root else []
    for table in collection.tables[:1] or filter(Path.is_file, beside):
        try:
            return _from_rows(collection, table, read_table(table), required=False)
        except MirrorscopeError as error:
            unused = Problem(table.name, f"not used for labels: {error}")
            return Dataset(collection.samples, collection.title, (unused,), (table,))
    return Dataset(collection.samples, collection.title)


def _from_rows(collection: Collection, table: Path, rows: list[Row], *, required: bool) -> Dataset:
    columns = {"label", "group", "split"} & (rows[0].cells.keys() if rows else set())
    if not columns:
        if required:
            raise MirrorscopeError(f"{table} has no labels. Give it the columns file,label,group.")
        return Dataset(collection.samples, collection.title, (), (table,))
    matched, problems = _match(collection, table, rows, columns)
    if not matched:
        raise MirrorscopeError(
            f"No row of {table} names one of the images (the first is {rows[0].cells['file']!r}). "
            "Write the paths relative to the image folder."
        )
    samples = []
    for position, sample in enumerate(collection.samples):
        if position not in matched:
            problems.append(Problem(sample.name, f"has no row in {table.name}"))
        cells = matched.get(position, {})
        samples.append(
            replace(
                sample,
                label=(cells.get("label") or None) if "label" in columns else sample.label,
                group=cells.get("group") or None,
                split=split_named(cells.get("split", "")) or sample.split,
            )
        )
    return Dataset(samples, collection.title, tuple(problems), (table,))


def _match(
    collection: Collection, table: Path, rows: Iterable[Row], columns: set[str]
) -> tuple[dict[int, dict[str, str]], list[Problem]]:
    index = FileIndex(collection.paths())
    bases = [base for base in (collection.root, table.parent, Path()) if base is not None]
    # Images held in memory have no path, and go by their names: #0, #1 and so on.
    by_name = {sample.name: [position] for position, sample in enumerate(collection.samples)}
    matched: dict[int, dict[str, str]] = {}
    problems = []
    for row in rows:
        written, where = row.cells["file"], f"{table.name}, line {row.line}"
        found = by_name.get(written) or index.matches(written, bases)
        if len(found) != 1:
            fault = "fits several images; write its folder too" if found else "no such image"
            problems.append(Problem(written, f"{where}: {fault}"))
            continue
        known = matched.setdefault(found[0], dict(row.cells))
        for column in sorted(columns):
            if known[column] != row.cells[column]:
                known[column] = ""
                problems.append(Problem(written, f"{where}: a second {column}, so none is used"))
    return matched, problems
