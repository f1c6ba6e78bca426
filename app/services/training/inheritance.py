"""`like`: an earlier version's choices, written out as the defaults of a new request."""

from collections.abc import Mapping, Sequence
from typing import Any

from app.services.registry.records import VersionRecord
from app.services.training.schemas import TrainingRequest
from app.tables.columns import Column
from app.tables.headers import match_headers, renames_for

# They say what to do with one training's result, or what one moment's class looked like.
_NOT_CHOICES = ("like", "promote", "force", "for_dataset")
# A field that the new request changes takes with it those that only made sense beside it.
_DEPENDENTS = {
    "algorithm": ("params", "faithful"),
    "features": ("known_columns",),
    "for_dataset": ("known_columns",),
    "pass_mark": ("task",),
    "recipe": ("algorithm", "params", "faithful"),
    "task": ("pass_mark", "positive_class", "threshold"),
    "time_column": ("validation",),
    "validation": ("time_column",),
}
# Findings about a column, which a smaller class might not show again.
_PROVEN_LEAKS = ("determines_target", "total")


def inherit(
    request: TrainingRequest, version: VersionRecord, datasets: Sequence[Sequence[Column]]
) -> TrainingRequest:
    """`datasets` are the new training's profiles. The result no longer refers to the version."""
    given = request.model_dump(mode="json", exclude_unset=True, exclude={"like"})
    # Null clears a choice, but these two can't be done without.
    given = {k: v for k, v in given.items() if v is not None or k not in ("dataset", "target")}
    fields = {name: value for name, value in version.request.items() if name not in _NOT_CHOICES}
    stored = list(dict.fromkeys(column.name for columns in datasets for column in columns))
    fields["columns"] = renames_for(stored, fields.get("columns", {}))
    renames = renames_for(stored, (fields | given)["columns"])
    headers = [renames.get(name, name) for name in stored]

    report = version.report
    if report["task"] == "forecast":
        fields |= {name: report[name] for name in ("task", "time_column", "series_column")}
    else:
        fields |= _column_choices(report, fields, given, headers)
        # The bad outcome follows from the request and the labels again, and never from rarity.
        if _is_inherited("target", given, report):
            fields["task"] = report["task"]
        if _still_orders(report, datasets) and "validation" not in fields:
            fields.setdefault("time_column", report["time_column"])
    earlier = {"task": report["task"]} | fields
    for name, dependents in _DEPENDENTS.items():
        if not _is_inherited(name, given, earlier):
            fields = {each: value for each, value in fields.items() if each not in dependents}
    if earlier.get("pass_mark") is not None and given.get("pass_mark", 0) is None:
        fields |= dict.fromkeys(_DEPENDENTS["task"])
    fields = {name: value for name, value in fields.items() if value not in (None, [], {})}
    return TrainingRequest.model_validate(fields | given)


def _is_inherited(name: str, given: Mapping[str, Any], earlier: Mapping[str, Any]) -> bool:
    return name not in given or given[name] == earlier.get(name)


def _still_orders(report: Mapping[str, Any], datasets: Sequence[Sequence[Column]]) -> bool:
    """Whether the version was scored forward in time, by a column that every new row has."""
    name = report["validation"]["by_cohort"] and report.get("time_column")
    found = [each for columns in datasets for each in columns if each.name == name]
    is_filled = len(found) == len(datasets) and not any(each.missing for each in found)
    return is_filled and sum(each.distinct for each in found) > 1


def _column_choices(
    report: Mapping[str, Any],
    fields: Mapping[str, Any],
    given: Mapping[str, Any],
    headers: Sequence[str],
) -> dict[str, Any]:
    """What to learn from and report on, as far as the new table has those columns."""
    used = [feature["name"] for feature in report["features"]]
    left_out = {each["column"]: each["code"] for each in report["excluded"]}
    # A recipe's inputs go by their own names, whatever the table calls them.
    is_coded = any(feature.get("coding") for feature in report["features"])
    known = [*headers, *used, *left_out] if is_coded else headers

    def present(names: Sequence[str]) -> list[str]:
        return list(match_headers(names, known).found.values())

    is_same_target = _is_inherited("target", given, report)
    lasting = ("requested", *_PROVEN_LEAKS) if is_same_target else ("requested",)
    unwanted = [name for name, code in left_out.items() if code in lasting]
    choices: dict[str, Any] = {
        name: present(fields.get(name, [])) for name in ("include", "subgroups")
    }
    choices["id_column"] = next(iter(present([report["id_column"] or ""])), None)
    is_named = is_coded or bool(fields.get("features"))
    if report.get("known_columns") or "not_in_for_dataset" in left_out.values():
        choices["known_columns"] = used
    elif not is_named and not given.get("for_dataset") and "known_columns" not in given:
        # Callers don't send a column that is new this term, and nothing shows it is known in time.
        seen = [*used, *left_out, *[report["target"]] * is_same_target]
        # But where one of the model's own is gone, a new column may be that one under another name.
        unwanted += (
            [] if match_headers(used, headers).missing else match_headers(seen, headers).spare
        )
    wanted = [*given.get("include", []), *(given.get("features") or []), given.get("target") or ""]
    choices["exclude"] = match_headers(wanted, present(unwanted)).spare
    choices["include"] = match_headers(given.get("exclude", []), choices["include"]).spare
    return choices
