"""What a version shows of itself to a key that may not read the rows that it learned from."""

from collections.abc import Collection
from typing import Any

from app.infra.database.scope import current_scope
from app.infra.messages.message import with_cells_hidden
from app.infra.messages.wording import phrase
from app.predictors.inputs.features import rough_bounds
from app.services.registry.records import VersionRecord

_ABOUT_CLASSES = ("classes", "positive_class", "joined_classes")


def sees_rows(version: VersionRecord) -> bool:
    return current_scope.get().sees_rows_of(version.rows_owner)


def visible_report(version: VersionRecord) -> dict[str, Any]:
    if sees_rows(version):
        return version.report
    report: dict[str, Any] = with_cells_hidden(version.report)
    if version.task == "forecast":
        return report | {"series": []} if version.names_people else report
    personal = report["personal_values"]
    return report | {
        **dict.fromkeys(_ABOUT_CLASSES if version.names_people else ()),
        "personal_values": {name: [] for name in personal},
        "features": [_feature(each, personal.get(each["name"], ())) for each in report["features"]],
        "subgroups": [
            each | {"group": phrase("fact.hidden")}
            if each["group"] in personal.get(each["column"], ())
            else each
            for each in report["subgroups"]
        ],
    }


def visible_request(version: VersionRecord) -> dict[str, Any]:
    if sees_rows(version) or not version.names_people:
        return version.request
    return {name: value for name, value in version.request.items() if name not in _ABOUT_CLASSES}


def _feature(feature: dict[str, Any], personal: Collection[str]) -> dict[str, Any]:
    if feature["min"] is not None:
        feature["min"], feature["max"] = rough_bounds(feature["min"], feature["max"])
    personal = set(personal)
    return feature | {"levels": [level for level in feature["levels"] if level not in personal]}
