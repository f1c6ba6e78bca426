"""A version's result in plain words, for the console and the card."""

from app.services.registry.schemas import ForecastVersion, PredictorVersion, Version
from app.services.reports.measures import figure, measures_of, number, subgroup_table
from app.services.reports.schemas import Summary, Verdict
from app.tables.wording import counted

_VERDICTS: dict[Verdict, str] = {
    "better_than_baseline": "Better than guessing",
    "no_better_than_baseline": "Not clearly better than guessing",
    "arithmetic": "Arithmetic, not prediction",
    "untested": "Not tested",
}
# Notices that only keep the books. Any other, a new kind too, is shown as a caution.
_ROUTINE = {
    "cohort_order",
    "ids_kept_together",
    "rows_dropped",
    "rows_without_target",
    "season_assumed",
    "time_order_assumed",
}


def summarise(version: Version) -> Summary:
    if isinstance(version, ForecastVersion):
        baseline, evidence = "Repeating the past", _back_test(version)
        headline = _typical_error(version, "Forecasts", baseline)
    elif version.classes is None:
        baseline, evidence = "Guessing the average", _validation(version)
        headline = _typical_error(version, "Predictions", baseline)
    else:
        baseline, evidence = "One answer for all", _validation(version)
        headline = _right_answers(version)
    verdict = _verdict(version)
    return Summary(
        verdict=verdict,
        verdict_text=_VERDICTS[verdict],
        headline=headline,
        evidence=evidence,
        cautions=[notice for notice in version.notices if notice.code not in _ROUTINE],
        notes=[notice for notice in version.notices if notice.code in _ROUTINE],
        baseline_name=baseline,
        measures=measures_of(version),
        subgroups=subgroup_table([] if isinstance(version, ForecastVersion) else version.subgroups),
    )


def _verdict(version: Version) -> Verdict:
    if all(value is None for value in version.metrics.values()):
        return "untested"
    # Adding up a total beats any guess, and foretells nothing.
    if any(notice.code == "target_is_arithmetic" for notice in version.notices):
        return "arithmetic"
    return "better_than_baseline" if version.beats_baseline else "no_better_than_baseline"


def _typical_error(version: Version, answers: str, baseline: str) -> str:
    own, rival = version.metrics["mae"], version.baseline["mae"]
    if own is None or rival is None:
        return f"How far off {answers.lower()} of “{version.target}” will be is not known."
    return (
        f"{answers} of “{version.target}” are typically off by {number(own, 2)}; "
        f"{baseline.lower()} is off by {number(rival, 2)}."
    )


def _right_answers(version: PredictorVersion) -> str:
    own, rival = (figure("accuracy", of["accuracy"]) for of in (version.metrics, version.baseline))
    subject = f"“{version.target}”"
    if version.pass_mark is not None:
        subject = f"whether {subject} reaches {version.pass_mark:g}"
    text = (
        f"Predictions of {subject} are right {own} of the time; giving everyone the same answer "
        f"is right {rival} of the time."
    )
    # Where the flagged class is rare, accuracy alone hides how many cases are missed.
    for row in version.thresholds:
        if row.threshold == (version.threshold or 0.5):
            alarms = counted(row.false_alarms, "false alarm")
            text += (
                f" The model found {row.caught:,} of the {row.caught + row.missed:,} "
                f"“{version.positive_class}” cases, with {alarms}."
            )
    return text


def _validation(version: PredictorVersion) -> str:
    way, rows = version.validation, counted(version.rows.held_out, "row")
    if way.last_rows is not None:
        return f"Measured on the last {rows}, by a model that learned only from earlier ones."
    if way.by_cohort is not None:
        return f"Measured on {rows}, each “{way.by_cohort}” predicted from the earlier ones."
    return f"Measured on {rows}, each hidden from the model when it was predicted."


def _back_test(version: ForecastVersion) -> str:
    test = version.validation
    if test.forecasts == 0:
        return "The series is too short to hide any value from the model."
    return (
        f"Measured on {counted(test.forecasts, 'forecast')} of past values that were hidden from "
        f"the model, up to {counted(test.horizon, 'period')} ahead."
    )
