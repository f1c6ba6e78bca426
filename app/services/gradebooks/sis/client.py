"""One call to a SIS, seen through: tokens, waiting when asked to, and trying again.

Calls go one at a time, as vendors ask. No error repeats a server's own words, which could hold
the secret or a student's id.
"""

import json
import math
import random
import re
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

import httpx

from app.infra.errors import ScorecastError, UnavailableError
from app.infra.messages.message import Message
from app.infra.outbound import outbound_client, retry_after
from app.infra.settings import MEGABYTE
from app.services.gradebooks.connections import SisAccess

CALL_SECONDS = 120
MAX_ANSWER_MB = 256
MAX_FAILURES = 6
MAX_RATE_LIMITS = 12
FIRST_WAIT_SECONDS = 0.5
MAX_BACKOFF_SECONDS = 60
MAX_RETRY_AFTER_SECONDS = 900
# A token is renewed when this share of its life has passed.
TOKEN_LIFE_USED = 0.9

_GRADEBOOK = ("categories", "lineItems", "results")
_SERVICE_PATH = re.compile(r"/v1p[12]$")
_OAUTH_ERRORS = (
    "invalid_client",
    "invalid_grant",
    "invalid_request",
    "invalid_scope",
    "unauthorized_client",
    "unsupported_grant_type",
)


@dataclass(frozen=True)
class Answer:
    status: int
    headers: httpx.Headers
    next_link: str | None
    # Empty unless the answer is a JSON object.
    body: dict[str, Any]

    @property
    def is_success(self) -> bool:
        return 200 <= self.status < 300

    @property
    def is_transient(self) -> bool:
        return self.status in (408, 429) or (self.status >= 500 and self.status != 501)


def refused(answer: Answer, action: Message) -> ScorecastError:
    known = {401: "sis_advice.token", 403: "sis_advice.permission", 404: "sis_advice.address"}
    other = "sis_advice.redirect" if 300 <= answer.status < 400 else "sis_advice.log"
    advice = Message(known.get(answer.status, other))
    return UnavailableError("sis_refused", sis_status=answer.status, action=action, advice=advice)


class Sis:
    def __init__(self, http: httpx.Client, access: SisAccess, scopes: Sequence[str]) -> None:
        self.connection = access.connection
        self._http = http
        self._secret = access.secret
        self._scopes = scopes
        self._token = ""
        self._renew_at = 0.0

    def address(self, table: str, id: str | None = None, *, of_class: str | None = None) -> str:
        """Of a collection, of one record in it, or of a class's part of it."""
        steps = [table] if of_class is None else ["classes", of_class, table]
        steps += [] if id is None else [id]
        # An id may be any text, and a client would resolve one that is "..".
        path = "/".join(
            quote(step, safe="") if step.strip(".") else "%2E" * len(step) for step in steps
        )
        return f"{self._service(table)}/{path}"

    def _service(self, table: str) -> str:
        connection = self.connection
        base = connection.base_url.rstrip("/")
        if not _SERVICE_PATH.search(base):
            root = base.removesuffix("/ims/oneroster") + "/ims/oneroster"
            base = root + ("/v1p1" if connection.version == "1.1" else "/rostering/v1p2")
        if table not in _GRADEBOOK:
            return base
        gradebook = connection.gradebook_url or re.sub("rostering(?=/v1p2$)", "gradebook", base)
        return gradebook.rstrip("/")

    def call(
        self, method: str, url: str | httpx.URL, action: Message, body: object = None
    ) -> Answer:
        """The first answer that trying again would not change. An error names `action`."""
        for _ in range(3):
            answer = self._with_retries(action, lambda: self._signed(method, url, body))
            if answer.status != 401:
                return answer
            self._renew_at = 0.0
        raise refused(answer, action)

    def _signed(self, method: str, url: str | httpx.URL, body: object) -> Answer:
        if time.monotonic() >= self._renew_at:
            self._renew_token()
        return self._send(method, url, json=body, headers={"Authorization": self._token})

    def _renew_token(self) -> None:
        connection, secret = self.connection, self._secret.get_secret_value()
        form, auth = {"grant_type": "client_credentials"}, None
        if (prefix := connection.scope_prefix) is None:
            prefix = f"https://purl.imsglobal.org/spec/or/v1p{connection.version[-1]}/scope/"
        if prefix:
            form["scope"] = " ".join(prefix + scope for scope in self._scopes)
        if connection.client_auth == "basic":
            auth = (connection.client_id, secret)
        else:
            form |= {"client_id": connection.client_id, "client_secret": secret}
        answer = self._with_retries(
            Message("sis_action.token"),
            lambda: self._send("POST", connection.token_url, data=form, auth=auth),
        )
        token = answer.body.get("access_token")
        if not (answer.is_success and isinstance(token, str) and re.fullmatch("[!-~]+", token)):
            error = answer.body.get("error")
            raise UnavailableError(
                "sis_sign_in_failed",
                status=answer.status,
                reason=Message("list.aside", items=error) if error in _OAUTH_ERRORS else None,
            )
        life = _token_life(answer.body.get("expires_in"))
        self._token, self._renew_at = f"Bearer {token}", time.monotonic() + life * TOKEN_LIFE_USED

    def _with_retries(self, action: Message, send: Callable[[], Answer]) -> Answer:
        failures = rate_limits = 0
        while True:
            asked = None
            try:
                answer = send()
            except (httpx.TransportError, httpx.DecodingError) as error:
                outcome, failures = _failure(error), failures + 1
            else:
                if not answer.is_transient:
                    return answer
                outcome = Message("sis_outcome.status", status=answer.status)
                asked = retry_after(answer.headers)
                rate_limits += answer.status == 429
                failures += answer.status != 429
            tries = failures + rate_limits
            if asked is not None and asked > MAX_RETRY_AFTER_SECONDS:
                raise UnavailableError(
                    "sis_unavailable.wait", action=action, outcome=outcome, seconds=asked
                )
            if failures >= MAX_FAILURES or rate_limits >= MAX_RATE_LIMITS:
                raise UnavailableError(
                    "sis_unavailable.tries", action=action, outcome=outcome, tries=tries
                )
            backoff = min(FIRST_WAIT_SECONDS * 2 ** (tries - 1), MAX_BACKOFF_SECONDS)
            time.sleep(backoff * random.uniform(0.75, 1.25) if asked is None else asked)

    def _send(self, method: str, url: str | httpx.URL, **options: Any) -> Answer:
        content = bytearray()
        with self._http.stream(method, url, **options) as response:
            for chunk in response.iter_bytes():
                content += chunk
                if len(content) > MAX_ANSWER_MB * MEGABYTE:
                    raise UnavailableError("sis_invalid_answer.size", megabytes=MAX_ANSWER_MB)
        body = None
        with suppress(ValueError, RecursionError):
            body = json.loads(content)
        link = response.links.get("next", {}).get("url")
        return Answer(
            response.status_code, response.headers, link, body if isinstance(body, dict) else {}
        )


@contextmanager
def open_sis(access: SisAccess, *more_scopes: str) -> Iterator[Sis]:
    """A client that can read the roster and the gradebook, and only what else it is asked to."""
    headers = {"Accept": "application/json"}
    with outbound_client(access.settings, seconds=CALL_SECONDS, headers=headers) as http:
        yield Sis(http, access, ["roster.readonly", "gradebook.readonly", *more_scopes])


def _failure(error: httpx.RequestError) -> Message:
    if "CERTIFICATE_VERIFY_FAILED" in str(error):
        return Message("sis_outcome.certificate")
    if isinstance(error, httpx.TimeoutException):
        return Message("sis_outcome.timeout")
    is_unreachable = isinstance(error, httpx.ConnectError)
    return Message("sis_outcome.unreachable" if is_unreachable else "sis_outcome.broke_off")


def _token_life(expires_in: Any) -> float:
    """In seconds. A token whose life is not given is used until it is refused."""
    with suppress(TypeError, ValueError, OverflowError):
        if (seconds := float(expires_in)) > 0:
            return seconds
    return math.inf
