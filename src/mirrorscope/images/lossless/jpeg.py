"""Reflect a JPEG by rewriting its orientation tag, and nothing else."""

import re
import struct
from collections.abc import Iterator

from mirrorscope.errors import ImageError
from mirrorscope.images.codecs import ORIENTATION_TAG
from mirrorscope.transforms import Transform

_APP0, _APP1, _SCAN = 0xE0, 0xE1, 0xDA
_EXIF, _XMP = b"Exif\0\0", b"http://ns.adobe.com/xap/1.0/\0"
_EMPTY_EXIF = b"MM\0*\0\0\0\x08" + bytes(6)
_SHORT, _ENTRY = 3, 12
_XMP_ORIENTATION = re.compile(rb"""(tiff:Orientation\s*(?:=\s*["']|>)\s*)\d""")


def reflect_jpeg(data: bytes, displayed: Transform) -> bytes:
    turned, result = displayed.then(Transform.HFLIP).exif_orientation, bytearray(data)
    segments = list(_segments(data))
    for marker, start, end in segments:
        if marker == _APP1 and data.startswith(_XMP, start + 4):  # Some editors prefer this copy.
            result[start:end] = _XMP_ORIENTATION.sub(rb"\g<1>%d" % turned, data[start:end])
    exifs = [(s, e) for m, s, e in segments if m == _APP1 and data.startswith(_EXIF, s + 4)]
    after_jfif = next((start for marker, start, _ in segments if marker != _APP0), 2)
    start, end = exifs[0] if exifs else (after_jfif, after_jfif)
    try:
        payload = _EXIF + _with_orientation(
            data[start + 4 + len(_EXIF) : end] or _EMPTY_EXIF, turned
        )
        result[start:end] = struct.pack(">BBH", 0xFF, _APP1, len(payload) + 2) + payload
    except (struct.error, KeyError):
        raise ImageError("its EXIF block is damaged or full; repair it with ExifTool") from None
    return bytes(result)


def _segments(data: bytes) -> Iterator[tuple[int, int, int]]:
    """The marker, start and end of each segment before the picture data."""
    marker_at, position = re.compile(rb"\xff[^\x00\xff]"), 2
    while (found := marker_at.search(data, position)) and found[0][1] != _SCAN:
        position = found.end() + int.from_bytes(data[found.end() : found.end() + 2])
        yield found[0][1], found.start(), position


def _with_orientation(exif: bytes, orientation: int) -> bytes:
    """Nothing moves, since maker notes hold offsets that no general writer knows how to update."""
    order = {b"II": "<", b"MM": ">"}[exif[:2]]
    (first,) = struct.unpack_from(f"{order}I", exif, 4)
    (count,) = struct.unpack_from(f"{order}H", exif, first)
    starts = range(first + 2, first + 2 + _ENTRY * count, _ENTRY)
    tags = {start: struct.unpack_from(f"{order}H", exif, start)[0] for start in starts}
    entry = struct.pack(f"{order}HHIHxx", ORIENTATION_TAG, _SHORT, 1, orientation)
    for start, tag in tags.items():
        if tag == ORIENTATION_TAG:
            return exif[:start] + entry + exif[start + _ENTRY :]
    # A longer directory goes at the end, and the header points to it.
    entries = [(tag, exif[start : start + _ENTRY]) for start, tag in tags.items()]
    listed = b"".join(raw for _, raw in sorted([*entries, (ORIENTATION_TAG, entry)]))
    next_directory = exif[starts.stop : starts.stop + 4].ljust(4, b"\0")
    exif += bytes(len(exif) % 2)
    header = exif[:4] + struct.pack(f"{order}I", len(exif))
    return header + exif[8:] + struct.pack(f"{order}H", count + 1) + listed + next_directory
