"""An erasure removes one person, changes nothing else, and keeps them out."""

import pytest

from tests.deployment import eventually, ok, problem, sqlite_only
from tests.services.erasure.people import (
    codes,
    cohort,
    erase,
    files_with,
    new_id,
    rows_of,
    send_erasure,
    tables_with,
)
from tests.services.gradebooks.school import three_cohorts
from tests.services.gradebooks.sis import FakeSis
from tests.services.gradebooks.steps import connect, pull

pytestmark = sqlite_only


@pytest.fixture
def api(admin):
    return admin.in_workspace()


def people(*ids, header="student_id"):
    return [{header: id, "mark": 50 + len(id)} for id in (*ids, "other")]


def ids_in(api, dataset):
    return [row["student_id"] for row in rows_of(api, dataset)][:-1]


@pytest.mark.parametrize(
    ("tables", "person", "left"),
    [
        ([["aB3xK9", "Ab3Xk9"]], "aB3xK9", [["Ab3Xk9"]]),
        ([["aB3xK9"], ["Ab3Xk9"], ["ab3xk9"]], "Ab3Xk9", [["aB3xK9"], [], ["ab3xk9"]]),
        # As when the first of them has been erased already.
        ([["Ab3Xk9"]], "aB3xK9", [["Ab3Xk9"]]),
        ([["aB3xK9", "Ab3Xk9"]], "ab3xk9", [["aB3xK9", "Ab3Xk9"]]),
        ([["aB3xK9"]], "ab3xk9", [[]]),
        ([["Ann.McKay@x.org"], ["ann.mckay@x.org"]], "ANN.MCKAY@X.ORG", [[], []]),
    ],
)
def test_letter_case_tells_people_apart_where_the_ids_use_it(api, tables, person, left):
    datasets = [api.upload(people(*ids)) for ids in tables]

    report = erase(api, person)

    assert [ids_in(api, dataset) for dataset in datasets] == left
    assert ("similar_id" in codes(report)) == any(left)


def test_a_repeat_does_not_go_on_to_the_id_in_another_case(api):
    dataset = api.upload(people("k7mq2x", "K7mQ2x"))

    assert [erase(api, "k7mq2x")["rows"] for _ in range(2)] == [1, 0]
    assert ids_in(api, dataset) == ["K7mQ2x"]


def test_an_erased_id_that_lost_its_zeros_or_stands_among_levels_is_noticed(api):
    api.upload(people("004105"))
    erase(api, "004105")

    for rows in (people("4105"), people("004105", header="coach") * 5):
        dataset = ok(api.get(f"/v1/datasets/{api.upload(rows)}"))
        assert (dataset["row_count"], "erased_person" in codes(dataset)) == (len(rows), True)


def test_a_class_that_was_theirs_alone_goes_with_a_notice_and_no_job_quotes_it(api):
    rows, remark = cohort(), f"custody{new_id()}"
    for index, row in enumerate(rows):
        row["final"] = remark if index < 2 else ("pass", "fail")[index % 2]
    api.train(api.upload(rows))
    stopped = api.finish(send_erasure(api, rows[0]["student_id"]))
    assert stopped["error"]["code"] == "aliases_lost" and "jobs" not in tables_with(api, remark)

    for row in rows[:2]:
        row["student_id"] = "twice"
    api.train(api.upload(rows))

    assert "retrained_differently" in codes(erase(api, "twice"))


def test_a_later_upload_leaves_the_person_out_until_the_erasure_is_lifted(api):
    rows, remark = cohort(12), f"ill {new_id()}"
    person, rows[2]["homework"] = rows[2]["student_id"], remark
    api.upload(rows)
    job = api.finish(send_erasure(api, person))
    respelt = [
        {"Student ID": row["student_id"].upper(), "homework": row["homework"]} for row in rows
    ]

    again = ok(api.get(f"/v1/datasets/{api.upload(respelt)}"))

    assert (again["row_count"], again["notices"][0]["code"]) == (11, "erased_person")
    assert "row 3" in again["notices"][0]["message"] and job["id"] in again["notices"][0]["message"]
    assert tables_with(api, person) == tables_with(api, remark) == set()
    problem(api.post("/v1/datasets/from-rows", json={"rows": [rows[2]]}), 422, "erased_person")
    tutors = ok(api.get(f"/v1/datasets/{api.upload(people(person, header='tutor_id'))}"))
    assert (tutors["row_count"], codes(tutors)) == (2, {"erased_person"})

    ok(api.delete(f"/v1/erasures/{job['id']}"), 204)
    assert rows_of(api, api.upload(rows))[2]["student_id"] == person


def test_a_later_upload_keeps_someone_whose_id_differs_in_case(api):
    api.upload(people("aB3xK9"))
    erase(api, "aB3xK9")

    assert ids_in(api, api.upload(people("Ab3Xk9", "aB3xK9"))) == ["Ab3Xk9"]


def test_a_later_pull_leaves_the_person_out(api):
    with FakeSis(three_cohorts()) as sis:
        connection = connect(api, sis)
        first = pull(api, connection)["result"]
        report = erase(api, rows_of(api, first["dataset"])[0]["student_id"])

        second = pull(api, connection)["result"]

    assert (second["rows"], codes(second)) == (first["rows"] - report["rows"], {"erased_person"})
    assert rows_of(api, second["dataset"]) == rows_of(api, first["dataset"])


def test_a_rollback_leads_to_the_retrained_version(api):
    rows = cohort()
    dataset = api.upload(rows)
    model = api.train(dataset, features=["homework"])["model"]
    ok(api.put(f"/v1/models/{model}/aliases/previous", json={"version": 1}))
    api.train(dataset, model=model, promote=True)

    assert "rollback_lost" not in codes(erase(api, rows[0]["student_id"]))

    assert ok(api.get(f"/v1/models/{model}"))["aliases"] == {"previous": 3, "production": 4}
    assert ok(api.post(f"/v1/models/{model}/aliases/production/rollback"))["version"] == 3


def test_a_deleted_dataset_leaves_no_cell_in_a_job_or_in_the_log(api):
    rows, remark = cohort(), f"expelled {new_id()}"
    for index, row in enumerate(rows):
        row["final"] = ("pass", "fail")[index % 2] if index else remark
    dataset = api.upload(rows)
    failed = api.finish(api.send_training([dataset, api.upload(rows[1:])]))
    assert remark in failed["error"]["detail"] and files_with(api, remark)

    ok(api.delete(f"/v1/datasets/{dataset}"), 204)

    assert "[erased]" in api.finish(failed)["error"]["detail"]
    assert tables_with(api, remark) == set()
    eventually(lambda: not files_with(api, remark) | files_with(api, rows[0]["student_id"]))
