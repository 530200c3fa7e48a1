"""Read a table of files the way spreadsheets save it."""

import csv
import io
import re
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from mirrorscope.errors import MirrorscopeError, one_line

TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx")
MAX_TEXT_BYTES = 1024**3

_HEADER_SEARCH_ROWS = 50
_FILE_COLUMNS = ("file", "file_name", "filename", "file_path", "filepath", "image_path", "path")
_SYNONYMS = {
    "file": (*_FILE_COLUMNS, "image"),
    "label": ("label", "class", "class_name", "category", "labels"),
    "group": ("group", "group_id"),
}
_DECIMAL_COMMA = re.compile(r"-?\d+(,\d+)?")


@dataclass(frozen=True)
class Row:
    """`cells` maps lower-case column names to text without surrounding spaces.

    `header` has the names as the file spells them.
    """

    line: int
    cells: dict[str, str]
    header: tuple[str, ...]


def read_bytes(path: Path) -> bytes:
    try:
        if path.stat().st_size > MAX_TEXT_BYTES:
            raise MirrorscopeError(f"{path} is larger than the limit of 1 GiB. Split it.")
        return path.read_bytes()
    except OSError as error:
        raise MirrorscopeError(f"Cannot read {path}: {one_line(error)}. Check the path.") from None


def read_text(path: Path) -> str:
    return _as_text(read_bytes(path), path)


def read_table(path: Path) -> list[Row]:
    """The rows below the first row that names a `file` column."""
    data = read_bytes(path)
    readings = _sheets(data, path) if data.startswith(b"PK\x03\x04") else _dialects(data, path)
    best: tuple[list[str], Iterator[tuple[int, list[str]]]] | None = None
    for records in readings:
        header = _find_header(records)
        if header and (best is None or _known(header) > _known(best[0])):
            best = header, records
    if best is None:
        raise MirrorscopeError(
            f"{path} has no 'file' column. Give it a header row such as file,label,group."
        )
    try:
        return _rows(*best, path)
    except csv.Error as error:
        raise MirrorscopeError(f"{path} is damaged: {error}. Check its quotation marks.") from None


def _as_text(data: bytes, path: Path) -> str:
    # Left to guess freely, the library misreads short files, even ones in valid UTF-8.
    with suppress(UnicodeDecodeError):
        if b"\0" not in data[:2]:
            return data.decode("utf-8-sig")
    from charset_normalizer import from_bytes

    encodings = ["utf_16", "utf_16_le", "utf_32", "cp1252"]
    match = from_bytes(data, cp_isolation=encodings, threshold=1.0).best()
    if match is None:
        raise MirrorscopeError(f"{path} is in an unknown text encoding. Save it as UTF-8.")
    return str(match).lstrip("\ufeff")


def _dialects(data: bytes, path: Path) -> Iterator[Iterator[tuple[int, list[str]]]]:
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise MirrorscopeError(f"{path} is an old or locked Excel file. Save it as CSV or xlsx.")
    text = _as_text(data, path)

    def records(delimiter: str) -> Iterator[tuple[int, list[str]]]:
        lines = io.StringIO(text, newline="")
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        return ((reader.line_num, cells) for cells in reader)

    return map(records, ",;\t|")


def _sheets(data: bytes, path: Path) -> Iterator[Iterator[tuple[int, list[str]]]]:
    import openpyxl

    try:
        if sum(m.file_size for m in zipfile.ZipFile(io.BytesIO(data)).infolist()) > MAX_TEXT_BYTES:
            raise ValueError("it unpacks to more than 1 GiB")
        book = openpyxl.load_workbook(io.BytesIO(data), data_only=True)
    except Exception as error:  # A damaged workbook fails in zip, XML or openpyxl code.
        raise MirrorscopeError(f"Cannot read {path}: {one_line(error)}. Save it as CSV.") from None
    for sheet in book.worksheets:
        if sheet.sheet_state == "visible":
            yield enumerate(([_shown(cell) for cell in row] for row in sheet.iter_rows()), 1)


def _shown(cell: Any) -> str:
    """A cell's value, with the leading zeros that its format displays."""
    value = cell.value
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if isinstance(value, int) and re.fullmatch("0+", cell.number_format or ""):
        return str(value).zfill(len(cell.number_format))
    return "" if value is None else str(value)


def column_names(names: Iterable[str]) -> list[str]:
    """Names in lower case, with the usual synonyms of file, label and group resolved."""
    plain = [re.sub(r"[\s-]+", "_", name.strip().casefold()) for name in names]
    for meaning, synonyms in _SYNONYMS.items():
        found = next((synonym for synonym in synonyms if synonym in plain), None)
        if found is not None:
            plain[plain.index(found)] = meaning
    return plain


def _find_header(records: Iterator[tuple[int, list[str]]]) -> list[str] | None:
    headers = (cells for _, cells in islice(records, _HEADER_SEARCH_ROWS))
    try:
        return next((names for names in headers if "file" in column_names(names)), None)
    except csv.Error:
        return None


def _known(header: list[str]) -> int:
    return len(_SYNONYMS.keys() & column_names(header))


def _rows(spelled: list[str], records: Iterator[tuple[int, list[str]]], path: Path) -> list[Row]:
    header, names = column_names(spelled), tuple(name.strip() for name in spelled)
    for name in _SYNONYMS:
        if header.count(name) > 1:
            raise MirrorscopeError(f"{path} has two columns named '{name}'. Remove one.")
    rows = []
    for line, record in records:
        cells = [cell.strip() for cell in record]
        comment = bool(cells) and cells[0].startswith("# ") and not any(cells[1:])
        if not any(cells) or comment or _repeats(header, cells):
            continue
        if len(header) == 1:
            # A bare list of names is seldom quoted.
            cells = [",".join(record).strip().rstrip(",;")]
        elif any(cells[len(header) :]):
            raise MirrorscopeError(
                f"{path}, line {line}: more cells than the header has columns. "
                "Put quotation marks around values that contain the separator."
            )
        cells += [""] * (len(header) - len(cells))
        rows.append(Row(line, dict(zip(header, cells, strict=False)), names))
    for name in set(header) - {"file"}:
        if all(_DECIMAL_COMMA.fullmatch(row.cells[name] or "0") for row in rows):
            for row in rows:
                row.cells[name] = row.cells[name].replace(",", ".")
    return rows


def _repeats(header: list[str], cells: list[str]) -> bool:
    """Tables joined end to end repeat their header."""
    named = (
        len(cells) == len(header) and cells[header.index("file")].casefold() in _SYNONYMS["file"]
    )
    return named and column_names(cells) == header
