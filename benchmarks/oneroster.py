"""A large OneRoster bundle through HTTP, and write-back checked against a vendor's OpenAPI file.

    python -m benchmarks.oneroster [--openapi FILE --prism PROGRAM]

The gradebook is synthetic. Prism only mocks the file on 127.0.0.1: no real server is called.
"""

import argparse
import io
import os
import subprocess
import tempfile
import uuid
import zipfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import date
from pathlib import Path
from typing import Any

import httpx
import numpy as np
import polars as pl

from benchmarks.measure import markdown_table
from benchmarks.resources import watched
from tests.deployment import Deployment, eventually, ok
from tests.postgres import free_port
from tests.services.gradebooks import steps
from tests.services.gradebooks.school import three_cohorts
from tests.services.gradebooks.sis import FakeSis

CLASS_SIZE, ITEMS, YEARS = 25, 40, 5


def synthetic_bundle(students: int) -> tuple[bytes, float]:
    """A bundle with UUIDs as ids and a result for each student and item, and its mean final."""
    rng = np.random.default_rng(0)

    def ids(count: int) -> pl.Series:
        return pl.Series([str(uuid.UUID(bytes=rng.bytes(16))) for _ in range(count)])

    class_count = students // CLASS_SIZE
    people, classes, items = ids(students), ids(class_count), ids(class_count * ITEMS)
    terms = pl.Series([f"term-{year}" for year in range(YEARS)])
    starts = pl.Series([date(2020 + year, 9, 1) for year in range(YEARS)]).to_numpy()
    item_class, item_number = np.divmod(np.arange(len(items)), ITEMS)
    due = starts[item_class % YEARS] + 5 + 2 * item_number
    student, number = np.divmod(rng.permutation(students * ITEMS), ITEMS)
    item = student // CLASS_SIZE * ITEMS + number
    scores = (rng.normal(70, 10, students)[student] + rng.normal(0, 8, len(student))).round(1)
    state = np.where(number == ITEMS - 1, 0, rng.choice(3, len(student), p=[0.95, 0.03, 0.02]))
    titles = pl.Series([f"Task {n}" for n in range(1, ITEMS)] + ["Final exam"])
    tables: dict[str, dict[str, Any]] = {
        "manifest": {"propertyName": ["oneroster.version"], "value": ["1.2"]},
        "academicSessions": {
            "sourcedId": terms,
            "title": terms,
            "startDate": starts,
            "endDate": starts + 110,
        },
        "courses": {"sourcedId": ["english"], "title": ["English"]},
        "categories": {"sourcedId": ["0", "1", "2"], "title": ["Homework", "Quizzes", "Exams"]},
        "classes": {
            "sourcedId": classes,
            "title": "English",
            "courseSourcedId": "english",
            "termSourcedIds": terms[np.arange(class_count) % YEARS],
        },
        "users": {"sourcedId": people, "givenName": "Synthetic", "familyName": "Student"},
        "enrollments": {
            "sourcedId": ids(students),
            "classSourcedId": classes[np.arange(students) // CLASS_SIZE],
            "userSourcedId": people,
            "role": "student",
        },
        "lineItems": {
            "sourcedId": items,
            "title": titles[item_number],
            "dueDate": due,
            "classSourcedId": classes[item_class],
            "categorySourcedId": item_number % 3,
            "resultValueMax": 100,
        },
        "results": {
            "sourcedId": people[student].str.head(18) + items[item].str.tail(18),
            "lineItemSourcedId": items[item],
            "studentSourcedId": people[student],
            "scoreStatus": pl.Series(["fully graded", "not submitted", "exempt"])[state],
            "score": scores,
            "scoreDate": due[item] + rng.integers(0, 4, len(item)),
            "classSourcedId": classes[student // CLASS_SIZE],
            "late": rng.random(len(item)) < 0.05,
        },
    }
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, columns in tables.items():
            archive.writestr(f"{name}.csv", pl.DataFrame(columns).write_csv())
    return buffer.getvalue(), float(scores[number == ITEMS - 1].mean())


def time_bundle(api: Any, students: int) -> list[object]:
    bundle, mean_final = synthetic_bundle(students)
    (seconds, cpu, peak), dataset = watched(
        api.process.pid, lambda: ok(steps.send_bundle(api, bundle), 201)
    )
    assert dataset["row_count"] == students
    assert abs(dataset["columns"][-1]["mean"] - mean_final) < 1e-6
    sizes = f"{students:,}", f"{students * ITEMS:,}", round(len(bundle) / 2**20)
    return [*sizes, len(dataset["columns"]), round(seconds, 1), round(cpu, 1), round(peak)]


@contextmanager
def prism_mock(program: str, openapi: Path) -> Iterator[httpx.Client]:
    port = free_port()
    process = subprocess.Popen(
        [program, "mock", "--host", "127.0.0.1", "--port", str(port), str(openapi)],
        env=os.environ | {"DO_NOT_TRACK": "1", "SCARF_ANALYTICS": "false"},
        stdout=subprocess.DEVNULL,
    )
    try:
        with httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=60) as mock:

            def is_up() -> bool:
                with suppress(httpx.TransportError):
                    return bool(mock.get("/"))
                return False

            eventually(is_up, seconds=180)
            yield mock
    finally:
        process.terminate()
        process.wait()


def validate_write_back(api: Any, mock: httpx.Client) -> list[list[object]]:
    """Prism keeps no state, so the stand-in SIS answers, and Prism then judges the same bytes."""
    rows: list[list[object]] = []
    for date_format in ("timestamp", "date"):
        with FakeSis(three_cohorts()) as sis:
            connection = steps.connect(api, sis, score_date_format=date_format)
            dataset = steps.pull(api, connection)["result"]["dataset"]
            model = api.train(dataset, target="Final exam")["model"]
            batch = steps.score(api, model, steps.to_predict(api, dataset))
            steps.write_back(api, connection, batch, dry_run=False)
        verdicts: dict[str, Counter[int]] = {}
        for call in sis.puts():
            headers = {name: call.headers[name] for name in ("authorization", "content-type")}
            status = mock.put(call.path, content=call.body, headers=headers).status_code
            verdicts.setdefault(call.path.split("/")[-2], Counter())[status] += 1
        for table, statuses in verdicts.items():
            answers = ", ".join(f"{count} x {status}" for status, count in statuses.items())
            rows.append([date_format, table, answers])
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--students", type=int, nargs="*", default=[5_000, 50_000])
    parser.add_argument("--openapi", type=Path, help="A OneRoster 1.2 OpenAPI file.")
    parser.add_argument("--prism", default="prism", help="From npm's @stoplight/prism-cli.")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        deployment = Deployment(Path(folder), outbound_hosts="127.0.0.1")
        try:
            api = deployment.serve()
            ok(steps.send_bundle(api, three_cohorts().bundle()), 201)
            headers = [
                "Students",
                "Results",
                "Zip, MB",
                "Columns",
                "Seconds",
                "CPU seconds",
                "Peak MB",
            ]
            print(markdown_table(headers, [time_bundle(api, n) for n in arguments.students]))
            if arguments.openapi:
                with prism_mock(arguments.prism, arguments.openapi) as mock:
                    rows = validate_write_back(api, mock)
                print("\n" + markdown_table(["score_date_format", "PUT", "Prism's answers"], rows))
        finally:
            deployment.close()


if __name__ == "__main__":
    main()
