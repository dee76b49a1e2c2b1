"""Rows to bytes, in each export format. Every writer streams."""

import codecs
import csv
from collections.abc import Callable, Iterator, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any, BinaryIO

import msgspec

from crawler.errors import UsageError
from crawler.export.cells import CELL_UNITS, FORMULA_START, Columns, Rows, as_text

FORMATS = ("table", "jsonl", "csv", "excel-csv", "xlsx", "parquet")
FOLDER_FORMATS = {"text": "text-files", "markdown": "markdown-files"}
"""What is asked of a store, which may be remote, for a folder with a file for each page."""
PAGE_FORMATS = ("warc", "warc.gz", "original", *FOLDER_FORMATS, *FOLDER_FORMATS.values())
"""For the pages themselves, rather than rows about them."""

_ENDINGS = {".jsonl": "jsonl", ".ndjson": "jsonl", ".csv": "csv", ".xlsx": "xlsx", ".parquet": "parquet"}
_ENDINGS |= {".warc": "warc", ".warc.gz": "warc.gz", ".txt": "text", ".md": "markdown"}

# JSON allows these bare, but str.splitlines and some editors end a line at them.
_LINE_ENDS = [(end.encode(), f"\\u{ord(end):04x}".encode()) for end in "\x85\u2028\u2029"]


def format_for(path: Path) -> str:
    """The format that a file's ending asks for."""
    format = next((format for ending, format in _ENDINGS.items() if path.name.lower().endswith(ending)), None)
    if format is None:
        raise UsageError(f"cannot tell the format of {path}: end it in {', '.join(_ENDINGS)}, or give --format")
    if format in FORMATS:
        check_format(format)
    return format


def ending_of(format: str) -> str:
    return next((ending for ending in _ENDINGS if _ENDINGS[ending] == format.removeprefix("excel-")), ".txt")


def check_format(format: str) -> None:
    """Refuse a format that is unknown, or whose library is missing."""
    if format not in FORMATS:
        raise UsageError(
            f"unknown format {format!r}: choose from {', '.join(FORMATS + PAGE_FORMATS[: -len(FOLDER_FORMATS)])}"
        )
    if format == "parquet" and find_spec("pyarrow") is None:
        raise UsageError('Parquet needs the pyarrow library: pip install ".[parquet]"')


def write_rows(format: str, columns: Columns, rows: Rows, out: BinaryIO) -> int:
    """Write a table and return its number of rows. `out` need not be seekable, and stays open."""
    check_format(format)
    count = 0

    def counted() -> Iterator[Sequence[Any]]:
        nonlocal count
        for row in rows:
            count += 1
            yield row

    match format:
        case "jsonl":
            _write_jsonl(columns, counted(), out)
        case "csv":
            _write_csv(columns, counted(), out, _csv_cell)
        case "excel-csv":
            _write_csv(columns, counted(), out, _excel_csv_cell)
        case "table":
            from crawler.export.terminal import write_table

            write_table(columns, counted(), out)
        case "xlsx":
            from crawler.export.xlsx import write_xlsx

            write_xlsx(columns, counted(), out)
        case "parquet":
            from crawler.export.parquet import write_parquet

            write_parquet(columns, counted(), out)
    out.flush()
    return count


def _write_jsonl(columns: Columns, rows: Rows, out: BinaryIO) -> None:
    encode = msgspec.json.Encoder().encode
    for row in rows:
        line = encode(dict(zip(columns, row, strict=True)))
        if not line.isascii():
            for end, escaped in _LINE_ENDS:
                line = line.replace(end, escaped)
        out.write(line + b"\n")


def _write_csv(columns: Columns, rows: Rows, out: BinaryIO, cell: Callable[[Any, type], Any]) -> None:
    out.write(codecs.BOM_UTF8)  # Without it, Excel assumes the system's legacy encoding.
    writer = csv.writer(codecs.getwriter("utf-8")(out))
    writer.writerow([_csv_cell(name, str) for name in columns])
    kinds = list(columns.values())
    writer.writerows(map(cell, row, kinds) for row in rows)


def _csv_cell(value: Any, kind: type) -> Any:
    if type(value) in (int, float):
        return value
    text = as_text(value, kind)
    return "'" + text if FORMULA_START.match(text) else text


def _excel_csv_cell(value: Any, kind: type) -> Any:
    """Excel spills the rest of a longer cell into new rows."""
    text = _csv_cell(value, kind)
    if (
        not isinstance(text, str)
        or len(text) * 2 <= CELL_UNITS
        or len(units := text.encode("utf-16-le")) <= CELL_UNITS * 2
    ):
        return text
    note = f" [cut here: the xlsx and jsonl formats have all {len(text):,} characters]"
    return units[: (CELL_UNITS - len(note)) * 2].decode("utf-16-le", errors="ignore") + note
