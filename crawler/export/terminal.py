"""A table for people to read. It is the one format that cuts values."""

import re
import shutil
from collections.abc import Sequence
from itertools import chain, islice
from typing import Any, BinaryIO

from rich.cells import cell_len, set_cell_size

from crawler.export.cells import Columns, Rows, as_text

_SAMPLE_ROWS = 200
_GAP = "  "
_NARROWEST = 8
# Controls start escape sequences; direction marks reorder the rest of the line.
_UNSAFE = re.compile(r"[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069]")


def write_table(columns: Columns, rows: Rows, out: BinaryIO) -> None:
    screen = shutil.get_terminal_size((120, 24)).columns
    kinds = list(columns.values())
    numeric = [kind in (int, float) for kind in kinds]

    def shown(row: Sequence[Any]) -> list[str]:
        return [_one_line(as_text(value, kind), screen) for value, kind in zip(row, kinds, strict=True)]

    lines = map(shown, rows)
    header = [_one_line(name, screen) for name in columns]
    sample = list(islice(lines, _SAMPLE_ROWS))
    wanted = [max(map(cell_len, column)) for column in zip(header, *sample, strict=True)]
    if len(sample) == _SAMPLE_ROWS:
        # Later rows may be wider: ranks and depths grow, and URLs lengthen.
        wanted = [width + 3 if number else 2 * width for width, number in zip(wanted, numeric, strict=True)]
    widths = _share_out(screen, wanted, numeric)
    for cells in chain([header, ["─" * width for width in widths]], sample, lines):
        out.write(_GAP.join(map(_fit, cells, widths, numeric)).rstrip().encode() + b"\n")
    if hidden := header[len(widths) :]:
        out.write(_fit(f"No room for: {', '.join(hidden)}", screen, False).rstrip().encode() + b"\n")


def _one_line(text: str, screen: int) -> str:
    return _UNSAFE.sub("\ufffd", " ".join(text[: 8 * screen].split()))


def _share_out(screen: int, wanted: list[int], numeric: list[bool]) -> list[int]:
    """Widths for the columns that fit. Numbers stay whole, and the narrowest text grows first."""
    widths = [width if number else min(width, _NARROWEST) for width, number in zip(wanted, numeric, strict=True)]
    while (spare := screen - sum(widths) - len(_GAP) * (len(widths) - 1)) < 0 and len(widths) > 1:
        widths.pop()
    for _ in range(spare):
        if cut := [at for at, width in enumerate(widths) if width < wanted[at]]:
            widths[min(cut, key=widths.__getitem__)] += 1
    return [min(width, screen) for width in widths]


def _fit(text: str, width: int, to_the_right: bool) -> str:
    spare = width - cell_len(text)
    if spare < 0:
        return set_cell_size(text, width - 1) + "…"
    return " " * spare + text if to_the_right else text + " " * spare
