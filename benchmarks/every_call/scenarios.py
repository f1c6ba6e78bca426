"""Each scenario makes what it needs. `size` is 1,000 for the usual input, and ten times that."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import polars as pl

from benchmarks.every_call import inputs
from benchmarks.every_call.stopwatch import Stopwatch
from tests.deployment import SLOW, ok
from tests.receiver import Receiver
from tests.services.gradebooks import steps
from tests.services.gradebooks.school import three_cohorts
from tests.services.gradebooks.sis import FakeSis

ALGORITHMS = ("linear", "grnn", "rbf", "ga_rbf", "bp", "ga_bp", "trees", "auto")
METHODS = ("gm11", "gm11t", "grey_nn", "auto")

Scenario = Callable[[Stopwatch, int], None]


def tables(watch: Stopwatch, size: int) -> None:
    """Tables of 1,000 and 10,000 rows, and a `linear` model of each."""
    table = inputs.people(size)
    watch.often("upload_dataset", case="xlsx", files={"file": inputs.as_xlsx(table)})
    dataset = watch.often("upload_dataset", case="csv", files={"file": inputs.as_csv(table)})["id"]
    spare = watch.often("create_dataset_from_rows", json={"rows": table.to_dicts()})["id"]
    watch.often("get_dataset", dataset)
    watch.often("list_dataset_rows", dataset, params={"offset": size // 2})
    watch.once("delete_dataset", spare)

    model = _train(watch, dataset, subgroups=["group_of_3"])
    for operation in ("get_version", "get_summary", "get_curves", "download_artifact"):
        watch.often(operation, model, 1)
    watch.often("get_card", model, 1, params={"rows": True})
    for plot in watch.often("list_plots", model, 1)["items"]:
        watch.often("get_plot", model, 1, plot["name"], case=plot["name"])
    batch = steps.score(watch.api, model, dataset)
    for format in ("json", "csv", "xlsx"):
        watch.often("download_batch_result", batch, case=format, params={"format": format})

    tensors = [
        {
            "name": column.name,
            "shape": [size],
            "datatype": "FP64" if column.dtype.is_numeric() else "BYTES",
            "data": column.fill_null(strategy="min").to_list(),
        }
        for column in table.select(inputs.FEATURES)
    ]
    watch.often("infer", model, json={"inputs": tensors})
    watch.often("infer_with_version", model, 1, json={"inputs": tensors})
    for operation in ("get_model_metadata", "check_model_readiness"):
        watch.often(operation, model)
    for operation in ("get_version_metadata", "check_version_readiness"):
        watch.often(operation, model, 1)


def algorithms(watch: Stopwatch, size: int, names: Sequence[str] = ALGORITHMS) -> None:
    """Learning from 1,000 and 10,000 rows, then scoring as many. `explain` takes 10 rows."""
    new = inputs.people(size, seed=1)
    dataset, later = (watch.api.upload(inputs.as_csv(t)) for t in (inputs.people(size), new))
    rows = new.to_dicts()
    for name in names:
        request = {"model": name, "dataset": dataset, "target": "outcome", "algorithm": name}
        watch.once("start_training", cell=(name, "train"), json=request)
        watch.api.predict(name, rows[:1])
        watch.often("predict", name, cell=(name, "predict 1"), json={"rows": rows[:1]})
        watch.often("predict", name, cell=(name, "predict all"), json={"rows": rows})
        explained = {"rows": rows[:10], "explain": True}
        watch.often("predict", name, cell=(name, "explain"), json=explained)
        watch.once("start_batch_prediction", name, cell=(name, "batch"), json={"dataset": later})
        watch.once("start_evaluation", name, cell=(name, "evaluate"), json={"dataset": later})


def forecasts(watch: Stopwatch, size: int) -> None:
    """Forecasts of 50 and 500 series, each of 20 years."""
    histories = inputs.series(size // 20)
    sent = {"series": [{"values": values} for values in histories], "horizon": 3}
    table = pl.DataFrame(
        {"school": f"School {number}", "year": 2000 + year, "pupils": value}
        for number, values in enumerate(histories)
        for year, value in enumerate(values)
    )
    dataset = watch.api.upload(inputs.as_csv(table))
    columns = {"target": "pupils", "time_column": "year", "series_column": "school"}
    for name in METHODS:
        model = f"pupils-{name}"
        watch.often("forecast_series", cell=(name, "sent"), json=sent | {"algorithm": name})
        request = {"model": model, "dataset": dataset, "task": "forecast", "algorithm": name}
        watch.once("start_training", cell=(name, "train"), json=request | columns)
        watch.often("forecast_from_version", model, cell=(name, "stored"), json={"horizon": 3})
        first = sent | {"algorithm": name, "series": [{"values": histories[0]}]}
        watch.often("plot_series_forecast", cell=(name, "plot 1"), json=first)
        watch.often("get_card", model, 1, cell=(name, "card"))
    pasted = "\n".join(f"{year};{400 + year % 7},5" for year in range(1, size // 10 + 1))
    watch.often("read_series_from_text", json={"text": pasted})


def gradebooks(watch: Stopwatch, size: int) -> None:
    """Three cohorts of 25 and of 250 students, from a stand-in SIS on loopback."""
    school, target = three_cohorts(students=size // 40), {"target": "Final exam"}
    bundle = {"file": school.bundle()}
    dataset = watch.often("create_dataset_from_oneroster", files=bundle, data=target)["id"]
    future = watch.often("create_dataset_to_predict", dataset)["id"]
    model = watch.api.train(dataset, for_dataset=future, **target)["model"]
    batch = steps.score(watch.api, model, future)
    with FakeSis(school) as sis:
        connection = watch.once("create_connection", json=sis.connection())["id"]
        watch.often("replace_connection", connection, json=sis.connection())
        watch.often("get_connection", connection)
        watch.often("list_connections")
        watch.once("start_pull", connection, json=target)
        watch.once("start_write_back", connection, json={"batch": batch, "dry_run": False})
        watch.once("delete_connection", connection)


def crowds(watch: Stopwatch, size: int) -> None:
    """1,000 and 10,000 versions and jobs; a tenth as many datasets, ten times the audit entries."""
    dataset = watch.api.upload(inputs.as_csv(inputs.people(100, seed=2)))
    model = _train(watch, dataset)
    other = watch.api.upload(inputs.as_csv(inputs.people(100, seed=4)))
    inputs.crowd(watch.api.deployment.database(), model, other, size)
    for operation in ("list_models", "list_datasets", "list_jobs", "list_audit_entries"):
        watch.often(operation)
    watch.often("list_jobs", case="of a model", params={"model": model})
    watch.often("list_audit_entries", case="of a type", params={"type": "job"})
    watch.often("list_audit_entries", case="of a model", params={"model": model})
    watch.often("get_model", model)
    watch.often("list_versions", model)
    watch.often("list_versions", model, case="last page", params={"offset": size - 100})
    watch.once("set_alias", model, "production", json={"version": 2})
    watch.once("roll_back_alias", model, "production")
    ok(watch.api.put(f"/v1/models/{model}/aliases/trial", json={"version": 3}))
    watch.once("delete_alias", model, "trial")
    watch.once("delete_version", model, 3)
    job = ok(watch.api.send_training(dataset, target="outcome", **SLOW), 202)["id"]
    watch.once("cancel_job", job)
    watch.often("get_job", job)
    watch.often("get_metrics")

    watch.once("delete_model", model)

    # This person is in every version that is left, and one of them is retrained.
    ok(watch.api.put(f"/v1/models/{model}-0/aliases/production", json={"version": 1}))
    person, case = {"person": "P2-000007", "columns": ["person"]}, "from a tenth of the versions"
    export = watch.once("export_person", case=case, json=person)
    job = watch.once("start_erasure", case=case, json=person)
    watch.once("lift_erasure", job["id"])
    assert len(export["versions"]) == len(job["result"]["versions"]) == size // 10


def administration(watch: Stopwatch, size: int) -> None:
    """Calls whose input has no size."""
    for operation in (
        *("check_liveness", "check_readiness", "check_server_liveness", "check_server_readiness"),
        *("get_server_metadata", "get_current_key", "list_keys", "list_workspaces", "list_recipes"),
    ):
        watch.often(operation)
    for operation in ("get_recipe", "download_recipe_template", "download_recipe_example"):
        watch.often(operation, "yarn-output")
    key = watch.often("create_key", json={"name": "spare", "role": "predict"})["id"]
    watch.once("revoke_key", key)
    with Receiver() as receiver:
        webhook = watch.once("create_webhook", json={"url": receiver.url})["id"]
        watch.often("change_webhook", webhook, json={"url": receiver.url})
        watch.often("replace_webhook_secret", webhook)
        watch.often("get_webhook", webhook)
        watch.often("list_webhooks")
        delivery = watch.once("ping_webhook", webhook)["id"]
        watch.once("redeliver", webhook, delivery)
        watch.often("list_deliveries", webhook)
        watch.once("delete_webhook", webhook)


def _train(watch: Stopwatch, dataset: str, **fields: Any) -> str:
    return str(watch.api.train(dataset, target="outcome", id_column="person", **fields)["model"])


SCENARIOS: dict[str, Scenario] = {
    scenario.__name__: scenario
    for scenario in (administration, tables, algorithms, forecasts, gradebooks, crowds)
}
# Fits take most of the time and never touch the database, so a second one repeats only two.
SHORTENED = SCENARIOS | {"algorithms": partial(algorithms, names=("linear", "auto"))}
