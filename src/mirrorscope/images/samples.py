"""The images of a collection, before any is decoded."""

from dataclasses import dataclass

from mirrorscope.images.decode import Content


@dataclass(frozen=True, eq=False)
class Sample:
    name: str
    content: Content
    label: str | None = None
    group: str | None = None
    split: str | None = None


@dataclass(frozen=True)
class Problem:
    """Something in a labels file that was left out. `file` is the image or table concerned."""

    file: str
    reason: str


def table_name(path: str) -> str:
    """A path as it stands in tables: valid Unicode that no spreadsheet takes for a formula."""
    text = path.encode("utf-8", "backslashreplace").decode()
    return f"./{text}" if text.startswith(("=", "+", "-", "@", "\t", "\r")) else text
