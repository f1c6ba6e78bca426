"""One stored message, as each kind of reader gets it."""

from tests.deployment import STUDENTS, ok, problem

REMARK = "ask Ana about it"


def with_remark():
    header, first, *rows = STUDENTS.read_text().splitlines()
    cells = dict(zip(header.split(","), first.split(","), strict=True)) | {"midterm": REMARK}
    return "\n".join([header, ",".join(cells.values()), *rows]).encode()


def test_a_predict_key_reads_a_versions_notices_without_their_cells(api):
    version = api.train(api.upload(with_remark()))
    address = f"/v1/models/{version['model']}/versions/1"
    portal = api.with_role("predict")

    for page in ("", "/summary", "/card"):
        assert REMARK in api.get(address + page).text
        shown = portal.get(address + page).text
        assert "[hidden] is not a number" in shown and REMARK not in shown
    row = dict.fromkeys(feature["name"] for feature in version["features"]) | {"midterm": "oops"}
    assert "'oops' is not a number" in problem(portal.send_rows(version["model"], [row]), 422)


def test_the_console_and_the_api_get_their_own_names_for_an_option(api):
    dataset = api.upload(b"name,mark\nAna,2026-01-02\nBen,01/02/2026\nCy,03/04/2026\n")
    console = {"Scorecast-Audience": "console"}

    (plain,) = ok(api.get(f"/v1/datasets/{dataset}"))["notices"]
    (labelled,) = ok(api.get(f"/v1/datasets/{dataset}", headers=console))["notices"]
    refusal = api.send_file(b"a,a\n1,2\n3,4\n", headers=console).json()

    assert ("options" in plain, labelled["options"]) == (False, ["date_order"])
    assert labelled["message"] == plain["message"].replace("`date_order`", "“Date order”")
    assert "“Number repeated headers”" in refusal["detail"]
    assert refusal["options"] == ["rename_duplicates"]
