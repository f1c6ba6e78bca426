"""/v2, with /v1 as the oracle for its answers."""

import json
import math
import struct

import numpy as np
import pytest

from tests.deployment import STUDENT, ok
from tests.services.serving.samples import MARKS, ROWS

JSON_LENGTH = "Inference-Header-Content-Length"
FORMATS = {"UINT8": "B", "UINT16": "H", "UINT32": "I", "UINT64": "Q", "INT8": "b", "INT16": "h"}
FORMATS |= {"INT32": "i", "INT64": "q", "FP16": "e", "FP32": "f", "FP64": "d", "BOOL": "?"}
MATRIX = [[2, 80, 71], [1, 65, 50]]


def tensors_of(rows):
    return [
        {
            "name": name,
            "shape": [len(rows)],
            "datatype": "BYTES" if isinstance(cell, str) else "FP64",
            "data": [row[name] for row in rows],
        }
        for name, cell in rows[0].items()
    ]


def matrix(**changes):
    return {"name": "x", "shape": [2, 3], "datatype": "FP64", "data": MATRIX} | changes


def send(api, model, inputs, *, binary=False, **fields):
    data = b""
    if binary:
        inputs = [dict(tensor) for tensor in inputs]
        for tensor in inputs:
            cells = np.array(tensor.pop("data"), object).ravel().tolist()
            chunk = b"".join(pack(tensor["datatype"], cell) for cell in cells)
            tensor["parameters"] = {"binary_data_size": len(chunk)}
            data += chunk
    return post(api, model, {"inputs": inputs, **fields}, data)


def post(api, model, request, data=b""):
    text = json.dumps(request).encode()
    headers = {JSON_LENGTH: str(len(text))} if data else {}
    return api.post(f"/v2/models/{model}/infer", content=text + data, headers=headers)


def pack(datatype, cell):
    if datatype == "BYTES":
        return struct.pack("<I", len(cell.encode())) + cell.encode()
    return struct.pack("<" + FORMATS[datatype], math.nan if cell is None else cell)


def outputs_of(response):
    """Each output's flat cells, from JSON or binary data."""
    assert response.status_code == 200, response.text
    end = int(response.headers.get(JSON_LENGTH, len(response.content)))
    outputs = {}
    for output in json.loads(response.content[:end])["outputs"]:
        cells = output.get("data")
        if cells is None:
            start, end = end, end + output["parameters"]["binary_data_size"]
            cells = unpack(output["datatype"], response.content[start:end])
        assert len(cells) == math.prod(output["shape"])
        outputs[output["name"]] = cells
    assert end == len(response.content)
    return outputs


def unpack(datatype, data):
    if datatype == "FP64":
        return [number for (number,) in struct.iter_unpack("<d", data)]
    texts = []
    while data:
        end = 4 + struct.unpack_from("<I", data)[0]
        texts.append(data[4:end].decode())
        data = data[end:]
    return texts


def error(response, status):
    body = ok(response, status)
    assert response.headers["content-type"] == "application/json"
    assert list(body) == ["error"]
    return body["error"]


def values_from_v1(api, model, rows):
    return [entry["value"] for entry in api.predict(model, rows)["predictions"]]


def test_health_needs_no_key_and_the_rest_does(api, model):
    anyone, limited = api.with_key(None), api.with_role("predict", models=["other"])

    assert ok(anyone.get("/v2/health/live")) == {"live": True}
    assert ok(anyone.get("/v2/health/ready"))["ready"] is True
    assert ok(limited.get("/v2"))["extensions"] == ["binary_tensor_data"]
    assert "Bearer" in error(anyone.get("/v2"), 401)
    assert "Bearer" in error(send(anyone, model, tensors_of(ROWS)), 401)
    for address in (model, f"{model}/versions/1"):
        assert "other" in error(send(limited, address, tensors_of(ROWS)), 403)
        assert "other" in error(limited.get(f"/v2/models/{address}"), 403)
        assert "other" in error(limited.get(f"/v2/models/{address}/ready"), 403)


def test_what_is_not_there_is_an_error_in_the_protocols_form(api, model):
    assert "nobody" in error(api.get("/v2/models/nobody/ready"), 404)
    assert "nobody" in error(send(api, "nobody", [matrix()]), 404)
    assert "'9'" in error(api.get(f"/v2/models/{model}/versions/9"), 404)
    error(api.get("/v2/nothing"), 404)
    error(api.get(f"/v2/models/{model}/infer"), 405)
    assert "16 MB" in error(api.post(f"/v2/models/{model}/infer", content=b" " * 17 * 2**20), 413)


def test_versions_go_by_number_or_alias_and_have_their_own_metadata(api, students):
    name = api.train(students, features=["track", "midterm"])["model"]
    api.train(students, model=name, features=["midterm"], pass_mark=60)
    ok(api.put(f"/v1/models/{name}/aliases/next", json={"version": 2}))

    first, second = (ok(api.get(f"/v2/models/{name}{end}")) for end in ("", "/versions/next"))

    assert first["versions"] == ["1", "2"]
    assert first["inputs"] == [
        {"name": "track", "datatype": "BYTES", "shape": [-1]},
        {"name": "midterm", "datatype": "FP64", "shape": [-1]},
    ]
    assert [output["name"] for output in first["outputs"]] == ["value", "interval", "warnings"]
    assert json.loads(second["outputs"][1]["parameters"]["classes"]) == ["fail", "pass"]
    assert ok(api.get(f"/v2/models/{name}/versions/2/ready")) == {"name": name, "ready": True}
    for end, number in {"": "1", "/versions/2": "2", "/versions/next": "2"}.items():
        answer = ok(send(api, name + end, tensors_of([STUDENT]), id="abc"))
        assert (answer["model_name"], answer["model_version"], answer["id"]) == (
            name,
            number,
            "abc",
        )
    lone = {"name": "any", "shape": [2], "datatype": "INT32", "data": [20, 95]}
    assert outputs_of(send(api, f"{name}/versions/2", [lone]))["value"] == ["fail", "pass"]


@pytest.mark.parametrize("binary", [False, True])
@pytest.mark.parametrize("kind", ["mixed", "numbers", "classes"])
def test_a_row_gets_the_answer_and_warnings_of_v1(api, models, kind, binary):
    expected = api.predict(models[kind], ROWS, coverage=0.8)["predictions"]
    parameters = {"coverage": 0.8, "binary_data_output": binary}

    response = send(api, models[kind], tensors_of(ROWS)[::-1], binary=binary, parameters=parameters)

    outputs = outputs_of(response)
    doubt = "probabilities" if kind == "classes" else "interval"
    assert (JSON_LENGTH in response.headers) == binary
    assert list(outputs) == ["value", doubt, "warnings"]
    assert outputs["value"] == [entry["value"] for entry in expected]
    assert outputs[doubt] == [number for entry in expected for number in entry[doubt].values()]
    warnings = [json.loads(text) for text in outputs["warnings"]]
    assert warnings == [entry.get("warnings", []) for entry in expected]
    assert [bool(each) for each in warnings] == [False, False, True, True]


@pytest.mark.parametrize("datatype", [name for name in FORMATS if name != "BOOL"])
def test_a_single_tensor_of_any_numeric_type(api, models, datatype):
    name = models["numbers"]
    expected = values_from_v1(api, name, [dict(zip(MARKS, row, strict=True)) for row in MATRIX])
    nested, flat = (
        matrix(datatype=datatype),
        matrix(datatype=datatype, data=[*MATRIX[0], *MATRIX[1]]),
    )

    for tensor, binary in ((nested, False), (flat, False), (flat, True)):
        assert outputs_of(send(api, name, [tensor], binary=binary))["value"] == expected


def test_nan_and_null_are_missing_values(api, models):
    name = models["numbers"]
    expected = values_from_v1(api, name, [STUDENT | {"absences": None}])

    for gap, binary in ((None, False), (math.nan, False), (math.nan, True)):
        tensor = matrix(shape=[1, 3], data=[gap, 80, 71])
        outputs = outputs_of(send(api, name, [tensor], binary=binary))
        assert outputs["value"] == expected
        assert "absences" in outputs["warnings"][0]


def test_booleans_and_the_edge_of_the_range_in_single_precision(api):
    marks = np.linspace(0.7, 12.3, 40).tolist()
    rows = [
        {"mark": mark, "repeats": i % 3 == 0, "final": mark + 5 * (i % 3 == 0) + i % 2 / 10}
        for i, mark in enumerate(marks)
    ]
    name = api.train(api.upload(rows))["model"]
    asked = [{"mark": mark, "repeats": mark > 1} for mark in (0.7, 12.3, 12.31)]
    mark, repeats = tensors_of(asked)
    inputs = [mark | {"datatype": "FP32"}, repeats | {"datatype": "BOOL"}]

    for binary in (False, True):
        outputs = outputs_of(send(api, name, inputs, binary=binary))
        assert outputs["value"] == pytest.approx(values_from_v1(api, name, asked), rel=1e-6)
        assert [text != "[]" for text in outputs["warnings"]] == [False, False, True]


def test_only_requested_outputs_come_back_but_warnings_are_never_lost(api, model):
    wanted = [{"name": "interval", "parameters": {"binary_data": True}}, {"name": "value"}]

    mixed = send(api, model, tensors_of(ROWS), outputs=wanted)
    alone = ok(send(api, model, tensors_of(ROWS), outputs=wanted[1:]))

    assert list(outputs_of(mixed)) == ["interval", "value"]
    assert len(mixed.content) - int(mixed.headers[JSON_LENGTH]) == len(ROWS) * 2 * 8
    codes = {warning["code"] for warning in json.loads(alone["parameters"]["warnings"])}
    assert codes >= {"out_of_range", "unseen_category", "missing_value"}
    assert "interval" in error(send(api, model, tensors_of(ROWS), outputs=[{"name": "y"}]), 422)


def test_a_coverage_that_the_rows_cannot_vouch_for_gives_null_and_says_so(api, model):
    response = send(api, model, tensors_of([STUDENT]), parameters={"coverage": 0.99999})

    assert outputs_of(response)["interval"] == [None, None]
    assert "no_interval" in outputs_of(response)["warnings"][0]


def test_ten_thousand_rows_are_the_limit(api, models):
    name = models["numbers"]
    most, more = (matrix(shape=[n, 3], data=[[2.5, 80.25, 71.125]] * n) for n in (10_000, 10_001))

    assert len(outputs_of(send(api, name, [most], id="x" * 100_000))["value"]) == 10_000
    assert "10000" in error(send(api, name, [more]), 413)
    assert "values" in error(send(api, name, [matrix(shape=[2, 2**62])]), 413)


@pytest.mark.parametrize(
    ("inputs", "words"),
    [
        ([matrix(data=[1, 2, 3, 4, 5])], "has 5 values, and its shape [2, 3] takes 6"),
        ([matrix(data=[[1, 2], [3, 4, 5, 6]])], "each row of its data needs 3"),
        ([matrix(data=[[1, 2], [3, 4], [5, 6]])], "each row of its data needs 3"),
        ([matrix(data=[[1, 2, 3], 4, 5, 6])], "each row of its data needs 3"),
        ([matrix(shape=[3, 2], data=[1] * 6)], "takes [rows, 3]"),
        ([matrix(shape=[3], data=[1, 2, 3])], "takes [rows, 3]"),
        ([matrix(shape=[0, 3], data=[])], "empty"),
        ([matrix(shape=[-1, 3])], "shape"),
        ([matrix(shape=[1, 2, 3])], "shape"),
        ([matrix(datatype="FLOAT")], "datatype"),
        ([matrix(data=None)], "needs either `data`"),
        ([matrix(data=[1, 2, 3, 4, "good", 6])], "Row 2, column 'homework'"),
        ([matrix(data=[1, 2, math.inf, 4, 5, 6])], "Row 1, column 'midterm'"),
        ([matrix(data=[1, 2, 10**400, 4, 5, 6])], "Row 1, column 'midterm'"),
        (tensors_of([STUDENT])[:-1], "lacks 'midterm'"),
        (tensors_of([STUDENT])[-1:], "lacks"),
        (tensors_of([STUDENT]) * 2, "Two inputs"),
        (tensors_of([STUDENT])[:-1] + tensors_of(ROWS)[-1:], "'midterm' has shape [4]"),
        ([], "inputs"),
    ],
)
def test_a_bad_tensor_is_explained(api, models, inputs, words):
    assert words in error(send(api, models["numbers"], inputs), 422)


@pytest.mark.parametrize(
    ("datatype", "size", "data", "words"),
    [
        ("FP64", 48, bytes(40), "adds up to 48 bytes and 40 follow"),
        ("FP64", 48, b"", JSON_LENGTH),
        ("FP64", 40, bytes(40), "has 40 bytes, and FP64 of shape [2, 3] takes 48"),
        ("BYTES", 5, b"\x09\0\0\0a", "ends inside its element 1"),
        ("BYTES", 2, bytes(2), "ends inside its element 1"),
        ("BYTES", 5, b"\x01\0\0\0\xff", "not UTF-8"),
        ("BYTES", 8, bytes(8), "has 2 values"),
    ],
)
def test_bad_binary_data_is_explained(api, models, datatype, size, data, words):
    tensor = matrix(datatype=datatype, data=None, parameters={"binary_data_size": size})

    assert words in error(post(api, models["numbers"], {"inputs": [tensor]}, data), 422)


def test_other_bad_requests(api, model):
    address, good = f"/v2/models/{model}/infer", {"inputs": tensors_of(ROWS)}

    assert "its own tensor" in error(send(api, model, [matrix()]), 422)
    assert "coverage" in error(post(api, model, good | {"parameters": {"coverage": 90}}), 422)
    assert "output" in error(post(api, model, good | {"output": []}), 422)
    for length in ("-1", "many", "99999"):
        assert JSON_LENGTH in error(
            api.post(address, json=good, headers={JSON_LENGTH: length}), 422
        )
    assert "compression" in error(api.post(address, headers={"Content-Encoding": "gzip"}), 422)


def test_no_damage_to_a_request_is_the_servers_fault(api, models):
    rng = np.random.default_rng(0)
    junk = [
        None,
        True,
        -1,
        1.5,
        2**70,
        "",
        "\ud800",
        "a\0",
        [],
        [[]],
        [None],
        [[[1]]],
        {},
        {"a": 1},
    ]

    def damaged(value):
        if not value or not isinstance(value, dict | list) or rng.random() < 0.15:
            return junk[rng.integers(len(junk))]
        keys, copy = list(value if isinstance(value, dict) else range(len(value))), value.copy()
        key = keys[rng.integers(len(keys))]
        copy[key] = damaged(value[key])
        return copy

    statuses = set()
    for kind, inputs in [("numbers", [matrix()]), ("classes", tensors_of(ROWS))] * 150:
        request = {"id": "a", "inputs": inputs, "outputs": [{"name": "value", "parameters": {}}]}
        request = damaged(request) if rng.random() < 0.3 else request | {"inputs": damaged(inputs)}
        response = post(api, models[kind], request)
        assert response.status_code in (200, 413, 422), request
        statuses.add(response.status_code)
    assert statuses >= {200, 422}


def test_the_quick_parser_gives_the_answers_of_the_general_one(api, models):
    """A NaN in a parameter that is ignored sends a request to the general one."""
    rng = np.random.default_rng(0)
    odd = ["null", "true", '"7"', "-0", "7.5", "1e30", "1e400", "1e-400", "{}", "[]", "[7]"]
    odd += ["[7,8]", str(2**53 + 1), str(2**63), str(2**64), "9" * 400]
    bodies = ["[2,80,71,[],[1,65],50]", "[[2,[80,71],1],[[],65,50]]"]
    bodies.append('[1,1,1,1,1,1],"data":[2,80,71,1,65,50]')
    for _ in range(40):
        cells = [rng.choice(odd) if rng.random() < 0.2 else cell for cell in np.ravel(MATRIX)]
        layout = rng.choice(["[{},{},{},{},{},{}]", "[[{},{},{}],[{},{},{}]]"])
        bodies.append(layout.format(*cells))

    statuses = set()
    for data in bodies:
        datatype = rng.choice(["FP64", "INT64", "BYTES"])
        tensor = f'{{"name":"x [1]","shape":[2,3],"datatype":"{datatype}","data":{data}}}'
        quick, general = (
            api.post(
                f"/v2/models/{models['numbers']}/infer",
                content=f'{{"id":"a","parameters":{{"other":{other}}},"inputs":[{tensor}]}}',
            )
            for other in ("0", "NaN")
        )
        assert quick.json() == general.json(), data
        statuses.add(quick.status_code)
    assert statuses == {200, 422}


def test_a_body_saved_with_a_byte_order_mark_is_read(api, model):
    for address, body in (
        (f"/v1/models/{model}/predict", {"rows": ROWS * 20}),
        (f"/v2/models/{model}/infer", {"id": "a", "inputs": tensors_of(ROWS)}),
    ):
        marked = api.post(address, content=json.dumps(body).encode("utf-8-sig"))
        assert ok(marked) == ok(api.post(address, json=body))
