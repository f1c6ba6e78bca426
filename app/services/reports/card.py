"""The model card: one printable HTML file that needs nothing else and runs nothing."""

import json
from collections.abc import Mapping, Sequence
from importlib.resources import files

from pydantic import JsonValue

from app.infra.messages.message import Message
from app.infra.messages.wording import audience, phrase, word
from app.predictors.inputs.features import DateFeature, Feature
from app.services.registry.schemas import ForecastVersion, PredictorVersion, Version
from app.services.reports.markup import Markup, bullets, facts, joined, section, table, tag
from app.services.reports.measures import number, share
from app.services.reports.plots.catalog import PLOTS, PlotName, caption_of, title_of
from app.services.reports.schemas import Summary
from app.services.reports.summary import summarise

# The plots carry their styles in attributes. Nothing may be fetched or run.
POLICY = "default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'"


_PREDICTOR_LIMITS = ("card_limit.like_training", "card_limit.links", "card_limit.first_look")
_FORECAST_LIMITS = ("card_limit.past", "card_limit.distance", "card_limit.range")


def write_card(version: Version, plots: Mapping[PlotName, str]) -> str:
    """`plots` holds SVG that this package drew."""
    summary = summarise(version)
    title = phrase("card.name", model=version.model, number=version.version)
    if isinstance(version, ForecastVersion):
        details, limits = [_series(version), _method(version)], _FORECAST_LIMITS
    else:
        details = [_data(version), _exclusions(version), _method(version), _subgroups(summary)]
        limits = _PREDICTOR_LIMITS
    notes = section("card.notes", bullets(map(_for_people, summary.notes)))
    head = tag(
        "head",
        Markup('<meta charset="utf-8">'),
        Markup(f'<meta http-equiv="Content-Security-Policy" content="{POLICY}">'),
        Markup('<meta name="viewport" content="width=device-width, initial-scale=1">'),
        tag("title", phrase("card.title", name=title)),
        tag("style", Markup(files(__package__).joinpath("card.css").read_text("utf-8"))),
    )
    body = tag(
        "body",
        tag("header", tag("p", phrase("card.heading"), css="quiet"), tag("h1", title)),
        _result(summary),
        _metrics(version, summary),
        _figures(plots, is_of_people=version.task != "forecast" or version.names_people),
        *details,
        section("card.limits", bullets(map(phrase, limits))),
        notes if summary.notes else "",
        tag("footer", phrase("card.checksum", digest=version.artifact_sha256), css="quiet"),
    )
    language = audience.get().language.replace("_", "-")
    return f'<!doctype html><html lang="{language}">{head}{body}</html>'


def _result(summary: Summary) -> Markup:
    return tag(
        "section",
        tag("p", summary.verdict_text, css="verdict"),
        tag("p", summary.question),
        tag("p", summary.headline, css="headline"),
        tag("p", summary.evidence),
        *(tag("p", _for_people(caution), css="caution") for caution in summary.cautions),
        css=f"result {summary.verdict}",
    )


def _metrics(version: Version, summary: Summary) -> Markup:
    rows = (
        (joined([m.label, tag("small", m.meaning)]), tag("strong", m.value), m.interval, m.baseline)
        for m in summary.measures
    )
    headers = map(phrase, ["card.metric", "card.this_model", "card.confidence"])
    test = phrase("card.test", p_value=version.p_value)
    return section(
        "card.metrics_against_the_baseline",
        table([*headers, summary.baseline_name], rows),
        tag("p", test, css="quiet") if summary.verdict != "untested" else "",
    )


def _figures(plots: Mapping[PlotName, str], *, is_of_people: bool) -> Markup:
    def shown(name: PlotName) -> Markup:
        caption = tag("figcaption", tag("strong", title_of(name)), tag("small", caption_of(name)))
        return tag("figure", caption, Markup(plots[name]))

    has_rows = is_of_people and any(PLOTS[name].shows_rows for name in plots)
    warning = phrase("card.shows_rows")
    return section(
        "card.plots",
        tag("p", warning, css="caution") if has_rows else "",
        tag("div", *map(shown, plots), css="figures"),
    )


def _provenance(version: Version) -> dict[str, str]:
    datasets = [version.dataset] if isinstance(version.dataset, str) else version.dataset
    return {
        "card.target": version.target,
        "card.trained": f"{version.created_at:%Y-%m-%d %H:%M} UTC",
        "card.dataset": _listed(datasets),
    }


def _data(version: PredictorVersion) -> Markup:
    about = _provenance(version)
    about["card.rows_learned_from"] = f"{version.rows.trained:,}"
    about["card.rows_skipped"] = phrase("card.skipped_rows", **dict(version.rows))
    if version.pass_mark is not None:
        about["card.pass_mark"] = f"{version.pass_mark:g}"
    if version.classes is not None:
        about["card.classes"] = _listed(version.classes)
    if version.positive_class is not None:
        chance = share(version.threshold or 0.5)
        about["card.flags"] = phrase("card.flagged", label=version.positive_class, chance=chance)
    headers = map(phrase, ["card.column_used", "card.values_seen", "card.blanks"])
    columns = ((each.name, _values_seen(each), f"{each.missing:,}") for each in version.features)
    return section("card.data", facts(about), table(headers, columns))


def _values_seen(feature: Feature) -> str:
    if feature.type == "category":
        return _listed(feature.levels) or phrase("fact.hidden")
    numbers = [number(bound, 6) for bound in feature.bounds]
    low, high = feature.span if isinstance(feature, DateFeature) else numbers
    return phrase("list.span", low=low, high=high)


def _series(version: ForecastVersion) -> Markup:
    about = _provenance(version)
    about["card.series"] = f"{version.series_count:,}"
    about["card.periods_in_a_season"] = str(version.season_length)
    headers = map(phrase, ["card.series", "card.values", "card.from", "card.to"])
    rows = (
        (str(one.id), f"{one.points:,}", one.first_period, one.last_period)
        for one in version.series
    )
    return section("card.data", facts(about), table(headers, rows))


def _exclusions(version: PredictorVersion) -> Markup:
    if not version.excluded:
        return section("card.columns_left_out", tag("p", phrase("card.no_columns")))
    rows = [(each.column, _for_people(each.reason)) for each in version.excluded]
    return section("card.columns_left_out", table(map(phrase, ["card.column", "card.why"]), rows))


def _method(version: Version) -> Markup:
    about = {"card.algorithm": version.algorithm, "card.settings": _settings(version.params)}
    if isinstance(version, ForecastVersion):
        return section("card.method", facts(about))
    about["card.chosen_by_the_fit"] = _settings(version.tuned)
    about["card.validation"] = _settings(version.validation.model_dump())
    about["card.seed"] = str(version.seed)
    members = [(m.algorithm, number(m.loss), share(m.weight)) for m in version.leaderboard]
    loss = "card.held_out_rmse" if version.classes is None else "card.held_out_log_loss"
    blend = table(map(phrase, ["card.member", loss, "card.share_of_the_blend"]), members)
    return section("card.method", facts(about), blend if len(members) > 1 else "")


def _settings(settings: Mapping[str, JsonValue]) -> str:
    def written(value: JsonValue) -> str:
        if isinstance(value, dict):
            return f"({_settings(value)})"
        if isinstance(value, list):
            return f"[{_listed([written(each) for each in value])}]"
        if isinstance(value, float):
            return f"{value:.4g}"
        return value if isinstance(value, str) else json.dumps(value)

    pairs = (f"{name} = {written(value)}" for name, value in settings.items() if value is not None)
    return ", ".join(pairs) or phrase("card.no_settings")


def _subgroups(summary: Summary) -> Markup:
    groups = summary.subgroups
    if not groups.rows:
        return section("card.subgroups", tag("p", phrase("card.no_subgroups")))
    note = tag("p", phrase("card.brackets"), css="quiet")
    return section("card.subgroups", table(groups.headers, groups.rows), note)


def _for_people(message: Message) -> str:
    return word(message, audience.get()._replace(uses_console=True))


def _listed(items: Sequence[str]) -> str:
    return phrase("list.plain", items=items)
