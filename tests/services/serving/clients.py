"""Calls a server with the protocol's own clients, and prints what they made of its answers.

It runs in an environment of its own: the clients would hold back libraries that Scorecast uses.
"""

import asyncio
import json
import sys

import httpx
import kserve
import numpy as np
import tritonclient.http as triton
from tritonclient.utils import InferenceServerException

url, key, models, rows = sys.argv[1], sys.argv[2], *map(json.loads, sys.argv[3:])
HEADERS = {"Authorization": f"Bearer {key}"}
COLUMNS = {
    name: np.array([row[name] for row in rows], object if isinstance(cell, str) else np.float64)
    for name, cell in rows[0].items()
}
MARKS = np.column_stack([COLUMNS[name] for name in ("absences", "homework", "midterm")])
INPUTS = {"mixed": COLUMNS, "classes": COLUMNS, "numbers": {"input": MARKS.astype(np.float32)}}


def datatype(array):
    return triton.np_to_triton_dtype(array.dtype)


def cells(array):
    return [cell.decode() if isinstance(cell, bytes) else cell for cell in array.tolist()]


def second_output(kind):
    return "probabilities" if kind == "classes" else "interval"


def with_triton():
    client, name = triton.InferenceServerClient(url.removeprefix("http://")), models["mixed"]
    seen = {
        "ready": [
            client.is_server_live(),
            client.is_server_ready(),
            client.is_model_ready(name, "1", headers=HEADERS),
            client.is_model_ready("nobody", headers=HEADERS),
        ],
        "server": client.get_server_metadata(headers=HEADERS)["name"],
        "inputs": [each["name"] for each in client.get_model_metadata(name, "", HEADERS)["inputs"]],
        "answers": [],
    }
    for kind, arrays in INPUTS.items():
        names = ["value", second_output(kind), "warnings"]
        for binary in (True, False):
            inputs = [
                triton.InferInput(n, list(a.shape), datatype(a)).set_data_from_numpy(a, binary)
                for n, a in arrays.items()
            ]
            outputs = None if binary else [triton.InferRequestedOutput(n, False) for n in names]
            result = client.infer(
                models[kind],
                inputs,
                "production",
                outputs,
                headers=dict(HEADERS),  # The client adds to them.
                parameters={"coverage": 0.8},
            )
            seen["answers"].append([kind, *(cells(result.as_numpy(n)) for n in names)])
    try:
        client.infer("nobody", inputs, headers=HEADERS)
    except InferenceServerException as error:
        seen["error"] = error.message()
    return seen


async def with_kserve():
    client = kserve.InferenceRESTClient(kserve.RESTConfig(protocol="v2"))
    seen = {
        "ready": [
            await client.is_server_live(url),
            await client.is_server_ready(url),
            await client.is_model_ready(url, models["mixed"], HEADERS),
            await client.is_model_ready(url, "nobody", HEADERS),
        ],
        "answers": [],
    }
    for kind, arrays in INPUTS.items():
        for binary in (True, False):
            inputs = [kserve.InferInput(n, list(a.shape), datatype(a)) for n, a in arrays.items()]
            for tensor, array in zip(inputs, arrays.values(), strict=True):
                tensor.set_data_from_numpy(array, binary)
            parameters = {"coverage": "0.8", "binary_data_output": binary}
            request = kserve.InferRequest(models[kind], inputs, parameters=parameters)
            result = await client.infer(url, request, models[kind], dict(HEADERS))
            seen["answers"].append([kind, *(cells(each.as_numpy()) for each in result.outputs)])
    try:
        await client.infer(url, request, "nobody", dict(HEADERS))
    except httpx.HTTPStatusError as error:
        seen["error"] = str(error)
    return seen


print(json.dumps({"triton": with_triton(), "kserve": asyncio.run(with_kserve())}))
