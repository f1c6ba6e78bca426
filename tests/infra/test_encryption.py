import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from app.infra import encryption
from app.infra.errors import UnavailableError
from app.infra.settings import Settings


def test_callers_that_start_together_share_one_private_key_file(tmp_path):
    settings, together = Settings(data_dir=tmp_path / "data"), threading.Barrier(8)

    def encrypt(secret):
        together.wait()
        return encryption.encrypt(secret, settings)

    secrets = [f"密码 {number}" for number in range(8)]
    with ThreadPoolExecutor(8) as threads:
        stored = list(threads.map(encrypt, secrets))

    assert [encryption.decrypt(text, settings) for text in stored] == secrets
    assert not any("密码" in text for text in stored)
    assert list(settings.data_dir.iterdir()) == [settings.secret_key_file]
    assert settings.secret_key_file.stat().st_mode & 0o777 == 0o600


def test_another_machine_needs_the_same_key(tmp_path):
    first, second = Settings(data_dir=tmp_path / "first"), tmp_path / "second"
    stored = encryption.encrypt("secret", first)

    for key in (None, "x" * 32):
        with pytest.raises(UnavailableError, match="same SCORECAST_SECRET_KEY"):
            encryption.decrypt(stored, Settings(data_dir=second, secret_key=key))
    same = Settings(data_dir=second, secret_key=first.secret_key_file.read_text().strip())
    assert encryption.decrypt(stored, same) == "secret"
    assert not second.exists()
