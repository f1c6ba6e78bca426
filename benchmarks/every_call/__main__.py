"""Times every operation and algorithm through HTTP, on a usual input and on one ten times that.

    python -m benchmarks.every_call [SCENARIO...] [--databases sqlite postgres] [--cpu]

A figure is the milliseconds from sending a call to its answer, or to the end of its job. Each
database and size has a new server. The second database trains only `linear` and `auto`. Postgres
runs without fsync. All data is synthetic. Linux only.
"""

import argparse
import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path

from benchmarks.every_call.scenarios import SCENARIOS, SHORTENED, Scenario
from benchmarks.every_call.stopwatch import Stopwatch
from benchmarks.measure import markdown_table
from benchmarks.resources import usage
from tests.deployment import Deployment, ok
from tests.postgres import Cluster, find_binaries

SIZES = (1_000, 10_000)
DATABASES = ("sqlite", "postgres")
# A child that has just ended is counted nowhere until its parent has noticed.
REAPING_SECONDS = 0.05


def run(scenarios: dict[str, Scenario], database: str, size: int, by_cpu: bool) -> Stopwatch:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        url, processes = None, []
        if database == "postgres":
            cluster = Cluster(find_binaries())
            stack.callback(cluster.remove)
            url = cluster.new_database()
            processes.append(int((cluster.folder / "data/postmaster.pid").read_text().split()[0]))
        deployment = Deployment(folder, url, outbound_hosts="127.0.0.1")
        api = stack.enter_context(closing(deployment)).serve()
        processes.append(api.process.pid)
        # The first job and the first page of rows wait for libraries to load.
        api.train(dataset := api.upload())
        ok(api.get(f"/v1/datasets/{dataset}/rows"))

        def cpu_seconds() -> float:
            time.sleep(REAPING_SECONDS)
            return float(sum(usage(process)[1] for process in processes))

        watch = Stopwatch(api, cpu_seconds if by_cpu else None)
        for name, scenario in scenarios.items():
            watch.table = name
            scenario(watch, size)
        return watch


def describe(usual: float, large: float) -> str:
    figures = " → ".join(f"{ms:,.0f}" if ms >= 10 else f"{ms:.1f}" for ms in (usual, large))
    return f"{figures} ({large / usual:.1f}x)" if usual else figures


def table_of(name: str, runs: dict[str, list[Stopwatch]]) -> str:
    """Databases go side by side, unless the scenario has columns of its own."""
    rows: dict[str, dict[str, str]] = {}
    for database, (usual, large) in runs.items():
        for (table, row, column), figure in usual.figures.items():
            if table == name:
                cells = rows.setdefault(f"`{row}`, {database}" if column else row, {})
                cells[column or database] = describe(figure, large.figures[table, row, column])
    headers = ["Milliseconds", *next(iter(rows.values()))]
    return markdown_table(headers, [[row, *cells.values()] for row, cells in rows.items()])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenarios", nargs="*", help=f"Any of {', '.join(SCENARIOS)}.")
    parser.add_argument("--databases", nargs="+", choices=DATABASES, default=DATABASES)
    parser.add_argument("--cpu", action="store_true", help="The servers' CPU time instead.")
    arguments = parser.parse_args()
    if unknown := set(arguments.scenarios) - set(SCENARIOS):
        parser.error(f"There is no scenario {min(unknown)}.")
    names = arguments.scenarios or list(SCENARIOS)
    runs: dict[str, list[Stopwatch]] = {}
    for database in arguments.databases:
        chosen = {name: (SHORTENED if runs else SCENARIOS)[name] for name in names}
        runs[database] = [run(chosen, database, size, arguments.cpu) for size in SIZES]
    for name in names:
        print(f"{SCENARIOS[name].__doc__}\n\n{table_of(name, runs)}\n")
    untimed = runs[arguments.databases[0]][0].untimed
    if untimed and not arguments.scenarios:
        raise SystemExit(f"No scenario times {', '.join(sorted(untimed))}.")


if __name__ == "__main__":
    main()
