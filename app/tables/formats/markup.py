"""HTML tables and Excel 2003 XML, which school systems save under the name .xls."""

from dataclasses import dataclass, field
from html.parser import HTMLParser

from app.infra.errors import InvalidInputError
from app.infra.messages.message import Message
from app.infra.settings import Settings
from app.tables.grid import Grid, check_extent, text_frame
from app.tables.options import Source

_ROW_TAGS, _CELL_TAGS = ("tr", "row"), ("td", "th", "cell")
_HIDDEN_TAGS = ("script", "style", "comment")


def read_markup(text: str, encoding: str, settings: Settings) -> Grid:
    """The page's largest table; pages often use others for their layout."""
    parser = _TableParser(settings)
    parser.feed(text)
    parser.close()
    tables = [table for table in parser.tables if table.filled()]
    if not tables:
        raise InvalidInputError("no_table")
    largest = max(tables, key=_MarkupTable.filled)
    # A long list is often cut into one table a page, each under the same header.
    pages = [table for table in tables if table.rows[0] == largest.rows[0]]
    rows = [row for page in pages for row in page.rows]
    check_extent(len(rows), max(map(len, rows)), settings)
    notices = []
    if others := len(tables) - len(pages):
        notices.append(Message("other_tables", count=others))
    return Grid(text_frame(rows), Source(container="html", encoding=encoding), notices=notices)


@dataclass
class _MarkupTable:
    rows: list[list[str | None]] = field(default_factory=list)
    # By column: the last row that a cell from above reaches, and its text.
    spans: dict[int, tuple[int, str | None]] = field(default_factory=dict)
    pieces: list[str] | None = None  # The open cell's text so far.
    extent: tuple[int, int] = (1, 1)  # The open cell's rows and columns.

    def filled(self) -> int:
        return sum(len(row) - row.count(None) for row in self.rows)

    def start_row(self) -> None:
        self.end_cell()
        self.rows.append([])
        self._pass_spans()

    def end_cell(self) -> None:
        if self.pieces is None:
            return
        text, self.pieces = " ".join("".join(self.pieces).split()) or None, None
        row, (height, width) = self.rows[-1], self.extent
        for cell in [text] + [None] * (width - 1):
            if height > 1:
                self.spans[len(row)] = (len(self.rows) + height - 1, cell)
            row.append(cell)
        self._pass_spans()

    def _pass_spans(self) -> None:
        row = self.rows[-1]
        while (span := self.spans.get(len(row))) and span[0] >= len(self.rows):
            row.append(span[1])


class _TableParser(HTMLParser):
    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self.tables: list[_MarkupTable] = []
        self._open: list[_MarkupTable] = []
        self._hidden = False
        self._settings = settings

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        tag = tag.removeprefix("ss:")
        if tag == "table":
            self.tables.append(_MarkupTable())
            self._open.append(self.tables[-1])
        elif tag in _HIDDEN_TAGS:
            self._hidden = True
        elif self._open and tag in _ROW_TAGS:
            self._open[-1].start_row()
        elif self._open and tag in _CELL_TAGS:
            self._start_cell(self._open[-1], attrs)
        elif tag in ("br", "p", "div"):
            self.handle_data(" ")

    def handle_endtag(self, tag: str) -> None:
        tag = tag.removeprefix("ss:")
        if tag in _HIDDEN_TAGS:
            self._hidden = False
        elif self._open and tag in (*_CELL_TAGS, *_ROW_TAGS, "table"):
            self._open[-1].end_cell()
            if tag == "table":
                self._open.pop()

    def handle_data(self, data: str) -> None:
        if self._open and not self._hidden and self._open[-1].pieces is not None:
            self._open[-1].pieces.append(data)

    def close(self) -> None:
        super().close()
        for table in self._open:
            table.end_cell()

    def _start_cell(self, table: _MarkupTable, attrs: list[tuple[str, str | None]]) -> None:
        table.end_cell()
        if not table.rows:
            table.start_row()
        sizes = {name: int(value[:9]) for name, value in attrs if value and value.isdecimal()}
        height = sizes.get("rowspan", 1) + sizes.get("ss:mergedown", 0)
        width = max(1, sizes.get("colspan", 1)) + sizes.get("ss:mergeacross", 0)
        row = table.rows[-1]
        skipped = max(0, sizes.get("ss:index", 0) - 1 - len(row))
        check_extent(len(table.rows), len(row) + skipped + width, self._settings)
        row += [None] * skipped
        table.pieces, table.extent = [], (height, width)
