"""Labels with one record per image: CSV, xlsx, and Hugging Face's metadata.csv and .jsonl."""

import csv
import io
import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

from mirrorscope.datasets.matching import Matcher
from mirrorscope.datasets.mirror import Mirror
from mirrorscope.datasets.model import Dataset, FlippedCopy, below
from mirrorscope.datasets.objects import box_from_corner, numbers
from mirrorscope.errors import MirrorscopeError
from mirrorscope.images.samples import Annotation, Sample, label_text, table_name
from mirrorscope.images.sources.collection import Collection
from mirrorscope.images.sources.folders import split_in_table
from mirrorscope.storage.spreadsheets import column_names, read_table, read_text

_CAPTIONS = ("text", "caption", "captions", "prompt", "description")
_UNDERSTOOD = {"label", "group", "split", "objects", *_CAPTIONS}
_CATEGORY_KEYS = ("category", "categories", "label", "labels", "category_id")


@dataclass(frozen=True)
class _Record:
    """`values` go by plain column names, and `header` spells these as the file does."""

    table: Path
    line: int
    values: dict[str, Any]
    header: tuple[str, ...]


def read(collection: Collection, tables: Sequence[Path], *, required: bool) -> Dataset | None:
    """None if the tables only list files and labels are not `required`."""
    matcher = Matcher(collection, tables)
    records = [record for table in tables for record in _records(table, matcher)]
    columns = {name for record in records for name in record.values} - {"file", ""}
    if not columns & _UNDERSTOOD:
        if required and matcher.problems:
            raise MirrorscopeError(f"{tables[0]} needs one JSON object a line, with a file_name.")
        if required:
            raise MirrorscopeError(
                f"{tables[0]} has no labels. Give it the columns file,label,group."
            )
        return None
    for record in records:
        where = f"{record.table.name}, line {record.line}"
        # A metadata file names images from its own folder, and other tables from the source's.
        own_first = record.table.stem.casefold() == "metadata" or collection.root is None
        bases = [
            record.table.parent if own_first else collection.root or Path(),
            record.table.parent,
        ]
        position = matcher.find(str(record.values["file"]).strip(), bases, where)
        if position is None:
            continue
        sample = _labelled(collection.samples[position], record, columns, matcher, where)
        known = matcher.matched.setdefault(position, sample)
        if (known.label, known.group) == (
            sample.label,
            sample.group,
        ) and known.record.values != record.values:
            matcher.note(sample.name, f"{where}: a second row for this image, which is not used")
        for column in ("label", "group"):
            if getattr(known, column) != getattr(sample, column):
                nothing: dict[str, Any] = {column: None}
                matcher.matched[position] = known = replace(known, **nothing)
                matcher.note(sample.name, f"{where}: a second {column}, so none is used")
    return matcher.dataset(
        tables[0].name,
        write_labels=partial(_write, collection.common_folder()),
        unmirrored_columns=(*sorted(columns - _UNDERSTOOD), *_other_object_keys(records)),
        labels_in_folders=not columns & {"label", "objects"},
    )


def _other_object_keys(records: Sequence[_Record]) -> list[str]:
    described = (record.values.get("objects") for record in records)
    keys = {key for objects in described if isinstance(objects, dict) for key in objects}
    return [f"objects.{key}" for key in sorted(keys - {"bbox", "id", "area", *_CATEGORY_KEYS})]


def _records(table: Path, matcher: Matcher) -> Iterator[_Record]:
    if table.suffix.lower() != ".jsonl":
        yield from (_Record(table, row.line, row.cells, row.header) for row in read_table(table))
        return
    for line, text in enumerate(io.StringIO(read_text(table), newline=None), 1):
        if not text.strip():
            continue
        try:
            entry = json.loads(text)
        except (ValueError, RecursionError):
            entry = None
        if isinstance(entry, dict) and "file" in (names := column_names(entry)):
            yield _Record(table, line, dict(zip(names, entry.values(), strict=True)), tuple(entry))
        else:
            matcher.note(table.name, f"line {line}: not a JSON object with a file_name")


def _labelled(
    sample: Sample, record: _Record, columns: set[str], matcher: Matcher, where: str
) -> Sample:
    values = record.values
    label = values.get("label") if columns & {"label", "objects"} else sample.label
    objects = _objects(values.get("objects"), where)
    if isinstance(label, list | dict):
        matcher.note(sample.name, f"{where}: several labels, where one is expected")
        label = None
    if "objects" in columns and (objects is None or any(o.box is None for o in objects)):
        matcher.note(sample.name, f"{where}: objects needs a bbox of 4 numbers for each category")
    return replace(
        sample,
        label=label_text(label) or None,
        group=label_text(values.get("group")) or None,
        split=split_in_table(label_text(values.get("split"))) or sample.split,
        caption=" ".join(label_text(values.get(name)) for name in _CAPTIONS).strip() or None,
        objects=objects,
        targets={
            name: number[0]
            for name in sorted(columns - _UNDERSTOOD)
            if (number := numbers([values.get(name)]))
        },
        record=record,
    )


def _category_key(objects: dict[str, Any]) -> str:
    return next((key for key in _CATEGORY_KEYS if key in objects), "")


def _objects(objects: Any, where: str) -> tuple[Annotation, ...] | None:
    """Hugging Face's layout: lists of boxes (x, y, width, height) and of their categories."""
    try:
        pairs = zip(objects[_category_key(objects)], objects["bbox"], strict=True)
        return tuple(
            Annotation(label_text(name) or None, box_from_corner(box), where) for name, box in pairs
        )
    except (KeyError, TypeError, ValueError):
        return None


def _write(
    root: Path, copies: Sequence[FlippedCopy], mirror: Mirror, out: Path
) -> dict[Path, bytes]:
    entries: dict[Path, list[dict[str, Any]]] = defaultdict(list)
    for copy in copies:
        if (record := copy.sample.record) is None:
            continue
        table = below(root, record.table)
        table = table.with_suffix(".jsonl" if table.suffix.lower() == ".jsonl" else ".csv")
        table = table if copy.path.is_relative_to(table.parent) else Path(table.name)
        values = dict(record.values)
        values["file"] = table_name(str(PurePosixPath(copy.path.relative_to(table.parent))))
        if copy.sample.label is not None and "label" in values:
            values["label"] = _swapped(values["label"], mirror)
        if copy.sample.objects is not None:
            objects, key = values["objects"], _category_key(values["objects"])
            values["objects"] = {
                **objects,
                key: [_swapped(name, mirror) for name in objects[key]],
                "bbox": [mirror.corner_and_size(box, copy.frame) for box in objects["bbox"]],
            }
        spelled = dict(zip(column_names(record.header), record.header, strict=True))
        entries[table].append({spelled[name]: value for name, value in values.items() if name})
    return {table: _encode(table, rows) for table, rows in entries.items()}


def _swapped(label: Any, mirror: Mirror) -> Any:
    """The label that it becomes, still a number if it was one."""
    name = mirror.labels[label_text(label)]
    if name == label_text(label):
        return label
    return int(name) if isinstance(label, int | float) and name.isdecimal() else name


def _encode(table: Path, rows: list[dict[str, Any]]) -> bytes:
    if table.suffix == ".jsonl":
        return "".join(json.dumps(row) + "\n" for row in rows).encode()
    text = io.StringIO(newline="")
    writer = csv.DictWriter(text, list(dict.fromkeys(name for row in rows for name in row)))
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue().encode()
