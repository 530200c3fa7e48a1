"""Image files that have no path of their own."""

import io
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import BinaryIO

from mirrorscope.errors import ImageError
from mirrorscope.images.picture import Picture

MAX_STORED_BYTES = 512 * 2**20


class Stored(ABC):
    """A file in an archive, a table, a bucket or memory."""

    __slots__ = ()
    suffix: str

    @abstractmethod
    def read(self) -> bytes:
        """Its bytes, or an `ImageError`."""

    @property
    def read_group(self) -> tuple[str, int]:
        """Files with the same value, such as one Parquet row group, are best read together."""
        return "", 0

    def open(self, mode: str = "rb") -> BinaryIO:
        return io.BytesIO(self.read())


class Member(Stored):
    """A stored file whose size is known before it is read."""

    __slots__ = ()

    @abstractmethod
    def length(self) -> int: ...


@dataclass(frozen=True)
class Blob(Stored):
    """If `decoded` is a dictionary, the decoder keeps its pictures there."""

    data: bytes = field(repr=False)
    suffix: str = ""
    decoded: dict[object, Picture] | None = field(default=None, repr=False, compare=False)

    def read(self) -> bytes:
        return self.data


def check_stored_size(size: int) -> None:
    if size > MAX_STORED_BYTES:
        raise ImageError(
            f"{size / 2**20:,.0f} MiB is over the limit of {MAX_STORED_BYTES // 2**20} MiB for a "
            "file in an archive or a bucket; unpack or download it first"
        )
