"""The operator's settings, read once from `SCORECAST_*` variables and passed in at start-up."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from difflib import get_close_matches
from itertools import pairwise
from pathlib import Path
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BeforeValidator,
    DirectoryPath,
    Field,
    PositiveFloat,
    PositiveInt,
    SecretStr,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from app.infra.messages.wording import phrase

MEGABYTE = 1024 * 1024
PREFIX = "SCORECAST_"
# The least length that NIST allows a password which is the only factor.
MIN_KEY_LENGTH = 15
MIN_KEY_VARIETY, MIN_KEY_TURNS = 8, 10
# The command line's own, which are no settings of the service.
CLIENT_VARIABLES = ("URL", "KEY", "WORKSPACE")
# How alike two names must be. FORECAST_ and SCORECARD_ are other programs' prefixes.
NEAR_NAME, NEAR_PREFIX = 0.8, 0.88
# Left at their defaults by mistake, these give an empty service or another key.
VITAL = ("DATA_DIR", "DATABASE_URL", "ADMIN_KEY", "SECRET_KEY")

# What Kubernetes and Docker's links add for each service whose name starts with "scorecast".
_OF_A_CLUSTER = re.compile(r"(.*_)?(SERVICE_HOST|SERVICE_PORT(_.*)?|PORT(_\d+_.*)?)")


def is_hard_to_guess(key: str) -> bool:
    """What only continues a run, as in 12345 or aaaa, adds little."""
    turns = sum(abs(ord(first) - ord(second)) > 1 for first, second in pairwise(key))
    return (
        len(key) >= MIN_KEY_LENGTH and len(set(key)) >= MIN_KEY_VARIETY and turns >= MIN_KEY_TURNS
    )


def _hard_to_guess(key: SecretStr) -> SecretStr:
    if not is_hard_to_guess(key.get_secret_value()):
        raise ValueError(phrase("fault.weak_key", length=MIN_KEY_LENGTH))
    return key


def _proxy_address(url: SecretStr) -> SecretStr:
    # The parser's own message may quote the password.
    with suppress(ValueError):
        parts = urlsplit(url.get_secret_value())
        if parts.scheme == "http" and parts.hostname and parts.port:
            return url
    raise ValueError(phrase("fault.proxy"))


def _split_commas(value: object) -> object:
    if isinstance(value, str):
        return [item.strip() for item in value.split(",") if item.strip()]
    return value


CommaList = Annotated[list[str], NoDecode, BeforeValidator(_split_commas)]
Pauses = Annotated[
    list[Annotated[float, Field(gt=0, le=86400)]], NoDecode, BeforeValidator(_split_commas)
]


class Settings(BaseSettings):
    """docs/settings.md describes each field."""

    model_config = SettingsConfigDict(env_prefix=PREFIX, env_ignore_empty=True, frozen=True)

    data_dir: Path = Path("scorecast-data")
    database_url: SecretStr | None = None
    admin_key: Annotated[SecretStr, AfterValidator(_hard_to_guess)] | None = None
    secret_key: Annotated[SecretStr, Field(min_length=32)] | None = None
    cors_origins: CommaList = []
    outbound_hosts: CommaList = []
    outbound_proxy: Annotated[SecretStr, AfterValidator(_proxy_address)] | None = None
    outbound_proxy_bypass: CommaList = []
    recipes_dir: DirectoryPath | None = None

    encodings: CommaList = ["utf_8", "utf_16", "gb18030", "big5", "cp1252"]
    max_upload_mb: PositiveInt = 200
    max_unpacked_mb: PositiveInt = 1024
    max_rows: PositiveInt = 1_000_000
    max_columns: PositiveInt = 2_000
    max_cells: PositiveInt = 50_000_000
    parse_seconds: PositiveFloat = 300
    parse_memory_mb: PositiveInt = 4096
    parse_processes: PositiveInt = 4

    worker_jobs: PositiveInt = 2
    job_seconds: PositiveFloat = 3600
    job_memory_mb: PositiveInt = 8192
    max_queued_jobs: PositiveInt = 1000
    worker_timeout_seconds: PositiveFloat = 10
    drain_seconds: PositiveFloat = 20

    webhook_seconds: PositiveFloat = 15
    webhook_retry_seconds: Pauses = [5, 30, 300, 1800, 7200, 18000, 36000, 36000]

    max_request_mb: PositiveInt = 16
    stall_seconds: PositiveFloat = 30
    max_predict_rows: PositiveInt = 10_000
    model_cache_mb: PositiveInt = 512

    plot_seconds: PositiveFloat = 60
    plot_memory_mb: PositiveInt = 4096
    plot_processes: PositiveInt = 2

    @property
    def admin_key_file(self) -> Path:
        return self.data_dir / "admin.key"

    @property
    def secret_key_file(self) -> Path:
        return self.data_dir / "secret.key"


def misspelt_settings(environment: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    """Each variable that is nearly a setting, and that setting, which would keep its default."""
    known = [name.upper() for name in Settings.model_fields]
    unset = [name for name in VITAL if not environment.get(PREFIX + name)]
    for variable, value in environment.items():
        prefix, _, name = variable.upper().partition("_")
        if prefix.startswith(PREFIX[:-1]) and prefix != PREFIX[:-1]:
            # The underscore itself is missing.
            name = variable.upper()[len(PREFIX) - 1 :]
        elif not get_close_matches(f"{prefix}_", [PREFIX], cutoff=NEAR_PREFIX):
            continue
        is_known = variable.upper() == PREFIX + name and name in (*known, *CLIENT_VARIABLES)
        if is_known or not value or _OF_A_CLUSTER.fullmatch(name):
            continue
        is_database = value.startswith(("postgres://", "postgresql", "sqlite:"))
        word = "DATABASE" if is_database else name.partition("_")[0]
        meant = get_close_matches(name, known, n=1, cutoff=NEAR_NAME)
        if meant := meant or [each for each in unset if each.startswith(f"{word}_")]:
            yield variable, PREFIX + meant[0]
