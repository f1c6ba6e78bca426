"""Reads a request's JSON with its numbers going straight into arrays.

Making a Python object of each number would cost more than all the rest of a call.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
import simdjson

# More than a request or a tensor has. Finding a field takes time in proportion to their number.
MAX_FIELDS = 16


def parse_request(text: bytes) -> dict[str, Any]:
    """Raises ValueError, TypeError or RuntimeError for what is not laid out as a request."""
    request = simdjson.Parser().parse(text)
    return _fields(request, "inputs", lambda inputs: [_tensor(each) for each in inputs])


def _tensor(tensor: Any) -> dict[str, Any]:
    return _fields(tensor, "data", lambda data: _cells(data, tensor.get("datatype")))


def _fields(item: Any, special: str, read: Callable[[Any], object]) -> dict[str, Any]:
    if not isinstance(item, simdjson.Object) or len(item) > MAX_FIELDS:
        raise TypeError("Not a request or a tensor")
    fields = {key: item[key] for key in item}
    return {
        key: read(value) if key == special and isinstance(value, simdjson.Array) else _plain(value)
        for key, value in fields.items()
    }


def _cells(data: Any, datatype: object) -> object:
    """An array if the cells are numbers, flat or in rows of one length; or else a list."""
    code, dtype = ("d", np.float64) if datatype in ("FP16", "FP32", "FP64") else ("i", np.int64)
    with suppress(TypeError, ValueError, IndexError):
        shape = [len(data)]
        if isinstance(data[0], simdjson.Array):
            (width,) = {len(row) for row in data}
            shape.append(width)
        return np.frombuffer(data.as_buffer(of_type=code), dtype).reshape(shape)
    return _plain(data)


def _plain(value: object) -> object:
    if isinstance(value, simdjson.Object):
        return value.as_dict()
    return value.as_list() if isinstance(value, simdjson.Array) else value
