"""A typed column's summary."""

from typing import Any

import numpy as np
import polars as pl

from app.tables.cells import UNKNOWN_FORMAT, NumberFormat
from app.tables.columns import MAX_LEVELS, Column, ColumnRole, ColumnType, Level, grade_scale
from app.tables.keys import match_key


def profile(
    values: pl.Series,
    column_type: ColumnType,
    role: ColumnRole | None = None,
    format: NumberFormat = UNKNOWN_FORMAT,
) -> Column:
    facts = _summary(values, column_type) | {"decimal": format.decimal, "unit": format.unit}
    missing = values.null_count()
    return Column(name=values.name, type=column_type, missing=missing, role=role, **facts)


def _summary(values: pl.Series, column_type: ColumnType) -> dict[str, Any]:
    """The fields of a `Column` that depend on its type."""
    if not values.count():
        return {"distinct": 0}
    if column_type == "number":
        numbers = np.sort(values.to_numpy())[: values.count()]  # NaN sorts last.
        return {
            "distinct": 1 + int(np.count_nonzero(numbers[1:] != numbers[:-1])),
            "mean": float(numbers.mean()),
            "sd": float(numbers.std(ddof=1)) if len(numbers) > 1 else 0.0,
            "min": float(numbers[0]),
            "max": float(numbers[-1]),
        }
    if column_type != "category":
        return {"distinct": values.n_unique() - values.has_nulls()}
    counts = level_counts(values)
    scale = grade_scale(counts)
    order = sorted(counts, key=lambda v: (scale.index(match_key(v)) if scale else -counts[v], v))
    levels = [Level(value=value, count=counts[value]) for value in order[:MAX_LEVELS]]
    return {"distinct": len(counts), "levels": levels, "ordered": scale is not None}


def level_counts(values: pl.Series) -> dict[str, int]:
    """How often each text occurs, in the texts' own order so that ties always break alike."""
    pairs = values.alias("value").value_counts().rows()
    return dict(sorted(pair for pair in pairs if pair[0] is not None))
