"""Decode a file, a PIL image or an array into the picture that a viewer would show."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO, TypeAlias

from numpy.typing import NDArray
from PIL import Image, UnidentifiedImageError

from mirrorscope.errors import ImageError, MirrorscopeError, one_line
from mirrorscope.images import codecs, formats
from mirrorscope.images.limits import TOO_LARGE, check_size
from mirrorscope.images.metadata import origin_of, pending_orientation, tiff_origin
from mirrorscope.images.picture import Picture
from mirrorscope.images.stored import Blob, Stored
from mirrorscope.images.tones import from_samples, is_flat, to_srgb

Content: TypeAlias = Path | Stored | Image.Image | NDArray[Any]

_HUGE_PIXELS = 64_000_000
_JPEG_BLOCK_BYTES = 2**24
_one_huge_image = threading.Lock()
_callers_image = threading.Lock()


def decode(content: Content, *, least_side: int | None = None) -> Picture:
    """Decode one image, or raise `ImageError` with a reason that fits in a table cell.

    With `least_side`, a large image may come at reduced scale, neither side being shorter.
    """
    with explained():
        picture = _decode(content, least_side)
    if is_flat(picture.rgb):
        raise ImageError("one flat colour, so there is no structure to mirror; leave it out")
    return picture


@contextmanager
def explained() -> Iterator[None]:
    """Turns whatever a codec raises into an `ImageError`."""
    try:
        yield
    except MirrorscopeError:
        raise
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        raise ImageError(TOO_LARGE) from None
    except FileNotFoundError:
        raise ImageError("file not found; check its path") from None
    except (PermissionError, IsADirectoryError) as error:
        raise ImageError(f"cannot be opened ({one_line(error)}); check the path's rights") from None
    except MemoryError:
        raise ImageError("too large for this machine's memory; scale it down first") from None
    except UnidentifiedImageError:
        raise ImageError("its header is damaged; copy or export it again") from None
    except Exception as error:  # Codecs raise nearly every built-in type on damaged data.
        raise ImageError(
            f"cannot be decoded ({one_line(error)}); copy or export it again"
        ) from None


def _decode(content: Content, least_side: int | None) -> Picture:
    if isinstance(content, Path | Stored):
        if content.suffix.lower() in formats.RAW_SUFFIXES:
            raise ImageError("a camera raw file; develop it to JPEG or TIFF first")
        if isinstance(content, Path) and content.exists() and not content.is_file():
            raise ImageError("not a regular file; list image files only")
        # Given a name, Pillow would memory-map a TIFF and scramble a turned one.
        with content.open("rb") as file:
            if not isinstance(content, Blob) or content.decoded is None:
                return _decode_file(file, least_side)
            if (scale := _drafted_size(content, least_side)) not in content.decoded:
                content.decoded[scale] = _decode_file(file, least_side)
            return content.decoded[scale]
    if isinstance(content, Image.Image):
        check_size(*content.size)
        # The same lazily opened image may be in the collection twice.
        with _callers_image:
            content.load()
            orientation, origin = pending_orientation(content), origin_of(content)
        return replace(Picture.whole(to_srgb(content)).oriented(orientation), origin=origin)
    check_size(content.shape[1], content.shape[0])
    return Picture.whole(to_srgb(from_samples(content)))


def _drafted_size(content: Blob, least_side: int | None) -> tuple[int, int] | None:
    """None for formats that are always decoded whole."""
    if formats.sniff(content.data[: formats.HEADER_BYTES]) != "JPEG":
        return None
    with Image.open(content.open(), formats=["JPEG"]) as image:
        if least_side:
            image.draft(None, (least_side, least_side))
        return image.size


def _decode_file(file: BinaryIO, least_side: int | None) -> Picture:
    header = file.read(formats.HEADER_BYTES)
    file.seek(0)
    kind = formats.sniff(header)
    if kind is None:
        raise ImageError(formats.why_not_an_image(header))
    if kind == "DICOM":
        pixels, orientation = codecs.read_dicom(file)
        return Picture.whole(to_srgb(pixels)).oriented(orientation)
    if kind == "HEIF":
        codecs.enable_heic()
    if kind == "TIFF" and (deep := codecs.read_deep_tiff(file)):
        return Picture.whole(to_srgb(deep[0])).oriented(deep[1])
    file.seek(0)
    image = Image.open(file, formats=[kind])
    check_size(*image.size)
    if kind == "PNG" and codecs.is_deep_colour_png(header):
        orientation, profile = pending_orientation(image), image.info.get("icc_profile")
        reduced = codecs.read_deep_png(file)
        reduced.info["icc_profile"] = profile
        return Picture.whole(to_srgb(reduced)).oriented(orientation)
    if kind == "JPEG":  # libjpeg leaves its fast path near the end of every block.
        image.decodermaxblock = _JPEG_BLOCK_BYTES
    return _load(image, least_side if kind == "JPEG" else None)


def _load(image: Image.Image, draft_side: int | None) -> Picture:
    full_size = image.size
    origin = tiff_origin(image)
    draft = image.draft(None, (draft_side, draft_side)) if draft_side else None
    with _one_huge_image if image.width * image.height > _HUGE_PIXELS else nullcontext():
        image.load()
        rgb = to_srgb(image)
    stored = Picture(rgb, *full_size, draft[1]) if draft else Picture.whole(rgb)
    return replace(stored.oriented(pending_orientation(image)), origin=origin or origin_of(image))
