"""Calls operations by their OpenAPI id, and keeps what each cost."""

import re
import statistics
import time
from collections.abc import Callable
from typing import Any

import httpx

from tests.deployment import ok

# A call that changes nothing is repeated until it has had either of these.
REPEATS, ENOUGH_SECONDS = 15, 0.15


class Stopwatch:
    """`figures` holds milliseconds by table, row and column."""

    def __init__(self, api: Any, cpu_seconds: Callable[[], float] | None) -> None:
        """With `cpu_seconds` it takes the mean of that clock, and without, the median wall time."""
        self.api = api
        self.figures: dict[tuple[str, str, str], float] = {}
        self.table = ""
        self._cpu_seconds = cpu_seconds
        self._operations = {
            operation["operationId"]: (method, template)
            for template, operations in ok(api.get("/openapi.json"))["paths"].items()
            for method, operation in operations.items()
        }
        self.untimed = set(self._operations)

    def once(self, operation: str, *path: object, **options: Any) -> Any:
        """The answer, or for a job the finished job. `path` fills the address from the left."""
        return self._time(operation, path, 1, **options)

    def often(self, operation: str, *path: object, **options: Any) -> Any:
        return self._time(operation, path, REPEATS, **options)

    def _time(
        self,
        operation: str,
        path: tuple[object, ...],
        repeats: int,
        *,
        case: str = "",
        cell: tuple[str, str] | None = None,
        **request: Any,
    ) -> Any:
        method, template = self._operations[operation]
        url = re.sub(r"{\w+}", "{}", template).format(*path)
        seconds: list[float] = []
        cpu_before = self._cpu_seconds() if self._cpu_seconds else 0
        while len(seconds) < repeats and sum(seconds) < ENOUGH_SECONDS:
            start = time.perf_counter()
            response = self._send(method, url, request)
            seconds.append(time.perf_counter() - start)
        figure = statistics.median(seconds)
        if self._cpu_seconds:
            figure = (self._cpu_seconds() - cpu_before) / len(seconds)
        row, column = cell or (f"`{operation}` {case}".strip(), "")
        self.figures[self.table, row, column] = 1000 * figure
        self.untimed.discard(operation)
        is_json = response.headers.get("content-type") == "application/json"
        return response.json() if is_json and response.content else response.content

    def _send(self, method: str, url: str, request: dict[str, Any]) -> httpx.Response:
        response: httpx.Response = self.api.request(method, url, **request)
        assert response.is_success, f"{url}: {response.text}"
        if response.status_code == 202 and "progress" in (job := response.json()):
            response = self.api.get(f"/v1/jobs/{job['id']}", params={"wait": 3600}, timeout=None)
            assert response.json()["status"] == "succeeded", response.text
        return response
