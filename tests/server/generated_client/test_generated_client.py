"""openapi-python-client pins older httpx and typer than ours, so it gets its own environment."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

from tests.conftest import skip_without
from tests.deployment import STUDENT, STUDENTS, ok, sqlite_only

GENERATOR = "openapi-python-client==0.29.1"


def beside_the_generator(folder, *command):
    search_path = os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()])
    if not (uv := shutil.which("uv", path=search_path)):
        skip_without("uv")
    options = ["--quiet", "--python", sys.executable, "--from", GENERATOR]
    return subprocess.run(
        [uv, "tool", "run", *options, *map(str, command)],
        cwd=folder,
        env=os.environ | {"PYTHONPATH": str(folder)},
        capture_output=True,
        text=True,
    )


@sqlite_only
def test_a_client_is_generated_without_warnings_and_runs_the_main_flow(api, tmp_path):
    if beside_the_generator(tmp_path, "openapi-python-client", "--version").returncode:
        skip_without(GENERATOR)
    (tmp_path / "openapi.json").write_bytes(api.get("/openapi.json").content)
    generated = beside_the_generator(
        tmp_path,
        *("openapi-python-client", "generate", "--path", "openapi.json", "--fail-on-warning"),
        *("--meta", "none", "--output-path", "scorecast_client"),
    )
    assert generated.returncode == 0, generated.stdout + generated.stderr

    script = Path(__file__).with_name("main_flow.py")
    flow = beside_the_generator(tmp_path, "python", script, api.base_url, api.key, STUDENTS.parent)

    assert flow.returncode == 0, flow.stderr
    version = ok(api.get("/v1/models/generated/versions/1"))
    answer = api.predict("generated", [{**STUDENT, "student_id": "0007"}], explain=True)
    series = {"series": [{"values": [10, 12, 14, 16]}], "horizon": 2}
    assert json.loads(flow.stdout) == {
        "row_count": 240,
        "version_types": ["PredictorVersion", "ForecastVersion"],
        "rmse": version["metrics"]["rmse"],
        "folds": 3,
        "spread": 0.5,
        "prediction": answer["predictions"][0],
        "forecast": ok(api.post("/v1/forecasts", json=series))["forecasts"][0]["values"],
        "recipe_algorithm": "grey_nn",
        "periods": ["2000", "2001"],
        "artifact_bytes": version["artifact_bytes"],
    }
