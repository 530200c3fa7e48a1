"""Small files that would cost gigabytes, or crash a parser, if they were read without a limit."""

import io
import json
import struct
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
from PIL import Image

DEEP = 100_000
_VOC = "<annotation><filename>a.png</filename><object><name>left</name>{}</object></annotation>"
_YOLO = "train: .\nnames: [left, right]\n"
_POLICY = {"format": 1, "transform": "hflip", "classes": {"left": {"action": "flip"}}}


def png(width: int, height: int, channels: int = 3, *, rows: int | None = None) -> bytes:
    """Upright stripes. With `rows`, it holds fewer than it says."""
    row, stream = b"\0" + (bytes(range(251)) * width)[: width * channels], zlib.compressobj(1)
    picture = b"".join(stream.compress(row) for _ in range(rows or height)) + stream.flush()
    header = struct.pack(">IIBBBBB", width, height, 8, {1: 0, 3: 2, 4: 6}[channels], 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        len(body).to_bytes(4) + kind + body + zlib.crc32(kind + body).to_bytes(4)
        for kind, body in ((b"IHDR", header), (b"IDAT", picture), (b"IEND", b""))
    )


def workbook(stray: str | None = None) -> bytes:
    book, buffer = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["file", "label"])
    book.active.append(["a.png", "left"])
    if stray:
        book.active[stray] = "note"
    book.save(buffer)
    return buffer.getvalue()


def _padded_workbook() -> bytes:
    source, buffer = zipfile.ZipFile(io.BytesIO(workbook())), io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as copy:
        for name in source.namelist():
            copy.writestr(name, source.read(name) + b" " * 2**25 * ("sheet1" in name))
    return buffer.getvalue()


def _aliases(line: str) -> str:
    levels = (line.format(n + 1, ", ".join([f"*a{n}"] * 9)) for n in range(12))
    return _YOLO + "a0: &a0 {x: y}\n" + "".join(levels)


def _coco(side: int, counts: object) -> str:
    mask = {"size": [side, side], "counts": counts}
    return json.dumps(
        {
            "images": [{"id": 1, "file_name": "a.png"}],
            "annotations": [{"id": 1, "image_id": 1, "category_id": 1, "segmentation": mask}],
            "categories": [{"id": 1, "name": "left"}],
        }
    )


def _parquet(rows: int, caption: str) -> bytes:
    def repeated(text: str) -> pa.Array:
        return pa.DictionaryArray.from_arrays(pa.repeat(pa.scalar(0, pa.int8()), rows), [text])

    table, buffer = pa.table({"file": repeated("a.png"), "text": repeated(caption)}), io.BytesIO()
    pq.write_table(table, buffer, compression="zstd", store_schema=False, write_statistics=False)
    return buffer.getvalue()


_CVAT_MASK = (
    '<annotations><image id="0" name="a.png" width="32" height="32"><mask label="left" left="0" '
    'top="0" width="17000" height="17000" rle="1, 288999999"/></image></annotations>'
)
_ENTITIES = '<!DOCTYPE a [<!ENTITY a "aaaa"><!ENTITY b "&a;&a;&a;&a;">]>'

REFUSED: dict[str, tuple[str, Callable[[], str | bytes], str]] = {
    "deep YAML": ("data.yaml", lambda: f"{_YOLO}a: {'[' * DEEP}{']' * DEEP}", "64 levels"),
    "deep XML": ("a.xml", lambda: _VOC.format("<b>" * DEEP + "</b>" * DEEP), "64 levels"),
    "deep JSON": ("coco.json", lambda: _coco(8, "X").replace('"X"', "[" * DEEP), "64 levels"),
    "deep policy": ("policy.json", lambda: "[" * DEEP, "64 levels"),
    "YAML aliases": ("data.yaml", lambda: _aliases("a{0}: &a{0} [{1}]\n"), "4 MiB"),
    "YAML merges": ("data.yaml", lambda: _aliases("a{0}: &a{0} {{<<: [{1}]}}\n"), "4 MiB"),
    "XML entities": ("a.xml", lambda: _ENTITIES + _VOC.format("<b>&b;</b>"), "entities"),
    "absurd mask": ("coco.json", lambda: _coco(10**6, [1, 10**12 - 1]), "300 megapixels"),
    "mask beyond its image": ("coco.json", lambda: _coco(17_000, [0, 1, 288_999_999]), "its image"),
    "CVAT mask": ("annotations.xml", lambda: _CVAT_MASK, "out of the frame"),
    "Parquet rows": ("metadata.parquet", lambda: _parquet(10**6, "a"), "1,000,000 rows"),
    "Parquet text": ("metadata.parquet", lambda: _parquet(100_000, "a" * 10**6), "256 MiB"),
    "padded workbook": ("labels.xlsx", _padded_workbook, "32 MiB"),
    "hollow PNG": ("a.png", lambda: png(17_000, 17_000, rows=1), "fewer pixels"),
}
"""By kind: the file's name, what makes its content, and words of the refusal."""


def export_with(name: str, content: str | bytes, folder: Path) -> list[str]:
    """Put the file into a data set of one image. Returns the command that would export that."""
    (source := folder / "source").mkdir(parents=True)
    Image.radial_gradient("L").resize((32, 32)).save(source / "a.png")
    (source / "policy.json").write_text(json.dumps(_POLICY))
    own = name not in ("a.png", "policy.json")
    labels = source / (name if own else "labels.csv")
    labels.write_text("file,label\na.png,left\n")
    if name == "data.yaml":
        (source / "a.txt").write_text("0 0.5 0.5 0.2 0.2\n")
    (source / name).write_bytes(content.encode() if isinstance(content, str) else content)
    places = ["--labels", labels, "--policy", source / "policy.json", "--out", folder / "out"]
    return ["export", *map(str, [source, *places])]
