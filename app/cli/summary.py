"""Prints a version's result, in the words that the console and the card also show."""

from app.cli.client import Client, Document, model_path
from app.cli.terminal import say, say_table


def get_summary(client: Client, version: Document) -> Document:
    return client.call(
        "GET", model_path(version["model"], "versions", version["version"], "summary")
    )


def say_version(version: Document, summary: Document) -> None:
    name = f"{version['model']} version {version['version']} ({version['algorithm']})"
    say(f"{name}: {summary['verdict_text']}.")
    say(summary["question"])
    say(summary["headline"])
    say(summary["evidence"])
    for notice in summary["cautions"]:
        say(f"Caution: {notice['message']}")
    say()
    say_table(
        ("Measure", "This model", "95% confidence", summary["baseline_name"]),
        (
            [measure[part] for part in ("label", "value", "interval", "baseline")]
            for measure in summary["measures"]
        ),
    )
    if summary["subgroups"]["rows"]:
        say()
        say_table(summary["subgroups"]["headers"], summary["subgroups"]["rows"])
    if version["task"] != "forecast":
        say()
        features = ", ".join(feature["name"] for feature in version["features"])
        say(f"Learned from {version['rows']['trained']:,} rows of: {features}")
        for exclusion in version["excluded"]:
            say(f"Left out {exclusion['column']}: {exclusion['reason']}")
    for notice in summary["notes"]:
        say(f"Note: {notice['message']}")
