"""Makes sure that a service which has just started has an admin key."""

import logging

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.infra.errors import ConflictError
from app.infra.files import private_file
from app.infra.settings import Settings, is_hard_to_guess
from app.services.access.callers import digest_of
from app.services.access.records import KeyRecord
from app.services.keys import service
from app.services.keys.schemas import KeyRequest

logger = logging.getLogger(__name__)


def ensure_admin_key(db: Session, settings: Settings) -> None:
    if settings.admin_key is not None:
        _adopt(db, settings.admin_key.get_secret_value())
    elif db.scalar(select(KeyRecord.id).limit(1)) is None:
        _make_first_key(db, settings)


def _make_first_key(db: Session, settings: Settings) -> None:
    request, file = KeyRequest(name="first admin key", role="admin"), settings.admin_key_file
    if file.exists():
        # It may be the only copy of another database's key, so it is never written again.
        if not is_hard_to_guess(secret := file.read_text(errors="replace").strip()):
            raise ConflictError("admin_key_file", file=file)
        service.store_key(db, request, secret, by=None)
        logger.warning(
            "This database is new, but %s is not, so its key is the admin key here too. "
            "If you expected your data, check SCORECAST_DATABASE_URL",
            file,
        )
        return
    key = service.create_key(db, request, by=None)
    # Written before the commit: a stored key that nobody holds would lock everyone out.
    settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    with private_file(file) as partial:
        partial.write_text(f"{key.key}\n")
    logger.info("Made the first admin key. It is in %s", file)


def _adopt(db: Session, secret: str) -> None:
    """Changing the setting rotates the key: the one that it held before stops working."""
    digest = digest_of(secret.encode())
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
