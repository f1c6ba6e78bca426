"""The array types, and dataclasses of arrays as an artifact names them."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

FloatArray: TypeAlias = NDArray[np.float64]
Floats: TypeAlias = NDArray[np.floating[Any]]  # in single or double precision
IntArray: TypeAlias = NDArray[np.int64]
BoolArray: TypeAlias = NDArray[np.bool_]
NamedArrays: TypeAlias = Mapping[str, NDArray[Any]]


def to_arrays(part: Any, prefix: str) -> dict[str, NDArray[Any]]:
    return {f"{prefix}.{field.name}": getattr(part, field.name) for field in fields(part)}


def from_arrays(kind: Any, prefix: str, arrays: NamedArrays) -> Any:
    return kind(**{field.name: arrays[f"{prefix}.{field.name}"] for field in fields(kind)})
