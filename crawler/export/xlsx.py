"""Excel workbooks. What a cell or a sheet cannot hold goes on in another sheet."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import date
from typing import Any, BinaryIO
from zipfile import ZIP_DEFLATED, ZipFile

from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell
from openpyxl.utils import get_column_letter
from openpyxl.writer.excel import ExcelWriter

from crawler.export.cells import CELL_UNITS, FORMULA_START, Columns, Rows, as_date, as_text

SHEET_ROWS = 2**20

_EXACT_BELOW = 10**15
"""Excel keeps 15 digits of a number."""
_FIRST_YEAR = 1900
"""Excel has no earlier dates, and counts that year wrongly."""
_CONTINUED = " [continued in the sheet Long cells]"
# What XML cannot hold is spelled _xHHHH_, as is the underscore of text that looks so (ECMA-376, ST_Xstring).
_NEEDS_ESCAPE = re.compile(r"[_\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff](?:(?<!_)|(?=x[0-9A-Fa-f]{4}))")


class _Sheets:
    """A table that starts at its first row and takes as many sheets as it needs."""

    def __init__(self, workbook: Workbook, title: str, header: Sequence[str]) -> None:
        self._workbook = workbook
        self._title = title
        self._header = header
        self._count = 0
        self.sheet: Any = None
        self.row = SHEET_ROWS

    def make_room(self) -> None:
        if self.row == SHEET_ROWS:
            self._count += 1
            self.sheet = self._workbook.create_sheet(self._title + (f" {self._count}" if self._count > 1 else ""))
            self.sheet.freeze_panes = "A2"
            self.row = 0
            self.append([_escape(name) for name in self._header])

    def append(self, values: Sequence[Any]) -> None:
        self.make_room()
        self.sheet.append([self._text_cell(value) if isinstance(value, str) else value for value in values])
        self.row += 1

    def _text_cell(self, text: str) -> Any:
        if not FORMULA_START.match(text) and not text.startswith("#"):
            return text
        # openpyxl would make a formula of "=1+1" and an error of "#N/A". The prefix keeps it text when edited.
        cell = WriteOnlyCell(self.sheet, text)
        cell.data_type = "s"
        cell.quotePrefix = True
        return cell


def write_xlsx(columns: Columns, rows: Rows, out: BinaryIO) -> None:
    workbook = Workbook(write_only=True)
    try:
        _fill(workbook, columns, rows)
        # Workbook.save leaves its archive open when the disk is full.
        with ZipFile(out, "w", ZIP_DEFLATED, compresslevel=3) as archive:
            ExcelWriter(workbook, archive).write_data()
    finally:
        # Sheets left open by a failure would print tracebacks when they are collected.
        for sheet in workbook.worksheets:
            with suppress(Exception):
                sheet.close()


def _fill(workbook: Workbook, columns: Columns, rows: Rows) -> None:
    table = _Sheets(workbook, "Rows", list(columns))
    long_cells = _Sheets(workbook, "Long cells", ["sheet", "cell", "part", "text"])
    table.make_room()
    for row in rows:
        table.make_room()
        values: list[Any] = []
        for at, (value, kind) in enumerate(zip(row, columns.values(), strict=True), 1):
            if value is None or (isinstance(value, int | float) and abs(value) < _EXACT_BELOW):
                values.append(value)
                continue
            if kind is date and (day := as_date(value)) and day.year > _FIRST_YEAR:
                values.append(day)
                continue
            first, *rest = _pieces(as_text(value, kind))
            values.append(first + _CONTINUED if rest else first)
            for part, piece in enumerate(rest, 2):
                long_cells.append([table.sheet.title, f"{get_column_letter(at)}{table.row + 1}", part, piece])
        table.append(values)


def _pieces(text: str) -> Iterator[str]:
    """Escaped parts of a text, at least one, each short enough for a cell."""
    if len(text) <= CELL_UNITS and _units(whole := _escape(text)) <= CELL_UNITS:
        yield whole
        return
    room = CELL_UNITS - len(_CONTINUED)
    start = 0
    while True:
        size = room
        while _units(piece := _escape(text[start : start + size])) > room:
            size = size * 3 // 4
        yield piece
        start += size
        if start >= len(text):
            return


def _escape(text: str) -> str:
    return _NEEDS_ESCAPE.sub(lambda found: f"_x{ord(found[0]):04X}_", text)


def _units(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode("utf-16-le")) // 2
