"""What an artifact remembers of its training rows, for comparing a new table with them."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import bdtrc, chdtrc

from app.engine.arrays import BoolArray, FloatArray
from app.predictors.inputs.features import Feature
from app.tables.keys import match_key

BINS = 10

Hashes = NDArray[np.uint64]


@dataclass(frozen=True)
class ReferenceData:
    """Columns are the features and then the target."""

    rows: Hashes  # (n,) a fingerprint of each row's codes
    people: Hashes  # (n,) of its codes and its id; empty without an id column
    edges: FloatArray  # (f + 1, BINS - 1) upper edges of each column's bins
    counts: FloatArray  # (f + 1, BINS + 1) rows in each bin, and then blank

    @classmethod
    def of(
        cls,
        features: Sequence[Feature],
        codes: FloatArray,
        actual: FloatArray,
        ids: Sequence[str | None] | None,
    ) -> Self:
        columns = [*codes.T, actual]
        nominal = [not feature.is_ranked for feature in features] + [False]
        edges = np.array(
            [_edges(c, by_level) for c, by_level in zip(columns, nominal, strict=True)]
        )
        rows = fingerprints(columns)
        people = rows[:0] if ids is None else _with_ids(rows, ids)
        return cls(np.sort(rows), np.sort(people), edges, _tally(columns, edges))

    def trained_on(
        self, codes: FloatArray, actual: FloatArray, ids: Sequence[str | None] | None
    ) -> BoolArray:
        """(m,) the rows that training had too.

        Where few columns make alike rows common and no id tells them apart, matches count only
        if most of them are beyond what there was among the training rows themselves.
        """
        rows = fingerprints([*codes.T, actual])
        alike = np.isin(rows, self.rows)
        chance = 1 - np.sum(np.unique(self.rows, return_counts=True)[1] == 1) / len(self.rows)
        if ids is not None and len(self.people):
            same = np.isin(_with_ids(rows, ids), self.people)
            # Unless the table is an old one whose ids were replaced.
            if same.any() or alike.mean() < 0.5:
                return same
        by_luck = chance * (1 - alike.mean()) / (1 - chance + 1e-9)
        is_luck = by_luck > alike.mean() / 2 or bdtrc(alike.sum() - 1, len(rows), chance) > 1e-3
        return alike & (chance <= 0.05 or not is_luck)

    def drift(self, codes: FloatArray, actual: FloatArray | None) -> list[tuple[float, float]]:
        """Each column's population stability index, and the p-value of a chi-squared test."""
        found, columns = [], [*codes.T] if actual is None else [*codes.T, actual]
        for then, now in zip(
            self.counts, _tally(columns, self.edges[: len(columns)]), strict=False
        ):
            table = np.array([then, now])[:, then + now > 0]
            before, after = (table + 0.5) / (table + 0.5).sum(axis=1, keepdims=True)
            expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum()
            statistic = ((table - expected) ** 2 / expected).sum()
            p_value = chdtrc(max(table.shape[1] - 1, 1), statistic)
            found.append((float((after - before) @ np.log(after / before)), float(p_value)))
        return found


def _edges(column: FloatArray, by_level: bool) -> FloatArray:
    """Deciles; or the commonest levels apart, with unseen ones below and the rest above."""
    known = column[~np.isnan(column)]
    if by_level:
        return np.arange(BINS - 1, dtype=np.float64) - 0.5
    if len(values := np.unique(known)) <= BINS:
        return np.pad(values, (0, BINS), mode="edge")[: BINS - 1]
    return np.asarray(np.quantile(known, np.arange(1, BINS) / BINS, method="lower"))


def _tally(columns: Sequence[FloatArray], edges: FloatArray) -> FloatArray:
    bins = (
        np.where(np.isnan(column), BINS, np.searchsorted(own, column))
        for column, own in zip(columns, edges, strict=True)
    )
    return np.array([np.bincount(each, minlength=BINS + 1) for each in bins], dtype=np.float64)


def fingerprints(columns: Sequence[FloatArray]) -> Hashes:
    """A hash of our own, since a library's may change between versions."""
    hashes = np.ones(len(columns[0]), dtype=np.uint64)
    for column in columns:
        # Single precision, so that a trip through a spreadsheet changes nothing; + 0 unsigns zero.
        bits = (np.nan_to_num(column, nan=np.inf).astype(np.float32) + 0).view(np.uint32)
        hashes = _mixed(hashes, bits)
    return hashes


def _with_ids(hashes: Hashes, ids: Sequence[str | None]) -> Hashes:
    return _mixed(
        hashes, np.array([zlib.crc32(match_key(each or "").encode()) for each in ids], np.uint32)
    )


def _mixed(hashes: Hashes, bits: NDArray[np.uint32]) -> Hashes:
    product = (hashes ^ bits) * np.uint64(0x9E3779B97F4A7C15)
    return np.asarray(product ^ (product >> np.uint64(29)))
