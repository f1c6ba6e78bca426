"""A predictor's scores as tensors: `value`, `interval` or `probabilities`, and `warnings`."""

from functools import lru_cache
from typing import Any

from app.infra.messages.fields import Notice
from app.infra.messages.wording import word
from app.infra.web.bodies import encode_json
from app.predictors.inference.predictor import Predictor, Scores
from app.services.serving.protocol.tensors import Array

# The rows that a warning applies to, and its JSON.
Warnings = list[tuple[list[int], str]]


def describe_outputs(predictor: Predictor, rows: int) -> dict[str, dict[str, Any]]:
    """Each output's metadata, by name."""
    if classes := predictor.target.classes:
        value = {"name": "value", "datatype": "BYTES", "shape": [rows]}
        doubt = {
            "name": "probabilities",
            "datatype": "FP64",
            "shape": [rows, len(classes)],
            "parameters": {"classes": as_parameter(classes)},
        }
    else:
        value = {"name": "value", "datatype": "FP64", "shape": [rows]}
        doubt = {"name": "interval", "datatype": "FP64", "shape": [rows, 2]}
    warnings = {"name": "warnings", "datatype": "BYTES", "shape": [rows]}
    return {str(output["name"]): output for output in (value, doubt, warnings)}


def cells_of(
    name: str, predictor: Predictor, scores: Scores, warnings: Warnings
) -> Array | list[str]:
    """The output's cells, flat."""
    target = predictor.target
    if name == "warnings":
        return _warnings_by_row(warnings, len(scores.outputs))
    if name == "interval" and scores.intervals is not None:
        return scores.intervals.ravel()
    if name == "value" and target.classes:
        return [target.classes[index] for index in target.decide(scores.outputs).tolist()]
    return scores.outputs.ravel()


def as_parameter(value: object) -> str:
    """The protocol has no lists of objects, in parameters or in cells, so they go as JSON text."""
    return encode_json(value).decode()


def warnings_of(scores: Scores) -> Warnings:
    return [
        (rows.tolist(), _json_of(warning.code, word(warning)))
        for rows, warning in scores.cautions
        if len(rows)
    ]


@lru_cache(maxsize=1024)
def _json_of(code: str, message: str) -> str:
    return as_parameter(Notice(code=code, message=message))


def _warnings_by_row(warnings: Warnings, rows: int) -> list[str]:
    texts = ["[]"] * rows
    for indices, warning in warnings:
        alone = f"[{warning}]"
        for index in indices:
            earlier = texts[index]
            texts[index] = alone if earlier == "[]" else f"{earlier[:-1]},{warning}]"
    return texts
