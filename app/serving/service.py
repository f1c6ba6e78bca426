"""A call to /v1: rows of named cells in, a prediction for each out."""

import orjson
from fastapi import Response

from app.registry.cache import LoadedVersion
from app.serving.limits import check_bulk, checked_row_count
from app.serving.schemas import PredictionRequest
from app.settings import Settings
from app.web.bodies import decode

# In multiply-adds: a few seconds of one core.
MAX_EXPLAIN_COST = 50_000_000_000
# Putting together the rows that an explanation tries, for each pair of features.
MIXING_COST = 150


class PredictionCall:
    def __init__(self, loaded: LoadedVersion, body: bytes, settings: Settings) -> None:
        self._loaded = loaded
        check_bulk(body, settings)
        self._request = decode(PredictionRequest, body)
        predictor = loaded.predictor
        self.rows = checked_row_count(len(self._request.rows), settings.max_predict_rows)
        self.cost_per_row = predictor.cost
        if self._request.explain:
            self.cost_per_row = predictor.explain_cost + MIXING_COST * len(predictor.features) ** 2
            limit = max(1, MAX_EXPLAIN_COST // self.cost_per_row)
            checked_row_count(self.rows, limit, "With `explain`, a call to this model")

    def answer(self) -> Response:
        loaded, request = self._loaded, self._request
        predictions = loaded.predictor.predict_rows(
            request.rows, coverage=request.coverage, explain=request.explain
        )
        answer = {"model": loaded.name, "version": loaded.number, "predictions": predictions}
        return Response(orjson.dumps(answer), media_type="application/json")
