"""Results as bytes. Unlike pickle, loading builds only arrays and the listed dataclasses."""

from collections.abc import Sequence
from dataclasses import fields, is_dataclass
from typing import Any

import msgpack
import numpy as np

_ARRAY, _TUPLE, _RECORD = 1, 2, 3


def pack(value: object) -> bytes:
    return msgpack.packb(value, default=_extension, strict_types=True)


def _extension(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return msgpack.ExtType(_ARRAY, pack([value.dtype.str, list(value.shape), value.tobytes()]))
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, str):
        return str(value)
    if isinstance(value, tuple):
        return msgpack.ExtType(_TUPLE, pack(list(value)))
    if is_dataclass(value):
        values = [getattr(value, field.name) for field in fields(value)]
        return msgpack.ExtType(_RECORD, pack([type(value).__name__, *values]))
    raise TypeError(f"{type(value).__name__} cannot be packed")


def unpack(data: bytes, records: Sequence[type]) -> Any:
    def restore(code: int, inner: bytes) -> Any:
        parts = unpack(inner, records)
        if code == _ARRAY:
            return np.frombuffer(parts[2], parts[0]).reshape(parts[1])
        if code == _TUPLE:
            return tuple(parts)
        return {record.__name__: record for record in records}[parts[0]](*parts[1:])

    return msgpack.unpackb(data, ext_hook=restore)
