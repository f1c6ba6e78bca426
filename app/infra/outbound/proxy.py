"""A tunnel through an HTTP proxy. httpx's own would let the proxy look the name up unchecked."""

from base64 import b64encode
from collections.abc import Callable
from urllib.parse import unquote, urlsplit

import httpcore

from app.infra.messages.wording import phrase

MAX_ANSWER_BYTES = 16 * 1024

Connect = Callable[[str, int], httpcore.NetworkStream]


def tunnel(proxy: str, host: str, port: int, connect: Connect) -> httpcore.NetworkStream:
    """A stream to `host`. `connect` gives one whose reads and writes have a deadline."""
    parts, place = urlsplit(proxy), f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
    lines = [f"CONNECT {place} HTTP/1.1", f"Host: {place}"]
    if parts.username is not None:
        login = unquote(f"{parts.username}:{parts.password or ''}").encode()
        lines.append(f"Proxy-Authorization: Basic {b64encode(login).decode()}")
    try:
        stream = connect(str(parts.hostname), parts.port or 80)
    except httpcore.ConnectError as error:
        raise httpcore.ConnectError(phrase("fault.proxy_down", reason=error)) from error
    try:
        stream.write("\r\n".join([*lines, "", ""]).encode())
        answer = b""
        while b"\r\n\r\n" not in answer and len(answer) < MAX_ANSWER_BYTES:
            if not (piece := stream.read(MAX_ANSWER_BYTES)):
                break
            answer += piece
        status = answer.partition(b" ")[2][:3]
        if not status.startswith(b"2"):
            shown = status.decode() if status.isdigit() else "?"
            raise httpcore.ConnectError(phrase("fault.proxy_refused", status=shown))
    except BaseException:
        stream.close()
        raise
    return stream
