"""What each release stored still opens, and gives the answers that it gave then.

`0.1.0-messages` is a second database from 0.1.0, with a sentence in each place that can hold one.
"""

import html
import json
import lzma
from contextlib import closing, contextmanager

import pytest

from app.engine.ensemble import AUTO
from app.engine.estimators.catalog import ESTIMATORS
from app.engine.forecast.params import PARAMS as FORECAST_PARAMS
from tests.deployment import Deployment, ok
from tests.stored.record import DATABASE, KEYS, RELEASES, TASKS

FOLDERS = sorted(RELEASES.iterdir())


def calls_of(release):
    return json.loads((release / "answers.json").read_text(encoding="utf-8"))


def versions_of(release):
    return [call["answer"] for call in calls_of(release) if "artifact_sha256" in call["answer"]]


def assert_still(now, then, place):
    """An answer may gain fields, and another processor may round differently."""
    if isinstance(then, dict):
        assert then.keys() <= now.keys(), place
        for name, value in then.items():
            assert_still(now[name], value, f"{place}.{name}")
    elif isinstance(then, list):
        for index, pair in enumerate(zip(now, then, strict=True)):
            assert_still(*pair, f"{place}[{index}]")
    elif isinstance(then, float):
        assert now == pytest.approx(then, rel=1e-6, abs=1e-6), place
    else:
        assert now == then, place


@pytest.fixture(scope="module", params=FOLDERS, ids=lambda folder: folder.name)
def release(request):
    return request.param


@contextmanager
def serving(release, folder):
    (folder / DATABASE).parent.mkdir()
    (folder / DATABASE).write_bytes(lzma.decompress((release / "scorecast.db.xz").read_bytes()))
    with closing(Deployment(folder, **KEYS)) as deployment:
        yield deployment.serve()


@pytest.fixture(scope="module")
def upgraded(release, tmp_path_factory):
    with serving(release, tmp_path_factory.mktemp("stored")) as api:
        yield api


def test_every_algorithm_has_a_stored_version():
    stored = {(v["task"], v["algorithm"]) for folder in FOLDERS for v in versions_of(folder)}
    wanted = {(task, algorithm) for task in TASKS for algorithm in [AUTO, *ESTIMATORS]}
    wanted |= {("forecast", algorithm) for algorithm in FORECAST_PARAMS}

    assert wanted <= stored, "Run python -m tests.stored.record"


def test_rows_versions_and_predictions_are_the_same(release, upgraded):
    for call in calls_of(release):
        request = call["request"]
        assert_still(ok(upgraded.request(**request)), call["answer"], request["url"])


def test_the_card_is_still_drawn(release, upgraded):
    for version in versions_of(release):
        if version["algorithm"] == AUTO:
            address = "/v1/models/{model}/versions/{version}".format(**version)
            card = upgraded.get(f"{address}/card")

            assert card.status_code == 200, card.text
            assert ok(upgraded.get(f"{address}/summary"))["headline"] in html.unescape(card.text)
            assert "<svg" in card.text or "image/svg" in card.text


def test_a_stored_request_still_trains(release, upgraded):
    version = next(v for v in versions_of(release) if v["algorithm"] == "linear")
    request = version["request"] | {"model": "again"}

    job = upgraded.finish(upgraded.post("/v1/trainings", json=request))

    assert job["status"] == "succeeded", job


def test_a_stored_version_compares_batches_and_is_trained_like(release, upgraded):
    version = next(v for v in versions_of(release) if v["algorithm"] == "linear")
    name, leading = version["model"], version["importance"][0]["column"]
    rows = ok(upgraded.get(f"/v1/datasets/{version['dataset']}/rows"))["items"]

    def batch(rows):
        body = {"dataset": upgraded.upload(rows), "version": version["version"]}
        return upgraded.finish(upgraded.post(f"/v1/models/{name}/batch-predictions", json=body))

    assert batch(rows)["status"] == "succeeded"
    weakest = sorted(rows, key=lambda row: row[version["target"]])[: len(rows) // 3]
    assert batch(weakest)["status"] == "succeeded"
    assert batch([row | {leading: 0} for row in rows])["error"]["columns"] == [leading]
    again = upgraded.train(None, model=name, like=version["version"], target=None, algorithm=None)
    assert (again["task"], again["target"]) == (version["task"], version["target"])


def test_stored_sentences_have_their_cells_marked_and_columns_their_format(tmp_path):
    release, version = RELEASES / "0.1.0-messages", "/v1/models/marks/versions/1"
    with serving(release, tmp_path) as api:

        def everything():
            return "".join(api.get(address).text for address in ("/v1/jobs", "/v1/datasets"))

        shown = api.with_role("predict").get(version).text
        assert "Column 'quiz': [hidden] is not a number" in shown and "Zed" not in shown

        again = api.train(**ok(api.get(version))["request"] | {"model": "again"})
        typed, plain = (
            {"income": i, "mass": m, "quiz": 5} for i, m in [("25.500", "70 kg"), (25500, 70)]
        )
        first, second = api.predict(again["model"], [typed, plain])["predictions"]
        assert first["value"] == pytest.approx(second["value"])

        for person, cell in (("S003", "ask Zed"), ("S007", "The class 'chess club'")):
            assert cell in everything()
            erasure = api.post("/v1/erasures", json={"person": person, "columns": ["student_id"]})
            assert api.finish(erasure)["status"] == "succeeded"
            assert cell not in everything()
