"""Read files, or ranges of them, from a local disk or through fsspec."""

import os
import posixpath
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, BinaryIO

from mirrorscope.errors import ImageError, MirrorscopeError, one_line, require_extra
from mirrorscope.images.stored import Member, check_stored_size

_URL = re.compile(r"[a-z][a-z0-9+]+://", re.IGNORECASE)


def is_url(text: str) -> bool:
    return _URL.match(text) is not None


def without_secrets(url: str) -> str:
    """The URL without its password and query, for tables and messages."""
    return re.sub(r"(?<=://)[^/@]*@|(?<=[^/])\?[^/]*=.*", "", url) if is_url(url) else url


def file_system(url: str) -> tuple[Any, str]:
    import fsspec

    if url.lower().startswith(("s3://", "s3a://")):
        require_extra("s3", "Reading from S3", "s3fs")
    try:
        system, path = fsspec.core.url_to_fs(url)
        system.invalidate_cache()  # An earlier listing would hide new and changed files.
    except (ImportError, ValueError) as error:
        raise MirrorscopeError(
            f"Cannot open {without_secrets(url)}: {one_line(error)}. Check the URL."
        ) from None
    return system, path


@contextmanager
def reading(address: str) -> Iterator[None]:
    """Turn a failure of the disk or the bucket into an error that ends the run."""
    try:
        yield
    except MirrorscopeError:
        raise
    except Exception as error:  # Every fsspec backend has errors of its own.
        reason = one_line(error).replace(address, without_secrets(address))
        raise MirrorscopeError(
            f"Cannot read {without_secrets(address)}: {reason}. Check the path, the connection "
            "and your rights, then run again; finished work is kept."
        ) from None


@dataclass(frozen=True, slots=True)
class Location:
    """An absolute path or a URL, with the size and version that it had when it was listed."""

    address: str
    size: int
    version: str

    @classmethod
    def local(cls, path: Path) -> "Location":
        with reading(str(path)):
            found = path.stat()
        return cls(str(path.absolute()), found.st_size, str(found.st_mtime_ns))

    @property
    def name(self) -> str:
        return posixpath.basename(without_secrets(self.address).replace("\\", "/"))

    def open(self, ahead: int = 2**16) -> BinaryIO:
        """Across a network, each request fetches `ahead` bytes more than were asked for."""
        if not is_url(self.address):
            # This runs for every member of an archive, and pathlib would double its time.
            with reading(self.address):
                found = os.stat(self.address)  # noqa: PTH116
            self._require_unchanged(Location(self.address, found.st_size, str(found.st_mtime_ns)))
            return open(self.address, "rb", buffering=-1 if ahead else 0)  # noqa: PTH123
        system, path = file_system(self.address)
        self._require_unchanged(remote_location(self.address, system.info(path)))
        return system.open(
            path, "rb", **({"block_size": ahead} if ahead else {"cache_type": "none"})
        )

    def read(self, start: int, length: int) -> bytes:
        """One request, since a remote file is kept open. S3 itself then refuses a changed one."""
        with reading(self.address):
            try:
                file = _idle_files(self).pop()
            except IndexError:
                file = self.open(ahead=0)
            try:
                file.seek(start)
                content = file.read(length)
            except Exception:
                file.close()
                self.open().close()  # Says so if the file has changed.
                raise
            if getattr(file, "cache", None) is None:  # Only fsspec's remote files hold no handle.
                file.close()
            else:
                _idle_files(self).append(file)
            return content

    def _require_unchanged(self, now: "Location") -> None:
        if now != self:
            raise MirrorscopeError(f"{self.name} changed while it was being read. Run again.")


@lru_cache(maxsize=4096)
def _idle_files(place: Location) -> list[BinaryIO]:
    return []


def remote_location(url: str, info: dict[str, Any]) -> Location:
    version = next((info[key] for key in ("ETag", "etag", "mtime") if info.get(key)), "")
    return Location(url, info.get("size") or 0, str(version))


@dataclass(frozen=True, slots=True)
class Remote(Member):
    """A file at a URL."""

    place: Location
    suffix: str

    def length(self) -> int:
        return self.place.size

    def read(self) -> bytes:
        check_stored_size(self.place.size)
        system, path = file_system(self.place.address)
        with reading(self.place.address):
            try:
                return system.cat_file(path)
            except FileNotFoundError:
                raise ImageError("file not found; check its path") from None
