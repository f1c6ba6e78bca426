"""The model card: one printable HTML file that needs nothing else and runs nothing."""

import json
from collections.abc import Iterator, Mapping
from importlib.resources import files

from pydantic import JsonValue

from app.predictors.inputs.features import Feature
from app.services.registry.schemas import ForecastVersion, PredictorVersion, Version
from app.services.reports.markup import Markup, bullets, facts, joined, prose, section, table, tag
from app.services.reports.measures import number, share
from app.services.reports.plots.catalog import PLOTS, PlotName
from app.services.reports.schemas import Summary
from app.services.reports.summary import summarise
from app.tables.wording import listed

# The plots carry their styles in attributes. Nothing may be fetched or run.
POLICY = "default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'"

_PREDICTOR_LIMITS = (
    "The figures hold for rows like those that it learned from. After a change of course, "
    "marking or intake, evaluate it on new data.",
    "It finds links, not causes: changing a column's value need not change the outcome.",
    "Any one prediction can be wrong. Use it to decide whom to look at first, and not as the "
    "only ground for a grade, a placement or a refusal.",
)
_FORECAST_LIMITS = (
    "It continues the past. It knows nothing of a new policy, a merger or any other break.",
    "Errors grow with the distance, and were measured only as far ahead as stated above.",
    "Plan with the range, not with the single value.",
)


def write_card(version: Version, plots: Mapping[PlotName, str]) -> str:
    """`plots` holds SVG that this package drew."""
    summary = summarise(version)
    title = f"{version.model}, version {version.version}"
    if isinstance(version, ForecastVersion):
        details = [_series(version), _method(version), section("Limits", bullets(_FORECAST_LIMITS))]
    else:
        details = [
            _data(version),
            _exclusions(version),
            _method(version),
            _subgroups(summary),
            section("Limits", bullets(_PREDICTOR_LIMITS)),
        ]
    notes = section("Notes", bullets(prose(note.message) for note in summary.notes))
    head = tag(
        "head",
        Markup('<meta charset="utf-8">'),
        Markup(f'<meta http-equiv="Content-Security-Policy" content="{POLICY}">'),
        Markup('<meta name="viewport" content="width=device-width, initial-scale=1">'),
        tag("title", f"Model card: {title}"),
        tag("style", Markup(files(__package__).joinpath("card.css").read_text("utf-8"))),
    )
    body = tag(
        "body",
        tag("header", tag("p", "Scorecast model card", css="quiet"), tag("h1", title)),
        _result(summary),
        _metrics(version, summary),
        _figures(plots),
        *details,
        notes if summary.notes else "",
        tag("footer", f"Artifact SHA-256: {version.artifact_sha256}", css="quiet"),
    )
    return f'<!doctype html><html lang="en">{head}{body}</html>'


def _result(summary: Summary) -> Markup:
    return tag(
        "section",
        tag("p", summary.verdict_text, css="verdict"),
        tag("p", summary.headline, css="headline"),
        tag("p", summary.evidence),
        *(tag("p", prose(caution.message), css="caution") for caution in summary.cautions),
        css=f"result {summary.verdict}",
    )


def _metrics(version: Version, summary: Summary) -> Markup:
    rows = (
        (
            joined([m.label, tag("small", m.meaning)]),
            tag("strong", m.value),
            m.interval,
            m.baseline,
        )
        for m in summary.measures
    )
    test = f"One-sided paired test against the baseline: p = {version.p_value:.2g}."
    return section(
        "Metrics against the baseline",
        table(["Metric", "This model", "95% confidence", summary.baseline_name], rows),
        tag("p", test, css="quiet") if summary.verdict != "untested" else "",
    )


def _figures(plots: Mapping[PlotName, str]) -> Markup:
    def shown(name: PlotName) -> Markup:
        kind = PLOTS[name]
        caption = tag("figcaption", tag("strong", kind.title), tag("small", kind.caption))
        return tag("figure", caption, Markup(plots[name]))

    has_rows = any(PLOTS[name].shows_rows for name in plots)
    warning = "Some of these show single rows. Treat this copy of the card as personal data."
    return section(
        "Plots",
        tag("p", warning, css="caution") if has_rows else "",
        tag("div", *map(shown, plots), css="figures"),
    )


def _provenance(version: Version) -> Iterator[tuple[str, str]]:
    datasets = [version.dataset] if isinstance(version.dataset, str) else version.dataset
    yield "Target", version.target
    yield "Trained", f"{version.created_at:%Y-%m-%d %H:%M} UTC"
    yield "Dataset", listed(datasets, quote=False)


def _data(version: PredictorVersion) -> Markup:
    counts = version.rows
    pairs = [
        *_provenance(version),
        ("Rows learned from", f"{counts.trained:,}"),
        (
            "Rows skipped",
            f"{counts.without_target:,} without a target, {counts.dropped:,} by a recipe's rules",
        ),
    ]
    if version.pass_mark is not None:
        pairs.append(("Pass mark", f"{version.pass_mark:g}"))
    if version.classes is not None:
        pairs.append(("Classes", listed(version.classes, quote=False)))
    if version.positive_class is not None:
        chance = share(version.threshold or 0.5)
        pairs.append(("Flags", f"{version.positive_class}, from a chance of {chance}"))
    columns = ((each.name, _values_seen(each), f"{each.missing:,}") for each in version.features)
    return section("Data", facts(pairs), table(["Column used", "Values seen", "Blanks"], columns))


def _values_seen(feature: Feature) -> str:
    if feature.levels:
        return listed(feature.levels, quote=False)
    return " to ".join(number(bound, 6) for bound in feature.bounds)


def _series(version: ForecastVersion) -> Markup:
    pairs = [
        *_provenance(version),
        ("Series", f"{version.series_count:,}"),
        ("Periods in a season", str(version.season_length)),
    ]
    rows = (
        (str(one.id), f"{one.points:,}", one.first_period, one.last_period)
        for one in version.series
    )
    return section("Data", facts(pairs), table(["Series", "Values", "From", "To"], rows))


def _exclusions(version: PredictorVersion) -> Markup:
    rows = [(each.column, prose(each.reason)) for each in version.excluded]
    return section(
        "Columns left out", table(["Column", "Why"], rows) if rows else tag("p", "None.")
    )


def _method(version: Version) -> Markup:
    pairs = [("Algorithm", version.algorithm), ("Settings", _settings(version.params))]
    if isinstance(version, ForecastVersion):
        return section("Method", facts(pairs))
    pairs += [
        ("Chosen by the fit", _settings(version.tuned)),
        ("Validation", _settings(version.validation.model_dump())),
        ("Seed", str(version.seed)),
    ]
    members = [(m.algorithm, number(m.loss), share(m.weight)) for m in version.leaderboard]
    loss = "Held-out RMSE" if version.classes is None else "Held-out log loss"
    blend = table(["Member", loss, "Share of the blend"], members)
    return section("Method", facts(pairs), blend if len(members) > 1 else "")


def _settings(settings: Mapping[str, JsonValue]) -> str:
    def written(value: JsonValue) -> str:
        if isinstance(value, dict):
            return f"({_settings(value)})"
        if isinstance(value, list):
            return f"[{listed([written(each) for each in value], quote=False)}]"
        if isinstance(value, float):
            return f"{value:.4g}"
        return value if isinstance(value, str) else json.dumps(value)

    pairs = (f"{name} = {written(value)}" for name, value in settings.items() if value is not None)
    return ", ".join(pairs) or "none"


def _subgroups(summary: Summary) -> Markup:
    groups = summary.subgroups
    if not groups.rows:
        advice = "None were named in training, so it is not known whether it serves all alike."
        return section("Subgroups", tag("p", advice))
    note = tag("p", "In brackets: 95% confidence intervals.", css="quiet")
    return section("Subgroups", table(groups.headers, groups.rows), note)
