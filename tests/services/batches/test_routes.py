import csv
import io
import zipfile

import pytest
from python_calamine import CalamineWorkbook

from tests.deployment import STUDENT, ok, problem, sqlite_only

CLASS = """\
student_id,name,track,tutoring,absences,homework,midterm
007,=1+1,arts,no,2,80,71
008,王芳,science,yes,0,缺考,90
009,@SUM(A1),arts,no,9,50,ill
010,Kim,arts,no,1,60,45
011,Lee,music,no,3,70,60
012,Max,arts,no,2,75,66
"""


def start(api, model, dataset, **fields):
    return api.post(f"/v1/models/{model}/batch-predictions", json={"dataset": dataset, **fields})


def score(api, model, content=CLASS, **fields):
    job = api.finish(start(api, model, api.upload(content.encode()), **fields))
    assert job["status"] == "succeeded", job
    return job


def result(api, job, **params):
    return api.get(f"/v1/jobs/{job['id']}/result", params=params)


def csv_rows(response):
    assert response.content.startswith(b"\xef\xbb\xbf")
    return list(csv.DictReader(io.StringIO(response.content.decode("utf-8-sig"))))


def test_each_row_gets_what_the_predict_call_gives_and_a_bad_row_its_own_error(api, students):
    model = api.train(students, id_column="student_id")["model"]
    sent = list(csv.DictReader(io.StringIO(CLASS)))
    del sent[2]

    job = score(api, model, explain=True)
    items = ok(result(api, job))["items"]

    assert (job["result"]["rows"], job["result"]["failed_rows"]) == (6, 1)
    bad = items.pop(2)
    assert (bad["value"], bad["row"]["midterm"]) == (None, "ill")
    assert "midterm" in bad["error"]
    for item, single in zip(
        items, api.predict(model, sent, explain=True)["predictions"], strict=True
    ):
        assert (item["id"], item.get("warnings")) == (single["id"], single.get("warnings"))
        assert item["value"] == pytest.approx(single["value"])
        assert item["interval"] == pytest.approx(single["interval"])
        amounts = single["explanation"]["contributions"]
        largest = sorted(amounts, key=lambda column: -abs(amounts[column]))[:3]
        assert {r["column"]: r["amount"] for r in item["reasons"]} == pytest.approx(
            {column: amounts[column] for column in largest}
        )


@sqlite_only
def test_spreadsheets_hold_the_users_own_cells_as_text(api, model):
    job = score(api, model, CLASS.replace("name", "=name"))
    values = [item["value"] for item in ok(result(api, job))["items"]]

    rows = csv_rows(result(api, job, format="csv"))
    book = result(api, job, format="xlsx").content

    assert [row["student_id"] for row in rows] == ["007", "008", "009", "010", "011", "012"]
    assert [row["'=name"] for row in rows[:3]] == ["'=1+1", "王芳", "'@SUM(A1)"]
    assert [row["homework"] for row in rows[:2]] == ["80", "缺考"]
    assert [float(row["value"]) if row["value"] else None for row in rows] == values
    assert "track" in rows[4]["warnings"]
    header, *cells = (
        CalamineWorkbook.from_filelike(io.BytesIO(book))
        .get_sheet_by_index(0, load_merged_cells=False)
        .to_python()
    )
    assert header[:2] + header[7:] == [
        "student_id",
        "=name",
        "value",
        "low",
        "high",
        "warnings",
        "error",
    ]
    assert cells[0][:6] == ["007", "=1+1", "arts", "no", 2, 80]
    assert cells[1][5] == "缺考"
    assert cells[0][7] == pytest.approx(values[0], rel=1e-14)
    archive = zipfile.ZipFile(io.BytesIO(book))
    assert b'formatCode="0.0"' in archive.read("xl/styles.xml")
    assert b"<f>" not in archive.read("xl/worksheets/sheet1.xml")


@sqlite_only
def test_those_who_need_help_can_come_first(api, students):
    for fields in ({}, {"pass_mark": 60}):
        job = score(api, api.train(students, **fields)["model"])
        ranked = csv_rows(result(api, job, format="csv", order="risk"))
        page = ok(result(api, job, order="risk", offset=1, limit=2))

        assert [row["student_id"] for row in ranked] == ["010", "011", "012", "007", "008", "009"]
        assert ([item["row"]["name"] for item in page["items"]], page["total"]) == (
            ["Lee", "Max"],
            6,
        )
    assert page["items"][0]["probabilities"].keys() == {"pass", "fail"}
    assert (
        ok(result(api, job, order="risk", risk_class="PASS"))["items"][0]["row"]["name"] == "王芳"
    )
    assert ok(result(api, job, offset=99))["items"] == []
    problem(result(api, job, order="risk", risk_class="other"), 422, "unknown_class")


@sqlite_only
def test_a_page_of_a_table_stored_in_parts_keeps_rows_with_their_predictions(api, model):
    lines = (f"{n:04},{'x' * 9000},arts,no,{n % 9},80,{40 + n % 59}\n" for n in range(1000))
    job = score(api, model, CLASS.partition("\n")[0] + "\n" + "".join(lines))
    everything = ok(result(api, job))["items"]

    for offset, limit in ((0, 2), (400, 150), (998, 5), (1000, 5)):
        page = ok(result(api, job, offset=offset, limit=limit))
        assert (page["items"], page["total"]) == (everything[offset : offset + limit], 1000)


@sqlite_only
def test_the_users_own_value_column_is_not_overwritten(api, model):
    rows = csv_rows(result(api, score(api, model, CLASS.replace("name", "Value")), format="csv"))

    assert rows[3]["Value"] == "Kim"
    assert 40 < float(rows[3]["predicted_value"]) < 60


@sqlite_only
def test_next_terms_headers_are_matched_or_a_mapping_is_suggested(api, model):
    tagged = score(api, model, CLASS.replace("midterm", "Midterm (9107)"))
    assert "Midterm (9107)" in tagged["result"]["notices"][0]["message"]

    renamed = CLASS.replace("midterm", "midterm exam")
    refusal = start(api, model, api.upload(renamed.encode()))
    problem(refusal, 422, "missing_feature")
    mapped = score(api, model, renamed, columns=refusal.json()["suggested_columns"])

    first, second = (csv_rows(result(api, job, format="csv")) for job in (tagged, mapped))
    assert [row["value"] for row in first] == [row["value"] for row in second]
    assert second[0]["midterm exam"] == "71"


@sqlite_only
def test_a_wholly_empty_feature_is_refused_at_once(api, students, model):
    early = api.upload([{**STUDENT, "absences": count, "midterm": None} for count in range(8)])

    assert "for_dataset" in problem(start(api, model, early), 422, "empty_feature")

    retrained = api.train(students, model=model, for_dataset=early)["version"]
    assert api.finish(start(api, model, early, version=retrained))["result"]["failed_rows"] == 0


def test_a_result_goes_with_its_dataset(api, model):
    job = score(api, model)
    training = ok(api.get(f"/v1/models/{model}/versions/1"))["job"]

    ok(api.delete(f"/v1/datasets/{job['result']['dataset']}"), 204)

    problem(result(api, job), 404, "result_not_found")
    problem(result(api, {"id": training}), 404, "result_not_found")
