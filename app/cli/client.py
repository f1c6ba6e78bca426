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
        except (httpx.ConnectError, httpx.ConnectTimeout) as error:
            raise CallError(
                "no_server",
                f"No server answers at {self._address} ({error}). Start one with "
                "`scorecast serve`, or name another with --url or SCORECAST_URL.",
                Exit.UNAVAILABLE,
            ) from None
        except httpx.RequestError as error:
            detail = f"The connection to {self._address} broke off ({error})."
            raise CallError("connection_lost", detail, Exit.UNAVAILABLE) from None
        if not response.is_success:
            raise self._refusal(response)
        return response

    @property
    def _address(self) -> str:
        return str(self._http.base_url).rstrip("/")

    def _document(self, response: "httpx.Response") -> Document:
        expected = "application/json" if response.is_success else "application/problem+json"
        if response.headers.get("Content-Type") != expected:
            raise CallError(
                "unexpected_answer",
                f"{self._address} answered with the status {response.status_code}, but not as "
                "Scorecast does. Check --url or SCORECAST_URL.",
                Exit.UNAVAILABLE,
            )
        document: Document = response.json()
        return document

    def _refusal(self, response: "httpx.Response") -> CallError:
        problem = self._document(response)
        detail = problem["detail"]
        if problem["code"] == "not_found":
            detail = f"There is nothing at {response.url}. Check the names given, and --url."
        elif response.status_code == 401 and "Authorization" not in self._http.headers:
            detail = (
                "No key was found. Pass --key or set SCORECAST_KEY. On the server's own machine, "
                "you can instead run this in its folder or set SCORECAST_DATA_DIR as it has it."
            )
        return CallError(problem["code"], detail, exit_for_status(response.status_code))


@contextmanager
def connect(url: str, key: str | None) -> Iterator[Client]:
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
        raise CallError("invalid_key", "The key holds characters that no key has.", Exit.KEY)
    with httpx.Client(
        base_url=address,
        headers={"Authorization": f"Bearer {key}"} if key else {},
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
