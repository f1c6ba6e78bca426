import csv
import json
import statistics

import pytest

from app.services.datasets.service import get_dataset
from tests.deployment import STUDENTS, ok, problem


def test_the_profile_matches_the_standard_librarys_reading(api):
    with STUDENTS.open() as file:
        rows = list(csv.DictReader(file))
    homework = [float(row["homework"]) for row in rows if row["homework"]]

    dataset = ok(api.send_file(STUDENTS, "9年级.csv"), 201)

    columns = {column["name"]: column for column in dataset["columns"]}
    assert (dataset["name"], dataset["row_count"]) == ("9年级.csv", len(rows))
    assert [c["type"] for c in columns.values()] == ["id", *["category"] * 2, *["number"] * 4]
    assert columns["homework"]["missing"] == len(rows) - len(homework) > 0
    assert columns["homework"]["mean"] == pytest.approx(statistics.mean(homework))
    assert ok(api.get(f"/v1/datasets/{dataset['id']}")) == dataset


def test_json_rows_come_back_as_they_were_sent(api):
    rows = [
        {"student": "007", "score": 1.5, "group": "a"},
        {"student": "008", "score": None, "group": "甲"},
        {"student": "009", "score": -3, "group": "a"},
    ]
    assert ok(api.get(f"/v1/datasets/{api.upload(rows)}/rows")) == {"items": rows, "total": 3}


def test_pages_run_across_the_stored_parts(api):
    count = 250_000
    lines = "".join(f"{i},{i / 2},{i % 7},{i % 11}\n" for i in range(count))
    dataset = api.upload(f"a,b,c,d\n{lines}".encode())
    with api.deployment.database().read() as db:
        starts = get_dataset(db, dataset).part_starts
    assert len(starts) > 1

    for offset in (0, starts[1] - 2, starts[1], count - 2, count, count + 9):
        page = ok(api.get(f"/v1/datasets/{dataset}/rows", params={"offset": offset, "limit": 4}))
        assert [row["b"] * 2 for row in page["items"]] == list(
            range(offset, min(offset + 4, count))
        )
        assert page["total"] == count


def test_list_newest_first_and_delete(api):
    first, second = api.upload(), api.upload()
    page = ok(api.get("/v1/datasets", params={"limit": 1, "offset": 1}))
    assert [item["id"] for item in page["items"]] == [first]

    ok(api.delete(f"/v1/datasets/{second}"), 204)

    assert ok(api.get("/v1/datasets"))["total"] == page["total"] - 1
    for path in ("", "/rows"):
        problem(api.get(f"/v1/datasets/{second}{path}"), 404, "dataset_not_found")
    problem(api.get("/v1/datasets/a%00b"), 422)


def test_a_dataset_stays_while_a_version_learned_from_it(api, students, model):
    assert f"{model} version 1" in problem(api.delete(f"/v1/datasets/{students}"), 409)
    ok(api.delete(f"/v1/models/{model}"), 204)
    ok(api.delete(f"/v1/datasets/{students}"), 204)


def test_options_come_as_form_fields(api):
    content = b"code,score\n1,50\n2,60\n1,99\n2,70\n"
    fields = {"types": json.dumps({"code": "category"}), "name": "term 1", "sheet": ""}

    for skip_rows in ("[4]", "4", ["4"]):
        dataset = ok(api.send_file(content, skip_rows=skip_rows, **fields), 201)
        assert (dataset["name"], dataset["row_count"]) == ("term 1", 3)
        assert dataset["columns"][0]["type"] == "category"
    assert "types" in problem(api.send_file(content, types="{code"), 422)
    assert "colour" in problem(api.send_file(content, colour="red"), 422)


def test_bad_tables_name_the_cause_and_store_nothing(api):
    def send_rows(text):
        return api.post("/v1/datasets/from-rows", content=f'{{"rows": {text}}}')

    before = ok(api.get("/v1/datasets"))["total"]

    assert "empty" in problem(api.send_file(b""), 422)
    assert "score" in problem(api.send_file(b"score,score\n1,2\n3,4\n"), 422)
    assert "score" in problem(send_rows('[{"score": 1}, {"score": NaN}]'), 422)
    assert "score" in problem(send_rows('[{"score": 1}, {"score": -Infinity}]'), 422)
    assert "score" in problem(send_rows('[{"score": {"a": 1}}]'), 422)
    problem(send_rows("[]"), 422)
    problem(send_rows("[1]"), 422)
    assert "file" in problem(api.post("/v1/datasets", data={"name": "no file"}), 422)

    assert ok(api.get("/v1/datasets"))["total"] == before
