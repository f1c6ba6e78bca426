"""Answers for the OpenAPI document to show, by schema.

They are rounded and shortened from runs on the files in `examples` and the requests' examples.
"""

from typing import Any

_DATASET_ID = "5052e2e821e04373859beb17f63f2b76"
_OWNER = "data office"
_CREATED_AT = "2026-09-01T08:30:00Z"

_DATASET = {
    "id": _DATASET_ID,
    "name": "students-synthetic.csv",
    "owner": _OWNER,
    "created_at": _CREATED_AT,
    "row_count": 240,
    "columns": [
        {"name": "student_id", "type": "id", "missing": 0, "distinct": 240},
        {
            "name": "tutoring",
            "type": "category",
            "missing": 0,
            "distinct": 2,
            "levels": [{"value": "no", "count": 175}, {"value": "yes", "count": 65}],
        },
        {"name": "homework", "type": "number", "missing": 7, "distinct": 52, "mean": 73.2},
        {"name": "final", "type": "number", "missing": 0, "distinct": 57, "mean": 67.3},
    ],
    "notices": [
        {
            "code": "empty_cells",
            "message": "Column 'homework' is empty in rows 30, 115, 119, 132, 164, 208, 226.",
        }
    ],
    "source": {"container": "text", "encoding": "utf-8", "delimiter": ",", "header_row": 1},
}

_VERSION = {
    "model": "maths",
    "version": 1,
    "aliases": ["production"],
    "task": "regression",
    "target": "final",
    "algorithm": "auto",
    "metrics": {"rmse": 6.09, "mae": 4.77, "r2": 0.8, "max_relative_error": 0.38},
    "metric_intervals": {"rmse": {"low": 5.47, "high": 6.73}, "mae": {"low": 4.33, "high": 5.31}},
    "baseline": {"rmse": 13.55, "mae": 10.93, "r2": 0, "max_relative_error": 1.32},
    "beats_baseline": True,
    "p_value": 0,
    "features": [
        {"name": "tutoring", "type": "category", "missing": 0, "levels": ["no", "yes"]},
        {"name": "midterm", "type": "number", "missing": 0, "min": 35, "max": 100, "mean": 68.8},
    ],
    "personal_values": {},
    "names_people": False,
    "excluded": [
        {"column": "student_id", "code": "id", "reason": "It identifies or numbers the rows."}
    ],
    "importance": [{"column": "midterm", "importance": 9.11, "leaned_on": True}],
    "leaderboard": [
        {"algorithm": "linear", "loss": 6.04, "weight": 0.9},
        {"algorithm": "grnn", "loss": 6.55, "weight": 0.1},
    ],
    "rows": {"trained": 240, "held_out": 240, "without_target": 0, "dropped": 0},
    "validation": {"folds": 5},
    "params": {},
    "tuned": {"linear": {"penalty": 4.07}},
    "effort": "normal",
    "seed": 0,
    "id_column": "student_id",
    **dict.fromkeys(["classes", "positive_class", "threshold", "pass_mark", "target_range"]),
    "thresholds": [],
    "subgroups": [],
    "notices": [],
    "created_at": _CREATED_AT,
    "dataset": _DATASET_ID,
    "job": "b45db6d767af4820a4c28f8ed884b3af",
    "request": {"model": "maths", "dataset": _DATASET_ID, "target": "final"},
    "artifact_sha256": "28c2e89628d4df8b119cda39a4d3a39bfd3f21a1d54dab376f115ac73bdfeb48",
    "artifact_bytes": 54618,
}

_FORECAST_VERSION = {
    "model": "yarn",
    "version": 1,
    "aliases": ["production"],
    "created_at": _CREATED_AT,
    "dataset": "4b19719244414009b5e840924057fd61",
    "job": "f63a228b4f2b4bad9dc7121e88247f18",
    "request": {
        "target": "yarn_kg_per_head",
        "time_column": "year",
        "task": "forecast",
        "model": "yarn",
        "dataset": "4b19719244414009b5e840924057fd61",
    },
    "artifact_sha256": "7f9643f4b372f2328b0d776d5d9d7154d5fbec18839cf39b32e23079965c7031",
    "artifact_bytes": 1207,
    "metrics": {"rmse": 0.209, "mae": 0.172},
    "metric_intervals": {"mae": {"low": 0.071, "high": 0.309}},
    "baseline": {"rmse": 0.253, "mae": 0.217},
    "beats_baseline": False,
    "p_value": 0.036,
    "algorithm": "auto",
    "params": {"season_length": 1, "non_negative": True},
    "task": "forecast",
    "target": "yarn_kg_per_head",
    "seed": 0,
    "time_column": "year",
    "series_column": None,
    "period": "year",
    "step": 1,
    "season_length": 1,
    "series_count": 1,
    "names_people": False,
    "series": [
        {"id": "yarn_kg_per_head", "points": 11, "first_period": "1989", "last_period": "1999"}
    ],
    "validation": {"origins": 5, "horizon": 3, "forecasts": 12},
    "notices": [
        {
            "code": "no_better_than_baseline",
            "message": "On held-out values, the forecasts were not clearly better than repeating "
            "the past.",
        }
    ],
}

_JOB = {
    "owner": _OWNER,
    "id": _VERSION["job"],
    "kind": "training",
    "model": "maths",
    "status": "succeeded",
    "progress": 1,
    "result": {"model": "maths", "version": 1},
    "error": None,
    "created_at": _CREATED_AT,
    "started_at": _CREATED_AT,
    "finished_at": "2026-09-01T08:30:02Z",
}

_PREDICTION = {
    "id": "0501",
    "value": 70.6,
    "interval": {"low": 60.8, "high": 80.3},
    "explanation": {
        "base": 66.8,
        "contributions": {"track": -0.4, "absences": 1.0, "homework": 1.7, "midterm": 1.5},
    },
}

_FORECAST = {
    "id": "enrolment",
    "periods": ["2025-2026", "2026-2027", "2027-2028"],
    "values": [491.8, 502.8, 513.3],
    "low": [460.7, 455.4, 448.8],
    "high": [524.2, 552.8, 582.8],
    "fitted": [412, 412, 428, 445.9, 477.2],
    "parameters": {"trend_weight": 0.38, "growth_weight": 0.39, "grey_weight": 0.23, "a": -0.038},
    "diagnostics": {
        "relative_errors": [0, 0.044, 0.04, 0.051, 0.008],
        "max_relative_error": 0.051,
        "mean_relative_error": 0.036,
        "c": 0.372,
        "p": 1,
        "grade": 2,
        "runaway": False,
    },
}

EXAMPLE_ANSWERS: dict[str, dict[str, Any]] = {
    "Dataset": _DATASET,
    "Job": _JOB,
    "PredictorVersion": _VERSION,
    "ForecastVersion": _FORECAST_VERSION,
    "Prediction": _PREDICTION,
    "SeriesForecast": _FORECAST,
    "Problem": {
        "type": "about:blank",
        "title": "Unprocessable Entity",
        "status": 422,
        "code": "unknown_column",
        "detail": "There is no column 'finl'. Did you mean 'final'?",
        "column": "finl",
    },
}

EXAMPLE_FAULT = {
    "type": "about:blank",
    "title": "Internal Server Error",
    "status": 500,
    "code": "internal_error",
    "detail": "The service failed. Its log says why.",
    "request_id": "7c1f0a9e3b5d4c28",
}
