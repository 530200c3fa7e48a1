"""Read which files to correct from a table of verdicts, and keep its paths inside the source."""

import os
from pathlib import Path

from mirrorscope.chirality.evidence.verdicts import DetectRow
from mirrorscope.errors import ImageError, MirrorscopeError
from mirrorscope.storage import tables
from mirrorscope.storage.paths import FileFinder, absolute, with_slashes
from mirrorscope.storage.spreadsheets import read_table

_VERDICTS = ("mirrored", "original", "unsure", "")


def read_verdicts(path: Path) -> list[tuple[str, str]]:
    """Pairs of a file and its verdict, from `detect`, the review page or a spreadsheet."""
    if path.suffix.lower() in (".json", ".parquet"):
        return [
            (r.file, r.verdict or "") for r in tables.read_table(path, "detection", DetectRow)[0]
        ]
    rows = read_table(path)
    if rows and "verdict" not in rows[0].cells:
        raise MirrorscopeError(
            f"{path} has no 'verdict' column. Use a table from detect or its review page."
        )
    for row in rows:
        if row.cells["file"] and row.cells["verdict"].casefold() not in _VERDICTS:
            raise MirrorscopeError(
                f"{path}, line {row.line}: {row.cells['verdict']!r} is no verdict. "
                "Write mirrored, original or unsure."
            )
    return [
        (row.cells["file"], row.cells["verdict"].casefold()) for row in rows if row.cells["file"]
    ]


class SourceFolder:
    def __init__(self, folder: Path) -> None:
        if not folder.is_dir():
            raise MirrorscopeError(f"{folder} is not a folder. Give the one that holds the photos.")
        self.path, self._finder = Path(absolute(folder)), FileFinder()

    def holds(self, path: Path) -> bool:
        return Path(os.path.realpath(path)).is_relative_to(self.path.resolve())

    def locate(self, written: str) -> Path:
        """The path below the folder. A row may also name it as `detect` was given it."""
        if "\0" in written:
            raise ImageError("not a valid path")
        path = Path(absolute(self._finder.find(self.path, written)))
        as_given = Path(absolute(Path(with_slashes(written))))
        if not os.path.lexists(path) and as_given.is_relative_to(self.path):
            path = as_given
        real = Path(os.path.realpath(path))
        if not self.holds(real):
            raise ImageError("it points outside the source folder, so it is refused")
        return (
            path.relative_to(self.path)
            if path.is_relative_to(self.path)
            else real.relative_to(self.path.resolve())
        )
