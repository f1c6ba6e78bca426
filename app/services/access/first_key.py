"""Makes sure that a service which has just started has an admin key."""

import logging

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.infra.files import private_file
from app.infra.settings import Settings
from app.services.access import service
from app.services.access.records import KeyRecord
from app.services.access.schemas import KeyRequest

logger = logging.getLogger(__name__)


def ensure_admin_key(db: Session, settings: Settings) -> None:
    if settings.admin_key is not None:
        _adopt(db, settings.admin_key.get_secret_value())
    elif db.scalar(select(KeyRecord.id).limit(1)) is None:
        key = service.create_key(db, KeyRequest(name="first admin key", role="admin"), by=None)
        # Written before the commit: a stored key that nobody holds would lock everyone out.
        settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        with private_file(settings.admin_key_file) as partial:
            partial.write_text(f"{key.key}\n")
        logger.info("Made the first admin key. It is in %s", settings.admin_key_file)


def _adopt(db: Session, secret: str) -> None:
    """Changing the setting rotates the key: the one that it held before stops working."""
    digest = service.digest_of(secret.encode())
    known = db.scalar(select(KeyRecord).where(KeyRecord.digest == digest))
    if known is not None:
        if known.revoked_at is not None:
            logger.warning("SCORECAST_ADMIN_KEY holds a key that has been revoked")
        return
    earlier = db.scalars(select(KeyRecord).where(KeyRecord.from_setting)).all()
    request = KeyRequest(name="SCORECAST_ADMIN_KEY", role="admin")
    service.store_key(db, request, secret, by=None).from_setting = True
    for key in earlier:
        service.revoke_key(db, key, by=None)
