"""The sheets of an xlsx file as rows of cells."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, time
from itertools import islice
from typing import IO, Any
from zipfile import ZipFile

from lxml import etree
from openpyxl import load_workbook
from openpyxl.packaging.relationship import get_dependents, get_rels_path
from openpyxl.utils.cell import coordinate_to_tuple, range_boundaries
from openpyxl.xml.constants import REL_NS

from crawler.errors import UsageError
from crawler.inputs.table import COMMENT, Link, Row

MAX_UNPACKED_BYTES = 2**30

_SHEET_ROWS = 2**20
_LINK_FORMULA = re.compile(r'\s*HYPERLINK\(\s*"(https?://[^"]+)"\s*[,)]', re.I)


def visible_sheets(file: IO[bytes], name: str) -> Iterator[Iterator[Row]]:
    with _reading(name), warnings.catch_warnings(action="ignore"):  # They are about styles.
        archive = ZipFile(file)
        if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise UsageError(f"{name} unpacks to more than {MAX_UNPACKED_BYTES // 2**30} GiB; save it as CSV")
        workbook = load_workbook(file, read_only=True, data_only=True, keep_links=False)
    for sheet in workbook.worksheets:
        if sheet.sheet_state == "visible":
            yield _rows(sheet, archive, name)


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except UsageError:
        raise
    except Exception as error:  # openpyxl lets through whatever a damaged file makes its parts raise.
        raise UsageError(f"{name} is damaged or not an xlsx workbook; save it as xlsx or CSV") from error


def _rows(sheet: Any, archive: ZipFile, name: str) -> Iterator[Row]:
    with _reading(name):
        links = _links(archive, sheet._worksheet_path)
        sheet.reset_dimensions()  # Some programs state a size that is too small.
        for number, values in enumerate(islice(sheet.iter_rows(values_only=True), _SHEET_ROWS), 1):
            cells = [_text(value) for value in values]
            for at, label in enumerate(cells):
                if target := links.get((number, at + 1)):
                    cells[at] = link = Link(label or target)
                    link.target = target
            if cells and (cells[0] == "#" or not COMMENT.match(cells[0])):
                yield number, cells


def _links(archive: ZipFile, path: str) -> dict[tuple[int, int], str]:
    """Web links by row and column. openpyxl gives them only by holding the whole sheet in memory."""
    targets = {}
    if (relations := get_rels_path(path)) in archive.namelist():  # type: ignore[no-untyped-call]
        targets = {relation.Id: relation.Target for relation in get_dependents(archive, relations)}
    links = {}
    with archive.open(path) as xml:
        for _, element in etree.iterparse(xml, tag=("{*}row", "{*}hyperlink"), resolve_entities=False):
            for formula in element.iter("{*}f"):
                cell = next(formula.iterancestors()).get("r")
                if cell and (call := _LINK_FORMULA.match(formula.text or "")):
                    links[coordinate_to_tuple(cell)] = call[1]
            target = targets.get(element.get(f"{{{REL_NS}}}id", ""), "")
            if target.lower().startswith(("http:", "https:")):
                column, top, _, bottom = range_boundaries(element.attrib["ref"])
                if column and top and bottom:
                    links.update({(row, column): target for row in range(top, min(bottom, _SHEET_ROWS) + 1)})
            element.clear()
            if (done := element.getprevious()) is not None:
                next(element.iterancestors()).remove(done)
    return links


def _text(value: object) -> str:
    if isinstance(value, datetime) and value.time() == time.min:
        value = value.date()
    return "" if value is None else str(value)
