"""How a stored model does on a new table, and how that table differs from its training rows."""

from collections.abc import Mapping

import numpy as np
from pydantic import Field

from app.infra.messages.fields import Notices
from app.infra.messages.message import Message
from app.predictors.artifact import Artifact
from app.predictors.inference.predictor import DEFAULT_COVERAGE, Predictor
from app.predictors.inference.scoring import read_filled_codes
from app.predictors.inputs.alignment import locate_in_table
from app.predictors.inputs.extraction import read_actual
from app.predictors.inputs.features import UNSEEN
from app.predictors.quality.assessment import Outcomes
from app.predictors.quality.comparison import Drift, TrainingRows
from app.predictors.quality.report import Performance, ReportPart, ThresholdRow
from app.predictors.training.grouping import first_alike
from app.tables.headers import NamedColumn
from app.tables.row_lists import row_list
from app.tables.table import Table


class Evaluation(ReportPart):
    rows: int = Field(description="New rows with a target: those that were scored.")
    rows_trained_on: int = Field(description="Set apart, since the model has seen their answers.")
    rows_skipped: int = Field(description="Without a usable target, or with an unreadable cell.")
    performance: Performance | None = Field(description="Null if no new row could be scored.")
    coverage: float | None = Field(description="The share of 90% intervals that held the truth.")
    thresholds: list[ThresholdRow]
    drift: list[Drift]
    notices: Notices
    scored: list[int] = Field(exclude=True, description="The scored rows' indices.")


def evaluate(
    artifact: Artifact, table: Table, *, columns: Mapping[str, str] | None = None
) -> Evaluation:
    """A table without true values is only compared. One that lacks a feature is refused."""
    predictor = Predictor.from_artifact(artifact)
    training = TrainingRows.from_artifact(artifact)
    target = predictor.target
    # Only a recipe's target goes by other headers.
    goal = NamedColumn(name=target.name, headers=target.headers) if target.headers else target.name
    wanted = [goal, *filter(None, [training.person_column])]
    layout = locate_in_table(table.names, predictor.features, wanted, columns)
    notices, found = layout.match.notices, layout.match.found
    header, id_header = found.get(target.name), found.get(training.person_column or "")
    actual = (
        np.full(table.row_count, np.nan) if header is None else read_actual(table, target, header)
    )
    codes, faults = read_filled_codes(table, layout)
    ids = None if id_header is None else table.labels(id_header)

    usable = ~np.isnan(actual) & ~((actual == UNSEEN) & bool(target.classes))
    has_outcomes = not np.isnan(actual).all()
    seen = usable & training.reference.trained_on(
        codes, actual, None if ids is None else ids.to_list()
    )
    usable[list(faults)] = False
    for id, mask in (("rows_trained_on", seen), ("rows_skipped", ~usable & ~seen)):
        if mask.any() and has_outcomes:
            notices.append(Message(id, count=mask.sum(), rows=row_list(table.source_rows[mask])))

    rows = np.flatnonzero(usable & ~seen)
    compared = rows if len(rows) else np.arange(len(codes))
    comparison = training.compare(
        predictor, codes[compared], actual[compared] if has_outcomes else None
    )
    notices += [] if has_outcomes else [Message("missing_target", column=target.name)]
    notices += comparison.notices
    if moved := [each.column for each in comparison.drift if each.drifted]:
        notices.append(Message("drift", columns=moved))
    performance, coverage, thresholds = None, None, []
    if len(rows):
        scores = predictor.score(codes[rows], DEFAULT_COVERAGE)
        units = rows if ids is None else first_alike(ids)[rows]
        outcomes = Outcomes(target, target.matrix(actual[rows]), scores.outputs, units)
        performance = outcomes.performance(np.tile(predictor.gaps.prior, (len(rows), 1)))
        thresholds = outcomes.thresholds()
        if scores.intervals is not None and not np.isnan(scores.intervals).any():
            low, high = scores.intervals.T
            coverage = float(np.mean((low <= actual[rows]) & (actual[rows] <= high)))
    return Evaluation(
        rows=len(rows),
        rows_trained_on=int(seen.sum()),
        rows_skipped=int((~usable & ~seen).sum()),
        performance=performance,
        coverage=coverage,
        thresholds=thresholds,
        drift=comparison.drift,
        notices=notices,
        scored=rows.tolist(),
    )
