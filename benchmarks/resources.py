"""The time and memory that a server and its children spend on one piece of work. Linux only."""

import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np

Result = TypeVar("Result")


class Spent(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_mb: float


def watched(process: int, work: Callable[[], Result], every: float = 0.1) -> tuple[Spent, Result]:
    """What `work` cost the process, whose memory is sampled `every` so many seconds."""
    samples, done = [usage(process)], threading.Event()

    def watch() -> None:
        while not done.wait(every):
            samples.append(usage(process))

    threading.Thread(target=watch, daemon=True).start()
    start = time.perf_counter()
    try:
        result = work()
    finally:
        done.set()
    seconds = time.perf_counter() - start
    peak, cpu = np.max([*samples, usage(process)], axis=0) - (0, samples[0][1])
    return Spent(seconds, float(cpu), float(peak)), result


def usage(process: int) -> np.ndarray:
    """Megabytes and CPU seconds of a process and all below it. Shared pages count once."""
    total, folder = np.zeros(2), Path(f"/proc/{process}")
    with suppress(OSError, IndexError):
        ticks = sum(map(int, (folder / "stat").read_text().rpartition(")")[2].split()[11:15]))
        total[1] = ticks / os.sysconf("SC_CLK_TCK")
        # This fails for a process that is ending, whose time still counts.
        total[0] = int((folder / "smaps_rollup").read_text().split("Pss:")[1].split()[0]) / 1024
        for children in folder.glob("task/*/children"):
            total += sum(usage(int(child)) for child in children.read_text().split())
    return total
