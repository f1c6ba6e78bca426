"""Load from wrk, and what a server's processes use meanwhile. Linux only."""

import json
import os
import signal
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import httpx

from benchmarks.resources import usage

CONNECTIONS = 16
SCRIPT = Path(__file__).with_name("request.lua")


@dataclass(frozen=True)
class Call:
    """One request, to the server whose first process is `pid`."""

    pid: int
    url: str
    body: bytes
    headers: dict[str, str] = field(default_factory=dict)

    @property
    def all_headers(self) -> dict[str, str]:
        return {"Content-Type": "application/json"} | self.headers

    def send(self) -> httpx.Response:
        return httpx.post(
            self.url, content=self.body, headers=self.all_headers, timeout=60, trust_env=False
        ).raise_for_status()


@dataclass(frozen=True)
class Run:
    requests: int
    seconds: float
    p99_ms: float
    max_ms: float
    cpu_seconds: float

    @property
    def rate(self) -> float:
        return self.requests / self.seconds


def drive(call: Call, seconds: int, during: Callable[[], object] | None = None) -> Run:
    """Repeat the call for `seconds`, or until `during` returns. Any failed request is an error."""
    with tempfile.NamedTemporaryFile() as body:
        Path(body.name).write_bytes(call.body)
        options = ["-t1", f"-c{CONNECTIONS}", f"-d{seconds}s", "--timeout=30s", "-s", SCRIPT]
        headers = [part for pair in call.all_headers.items() for part in pair]
        command = ["wrk", *options, call.url, "--", body.name, *headers]
        cpu_before = usage(call.pid)[1]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as wrk:
            if during:
                try:
                    during()
                finally:
                    wrk.send_signal(signal.SIGINT)
            figures = json.loads(wrk.communicate()[0].splitlines()[-1])
    if any((failures := figures.pop("failures")).values()):
        raise SystemExit(f"Requests to {call.url} failed: {failures}")
    return Run(**figures, cpu_seconds=usage(call.pid)[1] - cpu_before)


def resident_mb(pid: int) -> float:
    pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGE_SIZE") / 2**20


def family(pid: int) -> list[int]:
    """The process and its descendants."""
    lists = Path(f"/proc/{pid}/task").glob("*/children")
    children = [int(child) for path in lists for child in _read(path).split()]
    return [pid, *(member for child in children for member in family(child))]


def _read(path: Path) -> str:
    """Empty for a thread or process that has just ended."""
    try:
        return path.read_text()
    except OSError:
        return ""
