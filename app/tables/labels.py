"""Whole columns of text, cleaned by the rules for one cell."""

from collections.abc import Mapping

import polars as pl

from app.tables.cells import is_minus, read_label
from app.tables.columns import grade_scale
from app.tables.keys import match_key
from app.tables.profiling import level_counts
from app.tables.vocabulary import NO_GRADE, NO_VALUE, PROGRAM_NULLS

# Text that `read_label` returns as it is, unless it is a marker: it begins with a letter or digit,
# holds only printable ASCII, accented Latin and Chinese, and ends neither in a space nor in ".0".
_PLAIN = r"^[0-9A-Za-zÀ-ž一-鿿]([ -~À-ž一-鿿]*[!-~À-ž一-鿿])?$"
_CHANGED_WORDS = NO_VALUE | PROGRAM_NULLS | {"true", "false"}
_NOT_PLAIN = r"\.0+$|^(?i:{})$".format(
    "|".join(word.replace(".", r"\.") for word in _CHANGED_WORDS if word[:1].isalpha())
)


def read_labels(cells: pl.Series) -> pl.Series:
    """`read_label` of every cell; only the distinct cells that may change go through Python."""
    unusual = cells.filter(~cells.str.contains(_PLAIN) | cells.str.contains(_NOT_PLAIN))
    return replaced(cells, {text: read_label(text) for text in unusual.unique()})


def merge_spellings(cells: pl.Series) -> pl.Series:
    """Cells as a category, each level in its most common spelling."""
    counts = level_counts(cells)
    labels = {text: read_label(text) for text in counts}
    if "+" in labels.values():  # Beside a plus, a minus is a value.
        labels |= {text: "-" for text in counts if is_minus(text)}
    spelling: dict[str, str] = {}
    for text in sorted(counts, key=counts.__getitem__, reverse=True):
        if (label := labels[text]) is not None:
            labels[text] = spelling.setdefault(match_key(label), label)
    for text, label in labels.items():
        if label is not None and label.endswith((".", "。")):  # A full stop typed after a level.
            labels[text] = spelling.get(match_key(label[:-1]), label)
    grades = {label for label in labels.values() if label and match_key(label) not in NO_GRADE}
    if grade_scale(grades):
        labels = {text: label if label in grades else None for text, label in labels.items()}
    return replaced(cells, labels)


def number_labels(numbers: pl.Series) -> pl.Series:
    """Numbers as `read_label` writes them."""
    distinct = numbers.drop_nulls().unique()
    texts = pl.Series([read_label(number) for number in distinct], dtype=pl.String)
    return numbers.replace_strict(distinct, texts, default=None, return_dtype=pl.String)


def replaced(cells: pl.Series, replacements: Mapping[str, str | None]) -> pl.Series:
    changes = {old: new for old, new in replacements.items() if old != new}
    if not changes:
        return cells
    return cells.replace(list(changes), pl.Series(list(changes.values()), dtype=pl.String))
