from typing import Annotated

from fastapi import Path, Response
from sqlalchemy import select
from sqlalchemy.orm import undefer_group

from app.infra.web.bodies import download, file_response
from app.infra.web.paging import PageWindow
from app.infra.web.state import AppDatabase
from app.services.access.guard import CurrentCaller, guarded_router, requires
from app.services.access.idempotency import CurrentIdempotency
from app.services.events.service import record_event
from app.services.registry import aliases, versions, views
from app.services.registry.records import VersionRecord
from app.services.registry.schemas import (
    Alias,
    AliasRequest,
    Curves,
    Model,
    ModelInPath,
    ModelPage,
    Version,
    VersionInPath,
    VersionPage,
)

router = guarded_router("Models")

AliasInPath = Annotated[
    str,
    Path(
        max_length=32,
        pattern=r"^[A-Za-z][A-Za-z0-9_-]*$",
        description="Starts with a letter, so that it can't be taken for a version's number.",
        examples=["production"],
    ),
]


@router.get("/v1/models")
@requires("predict")
def list_models(database: AppDatabase, window: PageWindow) -> ModelPage:
    """By name."""
    query = select(VersionRecord.model).distinct().order_by(VersionRecord.model)
    with database.read() as db:
        names, total = window.of(db, query)
        return ModelPage(items=views.describe_models(db, names), total=total)


@router.get("/v1/models/{name}")
@requires("predict")
def get_model(name: ModelInPath, database: AppDatabase) -> Model:
    """Its aliases and its latest version's number."""
    with database.read() as db:
        versions.check_model_exists(db, name)
        return views.describe_models(db, [name])[0]


@router.delete("/v1/models/{name}", status_code=204)
@requires("train")
def delete_model(name: ModelInPath, database: AppDatabase, caller: CurrentCaller) -> None:
    """Deletes its versions and aliases, and cancels its unfinished jobs."""
    with database.write() as db:
        versions.delete_model(db, name, by=caller.key_id)


@router.get("/v1/models/{name}/versions")
@requires("predict")
def list_versions(name: ModelInPath, database: AppDatabase, window: PageWindow) -> VersionPage:
    """Newest first."""
    query = select(VersionRecord).filter_by(model=name).options(undefer_group("documents"))
    with database.read() as db:
        versions.check_model_exists(db, name)
        page, total = window.of(db, query.order_by(VersionRecord.number.desc()))
        return VersionPage(items=views.describe_versions(db, name, page), total=total)


@router.get("/v1/models/{name}/versions/{version}")
@requires("predict")
def get_version(name: ModelInPath, version: VersionInPath, database: AppDatabase) -> Version:
    """What it learned from, and how well it did on rows that it had not seen."""
    with database.read() as db:
        return views.describe_versions(db, name, [versions.get_version(db, name, version)])[0]


@router.delete("/v1/models/{name}/versions/{version}", status_code=204)
@requires("train")
def delete_version(
    name: ModelInPath, version: VersionInPath, database: AppDatabase, caller: CurrentCaller
) -> None:
    """Answers 409 while it has an alias. Its number is never used again."""
    with database.write() as db:
        versions.delete_version(db, versions.get_version(db, name, version), by=caller.key_id)


@router.get("/v1/models/{name}/versions/{version}/curves")
@requires("predict")
def get_curves(name: ModelInPath, version: VersionInPath, database: AppDatabase) -> Curves:
    """The course of the fit as numbers, such as `fitness_by_generation` and `loss_by_epoch`.

    Empty for `auto` and for forecasts.
    """
    with database.read() as db:
        curves = versions.read_curves(db, versions.get_version(db, name, version))
    return Curves.model_validate({"curves": curves})


@router.get("/v1/models/{name}/versions/{version}/artifact", **file_response("application/zip"))
@requires("admin")
def download_artifact(
    name: ModelInPath, version: VersionInPath, database: AppDatabase, caller: CurrentCaller
) -> Response:
    """A JSON manifest and numpy arrays. It may hold training rows: treat it as personal data."""
    with database.read() as db:
        number = versions.get_version(db, name, version).number
        data = versions.read_artifact(db, name, number)
    with database.write() as db:
        record_event(db, "artifact.downloaded", by=caller.key_id, model=name, version=number)
    return download(data, filename=f"{name}-{number}.npz", media_type="application/zip")


@router.put("/v1/models/{name}/aliases/{alias}")
@requires("train")
def set_alias(
    name: ModelInPath,
    alias: AliasInPath,
    body: AliasRequest,
    database: AppDatabase,
    caller: CurrentCaller,
) -> Alias:
    """Promotes a version. Once this answers, every process serves it under the alias."""
    with database.write() as db:
        version = versions.get_version(db, name, body.version)
        moved = aliases.set_alias(db, alias, version, by=caller.key_id, force=body.force)
        return views.describe_alias(moved)


@router.post("/v1/models/{name}/aliases/{alias}/rollback")
@requires("train")
def roll_back_alias(
    name: ModelInPath,
    alias: AliasInPath,
    database: AppDatabase,
    caller: CurrentCaller,
    idempotency: CurrentIdempotency,
) -> Alias:
    """Undoes the alias's last move. Call it again to go further back."""
    with database.write() as db:
        record = aliases.get_alias(db, name, alias)
        if idempotency.earlier_resource(db) is None:
            aliases.roll_back(db, record, by=caller.key_id)
            idempotency.remember(db, alias)
        return views.describe_alias(record)


@router.delete("/v1/models/{name}/aliases/{alias}", status_code=204)
@requires("train")
def delete_alias(
    name: ModelInPath, alias: AliasInPath, database: AppDatabase, caller: CurrentCaller
) -> None:
    """The version stays."""
    with database.write() as db:
        aliases.delete_alias(db, aliases.get_alias(db, name, alias), by=caller.key_id)
