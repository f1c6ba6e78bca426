"""Which rows name the columns, and the names that they give."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from statistics import median_high

from app.infra.errors import InvalidInputError
from app.infra.messages.message import Cell, Message
from app.tables.cells import clean_text
from app.tables.inference.roles import header_role
from app.tables.keys import match_key
from app.tables.layout.rows import Row
from app.tables.options import ReadOptions
from app.tables.row_lists import row_list
from app.tables.vocabulary import ANNOTATION, UNITS

_MAX_LEVELS = 3
_MAX_NAME = 500


def find_header(head: Sequence[Row], numeric: frozenset[int], options: ReadOptions) -> list[Row]:
    """The header's rows, top down, among the grid's first non-blank rows `head`."""
    if options.header_row == 0:
        return []
    if options.header_row is not None:
        if head[0].index + 1 != options.header_row:
            raise InvalidInputError("no_header.empty_row", row=options.header_row)
        return _with_lower_levels([head[0]], head[1:], numeric)
    at = _main_row(head, numeric)
    _refuse_data_above(head[:at], head[at], numeric)
    levels = [head[at]]
    for upper in reversed(head[max(0, at - _MAX_LEVELS + 1) : at]):
        if not _completes(upper, levels):
            break
        levels.insert(0, upper)
    levels = _with_lower_levels(levels, head[at + 1 :], numeric)
    if len(levels) == 1 and _is_data(head[at], head[at + 1 :], numeric):
        number = head[at].index + 1
        raise InvalidInputError("no_header.data", row=number)
    return levels


def join_levels(levels: Sequence[Row], width: int) -> list[str]:
    """One title a column. A group's name reaches right over the blanks that its merge leaves."""
    titles = []
    groups = [""] * len(levels)
    for column in range(width):
        cells = [level.cells[column] for level in levels]
        for depth, cell in enumerate(cells):
            starts_anew = any(cells[: depth + 1])
            groups[depth] = cell if starts_anew or not any(cells[depth:]) else groups[depth]
        titles.append("_".join(dict.fromkeys(group for group in groups if group)))
    return titles


def column_names(titles: Sequence[str], options: ReadOptions) -> tuple[list[str], list[Message]]:
    """Names with different `match_key`s. Repeats are refused unless the options number them."""
    tidy = [" ".join(clean_text(title).split())[:_MAX_NAME] for title in titles]
    counts = Counter(match_key(title) for title in tidy if title)
    repeated = list(
        {match_key(title): title for title in tidy if counts[match_key(title)] > 1}.values()
    )
    if repeated and not options.rename_duplicates:
        places = [
            str(at + 1)
            for at, title in enumerate(tidy)
            if match_key(title) == match_key(repeated[0])
        ]
        raise InvalidInputError(
            "duplicate_columns.header", places=places, cell=Cell(repeated[0]), column=repeated[0]
        )
    names: dict[str, str] = {}
    invented = []
    for position, title in enumerate(tidy, start=1):
        # Polars would take ^name$ for a pattern that selects columns.
        is_pattern = title.startswith("^") and title.endswith("$")
        name = stem = (title.strip("^$") if is_pattern else title) or f"column_{position}"
        copy = 1
        while match_key(name) in names or (name != title and match_key(name) in counts):
            copy += 1
            name = f"{stem}_{copy}"
        names[match_key(name)] = name
        if name != title:
            invented.append(name)
    return list(names.values()), [Message("columns_named", columns=invented)] if invented else []


def _main_row(head: Sequence[Row], numeric: frozenset[int]) -> int:
    """The first wide row, unless what follows shows that it is a title or a detail."""
    # One overlong data row must not make the header look narrow.
    widest = max(median_high(len(r.filled) for r in head), *(len(r.words) for r in head))
    at = next(i for i, row in enumerate(head) if 2 * len(row.filled) > widest)
    if widest == 2 and sum(len(row.filled) == 2 for row in head) * 2 < len(head) and at > 0:
        return 0 if not head[0].is_labelled else at  # Nearly one column, with a stray cell.
    for later in range(at + 1, len(head) - 1):
        row, above = head[later], head[at:later]
        if row.numbers & numeric:
            continue
        wider = all(len(row.filled) > len(other.filled) for other in above)
        details = all(other.is_labelled for other in above) and not row.is_labelled
        has_data = above[0].names_columns(numeric) and any(o.numbers & numeric for o in above)
        set_apart = row.index > above[-1].index + 1 and not has_data and row.words >= above[0].words
        details |= not has_data and _names_people(row) and not _names_people(above[0])
        if len(row.filled) < len(above[0].filled) and not details:
            continue
        if numeric:
            if row.names_columns(numeric) and (wider or details or set_apart):
                at = at if _describes(row, numeric) else later
        elif details or (wider and set_apart):
            at = later
    return at


def _refuse_data_above(above: Sequence[Row], header: Row, numeric: frozenset[int]) -> None:
    scored = [row for row in above if len(row.numbers & numeric) > 1 and not row.is_labelled]
    if len(scored) > 1:
        raise InvalidInputError(
            "unclear_header", row=header.index + 1, rows=row_list([row.index + 1 for row in scored])
        )


def _names_people(row: Row) -> bool:
    return any(header_role(row.cells[column]) in ("person_id", "name") for column in row.words)


def _completes(upper: Row, levels: Sequence[Row]) -> bool:
    """Whether a row just above is needed to give every column a name of its own."""
    lower = levels[0]
    if upper.index + 1 != lower.index or upper.is_labelled:
        return False
    named = frozenset().union(*(level.filled for level in levels))
    merged_down = any(upper.cells[column] == lower.cells[column] for column in upper.filled)
    titles = [match_key(title) for title in join_levels(levels, len(lower.cells)) if title]
    needed = bool(upper.filled - named) or merged_down or len(set(titles)) < len(titles)
    return needed and len(upper.filled) > 1


def _with_lower_levels(
    levels: list[Row], rest: Sequence[Row], numeric: frozenset[int]
) -> list[Row]:
    for at, row in enumerate(rest[: min(len(rest) - 1, _MAX_LEVELS - len(levels))]):
        upper = levels[-1]
        named = frozenset().union(*(level.filled for level in levels))
        # A merge leaves a column's name either blank or repeated in the lower row.
        own = {column for column in row.filled if row.cells[column] != upper.cells[column]}
        under_group = any(column > min(named) for column in own - named)
        always_filled = frozenset.intersection(*(other.filled for other in rest[at + 1 : at + 4]))
        leaves_gaps = bool((named & always_filled) - own)
        if row.index != upper.index + 1 or re.fullmatch(ANNOTATION, match_key(row.first)):
            break
        if row.words & own & numeric and not row.numbers & own:
            is_level = under_group or (upper.has_repeats and len(levels) == 1)
        else:
            is_level = under_group and leaves_gaps and min(named) not in own
        if not is_level:
            break
        levels = [*levels, row]
    return levels


def _describes(row: Row, numeric: frozenset[int]) -> bool:
    """Whether it gives units, which come under a header and never replace it."""
    cells = [row.cells[column] for column in row.words & numeric]
    return all(match_key(cell).strip("()[]") in UNITS for cell in cells) and len(cells) > 1


def _is_data(row: Row, below: Sequence[Row], numeric: frozenset[int]) -> bool:
    """Whether the would-be header has numbers like those under it, and no names above numbers."""
    if not below or not row.numbers & numeric or row.words & numeric:
        return False
    if any(header_role(row.cells[column]) for column in row.words):
        return False
    values = {column: row.number(column) for column in sorted(row.numbers & numeric)}
    steps = {b - a for a, b in pairwise(values.values())}
    if steps == {1}:  # Question numbers or years.
        return False
    alike = 0
    for column, value in values.items():
        others = [other.number(column) for other in below if column in other.numbers] or [value]
        reach = max(max(others) - min(others), abs(max(others)) / 2)
        alike += min(others) - reach <= value <= max(others) + reach
    return 2 * alike > len(values)
