"""JSON rows and tensors to codes. Every prediction runs this, so the usual row is packed in C."""

import struct
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from operator import getitem, itemgetter
from typing import Any

import numpy as np
from msgspec.structs import astuple
from numpy.typing import NDArray

from app.engine.arrays import FloatArray
from app.infra.errors import InvalidInputError
from app.predictors.inputs.alignment import Place, locate_features
from app.predictors.inputs.compact import CompactDecoder, CompactRows
from app.predictors.inputs.features import Feature
from app.tables.cells import LARGEST_NUMBER, CellError, read_label
from app.tables.headers import match_headers

Row = Mapping[str, object]


class RowReader:
    """Raises InvalidInputError naming the row, counted from 1, and the column."""

    def __init__(self, features: Sequence[Feature], id_column: str | None) -> None:
        self._features = features
        self.names = [feature.name for feature in features]
        self._id_column = id_column
        self.id_names = [] if id_column is None else [id_column]
        worded = [j for j, f in enumerate(features) if f.words or not f.is_numeric]
        plain = [j for j in range(len(features)) if j not in worded]
        self._columns = [self.names[j] for j in plain + worded]
        self._cells = _getter(self._columns)
        self._known = [{word: features[j].read(word) for word in features[j].words} for j in worded]
        self._as_named = {
            name: Place(f, name) for name, f in zip(self.names, features, strict=True)
        }
        self.takes_only_numbers = all(feature.is_numeric for feature in features)
        self._has_deduction = any(feature.source.deduction for feature in features)
        self._order = np.argsort(plain + worded)
        self._struct = struct.Struct(f"{len(features)}d")

    @cached_property
    def compact(self) -> CompactDecoder | None:
        """Decodes rows that `read` is quicker with. None for a model that it does not suit."""
        # A deduction may need keys that are not features.
        if self._has_deduction:
            return None
        try:
            return CompactDecoder(self._columns + self.id_names)
        except ValueError:
            return None

    def read(self, rows: Sequence[Row]) -> FloatArray:
        """Codes (m, f). A row of plain numbers and exactly spelled levels skips the cell rules."""
        pack, known = self._struct.pack, self._known
        # A row's cells are its numbers, then its words, then in a compact row its id.
        items: Sequence[Any] = rows
        cells_of: Callable[[Any], Sequence[Any]] = self._cells
        if isinstance(rows, CompactRows):
            items, cells_of = rows.records, astuple
        numbers = len(self.names) - len(known)
        packed, unusual = [], []
        for item in items:
            try:
                cells = cells_of(item)
                if len(cells) == numbers:
                    packed.append(pack(*cells))
                else:
                    packed.append(pack(*cells[:numbers], *map(getitem, known, cells[numbers:])))
            except (KeyError, TypeError, OverflowError, struct.error):
                unusual.append(len(packed))
                packed.append(bytes(self._struct.size))
        codes = np.ndarray((len(rows), len(self.names)), np.float64, bytearray().join(packed))
        if known:
            codes = codes.take(self._order, axis=1)
        if not _all_usable(codes):
            unusual = list(range(len(rows)))
        if unusual:
            layouts: dict[tuple[str, ...], list[Place]] = {}
            codes[unusual] = [self._read_cells(rows[i], i + 1, layouts) for i in unusual]
        return codes

    def read_matrix(self, matrix: NDArray[Any]) -> FloatArray:
        """Codes for numbers (m, f) whose columns are in the order of the features."""
        if matrix.ndim != 2 or matrix.shape[1] != len(self.names):
            raise InvalidInputError(
                "wrong_shape.matrix",
                shape=str(list(matrix.shape)),
                count=len(self.names),
                columns=self.names,
            )
        if not self._known and matrix.dtype.kind in "biuf":
            codes = np.ascontiguousarray(matrix, dtype=np.float64)
            if _all_usable(codes):
                return codes
        return self.read([dict(zip(self.names, row, strict=True)) for row in matrix.tolist()])

    def ids(self, rows: Sequence[Row]) -> list[str | None] | None:
        """Each row's id as text, or None if the model has no id column."""
        if (name := self._id_column) is None:
            return None
        if isinstance(rows, CompactRows):
            rows = rows.only(name)
        keys: dict[tuple[str, ...], str] = {}
        ids: list[str | None] = []
        for row in rows:
            key = name
            if name not in row:
                if (present := tuple(row)) not in keys:
                    keys[present] = match_headers([name], present).found.get(name, name)
                key = keys[present]
            try:
                ids.append(read_label(row.get(key)))
            except CellError as error:
                raise InvalidInputError(
                    "invalid_value", row=len(ids) + 1, column=key, fault=error.message
                ) from None
        return ids

    def _read_cells(
        self, row: Row, number: int, layouts: dict[tuple[str, ...], list[Place]]
    ) -> list[float]:
        if (keys := tuple(row)) not in layouts:
            layouts[keys] = self._locate(row, number)
        try:
            return [place.read(row) for place in layouts[keys]]
        except CellError as error:
            raise InvalidInputError("invalid_value", row=number, **error.message.facts) from None

    def _locate(self, row: Row, number: int) -> list[Place]:
        if row.keys() >= self._as_named.keys() and not self._has_deduction:
            return list(self._as_named.values())
        layout = locate_features(row, self._features)
        if layout.absent:
            raise InvalidInputError(
                "missing_feature.row",
                row=number,
                ways=[feature.source.describe() for feature in layout.absent],
                columns=[feature.name for feature in layout.absent],
            )
        return layout.places


def _getter(names: Sequence[str]) -> Callable[[Row], Sequence[Any]]:
    """itemgetter gives a tuple only for two names or more."""
    return itemgetter(*names) if len(names) > 1 else lambda row: [row[name] for name in names]


def _all_usable(codes: FloatArray) -> bool:
    """One call that a NaN, an infinity or a huge number all fail."""
    return bool(np.vdot(codes, codes) <= LARGEST_NUMBER**2)
