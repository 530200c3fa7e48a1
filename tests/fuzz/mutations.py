"""Seeded damage to bytes, text, JSON, PNG chunks, TIFF tags, zip members and Parquet cells."""

import io
import json
import re
import struct
import zipfile
import zlib
from contextlib import suppress

import pyarrow as pa
import pyarrow.parquet as pq

INTEGERS = [0, 1, 2, 3, 4, 7, 8, 16, 127, 255, 256, 17_000, 65_535, 2**31 - 1, 2**32 - 1]
WORDS = [
    *["", " ", "-1", "0", "1", "2", "0.5", "1,5", "1e308", "-1e308", "1e999", "nan", "inf"],
    *["9" * 30, "9" * 5000, "17000", "²", "٣", "null", "true", "[]", "{}", "[1, 2]", "left", "R"],
    *["x" * 300, ".", "..", "../a.png", "/", "C:\\a.png", "a.png", "\0", "\n", "é", "=1+1", "*a"],
    *["[" * 3000, "<a>" * 3000, '"', "'", ",", ";", "&a", "<b/>", "#", "file", "label", "swap"],
]
VALUES = [
    *[None, True, 0, 1, -1, 2, 0.5, 1e308, 10**30, 10**400, float("nan"), float("inf"), "\udce9"],
    *[[], {}, [[]], [None], [{}], [1], [1, 0], [1, 2, 3, 4], [[1, 2], [3]], ["a"], {"a": 1}],
    json.loads("[" * 50 + "]" * 50),
    json.loads('{"a":' * 50 + "1" + "}" * 50),
    *WORDS,
]
_TOKEN = re.compile(rb"[\w.+-]+")


def of_bytes(data, random, within=None):
    data = bytearray(data)
    at = random.randrange(min(len(data), within or len(data)) + 1)
    span = random.choice([1, 2, 4, 12, 64])
    match random.randrange(8):
        case 0:
            del data[at : at + span]
        case 1:
            start = random.randrange(len(data) + 1)
            data[at:at] = data[start : start + span]
        case 2:
            del data[random.randrange(len(data) + 1) :]
        case 3 | 4:
            data[at : at + 1] = random.randbytes(1)
        case _:
            width = random.choice([1, 2, 4])
            value = random.choice(INTEGERS) % 256**width
            data[at : at + width] = value.to_bytes(width, random.choice(["big", "little"]))
    return bytes(data)


def of_text(data, random):
    tokens, lines = list(_TOKEN.finditer(data)), data.splitlines(keepends=True)
    choice = random.random()
    if not tokens or choice < 0.1:
        return of_bytes(data, random)
    if choice < 0.2:
        at = random.randrange(len(lines))
        lines[at : at + 1] = random.choice([[], [lines[at]] * 2, [random.choice(lines)]])
        return b"".join(lines)
    if choice < 0.4 and (
        parts := list(re.finditer(rb'<(\w+)[^>]*(/>|>.*?</\1>)| \w+="[^"]*"', data[1:]))
    ):
        part = random.choice(parts)
        new = random.choice([b"", part[0] * 2, random.choice(parts)[0]])
        return data[: part.start() + 1] + new + data[part.end() + 1 :]
    token = random.choice(tokens)
    new = random.choice(WORDS).encode() if choice < 0.85 else random.choice(tokens)[0]
    # A tag is renamed together with its end.
    if random.random() < 0.15:
        return data.replace(token[0], new[:40])
    return data[: token.start()] + new + data[token.end() :]


def of_tree(tree, random):
    holder = [json.loads(json.dumps(tree))]
    places, pending = [], [holder]
    while pending:
        branch = pending.pop()
        for key in list(branch) if isinstance(branch, dict) else range(len(branch)):
            places.append((branch, key))
            pending += [branch[key]] if isinstance(branch[key], dict | list) else []
    (branch, key), (other, other_key) = random.choice(places), random.choice(places)
    borrowed, choice = json.loads(json.dumps(other[other_key])), random.random()
    if choice < 0.15 and branch is not holder:
        del branch[key]
    elif choice < 0.25 and isinstance(branch, dict):
        branch[other_key if isinstance(other_key, str) else random.choice(WORDS)] = borrowed
    else:
        branch[key] = borrowed if choice < 0.4 else random.choice(VALUES)
    return holder[0]


def of_json(data, random):
    with suppress(ValueError, RecursionError):
        if random.random() < 0.9:
            return json.dumps(of_tree(json.loads(data), random)).encode()
    return of_text(data, random)


def of_png(data, random):
    """With true checksums, or no reader would look further."""
    chunks, at = [], 8
    while at + 12 <= len(data):
        length, kind = struct.unpack_from(">I4s", data, at)
        chunks.append((kind, data[at + 8 : at + 8 + length]))
        at += length + 12
    if not chunks or random.random() < 0.1:
        return of_bytes(data, random)
    kind, body = chunks.pop(at := random.randrange(len(chunks)))
    if kind == b"IDAT" and random.random() < 0.7:
        with suppress(zlib.error):
            body = zlib.compress(of_bytes(zlib.decompress(body), random))
    elif random.random() < 0.6:
        body = of_bytes(body, random)
    else:
        at = random.randrange(len(chunks) + 1)
        kind = random.choice([kind, kind, b"acTL", b"tRNS", b"PLTE", b"eXIf", b"iDOT", b"IEND"])
    chunks[at:at] = [(kind, body)] * random.choice([0, 1, 1, 1, 1, 2])
    return data[:8] + b"".join(
        len(body).to_bytes(4) + kind + body + zlib.crc32(kind + body).to_bytes(4)
        for kind, body in chunks
    )


def of_tags(data, random):
    """One field of one tag in a TIFF, or in a JPEG's EXIF block or index of pictures."""
    with suppress(struct.error, IndexError):
        base = random.choice([m.start() for m in re.finditer(rb"II\*\0|MM\0\*", data)])
        order = "<" if data[base] == ord("I") else ">"
        first = base + struct.unpack_from(f"{order}I", data, base + 4)[0]
        count = struct.unpack_from(f"{order}H", data, first)[0]
        if random.random() < 0.6:
            offset, form = random.choice([(0, "H"), (2, "H"), (4, "I"), (8, "H"), (8, "I")])
            value = random.choice([*INTEGERS, random.randrange(254, 340), first - base])
            changed, at = bytearray(data), first + 2 + 12 * random.randrange(count + 1) + offset
            struct.pack_into(order + form, changed, at, value)
            return bytes(changed)
    return of_bytes(data, random, random.choice([None, 200, 600]))


def of_zip(data, random):
    with suppress(Exception):
        if random.random() < 0.9:
            source, buffer = zipfile.ZipFile(io.BytesIO(data)), io.BytesIO()
            chosen = random.choice([*source.namelist(), *["xl/worksheets/sheet1.xml"] * 9])
            with zipfile.ZipFile(buffer, "w") as copy:
                for name in source.namelist():
                    own = source.read(name)
                    copy.writestr(
                        zipfile.ZipInfo(name), of_text(own, random) if name == chosen else own
                    )
            return buffer.getvalue()
    return of_bytes(data, random)


def of_parquet(data, random):
    with suppress(Exception):
        if random.random() < 0.6:
            table, buffer = pq.ParquetFile(io.BytesIO(data)).read(), io.BytesIO()
            changed = pa.Table.from_pylist(of_tree(table.to_pylist(), random))
            pq.write_table(changed.replace_schema_metadata(table.schema.metadata), buffer)
            return buffer.getvalue()
    return of_bytes(data, random)


_BY_SUFFIX = {
    **dict.fromkeys(["json", "jsonl"], of_json),
    **dict.fromkeys(["jpg", "tif"], of_tags),
    **{"png": of_png, "xlsx": of_zip, "parquet": of_parquet, "tar": of_bytes},
}


def mutated(name, data, random):
    for _ in range(random.choice([1, 1, 1, 2, 3])):
        data = _BY_SUFFIX.get(name.rpartition(".")[2], of_text)(data, random)
    return data
