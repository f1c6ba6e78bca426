"""The servers under test, each started on first use, and the calls that they are sent."""

import json
import os
import subprocess
import sys
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path

import httpx
import numpy as np

from benchmarks.environments import ONE_THREAD, peer_python
from benchmarks.serving.load import Call
from tests.deployment import Deployment, eventually
from tests.postgres import free_port

PEERS = Path(__file__).parents[1] / "peers"
# uvicorn picks up uvloop and httptools, its quickest parts, when they are installed.
MLSERVER = ["mlserver==1.7.1", "httptools"]
BENTOML = ["bentoml==1.4.40", "uvloop", "httptools"]
FEATURES = [f"x{number}" for number in range(1, 13)]
HOST = "127.0.0.1"


def synthetic_table(rows: int) -> np.ndarray:
    """(rows, 13): twelve marks and a target that is not linear in them, to two decimals."""
    rng = np.random.default_rng(0)
    z = rng.normal(size=(rows, len(FEATURES)))
    target = z[:, :6].sum(axis=1) + 2 * np.sin(z[:, 6] * 2) + z[:, 7] * z[:, 8] + 2 * (z[:, 9] > 0)
    noisy = target + rng.normal(0, 0.5, rows)
    return np.column_stack([60 + 10 * z, 60 + 3 * noisy]).round(2)


def as_csv(table: np.ndarray) -> bytes:
    lines = [[*FEATURES, "final"], *table.tolist()]
    return "".join(",".join(map(str, line)) + "\n" for line in lines).encode()


# Calls send rows that the models have not seen, so a few are out of range and get warnings.
TABLE, NEW_ROWS = np.split(synthetic_table(2000), 2)


class Servers(ExitStack):
    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.folder = folder

    @cached_property
    def deployment(self):
        deployment = Deployment(self.folder)
        self.callback(deployment.close)
        return deployment

    @cached_property
    def dataset(self):
        return self.scorecast.upload(as_csv(TABLE))

    @cached_property
    def scorecast(self):
        """`scorecast serve` with its defaults, and so with its worker."""
        return self.deployment.serve()

    @cached_property
    def two_processes(self):
        return self.deployment.serve("--processes", 2, "--no-worker")

    @cached_property
    def bp(self):
        return self.scorecast.train(self.dataset, algorithm="bp", params={"hidden": 15})["model"]

    @cached_property
    def auto(self):
        return self.scorecast.train(self.dataset, algorithm="auto")["model"]

    def v1(self, model: str, rows: int, api=None) -> Call:
        cells = [dict(zip(FEATURES, row, strict=True)) for row in _rows(rows).tolist()]
        return _to(api or self.scorecast, f"/v1/models/{model}/predict", _json({"rows": cells}))

    def v2(self, rows: int) -> Call:
        return _to(self.scorecast, f"/v2/models/{self.bp}/infer", _tensor_request(rows))

    def v2_binary(self, rows: int) -> Call:
        data = _rows(rows).tobytes()
        tensor = _tensor(rows) | {"parameters": {"binary_data_size": len(data)}}
        text = _json({"inputs": [tensor], "parameters": {"binary_data_output": True}})
        headers = {
            "Content-Type": "application/octet-stream",
            "Inference-Header-Content-Length": str(len(text)),
        }
        return _to(self.scorecast, f"/v2/models/{self.bp}/infer", text + data, headers)

    def ceiling(self) -> Call:
        return Call(*self._ceiling, self.v1(self.bp, 1).body)

    def mlserver(self, rows: int, *, metrics: bool = False) -> Call:
        server = self._counting_mlserver if metrics else self._fastest_mlserver
        call = Call(*server, _tensor_request(rows))
        self._check_agreement(call.send().json()["outputs"][0]["data"])
        return call

    def bentoml(self, rows: int) -> Call:
        call = Call(*self._bentoml, _json({"rows": _rows(rows).tolist()}))
        self._check_agreement(call.send().json())
        return call

    def _check_agreement(self, values: list[float]) -> None:
        ours = self.v1(self.bp, len(values)).send().json()["predictions"]
        np.testing.assert_allclose(values, [entry["value"] for entry in ours], rtol=1e-9)

    @cached_property
    def _ceiling(self) -> tuple[int, str]:
        port = free_port()
        command = [sys.executable, "-m", "uvicorn", "empty_fastapi:app", "--host", HOST]
        options = ["--port", port, "--no-access-log", "--no-server-header"]
        return self._start([*command, *options], port, "/docs", "/predict")

    @cached_property
    def _fastest_mlserver(self) -> tuple[int, str]:
        return self._start_mlserver(metrics_endpoint=None)

    @cached_property
    def _counting_mlserver(self) -> tuple[int, str]:
        return self._start_mlserver(metrics_port=free_port())

    def _start_mlserver(self, **metrics: object) -> tuple[int, str]:
        port = free_port()
        folder = self.folder / f"mlserver-{port}"
        settings = {
            "host": HOST,
            "http_port": port,
            "grpc_port": free_port(),
            "debug": False,
            # It predicts in the process that answers, and does not compress.
            "parallel_workers": 0,
            "gzip_enabled": False,
            **metrics,
        }
        model = {"name": "network", "implementation": "mlserver_peer.Network"}
        folder.mkdir()
        (folder / "settings.json").write_text(json.dumps(settings))
        (folder / "model-settings.json").write_text(json.dumps(model))
        command = [peer_python("mlserver", MLSERVER).with_name("mlserver"), "start", folder]
        return self._start(command, port, "/v2/models/network/ready", "/v2/models/network/infer")

    @cached_property
    def _bentoml(self) -> tuple[int, str]:
        port, program = free_port(), peer_python("bentoml", BENTOML).with_name("bentoml")
        command = [program, "serve", "bentoml_peer:Network", "--host", HOST, "--port", port]
        return self._start([*command, "--working-dir", PEERS], port, "/readyz", "/predict")

    def _start(self, command: list, port: int, probe: str, path: str) -> tuple[int, str]:
        artifact, log = self.folder / "network.npz", self.folder / f"{port}.log"
        stored = self.scorecast.get(f"/v1/models/{self.bp}/versions/1/artifact")
        artifact.write_bytes(stored.raise_for_status().content)
        variables = {
            "PYTHONPATH": str(PEERS),
            "NETWORK_ARTIFACT": str(artifact),
            "BENTOML_HOME": str(self.folder / "bentoml"),
            "BENTOML_DO_NOT_TRACK": "true",
            "OTEL_SDK_DISABLED": "true",
        }
        process = subprocess.Popen(
            list(map(str, command)),
            env=os.environ | ONE_THREAD | variables,
            cwd=self.folder,
            stdout=self.enter_context(log.open("w")),
            stderr=subprocess.STDOUT,
        )
        self.enter_context(process)
        self.callback(process.terminate)
        url = f"http://{HOST}:{port}"

        def is_up() -> bool:
            assert process.poll() is None, log.read_text()
            try:
                return httpx.get(url + probe, trust_env=False).is_success
            except httpx.TransportError:
                return False

        eventually(is_up, seconds=120)
        return process.pid, url + path


def _to(api, path: str, body: bytes, headers: dict[str, str] | None = None) -> Call:
    key = {"Authorization": api.headers["Authorization"]}
    return Call(api.process.pid, str(api.base_url.join(path)), body, key | (headers or {}))


def _rows(count: int) -> np.ndarray:
    return NEW_ROWS[:count, :-1]


def _tensor(rows: int) -> dict:
    return {"name": "rows", "shape": [rows, len(FEATURES)], "datatype": "FP64"}


def _tensor_request(rows: int) -> bytes:
    return _json({"inputs": [_tensor(rows) | {"data": _rows(rows).ravel().tolist()}]})


def _json(value: object) -> bytes:
    return json.dumps(value, separators=(",", ":")).encode()
