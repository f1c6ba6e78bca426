"""The order of the rows in time, where the request names it or the target drifts along it."""

import re
from dataclasses import dataclass
from functools import cache

import numpy as np

from app.engine.arrays import FloatArray, IntArray
from app.engine.missing.imputation import Imputer
from app.engine.ranks import mid_ranks
from app.engine.validation.drift import drift_share
from app.infra.errors import InvalidInputError
from app.infra.messages.message import Message, as_cells
from app.predictors.inputs.encoder import Encoder
from app.predictors.training.cohorts import MAX_COHORTS, is_about_birth
from app.predictors.training.planning import MIN_ROWS, Plan
from app.predictors.training.training_set import TrainingSet
from app.tables.inference.roles import header_role
from app.tables.keys import plain_words
from app.tables.periods.order import time_order
from app.tables.table import Table

BLOCKS = 5
PERIOD_ROWS, MAX_PERIODS = 15, 24
MOST_UNDATED = 0.2
MICROSECONDS_A_DAY = 86_400e6
_OWN_ACT = re.compile(
    r"\b(regist|enrol|join|appli|admi|last|log ?in|submi|inscri|matric|anmeld)"
    r"|报名|注册|入学|提交|登录"
)


@dataclass(frozen=True)
class Timing:
    column: str
    blocks: IntArray  # (n,) from 0: each is scored from those before it
    periods: IntArray | None  # (n,) finer, for following the level; None if it needn't be followed
    notices: list[Message]


def find_timing(
    table: Table, plan: Plan, data: TrainingSet, groups: IntArray | None
) -> tuple[Timing | None, TrainingSet]:
    """Also gives the training set without the dates that tell nothing about the target."""
    # One row stands for each group, whose rows are no separate evidence.
    some = np.arange(len(data.rows)) if groups is None else np.unique(groups, return_index=True)[1]
    y = (data.target.matrix(data.actual) if data.scores is None else data.scores[:, None])[some]
    dates = {f.name: j for j, f in enumerate(data.features) if f.type == "date"}

    @cache
    def inputs() -> FloatArray:
        others = [j for j, feature in enumerate(data.features) if feature.name not in dates]
        X = data.codes[:, others][some]
        if not others:
            return X
        encoder = Encoder.fit([data.features[j] for j in others], X, MIN_ROWS)
        X = encoder.expand(X)
        return Imputer.fit(X, encoder.sources).apply(X)

    def drift(times: FloatArray) -> float:
        return drift_share(inputs(), y, _runs(times[some], BLOCKS))

    useless = [j for name, j in dates.items() if name not in plan.selection.named]
    useless = [j for j in useless if not drift(data.codes[:, j])]
    kept = data.without(dict.fromkeys(useless, Message("date.no_help")))

    if plan.time_column is not None:
        name, (times, order) = plan.time_column, _times(table, plan, plan.time_column, data.rows)
        drifts = drift(times) > 0
    else:
        found = [(drift(each[1]), *each) for each in _candidates(table, plan, data)]
        if not found or not (best := max(found, key=lambda each: each[0]))[0]:
            return None, kept
        drifts, (_, name, times, order) = True, best
    # A model that has the time among its features follows the level by itself.
    follows = drifts and all(feature.name != name for feature in kept.features)
    notices = [Message("cohort_order", cohorts=as_cells(order))] if order else []
    notices += [Message("drifts", column=name, target=data.target.name)] if drifts else []
    blocks = np.unique(times, return_inverse=True)[1]
    periods = _runs(times, int(np.clip(len(times) // PERIOD_ROWS, BLOCKS, MAX_PERIODS)))
    if plan.spec.validation.by_cohort is None:
        blocks = _runs(times, BLOCKS)
        if np.sum(blocks == 0) < max(MIN_ROWS // 2, len(blocks) / (2 * BLOCKS)):
            blocks = np.maximum(blocks - 1, 0)
    return Timing(name, blocks, periods if follows else None, notices), kept


def _candidates(
    table: Table, plan: Plan, data: TrainingSet
) -> list[tuple[str, FloatArray, list[str]]]:
    """The cohorts and dates that may order the rows, each with its times and its labels' order."""
    if plan.spec.validation.is_chosen:
        return []
    # A date that stayed a feature by itself is one that `for_dataset` has in the same range.
    attributes = {feature.name for feature in data.features} - plan.selection.named
    dates = [c for c in table.columns if c.type == "date" and not is_about_birth(c)]
    # A number that rises with the rows, and has moved on in `for_dataset`, counts days or runs.
    moved = [each.column for each in data.excluded if each.code == "other_footing"]
    clocks = [n for n in moved if n in table.names and _is_sorted(table.numbers(n)[0])]
    found = []
    for name in [*plan.cohorts, *clocks, *(c.name for c in dates if c.name not in attributes)]:
        try:
            times, order = _times(table, plan, name, data.rows)
        except InvalidInputError:
            continue
        if name in (*plan.cohorts, *clocks) or _dates_a_process(table, name, times):
            found.append((name, times, order))
    return found


def _dates_a_process(table: Table, name: str, days: FloatArray) -> bool:
    """Unlike when each person enrolled or was last seen, where "latest" is a kind of person."""
    days = days[~np.isnan(days)]
    if (span := np.ptp(days)) == 0 or (span <= 365 and _OWN_ACT.search(plain_words(name))):
        return False
    # A sample has an id and a name too.
    headers = [each for each in table.names if plain_words(each) not in ("id", "name")]
    of_people = any(header_role(each) in ("person_id", "person", "name") for each in headers)
    is_even = np.abs((days - days.min()) / span - mid_ranks(days)).max() < 0.25
    return bool((_is_sorted(days) or is_even) and (span > 365 or not of_people))


def _is_sorted(values: FloatArray) -> bool:
    steps = np.diff(values)
    return bool(min(np.sum(steps > 0), np.sum(steps < 0)) < 0.1 * np.count_nonzero(steps))


def _times(table: Table, plan: Plan, name: str, rows: IntArray) -> tuple[FloatArray, list[str]]:
    """A number (n,) that grows with time, NaN where blank; and a cohort's labels in that order."""
    values, labels = table.frame[name].gather(rows), table.labels(name).gather(rows)
    if labels.null_count() > (0 if name == plan.time_column else MOST_UNDATED * len(rows)):
        row = int(table.source_rows[rows[labels.is_null().arg_true()[0]]])
        raise InvalidInputError("missing_cohort", row=row, column=name)
    seen = labels.drop_nulls().unique(maintain_order=True).to_list()
    if plan.spec.validation.by_cohort and len(seen) > MAX_COHORTS:
        raise InvalidInputError("too_many_cohorts", column=name, count=len(seen), most=MAX_COHORTS)
    if values.dtype.is_temporal():
        return values.dt.epoch("us").to_numpy() / MICROSECONDS_A_DAY, []
    order: list[str] | None
    if values.dtype.is_numeric() and values.null_count() == labels.null_count():
        order = sorted(seen, key=float)
    else:
        # The rows' order says something only if each cohort's rows stand together.
        order = time_order(seen, as_listed=len(labels.rle()) == len(seen))
    if order is None:
        raise InvalidInputError("unordered_cohorts", column=name, cohorts=as_cells(seen))
    places = labels.replace_strict(order, range(len(order)), default=None).to_numpy()
    return places.astype(np.float64), order if len(order) <= MAX_COHORTS else []


def _runs(times: FloatArray, count: int) -> IntArray:
    """Up to `count` runs of like size, in order. Equal times share one, and blanks come first."""
    return np.unique(np.floor(count * np.nan_to_num(mid_ranks(times))), return_inverse=True)[1]
