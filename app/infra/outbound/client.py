"""An HTTP client that connects only to addresses that it has checked."""

import logging
import os
import socket
import ssl
import threading
import time
from collections.abc import Iterable
from contextlib import suppress
from email.utils import parsedate_to_datetime
from functools import cache, partial
from ipaddress import ip_address
from typing import Any

import httpcore
import httpx

from app.infra.errors import InvalidInputError
from app.infra.messages.wording import phrase
from app.infra.outbound.addresses import is_listed, may_call
from app.infra.outbound.proxy import tunnel
from app.infra.settings import Settings

CONNECT_SECONDS = 5.0


def outbound_client(settings: Settings, *, seconds: float = 30, **options: Any) -> httpx.Client:
    """A client that follows no redirect. `options` go to `httpx.Client`.

    A call has `seconds` in all, up to the last byte of its answer. One to an address that is
    neither public nor listed raises `InvalidInputError`; other failures are httpx's own.
    """
    # httpx logs each URL, and a URL may hold a token.
    logging.getLogger("httpx").setLevel(logging.WARNING)
    return httpx.Client(
        transport=_GuardedTransport(settings, seconds),
        timeout=httpx.Timeout(seconds, connect=CONNECT_SECONDS),
        follow_redirects=False,
        trust_env=False,
        **options,
    )


def retry_after(headers: httpx.Headers) -> float | None:
    """The seconds that a server has asked to be left alone. The header may also hold a date."""
    header = headers.get("retry-after", "")
    with suppress(ValueError, OverflowError):
        return max(0.0, parsedate_to_datetime(header).timestamp() - time.time())
    with suppress(ValueError):
        return seconds if (seconds := float(header)) >= 0 else None
    return None


def resolve(host: str, port: int) -> list[str]:
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError) as error:
        raise httpcore.ConnectError(phrase("fault.unknown_host", host=host)) from error
    return [str(address[0]) for *_, address in found]


@cache
def _tls_context() -> ssl.SSLContext:
    """The public authorities, and a district's own beside them. httpx would replace them."""
    context = httpx.create_ssl_context(trust_env=False)
    file, folder = (os.environ.get(name) or None for name in ("SSL_CERT_FILE", "SSL_CERT_DIR"))
    if file or folder:
        try:
            context.load_verify_locations(file, folder)
        except OSError as error:
            raise InvalidInputError("invalid_setting.authorities", reason=error) from None
    return context


class _Deadline(threading.local):
    """httpx times each read alone, so an answer that trickles in could last for ever."""

    at = 0.0

    def shorten(self, timeout: float | None) -> float:
        if (left := self.at - time.monotonic()) <= 0:
            raise httpcore.TimeoutException("timed out")
        return min(left, timeout or left)


class _TimedStream(httpcore.NetworkStream):
    def __init__(self, stream: httpcore.NetworkStream, deadline: _Deadline) -> None:
        self._stream = stream
        self._deadline = deadline

    def read(self, max_bytes: int, timeout: float | None = None) -> bytes:
        return self._stream.read(max_bytes, self._deadline.shorten(timeout))

    def write(self, buffer: bytes, timeout: float | None = None) -> None:
        self._stream.write(buffer, self._deadline.shorten(timeout))

    def start_tls(
        self,
        ssl_context: ssl.SSLContext,
        server_hostname: str | None = None,
        timeout: float | None = None,
    ) -> httpcore.NetworkStream:
        timeout = self._deadline.shorten(timeout)
        secured = self._stream.start_tls(ssl_context, server_hostname, timeout)
        return _TimedStream(secured, self._deadline)

    def close(self) -> None:
        self._stream.close()

    def get_extra_info(self, info: str) -> Any:
        return self._stream.get_extra_info(info)


class _GuardedNetwork(httpcore.NetworkBackend):
    """Looks a name up once and connects to what it checked. TLS still verifies the name."""

    def __init__(self, settings: Settings, deadline: _Deadline) -> None:
        self._allowed_hosts = settings.outbound_hosts
        self._proxy, self._bypass = settings.outbound_proxy, settings.outbound_proxy_bypass
        self._deadline = deadline

    def connect_tcp(
        self,
        host: str,
        port: int,
        timeout: float | None = None,
        local_address: str | None = None,
        socket_options: Iterable[httpcore.SOCKET_OPTION] | None = None,
    ) -> httpcore.NetworkStream:
        connect, proxy = partial(self._connect, timeout=timeout), self._proxy

        def reach(address: str) -> httpcore.NetworkStream:
            if proxy is None or self._is_direct(host, [address]):
                return connect(address, port)
            return tunnel(proxy.get_secret_value(), address, port, connect)

        # The operator vouches for a listed name, and behind a proxy it may not resolve here.
        if proxy is not None and is_listed(host, None, self._allowed_hosts):
            known: list[str] = []
            with suppress(httpcore.ConnectError):
                known = resolve(host, port) if self._bypass else []
            if not self._is_direct(host, known):
                return tunnel(proxy.get_secret_value(), host, port, connect)
        found = resolve(host, port)
        addresses = [a for a in found if may_call(host, ip_address(a), self._allowed_hosts)]
        if not addresses:
            raise InvalidInputError("address_not_allowed", host=host)
        for address in addresses[:-1]:
            with suppress(httpcore.ConnectError, httpcore.ConnectTimeout):
                return reach(address)
        return reach(addresses[-1])

    def _is_direct(self, host: str, addresses: list[str]) -> bool:
        return any(is_listed(host, a, self._bypass) for a in (None, *map(ip_address, addresses)))

    def _connect(self, address: str, port: int, timeout: float | None) -> httpcore.NetworkStream:
        stream = httpcore.SyncBackend().connect_tcp(address, port, self._deadline.shorten(timeout))
        return _TimedStream(stream, self._deadline)


class _GuardedTransport(httpx.HTTPTransport):
    def __init__(self, settings: Settings, seconds: float) -> None:
        self._seconds = seconds
        self._deadline = _Deadline()
        # httpx has no option for the network. Its own set-up is skipped, so that a version which
        # keeps its pool elsewhere fails instead of calling unguarded.
        self._pool = httpcore.ConnectionPool(
            ssl_context=_tls_context(),
            keepalive_expiry=5,
            network_backend=_GuardedNetwork(settings, self._deadline),
        )

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        self._deadline.at = time.monotonic() + self._seconds
        return super().handle_request(request)
