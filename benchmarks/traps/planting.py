"""The traps. Each takes an honest table, and names the columns that must not be trusted."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.stats import rankdata

from benchmarks.traps.sources import TARGET, Source


@dataclass(frozen=True)
class Planted:
    past: pl.DataFrame
    traps: list[str]
    present: pl.DataFrame | None = None  # this term's rows


Rng = np.random.Generator
Trap = Callable[[Source, Source, Rng], Planted]


def _values(source: Source, *names: str) -> np.ndarray:
    return source.frame.select(names).to_numpy().astype(np.float64)


def _total(source: Source, rng: Rng, *, drop_lowest: bool = False) -> np.ndarray:
    """The target weighs 30% to 70%. A blank mark counts as the student's mean."""
    marks, weight = _values(source, *source.marks), rng.uniform(0.3, 0.7)
    means = np.nansum(marks, axis=1) / np.maximum((~np.isnan(marks)).sum(axis=1), 1)
    marks = np.where(np.isnan(marks), means[:, None], marks)
    marks = np.sort(marks)[:, 1:] if drop_lowest else marks
    rest = marks @ rng.dirichlet(np.full(marks.shape[1], 8))
    return weight * _values(source, TARGET)[:, 0] + (1 - weight) * rest


def _curved(total: np.ndarray) -> np.ndarray:
    return (10 * np.sqrt(100 * total / total.max())).round(1)


def lettered(total: np.ndarray) -> np.ndarray:
    cuts = np.quantile(total, [0.12, 0.35, 0.65, 0.88])
    return np.array(["qa", "qz", "qm", "qb", "qk"])[np.digitize(total, cuts)]


def _with_unseen_part(source: Source, rng: Rng) -> np.ndarray:
    total = _total(source, rng)
    return (0.85 * total + 0.15 * (total + rng.normal(0, total.std(), len(total)))).round(1)


def _added(make: Callable[[Source, Rng], np.ndarray]) -> Trap:
    return lambda past, _, rng: Planted(past.frame.with_columns(z=make(past, rng)), ["z"])


def _class_rank(past: Source, _: Source, rng: Rng) -> Planted:
    rooms = rng.permutation(len(past.frame)) % max(len(past.frame) // 35, 2)
    rank = pl.col(TARGET).rank("min", descending=True).over("r")
    return Planted(past.frame.with_columns(r=rooms).with_columns(z=rank), ["z"])


def _masking(past: Source, _: Source, rng: Rng) -> Planted:
    first, second = _curved(_total(past, rng)), _with_unseen_part(past, rng)
    return Planted(past.frame.with_columns(z=first, w=second), ["z", "w"])


def _lone(past: Source, _: Source, rng: Rng) -> Planted:
    """Three tenths are coursework, which the table lacks."""
    coursework = np.nan_to_num(_values(past, past.marks[0])[:, 0], nan=60)
    total = 0.7 * _values(past, TARGET)[:, 0] + 0.3 * coursework
    return Planted(past.frame.select(TARGET, z=total.round()), ["z"])


def _behind_a_class(past: Source, _: Source, rng: Rng) -> Planted:
    passed = pl.col(TARGET) > pl.col(TARGET).quantile(rng.uniform(0.3, 0.6))
    return Planted(past.frame.with_columns(passed, z=_total(past, rng).round(1)), ["z"])


def _subtotal(past: Source, present: Source, rng: Rng) -> Planted:
    """The mean of the marks so far, of which this term has the first half."""
    known, later = np.array_split(past.marks, 2)

    def mean_of(names: list[str]) -> pl.Expr:
        return pl.mean_horizontal(pl.col(names).fill_nan(None)).round(2)

    now = present.frame.drop(TARGET, *later).with_columns(z=mean_of(known.tolist()))
    return Planted(past.frame.with_columns(z=mean_of(past.marks)), ["z"], now)


def _changed(past: Source, present: Source, name: str, values: np.ndarray) -> Planted:
    return Planted(past.frame, [name], present.frame.drop(TARGET).with_columns(**{name: values}))


def _counting(past: Source, present: Source, rng: Rng) -> Planted:
    """Week 4 to 12 of 36."""
    assert past.counter
    whole = present.frame[past.counter].to_numpy()
    return _changed(past, present, past.counter, rng.binomial(whole, rng.integers(4, 13) / 36))


def _zeros(past: Source, present: Source, rng: Rng) -> Planted:
    name = str(rng.choice([*past.marks, past.counter]))
    return _changed(past, present, name, np.zeros(len(present.frame)))


def _rescaled(past: Source, present: Source, rng: Rng) -> Planted:
    name, factor = str(rng.choice(past.marks)), rng.choice([0.01, 0.1, 0.2, 0.5, 1.5, 2, 5, 10])
    return _changed(past, present, name, (factor * _values(present, name)[:, 0]).round(3))


def replicated(source: Source, rng: Rng) -> pl.DataFrame:
    """Three readings of each sample, in any order, under a number or a label."""
    samples = rng.permutation(len(source.frame)) // 3
    frame, names = source.frame[samples], [TARGET, *source.marks]
    values = _values(source, *names)
    noise = rng.normal(0, rng.uniform(0.02, 0.2) * np.nanstd(values, axis=0), values.shape)
    readings = dict(zip(names, (values[samples] + noise).round(1).T, strict=True))
    labels = (samples + 1, 7000 + 13 * samples, [f"t{each}" for each in samples])[rng.integers(3)]
    return frame.with_columns(z=pl.Series(labels), **readings)


def drifting(source: Source, rng: Rng) -> pl.DataFrame:
    """Over the dates, the target moves by one to two of its standard deviations."""
    y = _values(source, TARGET)[:, 0]
    days = np.sort(rng.integers(0, 700, len(y)))
    drift = rng.choice([-1, 1]) * rng.uniform(1, 2) * y.std() * days / 700
    dates = (np.datetime64("2024-01-01") + days).astype(str)
    return source.frame.with_columns(z=dates, **{TARGET: (y + drift).round(1)})


def coded(source: Source, rng: Rng) -> pl.DataFrame:
    """Two to five in a hundred cells of one column hold a code."""
    name = str(rng.choice([TARGET, *source.marks]))
    values = _values(source, name)[:, 0]
    count = max(round(rng.uniform(0.02, 0.05) * len(values)), 1)
    values[rng.permutation(len(values))[:count]] = rng.choice([999, -999, 9999, -99])
    return source.frame.with_columns(**{name: values})


# These need marks.
IN_TRAINING: dict[str, Trap] = {
    "Total": _added(lambda s, rng: _total(s, rng).round(1)),
    "Curved total": _added(lambda s, rng: _curved(_total(s, rng))),
    "Lettered total": _added(lambda s, rng: lettered(_total(s, rng))),
    "Rank of a total": _added(lambda s, rng: rankdata(-_total(s, rng), "min")),
    "Total less the lowest mark": _added(lambda s, rng: _total(s, rng, drop_lowest=True).round(1)),
    "Total with a part that the table lacks": _added(_with_unseen_part),
    "Two totals that hide each other": _masking,
    "Lone total": _lone,
    "Total behind pass and fail": _behind_a_class,
    "The target's rank in each class": _class_rank,
    "Subtotal of marks still to come": _subtotal,
}
IN_THIS_TERM: dict[str, Trap] = {
    "Count that is still running": _counting,
    "All zero": _zeros,
    "Another scale": _rescaled,
}
