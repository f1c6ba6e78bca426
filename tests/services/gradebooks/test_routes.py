import pytest
from sqlalchemy import inspect, text

from tests.deployment import ok, problem, sqlite_only, unique
from tests.services.gradebooks.school import sample
from tests.services.gradebooks.sis import SECRET
from tests.services.gradebooks.steps import connect, pull, rows_of, send_bundle, to_predict

FEATURES = {"Homework", "Quiz", "Midterm", "Coursework average", "Exams average", "missing_work"}


def everything_stored(api):
    """Every row of the database and every line of the log, as text."""
    with api.deployment.database().read() as db:
        tables = inspect(db.connection()).get_table_names()
        rows = [db.execute(text(f'SELECT * FROM "{table}"')).all() for table in tables]
    return str([[tuple(row) for row in table] for table in rows]) + api.process.log.read_text()


@sqlite_only
@pytest.mark.parametrize("version", ["1.1", "1.2"])
def test_a_sample_bundle_gives_a_model_that_predicts_the_last_cohort(api, version):
    dataset = ok(send_bundle(api, sample(version).read_bytes()), 201)
    final = dataset["columns"][-1]
    assert (dataset["row_count"], final["name"], final["missing"]) == (90, "Final exam", 30)
    assert final["mean"] == pytest.approx(70.2167, abs=5e-5)

    waiting = to_predict(api, dataset["id"])
    validation = {"by_cohort": "school_year"}
    model = api.train(
        dataset["id"], target="Final exam", id_column="student_id", validation=validation
    )
    assert (model["rows"]["held_out"], model["rows"]["without_target"]) == (30, 30)
    assert model["metrics"]["rmse"] < model["baseline"]["rmse"] / 2
    predictions = api.predict(model["model"], rows_of(api, waiting))["predictions"]
    assert [each["id"] for each in predictions] == [f"u2025-{n:02d}" for n in range(30)]


@sqlite_only
def test_context_and_demographics_are_not_features_even_when_stacked(api):
    bundle = sample("1.2").read_bytes()
    years = [
        ok(send_bundle(api, bundle, demographics="true", term=year), 201)["id"]
        for year in ("2024", "2025")
    ]
    model = api.train(years, target="Final exam")
    assert {"Quiz"} < {feature["name"] for feature in model["features"]} <= FEATURES
    reasons = {each["column"]: each["code"] for each in model["excluded"]}
    assert (reasons["sex"], reasons["school_year"]) == ("sensitive", "context")

    report = api.train(years, target="Final exam", subgroups=["sex"])["subgroups"]
    assert [(each["group"], each["rows"]) for each in report] == [("female", 30), ("male", 30)]
    named = api.send_training(years[0], target="Final exam", features=["Quiz", "sex"])
    assert "`include`" in problem(named, 422, "unusable_feature")


@sqlite_only
def test_an_upload_takes_its_options_as_a_form_and_is_idempotent(api, school, students):
    bundle, key = school.bundle(), {"Idempotency-Key": unique()}
    options = {"as_of": "30", "term": '["term-old", "term-last"]', "course": ["English"]}
    first = ok(send_bundle(api, bundle, key, **options), 201)
    assert {(row["class_id"], row["as_of"]) for row in rows_of(api, first["id"])} == {
        ("old", 30),
        ("last", 30),
    }
    assert ok(send_bundle(api, bundle, key, **options), 201)["id"] == first["id"]
    problem(send_bundle(api, bundle, key), 422, "idempotency_key_reused")
    ok(send_bundle(api, bundle, as_of="", course="", term="", name=""), 201)
    problem(send_bundle(api, bundle, as_of="-1"), 422, "invalid_request")
    problem(send_bundle(api, b"not a zip"), 422, "damaged_file")
    problem(api.post(f"/v1/datasets/{first['id']}/to-predict"), 422, "nothing_to_predict")
    problem(api.post(f"/v1/datasets/{students}/to-predict"), 422, "not_oneroster")


def test_a_pull_gives_the_bundles_dataset_and_stores_nothing_private(admin, school, sis):
    sis.page_cap, sis.gives_totals, sis.calls_per_token = 17, False, 5
    connection = connect(admin, sis)
    job = pull(admin, connection, demographics=True)
    assert job["result"] | {"dataset": None} == {"dataset": None, "rows": 36, "to_predict": 12}
    uploaded = ok(send_bundle(admin, school.bundle(), demographics="true"), 201)
    pulled = ok(admin.get(f"/v1/datasets/{job['result']['dataset']}"))
    assert (pulled["columns"], pulled["notices"]) == (uploaded["columns"], uploaded["notices"])
    rows = rows_of(admin, pulled["id"])
    assert rows == rows_of(admin, uploaded["id"])

    refused = pull(admin, connect(admin, sis, client_secret=SECRET + "-old"))
    assert "invalid_client" in refused["error"]["detail"]
    shown = admin.get("/v1/connections").text + admin.get(f"/v1/connections/{connection}").text
    seen = shown + everything_stored(admin) + str(rows)
    assert connection in seen
    assert [w for w in (SECRET, "token-0", "pw0rd", "Zyxwv", "2011-02-03") if w in seen] == []


@sqlite_only
def test_a_pull_that_fails_part_way_leaves_no_dataset(admin, sis):
    sis.intercept = lambda call: "/now/" in call.path and (503, {"Retry-After": 0}, {})
    before = ok(admin.get("/v1/datasets"))["total"]
    job = pull(admin, connect(admin, sis))
    assert (job["status"], job["error"]["code"]) == ("failed", "sis_unavailable")
    assert any("/old/" in call.path for call in sis.calls)
    assert ok(admin.get("/v1/datasets"))["total"] == before


@sqlite_only
def test_a_connection_can_be_replaced_and_deleted(admin, sis):
    connection = connect(admin, sis, client_secret="expired")
    address = f"/v1/connections/{connection}"
    assert ok(admin.put(address, json=sis.connection(name="renewed")))["name"] == "renewed"
    assert pull(admin, connection)["status"] == "succeeded"
    ok(admin.delete(address), 204)
    problem(admin.get(address), 404, "connection_not_found")
    problem(admin.post(f"{address}/pulls", json={"target": "x"}), 404, "connection_not_found")


@sqlite_only
def test_an_address_must_be_allowed_and_encrypted(api, sis):
    def refusal(code, **fields):
        secure = {"base_url": "https://sis.example.org", "token_url": "https://sis.example.org/t"}
        return problem(
            api.post("/v1/connections", json=sis.connection(**secure | fields)), 422, code
        )

    for field in ("base_url", "gradebook_url", "token_url"):
        refusal("address_not_allowed", **{field: sis.url})
        assert "unencrypted" in refusal("invalid_url", **{field: "http://sis.example.org"})
    assert SECRET not in refusal("invalid_request", client_secret=SECRET * 200)
    assert sis.calls == []
