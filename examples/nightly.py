"""Keeps one course's predictions in a school information system up to date. Run it every night.

    export SCORECAST_URL=https://scorecast.example.org SCORECAST_KEY=ADMIN_KEY
    python nightly.py --connection ID --model english --target "Final exam" --course English

It writes nothing to the SIS without --write, and exits with 1 if a step fails. It needs only httpx.
"""

import argparse
import os
import sys
from collections.abc import Iterator
from typing import Any

import httpx

# Validating by cohort takes two finished school years, beside the present one.
YEARS_FOR_COHORTS = 3


class Scorecast(httpx.Client):
    def call(self, method: str, path: str, body: object = None, **query: Any) -> Any:
        response = self.request(method, path, json=body, params=query)
        if response.is_error:
            sys.exit(f"{method} {path} answered {response.status_code}: {response.text}")
        return response.json() if response.content else None

    def run_job(self, path: str, body: object) -> Any:
        job = self.call("POST", path, body)
        while job["status"] in ("queued", "running"):
            job = self.call("GET", f"/v1/jobs/{job['id']}", wait=30)
        if job["status"] != "succeeded":
            sys.exit(f"The {job['kind']} job {job['id']} is {job['status']}: {job['error']}")
        return job

    def every(self, path: str) -> Iterator[Any]:
        offset = 0
        while items := self.call("GET", path, limit=1000, offset=offset)["items"]:
            yield from items
            offset += len(items)

    def has(self, path: str) -> bool:
        return self.get(path).status_code != 404


def moment_of(dataset: Any) -> object:
    """What a model depends on: the day of term, the target's points, the finals and the columns."""
    columns = {column["name"]: column for column in dataset["columns"]}
    ranges = [(columns[name]["min"], columns[name]["max"]) for name in ("as_of", "target_max")]
    finals = [level for level in columns["standing"]["levels"] if level["value"] == "graded"]
    return ranges, finals, set(columns)


def current_version(api: Scorecast, model: str, dataset: Any, waiting: str) -> Any:
    """The production version, trained anew if `as_of` has moved or there are new finals."""
    production = f"/v1/models/{model}/versions/production"
    if api.has(production):
        version = api.call("GET", production)
        if moment_of(api.call("GET", f"/v1/datasets/{version['dataset']}")) == moment_of(dataset):
            print(f"Version {version['version']} is up to date.")
            return version
    years = next(column for column in dataset["columns"] if column["name"] == "school_year")
    request = {
        "model": model,
        "dataset": dataset["id"],
        "for_dataset": waiting,
        "target": dataset["columns"][-1]["name"],
        "task": "regression",
        "id_column": "student_id",
        "validation": {"by_cohort": "school_year"}
        if years["distinct"] >= YEARS_FOR_COHORTS
        else {},
        "promote": True,
    }
    api.run_job("/v1/trainings", request)
    version = api.call("GET", production)
    print(f"Trained version {version['version']}: RMSE {version['metrics']['rmse']:.3g}.")
    return version


def predict(api: Scorecast, options: argparse.Namespace, dataset_id: str) -> None:
    dataset = api.call("GET", f"/v1/datasets/{dataset_id}")
    waiting = api.call("POST", f"/v1/datasets/{dataset_id}/to-predict")["id"]
    version = current_version(api, options.model, dataset, waiting)
    if not version["beats_baseline"]:
        print("The model does no better than the average yet, so nothing is written.")
        return
    batch = api.run_job(
        f"/v1/models/{options.model}/batch-predictions",
        {"dataset": waiting, "version": version["version"]},
    )
    report = api.run_job(
        f"/v1/connections/{options.connection}/write-backs",
        {"batch": batch["id"], "dry_run": not options.write},
    )["result"]
    print(
        f"{'Wrote' if options.write else 'Would write'} {report['written']} predictions; "
        f"{report['unchanged']} unchanged, {report['refused']} refused."
    )
    for refusal in report["refusals"]:
        print(f"Rows {refusal['rows']} of dataset {waiting}: {refusal['detail']}")
    for notice in report["notices"]:
        print(notice["message"])


def delete_old_pulls(api: Scorecast, model: str, name: str, keep: str) -> None:
    """A pull that a version with an alias, or another model, learned from stays."""
    datasets = list(api.every("/v1/datasets"))
    tonight = next(dataset for dataset in datasets if dataset["id"] == keep)
    old = [
        dataset["id"]
        for dataset in datasets[datasets.index(tonight) + 1 :]
        if dataset["name"] in (name, f"{name} (to predict)")
    ]
    versions = f"/v1/models/{model}/versions"
    for version in list(api.every(versions)) if api.has(versions) else []:
        if version["dataset"] in old and not version["aliases"]:
            api.call("DELETE", f"{versions}/{version['version']}")
    for dataset_id in old:
        if (response := api.delete(f"/v1/datasets/{dataset_id}")).status_code != 409:
            response.raise_for_status()


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--connection", required=True, help="The stored connection's id.")
    parser.add_argument("--model", required=True, help="A name that only this script trains.")
    parser.add_argument("--target", required=True, help="The title of the line item to predict.")
    parser.add_argument("--course", action="append", default=[], help="May be repeated.")
    parser.add_argument("--term", action="append", default=[], help="May be repeated.")
    parser.add_argument("--write", action="store_true", help="Really write to the SIS.")
    options = parser.parse_args()
    if not (key := os.environ.get("SCORECAST_KEY")):
        parser.error("set SCORECAST_KEY to an admin key")
    url = os.environ.get("SCORECAST_URL", "http://127.0.0.1:8000")
    name = f"nightly pull for {options.model}"
    with Scorecast(base_url=url, headers={"Authorization": f"Bearer {key}"}, timeout=120) as api:
        request = {"target": options.target, "course": options.course, "term": options.term}
        pull = api.run_job(
            f"/v1/connections/{options.connection}/pulls", request | {"as_of": "now", "name": name}
        )["result"]
        print(f"Pulled {pull['rows']} enrolments, {pull['to_predict']} of them to predict.")
        try:
            if pull["to_predict"]:
                predict(api, options, pull["dataset"])
        finally:
            delete_old_pulls(api, options.model, name, keep=pull["dataset"])


if __name__ == "__main__":
    main()
