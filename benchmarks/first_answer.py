"""How soon a new server answers, and how soon a warm one turns a file into a prediction.

    python -m benchmarks.first_answer DATA_FOLDER

The folder holds student-mat.csv (P. Cortez and A. Silva, 2008; UCI 320).
"""

import argparse
import statistics
import tempfile
import time
from pathlib import Path

from benchmarks.measure import markdown_table
from tests.deployment import Api, Deployment, ok

STARTS, FLOWS = 5, 7


def upload_train_predict(api: Api, file: Path) -> float:
    start = time.perf_counter()
    dataset = api.upload(file)
    model = api.train(dataset, target="G3", algorithm="grnn")["model"]
    rows = ok(api.get(f"/v1/datasets/{dataset}/rows", params={"limit": 1}))["items"]
    api.predict(model, rows)
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    file = parser.parse_args().data / "student-mat.csv"
    starts, flows = [], []
    for _ in range(STARTS):
        with tempfile.TemporaryDirectory() as folder:
            deployment = Deployment(Path(folder))
            try:
                start = time.perf_counter()
                api = deployment.serve()
                starts.append(time.perf_counter() - start)
                if not flows:
                    flows = [upload_train_predict(api, file) for _ in range(FLOWS + 1)][1:]
            finally:
                deployment.close()
    rows = [
        ("`serve` to first answer, new database", statistics.median(starts), max(starts)),
        ("Upload, train `grnn`, predict; warm server", statistics.median(flows), max(flows)),
    ]
    print(markdown_table(["Step", "Median seconds", "Slowest"], rows))


if __name__ == "__main__":
    main()
