"""A version in plain words: how good it is beside a guess, and what it learned from."""

from app.cli.client import Document
from app.cli.terminal import figure, say, say_table

_MEASURES = {
    "mae": "Average miss (MAE)",
    "rmse": "Root mean square error",
    "r2": "Variation explained (R2)",
    "max_relative_error": "Worst miss, relative",
    "coverage": "Values inside the interval",
    "accuracy": "Right answers (accuracy)",
    "recall": "Cases caught (recall)",
    "precision": "Flags that were right (precision)",
    "auc": "Ranking (AUC; 0.5 is chance)",
    "log_loss": "Log loss (lower is better)",
    "brier": "Brier score (lower is better)",
}
_SHARES = {"max_relative_error", "coverage", "accuracy", "recall", "precision"}
_GUESSES = {
    "regression": "guessing the average",
    "classification": "guessing the commonest answer",
    "forecast": "repeating the latest value",
}


def say_version(version: Document) -> None:
    say(f"{version['model']} version {version['version']} {_purpose(version)}.")
    say(_verdict(version))
    say()
    say_table(("Measure", "Model", "95% range", "Guessing"), _measures(version))
    if version["task"] != "forecast":
        say()
        say(f"Uses: {', '.join(feature['name'] for feature in version['features'])}")
        for exclusion in version["excluded"]:
            say(f"Left out {exclusion['column']}: {exclusion['reason']}")
    for notice in version["notices"]:
        say(f"Note: {notice['message']}")


def headline(version: Document) -> tuple[str, str, str]:
    """The measure that is easiest to read: its name, the model's figure and the baseline's."""
    name = "accuracy" if version["task"] == "classification" else "mae"
    ours, guess = (_shown(name, version[part].get(name)) for part in ("metrics", "baseline"))
    return _MEASURES[name], ours, guess


def _purpose(version: Document) -> str:
    target, algorithm = version["target"], version["algorithm"]
    if version["task"] == "forecast":
        return f"forecasts {target} for {version['series_count']:,} series ({algorithm})"
    if version["pass_mark"] is not None:
        target = f"whether {target} reaches {version['pass_mark']:g}"
    flags = f" and flags {version['positive_class']!r}" if version["positive_class"] else ""
    return f"predicts {target} from {version['rows']['trained']:,} rows ({algorithm}){flags}"


def _verdict(version: Document) -> str:
    _, ours, theirs = headline(version)
    guess = _GUESSES[version["task"]]
    if version["task"] == "forecast":
        if version["metrics"].get("mae") is None:
            return "The series is too short to test it on."
        tested = f"On {version['validation']['forecasts']:,} past values that it had not seen"
        if version["season_length"] > 1:
            guess = "repeating the latest cycle"
    else:
        tested = f"On {version['rows']['held_out']:,} rows that it had not seen"
    if version["task"] == "classification":
        outcome = f"it was right for {ours}; {guess} is right for {theirs}"
    else:
        outcome = f"it was off by {ours} on average; {guess} is off by {theirs}"
    doubt = "" if version["beats_baseline"] else " It is not clearly better than that."
    return f"{tested}, {outcome}.{doubt}"


def _measures(version: Document) -> list[tuple[str, ...]]:
    rows: list[tuple[str, ...]] = []
    for name, title in _MEASURES.items():
        if (value := version["metrics"].get(name)) is not None:
            bounds = version["metric_intervals"].get(name)
            span = (
                " to ".join(_shown(name, bounds[end]) for end in ("low", "high")) if bounds else "-"
            )
            rows.append(
                (title, _shown(name, value), span, _shown(name, version["baseline"].get(name)))
            )
    return rows


def _shown(name: str, value: float | None) -> str:
    if value is None:
        return "-"
    if name in _SHARES:
        return f"{value:.1%}"
    return f"{value:z.2f}" if name == "r2" else figure(value)
