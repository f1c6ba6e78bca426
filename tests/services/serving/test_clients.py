import json
import subprocess
from pathlib import Path

from numpy.testing import assert_allclose

from benchmarks.environments import peer_python, run_peer
from tests.conftest import skip_without
from tests.deployment import STUDENT

CLIENTS = ["tritonclient[http]==2.76.0", "kserve==0.21.0"]
ROWS = [STUDENT, STUDENT | {"track": "science", "midterm": 43.5}, STUDENT | {"midterm": 1000}]


def test_tritonclient_and_kserve_get_the_answers_of_v1(api, models):
    try:
        peer_python("clients", CLIENTS)
    except (subprocess.CalledProcessError, SystemExit):
        skip_without("An environment with tritonclient and kserve")
    script, url = Path(__file__).with_name("clients.py"), str(api.base_url).rstrip("/")

    seen = run_peer("clients", CLIENTS, script, url, api.key, json.dumps(models), json.dumps(ROWS))

    assert seen["triton"]["server"] == "scorecast"
    assert seen["triton"]["inputs"] == list(STUDENT)
    for client in seen.values():
        assert client["ready"] == [True, True, True, False]
        assert "no model 'nobody'" in client["error"]
        assert len(client["answers"]) == 6
        for kind, values, doubts, warnings in client["answers"]:
            expected = api.predict(models[kind], ROWS, coverage=0.8)["predictions"]
            doubt = "probabilities" if kind == "classes" else "interval"
            assert values == [entry["value"] for entry in expected]
            assert_allclose(doubts, [list(entry[doubt].values()) for entry in expected], rtol=1e-12)
            assert list(map(json.loads, warnings)) == [e.get("warnings", []) for e in expected]
