"""Columns on a common scale, for comparing them. NaN is a blank, and becomes the mean."""

import numpy as np

from app.engine.arrays import FloatArray


def standard_scores(columns: FloatArray) -> FloatArray:
    """Columns (n, p), or one (n,), at mean 0 and variance 1, with 0 for blanks and constants."""
    known = ~np.isnan(columns)
    means = np.sum(columns, axis=0, where=known) / np.maximum(known.sum(axis=0), 1)
    centred = np.where(known, columns - means, 0)
    spread = centred.std(axis=0)
    return np.asarray(centred / np.where(spread > 1e-12 * np.abs(means), spread, np.inf))


def mid_ranks(values: FloatArray) -> FloatArray:
    """(n,) between 0 and 1: the share of known values below each, and half of those equal."""
    known = np.sort(values[~np.isnan(values)])
    places = np.searchsorted(known, values) + np.searchsorted(known, values, side="right")
    return np.where(np.isnan(values), np.nan, places / max(2 * len(known), 1))


def standard_ranks(columns: FloatArray) -> FloatArray:
    return standard_scores(np.column_stack([mid_ranks(column) for column in columns.T]))
