"""Titles as teachers type them, made fit to match across cohorts and to head a column."""

from collections.abc import Callable, Iterable

import polars as pl

from app.tables.cells import clean_text
from app.tables.keys import match_key

MAX_TITLE = 200


def tidy(title: str) -> str:
    spaced = "".join(char if char.isprintable() else " " for char in clean_text(title))
    return " ".join(spaced.split())[:MAX_TITLE]


def key_of(title: str) -> str:
    return match_key(tidy(title))


def mapped(texts: pl.Series, convert: Callable[[str], str]) -> pl.Series:
    """`convert` runs once for each different text."""
    distinct = texts.drop_nulls().unique()
    converted = pl.Series([convert(text) or None for text in distinct], dtype=pl.String)
    return texts.replace_strict(distinct, converted, default=None, return_dtype=pl.String)


def distinct_names(wanted: Iterable[str], taken: Iterable[str] = ()) -> list[str]:
    """The names, with a number after any that would be mistaken for an earlier or taken one."""
    used, names = set(map(match_key, taken)), []
    for base in wanted:
        name, number = base, 1
        while match_key(name) in used:
            number += 1
            name = f"{base} ({number})"
        used.add(match_key(name))
        names.append(name)
    return names
