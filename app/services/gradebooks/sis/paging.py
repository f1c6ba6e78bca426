"""Every record of a collection, or an error: a gap would look like a student with no marks."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, TypeVar

import httpx

from app.infra.errors import UnavailableError
from app.infra.messages.message import Message
from app.services.gradebooks.sis.client import Answer, Sis, refused

# How often a collection is read from the start before its changing is taken for a fault.
MAX_PASSES = 3

Record = dict[str, Any]
Part = TypeVar("Part")


def read_all(
    sis: Sis, url: str, table: str, keep: Callable[[list[Record]], Part], extras: Mapping[str, str]
) -> list[Part]:
    """What `keep` makes of each page. `extras` are parameters that a server may not support."""
    for _ in range(MAX_PASSES):
        if (parts := _read_once(sis, httpx.URL(url), table, keep, extras)) is not None:
            return parts
    raise UnavailableError("sis_incomplete.pages", passes=MAX_PASSES, table=table)


def _read_once(
    sis: Sis,
    url: httpx.URL,
    table: str,
    keep: Callable[[list[Record]], Part],
    extras: Mapping[str, str],
) -> list[Part] | None:
    """None if the pages show that records were skipped or moved."""
    action, size = Message("sis_action.list", table=table), sis.connection.page_size

    def page_at(offset: int) -> httpx.URL:
        return url.copy_with(params={"limit": size, "offset": offset, **extras})

    answer = sis.call("GET", page_at(0), action)
    if answer.status in (400, 422):
        extras = {}
        answer = sis.call("GET", page_at(0), action)
    if not answer.is_success:
        raise refused(answer, action)
    total = _total(answer)
    parts: list[Part] = []
    seen: set[str] = set()
    count, follows_links = 0, False
    # A short page proves nothing, as a server may have a cap of its own: only an empty one does.
    while records := _records(answer, table):
        ids = {str(record["sourcedId"]) for record in records}
        if ids == seen and (count == total or count > size):
            break  # It does not page, and sends everything each time.
        if not seen.isdisjoint(ids):
            return None
        if total is not None and count < total and _total(answer) not in (None, total):
            return None
        seen |= ids
        count += len(records)
        parts.append(keep(records))
        link = _same_server_link(answer, url)
        if follows_links and answer.next_link is None:
            break
        follows_links = link is not None
        answer = sis.call("GET", link or page_at(count), action)
        if answer.status in (400, 404, 416) and count == total:
            break  # It takes a page past the end for a mistake.
        if not answer.is_success:
            raise UnavailableError("sis_incomplete.broke_off", status=answer.status, table=table)
    return None if count < (total or 0) else parts


def _records(answer: Answer, table: str) -> list[Record]:
    records = [] if answer.status == 204 else answer.body.get(table)
    if not isinstance(records, list) or not all(
        isinstance(record, dict) and "sourcedId" in record for record in records
    ):
        raise UnavailableError("sis_invalid_answer.list", table=table)
    return records


def _total(answer: Answer) -> int | None:
    with suppress(TypeError, ValueError, OverflowError):
        return int(answer.headers.get("x-total-count") or answer.body.get("totalCount", ""))
    return None


def _same_server_link(answer: Answer, url: httpx.URL) -> httpx.URL | None:
    """The token goes to no other server. Behind a proxy, links often name an inner one."""
    if answer.next_link is not None:
        with suppress(httpx.InvalidURL, ValueError):
            link = url.join(answer.next_link)
            if (link.scheme, link.netloc, link.userinfo) == (url.scheme, url.netloc, b""):
                return link
    return None
