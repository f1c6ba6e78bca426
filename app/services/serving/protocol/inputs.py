"""From a request's tensors to the codes that a predictor scores."""

import math
from collections.abc import Sequence

import numpy as np

from app.engine.arrays import FloatArray
from app.infra.errors import InvalidInputError, TooLargeError
from app.predictors.inference.predictor import Predictor
from app.services.serving.protocol.schemas import Datatype, InputTensor, TensorMetadata
from app.services.serving.protocol.tensors import DTYPES, Array, read_arrays, tensor_error

# What 16 MB of FP32 holds. In one-byte types a small body would stand for gigabytes of cells.
MAX_VALUES = 4 * 1024 * 1024


def describe_inputs(predictor: Predictor) -> list[TensorMetadata]:
    return [
        TensorMetadata(name=f.name, datatype="FP64" if f.is_numeric else "BYTES", shape=[-1])
        for f in predictor.features
    ]


def count_rows(tensors: Sequence[InputTensor]) -> int:
    first = tensors[0]
    for tensor in tensors:
        if 0 in tensor.shape:
            raise tensor_error(tensor, "wrong_shape.empty")
        if tensor.shape[0] != first.shape[0]:
            raise tensor_error(
                tensor, "wrong_shape.rows", first=first.name[:80], rows=first.shape[0]
            )
    return first.shape[0]


def read_codes(
    predictor: Predictor, tensors: Sequence[InputTensor], binary: memoryview
) -> FloatArray:
    """Codes (rows, features), by the rules that read the rows of /v1."""
    if sum(math.prod(tensor.shape) for tensor in tensors) > MAX_VALUES:
        raise TooLargeError("too_many_values", most=MAX_VALUES)
    arrays, features = read_arrays(tensors, binary), predictor.features
    names = [feature.name for feature in features]
    all_numbers = predictor.reader.takes_only_numbers
    first = arrays[0]
    is_matrix = first.size > len(first) or len(names) == 1 or tensors[0].name not in names
    if all_numbers and len(arrays) == 1 and is_matrix:
        codes = predictor.reader.read_matrix(
            first.reshape(-1, 1) if first.ndim == len(names) == 1 else first
        )
    else:
        columns = _columns(tensors, arrays, names)
        if all_numbers and columns.keys() >= set(names):
            codes = predictor.reader.read_matrix(np.column_stack([columns[n] for n in names]))
        else:
            rows = zip(*(column.tolist() for column in columns.values()), strict=True)
            codes = predictor.reader.read([dict(zip(columns, row, strict=True)) for row in rows])
    for datatype in {tensor.datatype for tensor in tensors} & {"FP16", "FP32"}:
        codes = _with_exact_bounds(predictor, codes, datatype)
    return codes


def _columns(
    tensors: Sequence[InputTensor], arrays: Sequence[Array], features: Sequence[str]
) -> dict[str, Array]:
    columns: dict[str, Array] = {}
    for tensor, array in zip(tensors, arrays, strict=True):
        if array.size != len(array):
            raise tensor_error(tensor, "wrong_shape.not_a_column", features=features)
        if tensor.name in columns:
            raise InvalidInputError("invalid_tensor.repeated", name=tensor.name[:80])
        columns[tensor.name] = array.ravel()
    return columns


def _with_exact_bounds(predictor: Predictor, codes: FloatArray, datatype: Datatype) -> FloatArray:
    """In FP32 a top mark of 12.3 arrives as 12.3000002, which must not count as out of range."""
    low, high = predictor.bounds
    inside = np.minimum(np.maximum(codes, low), high)
    if not (inside != codes).any():
        return codes
    with np.errstate(over="ignore"):
        return np.where(inside.astype(DTYPES[datatype]) == codes, inside, codes)
