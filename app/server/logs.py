"""One JSON object a line, or plain text on a terminal. Neither holds a cell value or a key."""

import json
import logging
import sys
import threading
import warnings
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import Any

from app.infra.traces import trace_of

request_id: ContextVar[bytes | None] = ContextVar("request_id", default=None)

logger = logging.getLogger(__name__)


def configure_logging() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(TextFormatter() if sys.stderr.isatty() else JsonFormatter())
    logging.basicConfig(level=logging.WARNING, handlers=[handler])
    logging.getLogger("app").setLevel(logging.INFO)
    # DBOS gives itself a console of its own unless it finds a handler.
    logging.getLogger("dbos").addHandler(logging.NullHandler())
    warnings.showwarning = _log_warning
    threading.excepthook = lambda ended: logger.error("A thread failed", exc_info=ended.exc_value)


class JsonFormatter(logging.Formatter):
    """A call adds fields with `extra={"facts": {...}}`."""

    def format(self, record: logging.LogRecord) -> str:
        return json.dumps(_fields(record), default=str)


class TextFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        fields = _fields(record)
        line = f"{self.formatTime(record, '%H:%M:%S')} {record.levelname:<7} {fields['message']}"
        if "request_id" in fields:
            line += f" [{fields['request_id']}]"
        return "\n    ".join([line, *fields.get("trace", ())])


def _fields(record: logging.LogRecord) -> dict[str, Any]:
    fields: dict[str, Any] = {
        "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
        "level": record.levelname.lower(),
        # Libraries put statements, rows and the text of exceptions on the lines that follow.
        "message": record.getMessage().partition("\n")[0],
        "logger": record.name,
        "pid": record.process,
        **getattr(record, "facts", {}),
    }
    if current := request_id.get():
        fields["request_id"] = current.decode()
    if record.exc_info and record.exc_info[1]:
        fields["trace"] = trace_of(record.exc_info[1])
    return fields


def _log_warning(
    message: Warning | str, category: type[Warning], filename: str, lineno: int, *_: Any, **__: Any
) -> None:
    """A warning's text may quote the value that caused it."""
    logger.warning("%s at %s:%d", category.__name__, filename, lineno)
