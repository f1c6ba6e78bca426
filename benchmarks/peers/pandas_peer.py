"""Prints the median seconds, elapsed and CPU, of a bare `pandas.read_csv`: FILE REPEATS."""

import json
import statistics
import sys
import time

import pandas as pd


def read(path: str) -> tuple[float, float]:
    start, cpu_start = time.perf_counter(), time.process_time()
    pd.read_csv(path)
    return time.perf_counter() - start, time.process_time() - cpu_start


if __name__ == "__main__":
    read(sys.argv[1])
    runs = [read(sys.argv[1]) for _ in range(int(sys.argv[2]))]
    print(json.dumps([statistics.median(each) for each in zip(*runs, strict=True)]))
