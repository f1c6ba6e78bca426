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
    """Text to store."""
    ensure_key(settings)
    return _cipher(settings).encrypt(secret.encode()).decode()


def decrypt(stored: str, settings: Settings) -> str:
    from cryptography.fernet import InvalidToken

    try:
        return _cipher(settings).decrypt(stored).decode()
    except (InvalidToken, FileNotFoundError):
        raise UnavailableError("secret_key_mismatch") from None


def hashing_key(settings: Settings) -> bytes:
    """For keyed hashes. It is empty on a machine that has no key."""
    with suppress(FileNotFoundError):
        return hashlib.blake2b(_key(settings), person=b"keyed hashes").digest()
    return b""


def ensure_key(settings: Settings) -> None:
    if settings.secret_key is None and not settings.secret_key_file.exists():
        _make_key_file(settings)


def _cipher(settings: Settings) -> "Fernet":
    from cryptography.fernet import Fernet

    return Fernet(base64.urlsafe_b64encode(hashlib.sha256(_key(settings)).digest()))


def _key(settings: Settings) -> bytes:
    key = settings.secret_key
    return (
        (key.get_secret_value() if key else settings.secret_key_file.read_text()).strip().encode()
    )


def _make_key_file(settings: Settings) -> None:
    """The file appears whole and with mode 0600. Of several processes, the first one wins."""
    settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile("w", dir=settings.data_dir) as draft:
        print(secrets.token_urlsafe(32), file=draft, flush=True)
        os.fsync(draft.fileno())
        with suppress(FileExistsError):
            os.link(draft.name, settings.secret_key_file)
