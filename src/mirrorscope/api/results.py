"""What results that come as a folder with a report have in common."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, ClassVar, TypeVar

from mirrorscope.images.sources.collection import PathLike
from mirrorscope.report.pages import framed
from mirrorscope.storage.atomic import check_writable, write_files
from mirrorscope.storage.documents import (
    as_record,
    check_own_folder,
    encode_document,
    read_document,
    read_stored,
)

Summary = TypeVar("Summary")


@dataclass(frozen=True)
class Reported:
    """A notebook shows the report."""

    _KIND: ClassVar[str]
    _TABLES: ClassVar[tuple[str, ...]] = ()

    summary: Any
    report_html: str = field(repr=False)

    def save(self, folder: PathLike) -> None:
        """Write the report, the summary and any tables into a folder."""
        write_files({Path(folder, name): content for name, content in self._files().items()})

    def _files(self) -> dict[str, bytes]:
        return {
            **self._tables(),
            "report.html": self.report_html.encode(),
            "summary.json": encode_document(self._KIND, asdict(self.summary)),
        }

    def _tables(self) -> Mapping[str, bytes]:
        return {}

    @classmethod
    def _check_writable(cls, folder: PathLike | None, *inputs: Path) -> None:
        if folder is not None:
            check_own_folder(Path(folder), cls._KIND)
            names = ("report.html", "summary.json", *cls._TABLES)
            check_writable([Path(folder, name) for name in names], inputs=inputs)

    @classmethod
    def _stored(cls, folder: PathLike, summary_type: type[Summary]) -> tuple[Summary, str]:
        path = Path(folder, "summary.json")
        summary = as_record(summary_type, read_document(path, cls._KIND), path)
        return summary, read_stored(Path(folder, "report.html")).decode(errors="replace")

    def _repr_html_(self) -> str:
        return framed(self.report_html)
