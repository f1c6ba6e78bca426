"""A table as bytes and a profile: the form in which it crosses between processes."""

import io
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

from app.infra.messages.message import Message
from app.tables.columns import Column
from app.tables.options import Source

if TYPE_CHECKING:
    import polars as pl

    from app.tables.table import Table


@dataclass(frozen=True)
class StoredTable:
    row_count: int
    columns: list[Column]
    notices: list[Message]
    source: Source | None
    # Parquet, by first row.
    parts: dict[int, bytes]

    @classmethod
    def of(cls, table: "Table") -> Self:
        return cls(
            table.row_count, table.columns, table.notices, table.source, dict(table.to_parts())
        )

    def open(self) -> "Table":
        # polars is loaded only by a process that opens a table.
        from app.tables.table import Table

        return Table.from_parts(list(self.parts.values()), self.columns)


def to_parquet(frame: "pl.DataFrame") -> bytes:
    buffer = io.BytesIO()
    frame.write_parquet(buffer, compression="lz4")
    return buffer.getvalue()


def from_parquet(data: bytes) -> "pl.DataFrame":
    import polars as pl

    return pl.read_parquet(data)
