"""List the images in zip files and WebDataset tar shards, to be read in place."""

import io
import json
import struct
import tarfile
import zipfile
from collections import defaultdict
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import BinaryIO

from mirrorscope.errors import ImageError, MirrorscopeError, one_line
from mirrorscope.images.folders import is_junk
from mirrorscope.images.formats import has_image_suffix, may_hold_labels
from mirrorscope.images.places import Place, reading
from mirrorscope.images.samples import Listing, Sample, label_text
from mirrorscope.images.stored import Member, check_stored_size

_ZIP_HEADER = 30
_ENCRYPTED = 0x1
_SIDECARS, _MOST_SIDECAR = ("cls", "txt", "json"), 2**20


@dataclass(frozen=True, slots=True)
class TarMember(Member):
    archive: Place
    start: int
    size: int
    suffix: str

    def length(self) -> int:
        return self.size

    def read(self) -> bytes:
        check_stored_size(self.size)
        return self.archive.read(self.start, self.size)


@dataclass(frozen=True, slots=True)
class ZipMember(Member):
    archive: Place
    entry: zipfile.ZipInfo
    suffix: str

    def length(self) -> int:
        return max(self.entry.file_size, self.entry.compress_size)

    def read(self) -> bytes:
        entry = self.entry
        check_stored_size(self.length())
        if entry.flag_bits & _ENCRYPTED:
            raise ImageError("it has a password; unpack the archive first")
        # Other methods cannot be stopped from unpacking to more than they declare.
        if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise ImageError("packed by a method other than deflate; unpack the archive first")
        with reading(self.archive.address), self.archive.open() as file:
            file.seek(entry.header_offset)
            header = file.read(_ZIP_HEADER).ljust(_ZIP_HEADER)
            file.seek(sum(struct.unpack("<26xHH", header)), io.SEEK_CUR)
            packed = io.BytesIO(file.read(entry.compress_size))
        try:
            return zipfile.ZipExtFile(packed, "r", entry).read(entry.file_size + 1)
        except Exception as error:  # zipfile and zlib share no base.
            raise ImageError(f"damaged in the archive ({one_line(error)}); copy it again") from None


def _inner_path(name: str) -> PurePosixPath | None:
    """None for junk. No name leads out of the archive, since drawings are saved under it."""
    parts = [part for part in name.replace("\\", "/").split("/") if part not in ("", ".", "..")]
    return PurePosixPath(*parts) if parts and not any(map(is_junk, parts)) else None


def _damaged(archive: Place, reason: str) -> MirrorscopeError:
    return MirrorscopeError(
        f"{archive.name} is cut short or damaged ({reason}). Copy or download it again."
    )


def list_zip(archive: Place) -> Listing:
    with reading(archive.address), archive.open() as file:
        try:
            entries = zipfile.ZipFile(file).infolist()
        except zipfile.BadZipFile as error:
            raise _damaged(archive, one_line(error)) from None
    found = Listing()
    for entry in entries:
        if entry.is_dir() or (path := _inner_path(entry.filename)) is None:
            continue
        if has_image_suffix(path):
            found.samples.append(Sample(str(path), ZipMember(archive, entry, path.suffix)))
        elif may_hold_labels(path):
            found.documents[str(path)] = ZipMember(archive, entry, path.suffix)
    return found


def list_tar(archive: Place) -> Listing:
    """Files that share a name up to its first dot are one WebDataset sample."""
    images: list[tuple[PurePosixPath, TarMember]] = []
    documents: dict[PurePosixPath, Member] = {}
    notes: dict[PurePosixPath, dict[str, str]] = defaultdict(dict)

    def key(path: PurePosixPath) -> PurePosixPath:
        return path.with_name(path.name.split(".")[0])

    with reading(archive.address), archive.open() as file:
        for path, entry in _tar_entries(archive, file):
            member = TarMember(archive, entry.offset_data, entry.size, path.suffix)
            if has_image_suffix(path):
                images.append((path, member))
            elif may_hold_labels(path):
                documents[path] = member
            if path.suffix[1:] in _SIDECARS and entry.size <= _MOST_SIDECAR:
                file.seek(entry.offset_data)
                notes[key(path)] |= _notes(path.suffix, file.read(entry.size))
    samples = [
        Sample(
            str(path),
            member,
            notes[key(path)].get("label") or None,
            caption=notes[key(path)].get("caption"),
        )
        for path, member in images
    ]
    if not any(path.suffix.lower() in (".yaml", ".yml") for path in documents):
        # Outside a YOLO set these are a sample's own notes, and there may be millions.
        own = {key(path) for path, _ in images}
        documents = {
            p: d for p, d in documents.items() if p.suffix[1:] not in _SIDECARS or key(p) not in own
        }
    return Listing(samples, {str(path): document for path, document in documents.items()})


def _tar_entries(archive: Place, file: BinaryIO) -> list[tuple[PurePosixPath, tarfile.TarInfo]]:
    try:
        with tarfile.open(fileobj=file, mode="r:") as shard:
            entries = shard.getmembers()
            file.seek(shard.offset)
    except tarfile.TarError as error:
        raise _damaged(archive, one_line(error)) from None
    # tarfile takes a cut between two members, or a damaged header, for the end.
    if file.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
        raise _damaged(archive, "its end marker is missing")
    files = {entry.name: entry for entry in entries if entry.isfile()}
    named = ((e.name, files.get(e.linkname, e) if e.islnk() else e) for e in entries)
    return [(path, e) for name, e in named if e.isfile() and (path := _inner_path(name))]


def _notes(suffix: str, content: bytes) -> dict[str, str]:
    text = content.decode("utf-8-sig", "replace")
    if suffix != ".json":
        return {"label" if suffix == ".cls" else "caption": label_text(text)}
    try:
        found = json.loads(text)
        return {
            k: label_text(found[k])
            for k in ("label", "caption")
            if isinstance(found.get(k), str | int)
        }
    except (ValueError, AttributeError, RecursionError):
        return {}
