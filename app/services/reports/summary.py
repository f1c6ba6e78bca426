"""A version's result in plain words, for the console and the card."""

from app.infra.messages.wording import phrase
from app.services.registry.questions import Question
from app.services.registry.schemas import ForecastVersion, PredictorVersion, Version
from app.services.reports.measures import figure, measures_of, number, subgroup_table
from app.services.reports.schemas import Summary, Verdict

# Notices that only keep the books. Any other, a new kind too, is shown as a caution.
_ROUTINE = {
    "cohort_order",
    "ids_kept_together",
    "names_people",
    "rows_dropped",
    "rows_without_target",
    "season_assumed",
    "time_order_assumed",
}


def summarise(version: Version) -> Summary:
    if isinstance(version, ForecastVersion):
        headline, evidence = _typical_error(version), _back_test(version)
    else:
        headline = _right_answers(version) if version.classes else _typical_error(version)
        evidence = _validation(version)
    verdict = _verdict(version)
    return Summary(
        question=_question(version),
        verdict=verdict,
        verdict_text=phrase(f"verdict.{verdict}"),
        headline=headline,
        evidence=evidence,
        cautions=[notice for notice in version.notices if notice.code not in _ROUTINE],
        notes=[notice for notice in version.notices if notice.code in _ROUTINE],
        baseline_name=phrase(f"baseline.{version.task}"),
        measures=measures_of(version),
        subgroups=subgroup_table([] if isinstance(version, ForecastVersion) else version.subgroups),
    )


def _question(version: Version) -> str:
    question = Question.of(dict(version), version.request).message
    if isinstance(version, PredictorVersion) and version.positive_class is not None:
        return phrase("summary.flagging", question=question, label=version.positive_class)
    return phrase("summary.question", question=question)


def _verdict(version: Version) -> Verdict:
    if all(value is None for value in version.metrics.values()):
        return "untested"
    # Adding up a total beats any guess, and foretells nothing.
    if any(notice.code == "target_is_arithmetic" for notice in version.notices):
        return "arithmetic"
    if any(notice.code == "too_good" for notice in version.notices):
        return "too_good"
    return "better_than_baseline" if version.beats_baseline else "no_better_than_baseline"


def _typical_error(version: Version) -> str:
    own, rival = version.metrics["mae"], version.baseline["mae"]
    if own is None or rival is None:
        return phrase("headline.unknown", target=version.target)
    errors = {"own": number(own, 2), "rival": number(rival, 2)}
    return phrase(f"headline.{version.task}", target=version.target, **errors)


def _right_answers(version: PredictorVersion) -> str:
    own, rival = (figure("accuracy", of["accuracy"]) for of in (version.metrics, version.baseline))
    id = "headline.classification" if version.pass_mark is None else "headline.pass_mark"
    text = phrase(id, target=version.target, pass_mark=version.pass_mark, own=own, rival=rival)
    # Where the flagged class is rare, accuracy alone hides how many cases are missed.
    for row in version.thresholds:
        if row.threshold == (version.threshold or 0.5):
            cases = row.caught + row.missed
            text += phrase(
                "headline.caught", label=version.positive_class, cases=cases, **dict(row)
            )
    return text


def _validation(version: PredictorVersion) -> str:
    way, rows = version.validation, version.rows.held_out
    if way.by_cohort is not None:
        return phrase("evidence.by_cohort", rows=rows, cohort=way.by_cohort)
    return phrase("evidence.folds" if way.last_rows is None else "evidence.last_rows", rows=rows)


def _back_test(version: ForecastVersion) -> str:
    test = version.validation
    return phrase("evidence.back_test" if test.forecasts else "evidence.none", **dict(test))
