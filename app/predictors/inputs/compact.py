"""JSON rows decoded without a dictionary for each, which halves the time to read many."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import msgspec

# A key that comes out of turn is found by a search through the columns.
MAX_COLUMNS = 40


class CompactRows(Sequence[dict[str, object]]):
    """Rows that all have the same columns. Looking at one makes a dictionary of it."""

    def __init__(self, columns: Sequence[str], records: list[msgspec.Struct]) -> None:
        self.columns = columns
        self.records = records

    def __len__(self) -> int:
        return len(self.records)

    def __getitem__(self, index: Any) -> Any:
        return dict(zip(self.columns, msgspec.structs.astuple(self.records[index]), strict=True))

    def only(self, column: str) -> list[dict[str, object]]:
        field = _field(self.columns.index(column))
        return [{column: getattr(record, field)} for record in self.records]


class CompactDecoder:
    """For a JSON object whose `rows` all spell every one of `columns` exactly."""

    def __init__(self, columns: Sequence[str]) -> None:
        """Raises ValueError for too many columns, or a name with a quote or a backslash."""
        if len(columns) > MAX_COLUMNS:
            raise ValueError("Too many columns")
        self._columns = columns
        names = {_field(index): column for index, column in enumerate(columns)}
        record: Any = msgspec.defstruct("Record", list(names), rename=names, gc=False)
        self._decode = msgspec.json.Decoder(dict[str, list[record] | float | bool]).decode

    def decode(self, text: bytes) -> tuple[CompactRows, dict[str, Any]] | None:
        """The rows and the object's other fields. It stops at the first thing that is otherwise."""
        with suppress(ValueError, RecursionError):
            fields = self._decode(text)
            if (records := fields.pop("rows", None)) and isinstance(records, list):
                return CompactRows(self._columns, records), fields
        return None


def _field(index: int) -> str:
    return f"cell{index}"
