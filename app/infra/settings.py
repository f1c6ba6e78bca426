"""The operator's settings, read once from `SCORECAST_*` variables and passed in at start-up."""

from pathlib import Path
from typing import Annotated

from pydantic import BeforeValidator, DirectoryPath, Field, PositiveFloat, PositiveInt, SecretStr
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

MEGABYTE = 1024 * 1024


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

    model_config = SettingsConfigDict(env_prefix="SCORECAST_", env_ignore_empty=True, frozen=True)

    data_dir: Path = Path("scorecast-data")
    database_url: SecretStr | None = None
    admin_key: Annotated[SecretStr, Field(min_length=8)] | None = None
    secret_key: Annotated[SecretStr, Field(min_length=32)] | None = None
    cors_origins: CommaList = []
    outbound_hosts: CommaList = []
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
