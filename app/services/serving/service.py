"""A call to /v1: rows of named cells in, a prediction for each out."""

from collections.abc import Sequence

from fastapi import Response

from app.infra.settings import Settings
from app.infra.web.bodies import decode, has_nan, json_response, validate
from app.predictors.inputs.rows import Row, RowReader
from app.services.registry.cache import LoadedVersion
from app.services.serving.limits import check_bulk, checked_row_count
from app.services.serving.offloading import ROW_COST
from app.services.serving.schemas import PredictionOptions, PredictionRequest

# In multiply-adds: a few seconds of one core.
MAX_EXPLAIN_COST = 50_000_000_000
# Putting together the rows that an explanation tries, for each pair of features.
MIXING_COST = 150
# A few rows are read sooner as dictionaries.
COMPACT_FROM_BYTES = 2048


class PredictionCall:
    def __init__(self, loaded: LoadedVersion, body: bytes, settings: Settings) -> None:
        self._loaded = loaded
        check_bulk(body, settings)
        predictor = loaded.predictor
        self._rows, self._options = _read(body, predictor.reader)
        count = checked_row_count(len(self._rows), settings.max_predict_rows)
        cost = predictor.cost
        if self._options.explain:
            cost = predictor.explain_cost + MIXING_COST * len(predictor.features) ** 2
            checked_row_count(count, max(1, MAX_EXPLAIN_COST // cost), "too_many_rows.explain")
        self.cost = count * (cost + ROW_COST)

    def answer(self) -> Response:
        loaded, options = self._loaded, self._options
        predictions = loaded.predictor.predict_rows(
            self._rows, coverage=options.coverage, explain=options.explain
        )
        answer = {"model": loaded.name, "version": loaded.number, "predictions": predictions}
        return json_response(answer)


def _read(body: bytes, reader: RowReader) -> tuple[Sequence[Row], PredictionOptions]:
    compact = reader.compact if len(body) >= COMPACT_FROM_BYTES and not has_nan(body) else None
    if compact and (decoded := compact.decode(body)):
        return decoded[0], validate(PredictionOptions, decoded[1])
    request = decode(PredictionRequest, body)
    return request.rows, request
