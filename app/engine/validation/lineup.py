"""Which models compete in `auto`, for a table's size and the effort asked for."""

from typing import Literal

from app.engine.estimators.catalog import ESTIMATORS
from app.engine.estimators.contract import Params

Effort = Literal["fast", "normal", "thorough"]

# Each effort's multiple of the normal allowance of rows, centres and trees.
ALLOWANCE = {"fast": 0.35, "normal": 1.0, "thorough": 2.0}
MOST_CELLS = 15_000_000
MOST_TARGET_CELLS = 300_000
# Beyond this, the papers' networks cost more time and no longer add to the blend.
SMALL_TABLE_ROWS = {"fast": 0, "normal": 1000, "thorough": 5000}
SMALL_TABLE_COLUMNS = 200
SMALL_TABLE_CLASSES = 10
PAPER_METHODS = {"normal": ("bp",), "thorough": ("bp", "grnn", "ga_bp", "ga_rbf")}
# Up to this many rows, a network can afford a centre on most of them.
DENSE_CENTRE_ROWS = 1500


def lineup(rows: int, columns: int, outputs: int, effort: Effort) -> dict[str, Params]:
    """The members to try on a table with so many encoded columns and outputs (1, or classes)."""
    allowance = ALLOWANCE[effort]
    centres = 800 if rows <= DENSE_CENTRE_ROWS else 500
    settings: dict[str, dict[str, int]] = {
        "linear": {},
        "rbf": {
            # A class is coarser than a value: more centres don't pin it down any better.
            "centres": round(allowance * (centres if outputs == 1 else 300)),
            "tuning_rows": round(allowance * 1400),
            "tuning_steps": round(allowance**0.5 * 25),
        },
        "trees": {"rounds": round(allowance * 400)},
    }
    if (
        rows <= SMALL_TABLE_ROWS[effort]
        and columns <= SMALL_TABLE_COLUMNS
        and outputs <= SMALL_TABLE_CLASSES
    ):
        settings |= {name: {} for name in PAPER_METHODS[effort]}
    return {name: ESTIMATORS[name].params(**own) for name, own in settings.items()}


def most_rows(columns: int, outputs: int, effort: Effort) -> int:
    """The size of the sample that members learn from. Every row is still scored."""
    return round(ALLOWANCE[effort] * min(MOST_CELLS / columns, MOST_TARGET_CELLS / outputs))
