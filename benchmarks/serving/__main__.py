"""Serving speed and memory beside MLServer and BentoML: python -m benchmarks.serving [CASE ...]"""

import argparse
import shutil
import tempfile
from pathlib import Path

from benchmarks.measure import markdown_table
from benchmarks.serving.cases import CASES, Bench
from benchmarks.serving.servers import Servers


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", help=f"any of {', '.join(CASES)}; by default all")
    parser.add_argument("--seconds", type=int, default=3, help="of each run of wrk")
    parser.add_argument("--rounds", type=int, default=3, help="runs to take the median of")
    parser.add_argument("--requests", type=int, default=1_000_000, help="for the memory case")
    options = parser.parse_args()
    if unknown := set(options.cases) - set(CASES):
        parser.error(f"there is no case {min(unknown)}")
    if not shutil.which("wrk"):
        parser.error("the load comes from wrk: apt-get install wrk")

    with tempfile.TemporaryDirectory() as folder, Servers(Path(folder)) as servers:
        bench = Bench(servers, options.seconds, options.rounds, options.requests)
        chosen = [case for name, case in CASES.items() if name in (options.cases or CASES)]
        targets = []
        try:
            for case in chosen:
                targets += [(*row, "yes" if met else "NO") for *row, met in case(bench)]
        finally:
            _print_tables(bench, targets)


def _print_tables(bench: Bench, targets: list[tuple]) -> None:
    if bench.speeds:
        headers = ["Call", "Requests a second", "p99 (ms)", "Server CPU a request (µs)"]
        print(markdown_table(headers, [(name, *speed) for name, speed in bench.speeds.items()]))
        print()
    print(markdown_table(["Case", "Target", "Measured", "Met"], targets))


if __name__ == "__main__":
    main()
