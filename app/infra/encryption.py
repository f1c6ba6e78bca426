"""Secrets that the service must read back, encrypted with a key that is not in the database."""

import base64
import hashlib
import os
import secrets
import tempfile
from contextlib import suppress
from typing import TYPE_CHECKING

from app.infra.errors import UnavailableError
from app.infra.settings import Settings

# It takes 6 MB, and a process that only predicts never needs it.
if TYPE_CHECKING:
    from cryptography.fernet import Fernet


def encrypt(secret: str, settings: Settings) -> str:
    """Text to store. Without SCORECAST_SECRET_KEY, the first call makes the key file."""
    if settings.secret_key is None and not settings.secret_key_file.exists():
        _make_key_file(settings)
    return _cipher(settings).encrypt(secret.encode()).decode()


def decrypt(stored: str, settings: Settings) -> str:
    from cryptography.fernet import InvalidToken

    try:
        return _cipher(settings).decrypt(stored).decode()
    except (InvalidToken, FileNotFoundError):
        raise UnavailableError("secret_key_mismatch") from None


def _cipher(settings: Settings) -> "Fernet":
    from cryptography.fernet import Fernet

    if settings.secret_key is None:
        key = settings.secret_key_file.read_text()
    else:
        key = settings.secret_key.get_secret_value()
    return Fernet(base64.urlsafe_b64encode(hashlib.sha256(key.strip().encode()).digest()))


def _make_key_file(settings: Settings) -> None:
    """The file appears whole and with mode 0600. Of several processes, the first one wins."""
    settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile("w", dir=settings.data_dir) as draft:
        print(secrets.token_urlsafe(32), file=draft, flush=True)
        os.fsync(draft.fileno())
        with suppress(FileExistsError):
            os.link(draft.name, settings.secret_key_file)
