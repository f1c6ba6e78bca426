"""Stores a small database as this release writes it, with the answers that it gave.

Run `python -m tests.stored.record` for each release, and keep the files of earlier ones.
All of the data is synthetic.
"""

import json
import lzma
import sqlite3
import tempfile
from contextlib import closing
from importlib.metadata import version
from pathlib import Path

from app.engine.ensemble import AUTO
from app.engine.estimators.catalog import ESTIMATORS
from app.engine.forecast.params import PARAMS as FORECAST_PARAMS
from tests.deployment import STUDENT, STUDENTS, Deployment, ok

RELEASES = Path(__file__).with_name("releases")
DATABASE = Path("data", "scorecast.db")
KEYS = {"admin_key": "a-key-for-tests", "secret_key": "a-secret-for-tests-and-nothing-else"}

ROWS = [STUDENT, STUDENT | {"track": "science", "midterm": 38}, STUDENT | {"homework": None}]
# As the recipe's coding reads them, which differs from how the example writes them.
APPLICANT = {
    "major_score": 85,
    "maths_score": None,
    "english": "CET-6",
    "gaokao_margin": 12,
    "key_university": "是",
    "other_province": 1,
    "other_major": "no",
    "popular_major": 0,
}
TASKS = {"regression": {"target_range": [0, 100]}, "classification": {"pass_mark": 65}}
SMALL = {
    "ga_bp": {"population": 10, "generations": 5},
    "ga_rbf": {"population": 10, "generations": 5},
    "trees": {"rounds": 30, "depth": 3},
}


def fill(api):
    """Yield the calls to repeat later, as (method, path, body), once what they read is there."""
    students = api.upload(b"\n".join(STUDENTS.read_bytes().splitlines()[:81]))
    yield "GET", f"/v1/datasets/{students}", None
    yield "GET", f"/v1/datasets/{students}/rows", None
    for task, fields in TASKS.items():
        for algorithm in [AUTO, *ESTIMATORS]:
            params = SMALL.get(algorithm)
            trained = api.train(students, model=task, algorithm=algorithm, params=params, **fields)
            yield from _version_calls(trained, "predict", {"rows": ROWS, "explain": True})

    terms = [
        {
            "school": school,
            "term": f"{2018 + i // 4}Q{i % 4 + 1}",
            "pupils": size + 7 * i + i**3 % 8,
        }
        for school, size in (("north", 400), ("south", 90))
        for i in range(20)
    ]
    series = {"dataset": api.upload(terms), "target": "pupils", "series_column": "school"}
    for algorithm in FORECAST_PARAMS:
        trained = api.train(**series, model="forecast", algorithm=algorithm, time_column="term")
        yield from _version_calls(trained, "forecast", {"horizon": 5})

    recipe = "postgraduate-admission"
    applicants = api.upload(api.get(f"/v1/recipes/{recipe}/example").content)
    trained = api.train(applicants, model="admission", recipe=recipe, target=None)
    yield from _version_calls(trained, "predict", {"rows": [APPLICANT], "explain": True})

    for alias, number in (("production", 2), ("trial", 3)):
        ok(api.put(f"/v1/models/regression/aliases/{alias}", json={"version": number}))
        yield "POST", f"/v1/models/regression/predict?version={alias}", {"rows": ROWS}
    batch = {"dataset": api.upload(ROWS), "explain": True}
    job = api.finish(api.post("/v1/models/regression/batch-predictions", json=batch))
    yield "GET", f"/v1/jobs/{job['id']}", None
    yield "GET", f"/v1/jobs/{job['id']}/result?format=json", None
    yield "GET", "/v1/models", None


def _version_calls(trained, verb, body):
    model, number = f"/v1/models/{trained['model']}", trained["version"]
    yield "GET", f"{model}/versions/{number}", None
    yield "POST", f"{model}/{verb}?version={number}", body


def record(folder):
    deployment = Deployment(folder, **KEYS)
    try:
        api = deployment.serve()
        calls = [
            {
                "request": {"method": method, "url": url, "json": body},
                "answer": ok(api.request(method, url, json=body)),
            }
            for method, url, body in list(fill(api))
        ]
    finally:
        deployment.close()
    with closing(sqlite3.connect(folder / DATABASE)) as database:
        database.execute("VACUUM INTO ?", [str(folder / "copy")])
    release = RELEASES / version("scorecast")
    release.mkdir(parents=True, exist_ok=True)
    (release / "scorecast.db.xz").write_bytes(lzma.compress((folder / "copy").read_bytes()))
    lines = ",\n".join(json.dumps(call, ensure_ascii=False) for call in calls)
    (release / "answers.json").write_text(f"[\n{lines}\n]\n", encoding="utf-8")
    print(f"Recorded {len(calls)} answers in {release}.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        record(Path(scratch))
