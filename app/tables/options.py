"""What a user can say about a file, and what reading found out about it."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from app.tables.cells import DecimalMark
from app.tables.columns import ColumnType

Container = Literal["text", "html", "xlsx", "xls", "ods", "parquet", "json", "oneroster"]
DateOrder = Literal["day_first", "month_first"]


class ReadOptions(BaseModel):
    """An ordinary file needs none of these. Rows are numbered from 1, as in a spreadsheet."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    sheet: str | None = Field(
        None, description="A sheet's name or number. By default, the first that holds a table."
    )
    encoding: str | None = Field(None, description="A text file's encoding, such as `gbk`.")
    delimiter: str | None = Field(
        None, pattern=r"^(tab|[\t !#-/:-@\[-`{-~])$", description="One character, or `tab`."
    )
    header_row: int | None = Field(
        None, ge=0, description="The row that names the columns; 0 if there is none."
    )
    last_row: int | None = Field(None, ge=1, description="The table's last row.")
    skip_rows: list[int] = Field([], description="Rows to leave out.")
    keep_rows: list[int] = Field([], description="Rows that are data, whatever they look like.")
    long_rows: Literal["refuse", "skip", "keep"] = Field(
        "refuse", description="What to do with rows that have more cells than the header."
    )
    rename_duplicates: bool = Field(
        False, description="Number repeated headers (`Quiz`, `Quiz_2`) instead of refusing them."
    )
    types: dict[str, ColumnType] = Field({}, description="Types for columns, by name.")
    decimal: DecimalMark | None = Field(None, description="The decimal mark, which settles 1,234.")
    date_order: DateOrder | None = Field(None, description="Settles dates such as 01/02/2026.")
    keep_flagged_zeros: bool = Field(
        False, description="Keep a score of 0 on a row that is flagged absent, deferred or void."
    )
    keep_missing_codes: bool = Field(
        False, description="Keep numbers such as 999 and -99 that lie far from a column's others."
    )
    pivot_names: str | None = Field(
        None, description="For one row per student and item: the column that names the item."
    )
    pivot_values: list[str] = Field(
        [], description="The columns to spread. By default, the one number column that varies."
    )
    pivot_index: list[str] = Field(
        [], description="The columns that identify a new row. By default, the student's id."
    )
    pivot_repeats: Literal["refuse", "first", "last", "highest"] = Field(
        "refuse", description="Which row counts when a student has an item twice, as in a resit."
    )


class Source(BaseModel):
    """How the file was read."""

    model_config = ConfigDict(frozen=True)

    container: Container
    encoding: str | None = None
    delimiter: str | None = None
    sheet: str | None = None
    header_row: int | None = None
