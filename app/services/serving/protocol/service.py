"""A call to /v2: tensors in, tensors out."""

import sys
from typing import Any

from fastapi import Request, Response

from app.infra.errors import InvalidInputError
from app.infra.web.bodies import decode, encode_json
from app.services.registry.cache import LoadedVersion
from app.services.serving.limits import check_bulk, checked_row_count
from app.services.serving.offloading import ROW_COST
from app.services.serving.protocol.inputs import count_rows, read_codes
from app.services.serving.protocol.outputs import cells_of, describe_outputs, warnings_of
from app.services.serving.protocol.schemas import InferenceParameters, InferenceRequest
from app.services.serving.protocol.tensors import to_binary

if sys.version_info < (3, 14):
    from app.services.serving.protocol.parsing import parse_request
else:
    # pysimdjson has no wheels here. Tensors are then read as lists, which is slower.
    from app.infra.web.bodies import parse_json as parse_request

JSON_LENGTH = "Inference-Header-Content-Length"


class InferenceCall:
    def __init__(self, loaded: LoadedVersion, http: Request, body: bytes) -> None:
        self._loaded = loaded
        predictor = loaded.predictor
        settings, text = http.app.state.settings, body[: _json_length(http, body)]
        check_bulk(text, settings)
        self._request = request = decode(InferenceRequest, text, parse_request)
        self._binary = memoryview(body)[len(text) :]
        self._parameters = request.parameters or InferenceParameters()
        self._id = http.scope["request_id"].decode() if request.id is None else request.id
        self.rows = checked_row_count(count_rows(request.inputs), settings.max_predict_rows)
        self.cost = self.rows * (predictor.cost + ROW_COST)

    def answer(self) -> Response:
        loaded, predictor = self._loaded, self._loaded.predictor
        outputs = describe_outputs(predictor, self.rows)
        wanted = self._wanted(list(outputs))
        codes = read_codes(predictor, self._request.inputs, self._binary)
        scores = predictor.score(codes, self._parameters.coverage)
        chunks, warnings = [], warnings_of(scores)
        for name, is_binary in wanted.items():
            cells = cells_of(name, predictor, scores, warnings)
            if is_binary:
                chunks.append(to_binary(cells))
                outputs[name].setdefault("parameters", {})["binary_data_size"] = len(chunks[-1])
            else:
                outputs[name]["data"] = cells
        answer: dict[str, Any] = {
            "model_name": loaded.name,
            "model_version": str(loaded.number),
            "id": self._id,
            "outputs": [outputs[name] for name in wanted],
        }
        # A client that asks for `value` alone must hear of them too.
        if warnings:
            answer["parameters"] = {"warnings": f"[{','.join(text for _, text in warnings)}]"}
        text = encode_json(answer)
        if not chunks:
            return Response(text, media_type="application/json")
        headers = {JSON_LENGTH: str(len(text))}
        return Response(b"".join([text, *chunks]), 200, headers, "application/octet-stream")

    def _wanted(self, names: list[str]) -> dict[str, bool]:
        """The outputs to send, in order, and whether each goes as binary data."""
        by_default = self._parameters.binary_data_output
        if not self._request.outputs:
            return dict.fromkeys(names, by_default)
        wanted = {}
        for output in self._request.outputs:
            if output.name not in names:
                raise InvalidInputError("unknown_output", name=output.name[:80], names=names)
            choice = output.parameters.binary_data if output.parameters else None
            wanted[output.name] = by_default if choice is None else choice
        return wanted


def _json_length(http: Request, body: bytes) -> int:
    headers = dict(http.headers.raw)
    if headers.get(b"content-encoding", b"identity") != b"identity":
        raise InvalidInputError("invalid_request.compressed")
    if (declared := headers.get(JSON_LENGTH.lower().encode())) is None:
        return len(body)
    if not (declared.isdigit() and len(declared) < 20 and int(declared) <= len(body)):
        raise InvalidInputError("invalid_request.json_length", header=JSON_LENGTH, size=len(body))
    return int(declared)
