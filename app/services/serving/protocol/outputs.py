"""A predictor's scores as tensors: `value`, `interval` or `probabilities`, and `warnings`."""

from collections.abc import Sequence
from typing import Any

import orjson

from app.infra.messages.fields import as_notice
from app.predictors.inference.predictor import Predictor, Scores
from app.predictors.inference.warnings import Caution
from app.services.serving.protocol.tensors import Array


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


def cells_of(name: str, predictor: Predictor, scores: Scores) -> Array | list[str]:
    """The output's cells, flat."""
    target = predictor.target
    if name == "warnings":
        return _warnings_by_row(scores.cautions, len(scores.outputs))
    if name == "interval" and scores.intervals is not None:
        return scores.intervals.ravel()
    if name == "value" and target.classes:
        return [target.classes[index] for index in target.decide(scores.outputs).tolist()]
    return scores.outputs.ravel()


def as_parameter(items: Sequence[object]) -> str:
    """The protocol has no lists of objects, in parameters or in cells, so they go as JSON text."""
    return orjson.dumps(items).decode()


def _warnings_by_row(cautions: Sequence[Caution], rows: int) -> list[str]:
    texts = ["[]"] * rows
    for indices, warning in cautions:
        alone = as_parameter([as_notice(warning)])
        for index in indices.tolist():
            earlier = texts[index]
            texts[index] = alone if earlier == "[]" else f"{earlier[:-1]},{alone[1:]}"
    return texts
