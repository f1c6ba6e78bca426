"""The limit on what a zip file may unpack to."""

from collections.abc import Iterable
from zipfile import ZipInfo

from app.infra.errors import TooLargeError
from app.infra.messages.message import Message
from app.infra.settings import MEGABYTE, Settings


def check_unpacked_size(members: Iterable[ZipInfo], settings: Settings, *, advice: Message) -> None:
    if sum(member.file_size for member in members) > settings.max_unpacked_mb * MEGABYTE:
        raise TooLargeError("unpacks_too_large", megabytes=settings.max_unpacked_mb, advice=advice)
