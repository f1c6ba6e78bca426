"""How much one call may ask for. The guard has limited its bytes already."""

from app.infra.errors import TooLargeError
from app.infra.settings import Settings

ADVICE = "Split it, or use batch predictions."
CONTAINERS_PER_ROW = 100


def check_bulk(text: bytes, settings: Settings) -> None:
    """Refuse JSON that is far past the limit on rows, without the seconds that parsing it takes."""
    most = CONTAINERS_PER_ROW * settings.max_predict_rows
    if len(text) > most and text.count(b"{") + text.count(b"[") > most:
        raise TooLargeError(
            "too_many_rows",
            f"A call takes up to {settings.max_predict_rows} rows, and this one has more than "
            f"{most} objects and lists. {ADVICE}",
            limit=settings.max_predict_rows,
        )


def checked_row_count(count: int, limit: int, kind: str = "A call") -> int:
    if count > limit:
        detail = f"{kind} takes up to {limit} rows, and this one has {count}. {ADVICE}"
        raise TooLargeError("too_many_rows", detail, limit=limit)
    return count
