"""Read the files that people give as labels."""

import codecs
import re
from pathlib import Path

import chardet

from mirrorscope.errors import MirrorscopeError, UsageError, one_line

MAX_TEXT_BYTES = 1024**3

# Label files are too short for any other encoding to be told apart, so the user names it.
_USUAL = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
_WORD_IN_ANOTHER_SCRIPT = re.compile(rb"(?<![A-Za-z])[\x80-\xff]{2}(?![A-Za-z])|[\x80-\xff]{3}")


def check_encoding(encoding: str | None) -> None:
    try:
        b"a".decode(codecs.lookup(encoding or "utf-8").name, "ignore")
    except LookupError:
        raise UsageError(
            f"Unknown encoding {encoding!r}. Use a name such as utf-8, cp1251, shift_jis or gbk."
        ) from None


def read_bytes(path: Path) -> bytes:
    try:
        if path.stat().st_size > MAX_TEXT_BYTES:
            raise MirrorscopeError(f"{path} is larger than the limit of 1 GiB. Split it.")
        return path.read_bytes()
    except OSError as error:
        raise MirrorscopeError(f"Cannot read {path}: {one_line(error)}. Check the path.") from None


def read_text(path: Path, encoding: str | None = None) -> str:
    return as_text(read_bytes(path), path, encoding)


def as_text(data: bytes, path: Path, encoding: str | None = None) -> str:
    name = (
        encoding
        or chardet.detect(data, max_bytes=len(data) + 1, include_encodings=_USUAL)["encoding"]
    )
    try:
        if name == "Windows-1252" and not encoding and _WORD_IN_ANOTHER_SCRIPT.search(data):
            raise UnicodeError
        return data.decode(name or "utf-8").lstrip("\ufeff")
    except UnicodeError:
        raise MirrorscopeError(
            f"{path} is not text in {encoding or 'UTF-8, UTF-16 or Windows-1252'}. Save it as "
            "UTF-8, or name its encoding, as in --encoding cp1251, shift_jis or gbk."
        ) from None
