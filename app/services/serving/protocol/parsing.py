"""Reads a request's JSON with its numbers going straight into arrays.

Making a Python object of each number would cost more than all the rest of a call.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
import simdjson

from app.infra.web.bodies import has_nan, parse_json

# More than a request or a tensor has. Finding a field takes time in proportion to their number.
MAX_FIELDS = 16


def parse_request(text: bytes) -> Any:
    if not has_nan(text):
        with suppress(ValueError, TypeError, RuntimeError):
            return _with_arrays(text)
    return parse_json(text)


def _with_arrays(text: bytes) -> dict[str, Any]:
    """Raises ValueError, TypeError or RuntimeError for what is not laid out as a request."""
    brackets = np.count_nonzero(np.frombuffer(text, np.uint8) == ord("["))
    document = simdjson.Parser().parse(text)
    request = _fields(document, "inputs", lambda inputs: [_tensor(each) for each in inputs])
    if not isinstance(request.get("inputs"), list):
        raise TypeError("No inputs")
    # simdjson flattens lists within lists, and would take [1, [], [2, 3]] for three numbers.
    if brackets != sum(map(_brackets, [request, *request["inputs"]])):
        raise ValueError("Lists where none belong")
    return request


def _tensor(tensor: Any) -> dict[str, Any]:
    return _fields(tensor, "data", lambda data: _cells(data, tensor.get("datatype")))


def _fields(item: Any, special: str, read: Callable[[Any], object]) -> dict[str, Any]:
    if not isinstance(item, simdjson.Object) or len(item) > MAX_FIELDS:
        raise TypeError("Not a request or a tensor")
    try:
        fields = {key: item[key] for key in item}
    except KeyError:
        raise ValueError("simdjson can't look up a key that holds a NUL") from None
    if len(fields) < len(item):
        raise ValueError("simdjson takes the first of a repeated key, and other parsers the last")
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


def _brackets(fields: dict[str, Any]) -> int:
    """How many `[` these fields were written with, if only a matrix has lists within it."""
    count = 0
    for value in fields.values():
        if isinstance(value, str):
            count += value.count("[")
        elif isinstance(value, list):
            count += 1
        elif isinstance(value, np.ndarray):
            count += 1 if value.ndim == 1 else 1 + len(value)
    return count


def _plain(value: object) -> object:
    if isinstance(value, simdjson.Object):
        return value.as_dict()
    return value.as_list() if isinstance(value, simdjson.Array) else value
