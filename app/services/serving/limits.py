"""How much one call may ask for. The guard has limited its bytes already."""

from app.infra.errors import TooLargeError
from app.infra.settings import Settings

CONTAINERS_PER_ROW = 100


def check_bulk(text: bytes, settings: Settings) -> None:
    """Refuse JSON that is far past the limit on rows, without the seconds that parsing it takes."""
    most = CONTAINERS_PER_ROW * settings.max_predict_rows
    if len(text) > most and text.count(b"{") + text.count(b"[") > most:
        raise TooLargeError("too_many_rows.bulk", limit=settings.max_predict_rows, most=most)


def checked_row_count(count: int, limit: int, id: str = "too_many_rows.call") -> int:
    if count > limit:
        raise TooLargeError(id, limit=limit, count=count)
    return count
