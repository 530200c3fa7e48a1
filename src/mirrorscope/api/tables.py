"""What results that come as one table have in common."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, ClassVar, Self

from mirrorscope.images.sources.collection import PathLike
from mirrorscope.storage import tables
from mirrorscope.storage.atomic import check_writable, write_file
from mirrorscope.storage.documents import as_record


@dataclass(frozen=True)
class Tabled:
    """A notebook shows the start of the table."""

    _KIND: ClassVar[str]
    _ROW: ClassVar[type[Any]]

    rows: tuple[Any, ...]

    def save(self, path: PathLike) -> None:
        """Write a `.csv`, `.json` or `.parquet` file."""
        about = asdict(replace(self, rows=()))
        del about["rows"]
        content = tables.encode_table(
            Path(path), self._KIND, self._ROW, self.rows, about, omit=self._unused()
        )
        write_file(Path(path), content)

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Read a file that `save` wrote."""
        rows, about = tables.read_table(Path(path), cls._KIND, cls._ROW)
        return as_record(cls, {**about, "rows": rows}, Path(path))

    @classmethod
    def _check_writable(cls, path: PathLike | None, *inputs: Path | None) -> None:
        if path is not None:
            tables.check_suffix(Path(path))
            check_writable([Path(path)], inputs=inputs)

    def _unused(self) -> tuple[str, ...]:
        """Columns to leave out."""
        return ()

    def _repr_html_(self) -> str:
        from mirrorscope.report.pages import table_html

        return table_html(*tables.as_cells(self._ROW, self.rows, omit=self._unused()))
