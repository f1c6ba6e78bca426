"""Calls to the public API, with the right key, and failures worded for a terminal."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from ipaddress import ip_address
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

import typer

from app.cli.exits import CallError, Exit, exit_for_status
from app.cli.service import read_settings
from app.cli.terminal import visible

if TYPE_CHECKING:
    import httpx

Document = dict[str, Any]

CONNECT_SECONDS = 5
# Above the time that a server allows itself for reading a file.
ANSWER_SECONDS = 600
PAGE_SIZE = 100
MAX_PORT = 65535


class Client:
    def __init__(self, http: "httpx.Client") -> None:
        self._http = http
        self._address = str(http.base_url).rstrip("/")

    def call(self, method: str, path: str, body: Document | None = None, **sent: Any) -> Document:
        """The JSON answer. Raises CallError."""
        if body is not None:
            # Unlike httpx, this lets a NaN through, so that the server names the field.
            sent |= {"content": json.dumps(body), "headers": {"Content-Type": "application/json"}}
        response = self.send(method, path, **sent)
        return {} if response.status_code == 204 else self._document(response)

    def list_all(self, path: str) -> list[Document]:
        items: list[Document] = []
        while True:
            page = self.call("GET", path, params={"limit": PAGE_SIZE, "offset": len(items)})
            items += page["items"]
            if not page["items"] or len(items) >= page["total"]:
                return items

    def send(self, method: str, path: str, **sent: Any) -> "httpx.Response":
        """A successful answer. Raises CallError."""
        import httpx

        try:
            response = self._http.request(method, path, **sent)
        except httpx.RequestError as error:
            never_connected = isinstance(error, httpx.ConnectError | httpx.ConnectTimeout)
            id = "no_server" if never_connected else "connection_lost"
            raise CallError(id, Exit.UNAVAILABLE, address=self._address, error=error) from None
        if not response.is_success:
            raise self._refusal(response)
        return response

    def _document(self, response: "httpx.Response") -> Document:
        expected = "application/json" if response.is_success else "application/problem+json"
        if response.headers.get("Content-Type") != expected:
            raise CallError(
                "unexpected_answer",
                Exit.UNAVAILABLE,
                address=self._address,
                status=response.status_code,
            )
        document: Document = response.json()
        return document

    def _refusal(self, response: "httpx.Response") -> CallError:
        problem, exit = self._document(response), exit_for_status(response.status_code)
        if problem["code"] == "not_found":
            return CallError("not_found.address", exit, url=response.url)
        if problem["code"] == "missing_key":
            return CallError("missing_key.command_line", exit)
        return CallError(f"{problem['code']}.relayed", exit, detail=problem["detail"])


@contextmanager
def connect(url: str, key: str | None, workspace: str | None = None) -> Iterator[Client]:
    import httpx

    try:
        address = httpx.URL(url)
    except httpx.InvalidURL:
        address = httpx.URL()
    # The system would wrap a larger port round to some other program's.
    has_place = address.host and (address.port or 0) <= MAX_PORT
    if address.scheme not in ("http", "https") or not has_place or address.userinfo:
        raise typer.BadParameter(
            "Write it as http://HOST:PORT or https://HOST.", param_hint="--url"
        )
    key = choose_key(address.host, key)
    if not (key.isascii() and key.isprintable()):
        raise CallError("invalid_key.characters", Exit.KEY)
    headers = {"Authorization": key and f"Bearer {key}", "Scorecast-Workspace": workspace}
    with httpx.Client(
        base_url=address,
        headers={name.encode(): value.encode() for name, value in headers.items() if value},
        timeout=httpx.Timeout(ANSWER_SECONDS, connect=CONNECT_SECONDS),
        # A proxy from the environment would carry the admin key off this machine.
        trust_env=not _is_local(address.host),
    ) as http:
        yield Client(http)


def choose_key(host: str, given: str | None) -> str:
    """The given key or, for a server on this machine only, the admin key. Empty if none."""
    if given or not _is_local(host):
        return (given or "").strip()
    settings = read_settings()
    if settings.admin_key is not None:
        return settings.admin_key.get_secret_value()
    try:
        return settings.admin_key_file.read_text().strip()
    except OSError:
        return ""


def model_path(name: str, *steps: object) -> str:
    return "/v1/models/" + "/".join(quote(visible(str(step)), safe="") for step in (name, *steps))


def _is_local(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
