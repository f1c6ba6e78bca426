"""Work on a table's columns side by side. Polars and numpy let go of the interpreter meanwhile."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import polars as pl

# Below this, the threads would mostly wait for each other.
_MANY_ROWS = 20_000
_MAX_THREADS = 4

Item = TypeVar("Item")
Result = TypeVar("Result")


def each_column(work: Callable[[Item], Result], columns: Iterable[Item], rows: int) -> list[Result]:
    if rows < _MANY_ROWS:
        return list(map(work, columns))
    with ThreadPoolExecutor(min(pl.thread_pool_size(), _MAX_THREADS)) as pool:
        return list(pool.map(work, columns))
