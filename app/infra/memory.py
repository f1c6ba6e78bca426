"""How much memory an object takes, with all that it holds."""

import gc
import sys
from functools import cache, cached_property
from types import FunctionType, ModuleType


def size_in_use(root: object) -> int:
    """In bytes, once its cached properties have been worked out, which this does."""
    seen: dict[int, object] = {}
    waiting, size = [root], 0
    while waiting:
        each = waiting.pop()
        if id(each) in seen or isinstance(each, type | ModuleType | FunctionType):
            continue
        seen[id(each)] = each
        kind: type = type(each)
        for name in _cached_properties(kind):
            getattr(each, name)
        size += sys.getsizeof(each)
        waiting += gc.get_referents(each)
        # A view of an array counts none of the data that it keeps alive.
        if hasattr(kind, "__array_interface__"):
            waiting.append(each.base)  # type: ignore[attr-defined]
    return size


@cache
def _cached_properties(kind: type) -> list[str]:
    members = (member for parent in kind.__mro__ for member in vars(parent).items())
    return [name for name, member in members if isinstance(member, cached_property)]
