"""Records as users see them."""

from collections.abc import Sequence

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from app.services.registry.aliases import PRODUCTION
from app.services.registry.disclosure import visible_report, visible_request
from app.services.registry.records import AliasRecord, VersionRecord
from app.services.registry.schemas import Alias, ForecastVersion, Model, PredictorVersion, Version


def describe_models(db: Session, names: Sequence[str]) -> list[Model]:
    aliases: dict[str, dict[str, int]] = {name: {} for name in names}
    for alias in db.scalars(select(AliasRecord).where(AliasRecord.model.in_(names))):
        aliases[alias.model][alias.name] = alias.version
    totals = (
        select(VersionRecord.model, func.max(VersionRecord.number), func.count())
        .where(VersionRecord.model.in_(names))
        .group_by(VersionRecord.model)
        .subquery()
    )
    model, latest, count = totals.c
    latest_versions = select(VersionRecord, count).join(
        totals, (VersionRecord.model == model) & (VersionRecord.number == latest)
    )
    in_production = select(VersionRecord).join(AliasRecord).filter_by(name=PRODUCTION)
    served = {v.model: v for v in db.scalars(in_production.where(VersionRecord.model.in_(names)))}
    return [
        Model(
            name=version.model,
            task=served.get(version.model, version).task,
            target=served.get(version.model, version).target,
            aliases=aliases[version.model],
            latest_version=version.number,
            version_count=version_count,
            updated_at=version.created_at,
        )
        for version, version_count in db.execute(latest_versions.order_by(VersionRecord.model))
    ]


def describe_versions(db: Session, name: str, versions: Sequence[VersionRecord]) -> list[Version]:
    aliases = db.scalars(select(AliasRecord).filter_by(model=name).order_by(AliasRecord.name)).all()
    return [
        (ForecastVersion if version.task == "forecast" else PredictorVersion).model_validate(
            {
                "seed": version.request.get("seed", 0),
                **visible_report(version),
                "model": name,
                "version": version.number,
                "aliases": [alias.name for alias in aliases if alias.version == version.number],
                "created_at": version.created_at,
                "dataset": version.request["dataset"],
                "job": version.job_id,
                "request": visible_request(version),
                "artifact_sha256": version.artifact_sha256,
                "artifact_bytes": version.artifact_bytes,
            }
        )
        for version in versions
    ]


def describe_alias(alias: AliasRecord) -> Alias:
    previous = alias.earlier_versions[-1] if alias.earlier_versions else None
    return Alias(
        model=alias.model, alias=alias.name, version=alias.version, previous_version=previous
    )
