"""Each case gives the targets that it measured: (case, target, measured, met)."""

import statistics
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from benchmarks.serving.load import Call, drive, family, resident_mb
from benchmarks.serving.servers import Servers, as_csv, synthetic_table
from tests.deployment import SLOW, eventually, ok

UPLOAD_MB = 100
# Memory counts as flat if it grows by less than this, which is 2 bytes for each of a million calls.
FLAT_MB = 2

Target = tuple[str, str, str, bool]


class Speed(NamedTuple):
    rate: float
    p99_ms: float
    cpu_microseconds: float


@dataclass
class Bench:
    servers: Servers
    seconds: int
    rounds: int
    requests: int
    speeds: dict[str, Speed] = field(default_factory=dict)

    def race(self, calls: dict[str, Call]) -> list[Speed]:
        """Medians over rounds in which the calls take turns, after a second's warm-up each."""
        for call in calls.values():
            drive(call, 1)
        rounds = [
            [drive(call, self.seconds) for call in calls.values()] for _ in range(self.rounds)
        ]
        for name, runs in zip(calls, zip(*rounds, strict=True), strict=True):
            figures = [(r.rate, r.p99_ms, 1e6 * r.cpu_seconds / r.requests) for r in runs]
            self.speeds[name] = Speed(*map(statistics.median, zip(*figures, strict=True)))
        return [self.speeds[name] for name in calls]


def memory(bench: Bench) -> Iterator[Target]:
    servers = bench.servers
    call = servers.v1(servers.bp, 1)
    theirs, ours = resident_mb(servers.mlserver(1).pid), resident_mb(call.pid)
    helpers = sum(map(resident_mb, family(call.pid)[1:]))
    yield (
        "API process at rest, one model loaded",
        "less than MLServer",
        f"{ours:.0f} MB against {theirs:.0f} MB; what jobs fork from holds {helpers:.0f} MB more",
        ours < theirs,
    )
    drive(call, bench.seconds)
    before, sent = resident_mb(call.pid), 0
    while sent < bench.requests:
        sent += drive(call, bench.seconds).requests
    growth = resident_mb(call.pid) - before
    yield f"After {sent:,} requests", f"under +{FLAT_MB} MB", f"{growth:+.1f} MB", growth < FLAT_MB


def one_row(bench: Bench) -> Iterator[Target]:
    servers = bench.servers
    bp, auto, _, ceiling, *peers = bench.race(
        {
            "1 row, /v1, `bp`": servers.v1(servers.bp, 1),
            "1 row, /v1, `auto`": servers.v1(servers.auto, 1),
            "1 row, /v2, `bp`": servers.v2(1),
            "1 row, empty FastAPI endpoint": servers.ceiling(),
            "1 row, MLServer": servers.mlserver(1),
            "1 row, MLServer with its metrics on": servers.mlserver(1, metrics=True),
            "1 row, BentoML": servers.bentoml(1),
        }
    )
    best, best_p99 = max(peers), min(peer.p99_ms for peer in peers)
    case = "1 row, /v1, `bp`"
    yield _at_least(case, 4, "the best peer", bp, best)
    yield _at_least(case, 0.7, "the ceiling", bp, ceiling)
    measured = f"{bp.p99_ms:.1f} ms against {best_p99:.1f} ms"
    yield case, "p99 under half the best peer's", measured, bp.p99_ms < best_p99 / 2
    yield _at_least("1 row, /v1, `auto` trained on 1,000 rows", 2, "the best peer", auto, best)


def many_rows(bench: Bench) -> Iterator[Target]:
    servers = bench.servers
    text, binary, mlserver, _, named, bentoml = bench.race(
        {
            "1,000 rows, /v2 JSON": servers.v2(1000),
            "1,000 rows, /v2 binary": servers.v2_binary(1000),
            "1,000 rows, MLServer": servers.mlserver(1000),
            "1,000 rows, MLServer with its metrics on": servers.mlserver(1000, metrics=True),
            "1,000 rows, /v1": servers.v1(servers.bp, 1000),
            "1,000 rows, BentoML": servers.bentoml(1000),
        }
    )
    yield _at_least("1,000 rows, /v2 JSON", 2, "MLServer", text, mlserver)
    yield _at_least("1,000 rows, /v2 binary", 5, "MLServer's JSON", binary, mlserver)
    yield _at_least("1,000 rows, /v1 named columns", 1.5, "BentoML", named, bentoml)


def processes(bench: Bench) -> Iterator[Target]:
    """With 1,000 rows a call, wrk needs little of the cores that it shares with the server."""
    servers = bench.servers
    one, two = bench.race(
        {
            "1,000 rows, /v1, one process": servers.v1(servers.bp, 1000),
            "1,000 rows, /v1, two processes": servers.v1(servers.bp, 1000, servers.two_processes),
        }
    )
    yield _at_least("1,000 rows, /v1, `--processes 2`", 1.6, "one process", two, one)


def busy(bench: Bench) -> Iterator[Target]:
    servers = bench.servers
    api, call = servers.scorecast, servers.v1(servers.bp, 1)
    header, _, lines = as_csv(synthetic_table(100_000)).partition(b"\n")
    # Twice as wide, to reach the size within the limit on rows.
    header += b"," + header.replace(b"x", b"y").replace(b"final", b"resit")
    lines = b"".join(b"%s,%s\n" % (line, line) for line in lines.splitlines())
    upload = header + b"\n" + lines * (UPLOAD_MB * 2**20 // len(lines) + 1)

    job = ok(api.send_training(api.upload(as_csv(synthetic_table(20_000))), **SLOW), 202)

    def is_training() -> bool:
        return ok(api.get(f"/v1/jobs/{job['id']}"))["status"] == "running"

    eventually(is_training)
    api.timeout = 600
    run = drive(call, 600, during=lambda: api.upload(upload))
    assert is_training(), "The training ended before the upload did"
    api.post(f"/v1/jobs/{job['id']}/cancel").raise_for_status()
    yield (
        f"1 row, during a training and a {len(upload) / 2**20:.0f} MB upload",
        "p99 under 50 ms",
        f"{run.p99_ms:.1f} ms; slowest {run.max_ms:.0f} ms; {run.rate:,.0f} a second for "
        f"{run.seconds:.0f} s",
        run.p99_ms < 50,
    )


def _at_least(case: str, factor: float, whom: str, ours: Speed, theirs: Speed) -> Target:
    ratio = ours.rate / theirs.rate
    return case, f"at least {factor:g}× {whom}", f"{ratio:.2f}×", ratio >= factor


# Memory comes first, while the servers are still at rest.
CASES = {case.__name__: case for case in (memory, one_row, many_rows, processes, busy)}
