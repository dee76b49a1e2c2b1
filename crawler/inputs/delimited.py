"""Text files as rows of cells: a plain list, or a table with one of the usual separators."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import IO

from crawler.errors import UsageError
from crawler.inputs.address import parse_seed
from crawler.inputs.table import COMMENT, SAMPLE_ROWS, Row, is_url, names_urls

MAX_LINE_CHARS = 2**20

_SEPARATORS = "\t;,|"
_EXCEL_HINT = re.compile(r'"?sep=(.)"?\s*', re.I)
_TRAILING_COMMENT = re.compile(r"\s#(?:\s.*|$)")

Line = tuple[int, str]


def text_rows(text: IO[str], name: str) -> Iterator[Row]:
    lines = _lines(text, name)
    sample = list(islice(lines, SAMPLE_ROWS))
    if sample and (hint := _EXCEL_HINT.fullmatch(sample[0][1])):
        return _split(chain(sample[1:], lines), hint[1], name)
    separator = _find_separator(sample, name)
    if separator:
        return _split(chain(sample, lines), separator, name)
    items = [line for _, line in sample if line.strip() and not COMMENT.match(line)]
    if len(items) == 1 and len(urls := re.split(r"[\s,;|]+", items[0].strip())) > 1 and all(map(is_url, urls)):
        sample = [(number, url) for number, line in sample if line == items[0] for url in urls]
    return _plain(chain(sample, lines))


def _lines(text: IO[str], name: str) -> Iterator[Line]:
    for number, line in enumerate(iter(lambda: text.readline(MAX_LINE_CHARS + 1), ""), 1):
        if len(line) > MAX_LINE_CHARS:
            raise UsageError(f"{name}, line {number}: longer than {MAX_LINE_CHARS:,} characters; give each URL a line")
        yield number, line


def _plain(lines: Iterable[Line]) -> Iterator[Row]:
    for number, line in lines:
        if not COMMENT.match(line):
            yield number, (_TRAILING_COMMENT.sub("", line) if "#" in line else line,)


def _split(lines: Iterator[Line], separator: str, name: str) -> Iterator[Row]:
    for number, line in lines:
        if COMMENT.match(line):
            continue
        if '"' not in line:
            yield number, line.rstrip("\n").split(separator)
            continue
        try:
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
            if cells[-1].endswith("\n"):
                # The cell goes on. Strict, or a stray quote would swallow the rows below it unnoticed.
                rest = chain([line], (more for _, more in lines))
                cells = next(csv.reader(rest, delimiter=separator, skipinitialspace=True, strict=True))
        except csv.Error as error:
            raise UsageError(f"{name}, line {number}: a quote is not closed, or its cell is too long") from error
        yield number, cells


def _find_separator(sample: list[Line], name: str) -> str | None:
    # csv.Sniffer cannot tell a table from a list of URLs that hold commas.
    fits = {
        separator: _fit(sample, separator, name)
        for separator in _SEPARATORS
        if any(separator in line for _, line in sample)
    }
    return max(fits, key=fits.__getitem__) if any(fits.values()) else None


def _fit(sample: list[Line], separator: str, name: str) -> int:
    """How well a separator makes a table of the sample, or 0 if it is better read as a plain list."""
    rows: list[Row] = []
    with suppress(UsageError):  # A wrong separator, or the end of the sample, may leave a quote open.
        for row in _split(iter(sample), separator, name):
            rows.append(row)
    with_url = {number: cells for number, cells in rows if any(map(is_url, cells))}
    wide = {number: cells for number, cells in with_url.items() if len(cells) > 1}
    first = min(with_url, default=len(sample) + 1)
    above = [cells for number, cells in rows if number < first and len(cells) > 1]
    named = any(names_urls(cell) for cells in above for cell in cells)
    if not wide:
        return int(named)
    width, count = Counter(map(len, wide.values())).most_common(1)[0]
    score = len(wide) + sum(len(cells) == width for _, cells in rows)
    if named and 2 * len(wide) >= len(with_url):
        return 2 * score
    if len(with_url) == 1 and not above and all(map(is_url, with_url[first])):
        return 0  # URLs in a row.
    lines = dict(sample)
    not_one_url = sum(not _is_one_url(lines[number], separator) for number in wide)
    even = count == len(with_url)
    if even and (not_one_url or any(len(cells) == width for cells in above) or name.lower().endswith(".csv")):
        return score
    return score if 2 * not_one_url >= len(with_url) else 0


def _is_one_url(line: str, separator: str) -> bool:
    line = _TRAILING_COMMENT.sub("", line).strip(" \n")
    return not (re.search(r'[\s"]', line) or line.endswith(separator) or parse_seed(line).url is None)
