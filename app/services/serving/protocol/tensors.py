"""Tensors as they travel: JSON lists, or little-endian bytes after the JSON."""

import math
import struct
from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from app.infra.errors import InvalidInputError
from app.services.serving.protocol.schemas import Datatype, InputTensor

DTYPES: dict[Datatype, str] = {
    "BOOL": "?",
    "UINT8": "u1",
    "UINT16": "<u2",
    "UINT32": "<u4",
    "UINT64": "<u8",
    "INT8": "i1",
    "INT16": "<i2",
    "INT32": "<i4",
    "INT64": "<i8",
    "FP16": "<f2",
    "FP32": "<f4",
    "FP64": "<f8",
}
# In binary data, each element of BYTES follows its length.
_LENGTH = struct.Struct("<I")

Array = NDArray[Any]


def read_arrays(tensors: Sequence[InputTensor], binary: memoryview) -> list[Array]:
    """Each tensor's cells, in its shape. A NaN, a tensor's only way to say missing, is None."""
    sizes = [t.parameters.binary_data_size if t.parameters else None for t in tensors]
    if (declared := sum(filter(None, sizes))) != len(binary):
        raise InvalidInputError("invalid_tensor.binary_size", declared=declared, sent=len(binary))
    arrays = []
    for tensor, size in zip(tensors, sizes, strict=True):
        if tensor.data is not None and size is None:
            cells = _from_json(tensor, tensor.data)
        elif tensor.data is None and size is not None:
            cells, binary = _from_binary(tensor, binary[:size]), binary[size:]
        else:
            raise tensor_error(tensor, "invalid_tensor.no_data")
        if (missing := cells != cells).any():
            cells = cells.astype(object)
            cells[missing] = None
        arrays.append(cells.reshape(tensor.shape))
    return arrays


def to_binary(cells: Array | list[str]) -> bytes:
    """Numbers go as FP64."""
    if not isinstance(cells, list):
        return cells.astype(DTYPES["FP64"], copy=False).tobytes()
    # Classes and warnings repeat, so each is encoded once.
    if cells.count(cells[0]) == len(cells):
        return _packed(cells[0]) * len(cells)
    packed = {text: _packed(text) for text in set(cells)}
    return b"".join(map(packed.__getitem__, cells))


def _packed(text: str) -> bytes:
    data = text.encode()
    return _LENGTH.pack(len(data)) + data


def _from_json(tensor: InputTensor, data: list[Any] | Array) -> Array:
    width = math.prod(tensor.shape[1:])

    if not isinstance(data, list):
        if data.shape[1:] not in ((), (width,)):
            raise tensor_error(tensor, "invalid_tensor.ragged", width=width)
        _check_count(tensor, data.size)
        return data
    if data and isinstance(data[0], list):
        if any(not isinstance(row, list) or len(row) != width for row in data):
            raise tensor_error(tensor, "invalid_tensor.ragged", width=width)
        data = list(chain.from_iterable(data))
    _check_count(tensor, len(data))
    return np.fromiter(data, object, len(data))


def _from_binary(tensor: InputTensor, data: memoryview) -> Array:
    if tensor.datatype == "BYTES":
        texts = _split_texts(tensor, data)
        _check_count(tensor, len(texts))
        return np.array(texts, object)
    dtype = np.dtype(DTYPES[tensor.datatype])
    if len(data) != (needed := math.prod(tensor.shape) * dtype.itemsize):
        raise tensor_error(
            tensor, "invalid_tensor.bytes", size=len(data), datatype=tensor.datatype, needed=needed
        )
    return np.frombuffer(data, dtype)


def _split_texts(tensor: InputTensor, data: memoryview) -> list[str]:
    texts: list[str] = []
    end = 0
    while end < len(data):
        start = end + _LENGTH.size
        end = start + int.from_bytes(data[end:start], "little")
        if end > len(data):
            raise tensor_error(tensor, "invalid_tensor.cut_short", element=len(texts) + 1)
        try:
            texts.append(str(data[start:end], "utf-8"))
        except UnicodeDecodeError:
            raise tensor_error(tensor, "invalid_tensor.not_utf8", element=len(texts) + 1) from None
    return texts


def _check_count(tensor: InputTensor, count: int) -> None:
    if count != (needed := math.prod(tensor.shape)):
        raise tensor_error(tensor, "invalid_tensor.count", count=count, needed=needed)


def tensor_error(tensor: InputTensor, id: str, /, **facts: object) -> InvalidInputError:
    return InvalidInputError(id, name=tensor.name[:80], shape=str(tensor.shape), **facts)
