"""Lays out a table within a width. No cell is ever cut or broken, so that every name can be copied."""

import textwrap
from collections.abc import Collection, Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

from rich.cells import cell_len

from farm.model.printable import printable

_NOTE_INDENT = "    "


class Line(NamedTuple):
    text: str
    style: str | None = None
    # Whether a part of its note was left out for want of room.
    shortened: bool = False


class _Row(NamedTuple):
    cells: Sequence[str]
    notes: Sequence[str] = ()
    style: str | None = None


class _Column(NamedTuple):
    start: int
    width: int
    numeric: bool

    @property
    def end(self) -> int:
        return self.start + self.width


class Table:
    """Where a name is too long for its column, the rest of its row moves to the next line."""

    def __init__(
        self,
        *headings: str,
        numeric: Collection[str] = (),
        notes: str = "",
        section: str | None = None,
        stack: bool = False,
    ) -> None:
        """`notes` heads the free text after the cells.

        Where room is short, the column `section` turns into subheadings, and `stack` gives each numeric column's
        heading a line of its own.
        """
        self._headings = list(map(printable, headings))
        self._numeric = [heading in numeric for heading in headings]
        self._notes_heading = notes
        self._section = None if section is None else headings.index(section)
        self._stack = stack
        self._rows: list[_Row] = []
        self._footer: list[_Row] = []

    def __len__(self) -> int:
        return len(self._rows)

    def add(self, *cells: str, notes: Sequence[str] = (), style: str | None = None) -> None:
        """`notes` are ever shorter wordings of one note. If none fits beside the cells, the last goes under them."""
        self._rows.append(_Row(list(map(printable, cells)), list(map(printable, notes)), style))

    def add_footer(self, *cells: str) -> None:
        self._footer.append(_Row(list(map(printable, cells)), style="bold"))

    def lines(self, width: int) -> list[Line]:
        if self._section is not None and not self._shows_section_as_column(self._section, width):
            return self._in_sections(self._section).lines(width)
        stacked = self._stack and self._natural_width() > width
        # Columns move closer together only where that saves lines.
        layouts = [list(self._laid_out(width, gap, stacked)) for gap in (2, 1)]
        return min(layouts, key=len)

    def _shows_section_as_column(self, section: int, width: int) -> bool:
        notes = max((cell_len(row.notes[-1]) for row in self._rows if row.notes), default=0)
        return len({row.cells[section] for row in self._rows}) > 1 and self._natural_width() + notes < width

    def _in_sections(self, section: int) -> "Table":
        headings = [heading for index, heading in enumerate(self._headings) if index != section]
        numeric = [heading for heading, is_numeric in zip(self._headings, self._numeric, strict=True) if is_numeric]
        table = Table(*headings, numeric=numeric, notes=self._notes_heading)
        groups: dict[str, list[_Row]] = {}
        for row in self._rows:
            cells = list(row.cells)
            groups.setdefault(cells.pop(section), []).append(row._replace(cells=cells))
        for name, rows in groups.items():
            table._rows += [_Row([], [f"On {name}:"], "bold"), *rows]
        return table

    def _natural_width(self) -> int:
        return sum(max(lengths) + 2 for lengths in self._lengths(stacked=False)) - 2

    def _lengths(self, *, stacked: bool) -> list[list[int]]:
        """For each column, those of its heading and then of its cells."""
        rows = [row.cells for row in (*self._rows, *self._footer) if row.cells]
        headings = [
            "" if stacked and numeric else name for name, numeric in zip(self._headings, self._numeric, strict=True)
        ]
        return [list(map(cell_len, column)) for column in zip(headings, *rows, strict=True)]

    def _columns(self, width: int, gap: int, stacked: bool) -> list[_Column]:
        lengths = self._lengths(stacked=stacked)
        widths = list(map(max, lengths))
        names = [index for index, numeric in enumerate(self._numeric) if not numeric]
        for index in sorted(names, key=lambda index: -widths[index]):
            room = width - (sum(widths) - widths[index]) - gap * (len(widths) - 1)
            widths[index] = max([lengths[index][0], *(length for length in lengths[index] if length <= room)])
        starts = accumulate((each + gap for each in widths), initial=0)
        return list(map(_Column, starts, widths, self._numeric))

    def _laid_out(self, width: int, gap: int, stacked: bool) -> Iterator[Line]:
        columns = self._columns(width, gap, stacked)
        notes_at = columns[-1].end + 2
        body, footer = (
            [line for row in rows for line in _row_lines(row, columns, notes_at, width)]
            for rows in (self._rows, self._footer)
        )
        if stacked:
            head = list(self._stacked_headings(columns))
        else:
            has_notes = any(row.cells and any(row.notes) for row in self._rows)
            headings = _Row(self._headings, [self._notes_heading, ""] if has_notes else [], "bold")
            head = [line._replace(shortened=False) for line in _row_lines(headings, columns, notes_at, width)]
        rule = Line("─" * min(width, max(columns[-1].end, cell_len(head[-1].text))))
        yield from (*head, rule, *body)
        if footer:
            yield from (rule, *footer)

    def _stacked_headings(self, columns: Sequence[_Column]) -> Iterator[Line]:
        """Each ends above its column, and a bar leads down from it past the later lines."""
        bars: list[_Column] = []
        for heading, column in reversed(list(zip(self._headings, columns, strict=True))):
            text = " " * (column.end - cell_len(heading)) + heading if column.numeric else heading
            for bar in bars:
                if cell_len(text) < bar.end - 1:
                    text += " " * (bar.end - 1 - cell_len(text)) + "│"
            yield Line(text, "bold")
            bars.insert(0, column)


def _row_lines(row: _Row, columns: Sequence[_Column], notes_at: int, width: int) -> list[Line]:
    if not row.cells:
        return [Line(row.notes[0], row.style)]
    texts = _placed(row.cells, columns, width)
    start = max(notes_at, cell_len(texts[-1]) + 2)
    note = next((each for each in row.notes if not each or start + cell_len(each) <= width), None)
    if note is None and row.notes:
        note = row.notes[-1]
        texts += wrapped(_NOTE_INDENT + note, width)
    elif note:
        texts[-1] += " " * (start - cell_len(texts[-1])) + note
    return [Line(text, row.style, bool(row.notes) and note != row.notes[0]) for text in texts]


def _placed(cells: Sequence[str], columns: Sequence[_Column], width: int) -> list[str]:
    texts = [""]
    for cell, column in zip(cells, columns, strict=True):
        if not cell:
            continue
        length = cell_len(cell)
        start = column.end - length if column.numeric else column.start
        if start + length > width > length:
            # The terminal would break it at its edge.
            start = width - length
        if texts[-1] and cell_len(texts[-1]) >= start:
            texts.append("")
        texts[-1] += " " * (start - cell_len(texts[-1])) + cell
    return texts


def wrapped(text: str, width: int) -> list[str]:
    """Broken only at spaces. Further lines are indented, so that none passes for a line of its own."""
    if len(text) <= width:
        return [text]
    indent = " " * (len(text) - len(text.lstrip()) + 2)
    return textwrap.wrap(text, width, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False)
