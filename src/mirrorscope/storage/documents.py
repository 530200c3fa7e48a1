"""JSON files, each with a format version."""

import json
from collections.abc import Mapping
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeVar

from mirrorscope._version import __version__
from mirrorscope.errors import MirrorscopeError, one_line
from mirrorscope.storage.formats import FORMATS
from mirrorscope.storage.nesting import parse_json

Record = TypeVar("Record")


def encode_document(kind: str, content: Mapping[str, Any]) -> bytes:
    document = {"format": FORMATS[kind], "kind": kind, **content}
    text = json.dumps(document, indent=2, ensure_ascii=False, allow_nan=False) + "\n"
    return text.encode(errors="backslashreplace")  # A file name may hold bytes that are no UTF-8.


def decode_document(data: bytes, kind: str, path: Path) -> dict[str, Any]:
    try:
        document = parse_json(data)
    except ValueError as error:
        raise MirrorscopeError(f"{path} is not valid JSON: {one_line(error)}. Repair it.") from None
    if not isinstance(document, dict) or "format" not in document:
        raise MirrorscopeError(f'{path} has no "format" key. Pass a mirrorscope {kind} file.')
    if document.get("kind", kind) != kind:
        raise MirrorscopeError(f"{path} is of kind {document['kind']!r}. Pass a {kind} file.")
    if document["format"] not in range(1, FORMATS[kind] + 1):
        raise MirrorscopeError(
            f"{path} has format {document['format']!r}, and this version reads format "
            f"{FORMATS[kind]}. Upgrade mirrorscope."
        )
    return document


def read_stored(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise MirrorscopeError(f"Cannot read {path}: {one_line(error)}. Check the path.") from None


def read_document(path: Path, kind: str) -> dict[str, Any]:
    return decode_document(read_stored(path), kind, path)


def encode_record(kind: str, record: Any, **more: Any) -> bytes:
    """A dataclass as a document, with any `more` keys after its own."""
    return encode_document(kind, {**asdict(record), **more})


def load_record(kind: str, record_type: type[Record], path: Path) -> Record:
    return as_record(record_type, read_document(path, kind), path)


def as_record(record_type: type[Record], content: Any, path: Path) -> Record:
    """Stored values as a dataclass, checked against its annotations."""
    from pydantic import TypeAdapter, ValidationError

    try:
        return TypeAdapter(record_type).validate_python(content)
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"])) or "its content"
        raise MirrorscopeError(
            f"{path} is damaged at {where}: {first['msg']}. Repair it."
        ) from None


def installed_versions(*libraries: str) -> dict[str, str]:
    """For the `versions` of a stored result."""
    return {"mirrorscope": __version__, **{name: version(name) for name in libraries}}
