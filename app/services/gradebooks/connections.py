"""Stored connections to a SIS."""

from contextlib import suppress
from dataclasses import dataclass
from ipaddress import ip_address

import httpx
from pydantic import SecretStr
from sqlalchemy.orm import Session

from app.infra import encryption
from app.infra.errors import InvalidInputError, NotFoundError
from app.infra.outbound import check_url
from app.infra.outbound.addresses import is_public, may_call
from app.infra.settings import Settings
from app.services.events.service import record_event
from app.services.gradebooks.records import ConnectionRecord
from app.services.gradebooks.schemas import Connection, ConnectionRequest, ConnectionSettings


@dataclass(frozen=True)
class SisAccess:
    """What a job's child needs to call a SIS. It is never stored."""

    connection: ConnectionSettings
    secret: SecretStr
    settings: Settings


def check_addresses(request: ConnectionRequest, settings: Settings) -> None:
    for url in filter(None, (request.base_url, request.gradebook_url, request.token_url)):
        check_url(url, settings)
        address = httpx.URL(url)
        if address.scheme == "http" and not _is_listed(address.host, settings):
            raise InvalidInputError("invalid_url.unencrypted", host=address.host)
    if any("?" in url for url in (request.base_url, request.gradebook_url or "")):
        raise InvalidInputError("invalid_url.query")


def _is_listed(host: str, settings: Settings) -> bool:
    # An address that is not public stands in, so that only the list can let the host through.
    address = ip_address("0.0.0.0")
    with suppress(ValueError):
        if not is_public(literal := ip_address(host)):
            address = literal
    return may_call(host, address, settings.outbound_hosts)


def save_connection(
    db: Session,
    record: ConnectionRecord,
    request: ConnectionRequest,
    settings: Settings,
    *,
    by: str,
) -> Connection:
    event = "connection.changed" if record in db else "connection.created"
    record.settings = request.model_dump(mode="json", exclude={"client_secret"})
    record.encrypted_secret = encryption.encrypt(request.client_secret.get_secret_value(), settings)
    db.add(record)
    db.flush()
    record_event(db, event, by=by, connection=record.id)
    return view_of(record)


def get_connection(db: Session, connection_id: str) -> ConnectionRecord:
    if (record := db.get(ConnectionRecord, connection_id)) is None:
        raise NotFoundError("connection_not_found", connection_id=connection_id)
    return record


def view_of(record: ConnectionRecord) -> Connection:
    return Connection(id=record.id, created_at=record.created_at, **record.settings)


def load_access(db: Session, connection_id: str, settings: Settings) -> SisAccess:
    record = get_connection(db, connection_id)
    secret = SecretStr(encryption.decrypt(record.encrypted_secret, settings))
    return SisAccess(ConnectionSettings.model_validate(record.settings), secret, settings)


def delete_connection(db: Session, record: ConnectionRecord, *, by: str) -> None:
    db.delete(record)
    record_event(db, "connection.deleted", by=by, connection=record.id)
