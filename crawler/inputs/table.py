"""Finding the header and the URL column in rows of cells, whichever kind of file they came from."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, islice

from crawler.errors import UsageError
from crawler.inputs.address import seeds_in, without_logins
from crawler.inputs.text import trim
from crawler.messages import Seed
from crawler.web.hosts import has_known_suffix
from crawler.web.urls import host_of

Row = tuple[int, Sequence[str]]
"""A line or row number, and its cells."""

SAMPLE_ROWS = 1000
"""The layout of a file is judged from this many rows."""

COMMENT = re.compile(r"\s*(?:#(?!\d|\s*[,;\t|]\s*\S)|```|//(?:\s|https?:))")
"""`#` alone and `#12` are how tables head and number their rows."""

_URL_WORD = re.compile(
    r"(?:url|uri|link|href|web|www|website|webseite|webpage|site|sitio|sito|homepage|domain|host|hostname|seed|сайт)s?"
    r"|\w{0,4}(?:网址|網址|网站|網站|官网|官網|链接|連結|域名|主页|サイト)"
)


class NoUrlColumn(UsageError):
    """Nothing in these rows can be taken as the seeds."""


class Link(str):
    """The label of a spreadsheet cell that links somewhere."""

    target: str


def is_url(cell: str) -> bool:
    """Whether a cell is meant as a URL, even a broken one."""
    return bool(re.match(r"\s*\w+://[^\s,;|/]*(?:/|\s*$)", cell) or _seed_of(cell).url)


def names_urls(cell: str) -> bool:
    """Whether a cell reads as the heading of a URL column: "URL", "Company website"."""
    words = _words(cell)
    return len(words) <= 2 and any(map(_URL_WORD.fullmatch, words)) and not is_url(cell)


def table_seeds(
    rows: Iterator[Row], name: str, column: str | None, *, may_be_notes: bool = False
) -> Iterator[tuple[int, Seed]]:
    """Judge the layout now, and read the seeds as they are asked for.

    Rows that `may_be_notes`, such as one sheet of several, are refused if they hold no URL, not named one by one.
    """
    rows = (row for row in rows if trim("".join(row[1])))
    sample = list(islice(rows, SAMPLE_ROWS))
    cells = [[cell if isinstance(cell, Link) else trim(cell) for cell in row] for _, row in sample]
    if may_be_notes and not any(map(is_url, chain.from_iterable(cells))):
        raise NoUrlColumn(f"{name} has no column of URLs or host names")
    header_at = _find_header(cells, column)
    start = 0 if header_at is None else header_at + 1
    header = [] if header_at is None else cells[header_at]
    index = _chosen_column(header, cells, name, column) if column else _find_column(header, cells[start:], name)
    if header and not column and not _cell(header, index) and not any(map(names_urls, header)):
        # The likely header was a title, or a first row that lacks its URL.
        start, header = start - 1, []
    return _seeds(chain(sample[start:], rows), header, index)


def _seeds(rows: Iterator[Row], header: list[str], index: int) -> Iterator[tuple[int, Seed]]:
    names = _column_names(header)
    others = [(at, names[at]) for at, heading in enumerate(header) if heading and at != index]
    url_heading = _cell(header, index)
    for number, cells in rows:
        cell = _cell(cells, index)
        seed, *more = _seeds_of(cell)
        if seed.url is None and header and [trim(cell) for cell in cells] == header:
            continue  # Two files joined, or a header on each printed page.
        if len(cells) > 1 or others:
            seed.columns = {heading: "" for _, heading in others}
            for at, other in enumerate(cells):
                if at != index and (value := trim(other)):
                    heading = names[at] if at < len(names) else _unnamed(at)
                    seed.columns[heading] = without_logins(value) if "://" in value else value
        if isinstance(cell, Link) and url_heading and not names_urls(url_heading):
            seed.columns[names[index]] = without_logins(trim(cell))  # A company's name, linked to its site.
        yield number, seed
        for another in more:
            another.columns = seed.columns
            yield number, another


def _seed_of(cell: str) -> Seed:
    return _seeds_of(cell)[0]


def _seeds_of(cell: str) -> list[Seed]:
    # Editing a cell leaves its old link behind, so a full URL in plain sight wins.
    return seeds_in(cell.target if isinstance(cell, Link) and "://" not in cell else cell)


def _find_header(rows: list[list[str]], column: str | None) -> int | None:
    def is_heading(cell: str) -> bool:
        return _words(cell) == _words(column) if column and not column.isdecimal() else names_urls(cell)

    ranks = {}
    widest = 0
    past_a_url = False
    for at, row in enumerate(rows[:50]):
        filled = sum(map(bool, row))
        named = any(map(is_heading, row))
        rank = (named, filled, any(is_heading(cell) and len(_words(cell)) == 1 for cell in row))
        if any(map(is_url, row)):
            past_a_url = True
        elif past_a_url:
            # A title may cite its source, above a header that is wider than it.
            if named and filled > widest and at < 5:
                ranks[at] = rank
        elif named or filled > 1:
            ranks[at] = rank
        widest = max(widest, filled)
    return max(ranks, key=ranks.__getitem__, default=None)


def _chosen_column(header: list[str], rows: list[list[str]], name: str, column: str) -> int:
    names = _column_names(header)
    for at, heading in enumerate(names):
        if _words(heading) == _words(column):
            return at
    width = max(map(len, rows), default=0)
    if column.isdecimal() and len(column) < 6 and 1 <= int(column) <= width:
        return int(column) - 1
    known = f"its columns are {', '.join(map(repr, names))}" if names else f"give a number from 1 to {width}"
    raise NoUrlColumn(f"{name} has no column {column!r}; {known}")


def _find_column(header: list[str], body: list[list[str]], name: str) -> int:
    filled: dict[int, list[str]] = {}
    for row in body:
        for at, cell in enumerate(row):
            if cell:
                filled.setdefault(at, []).append(cell)
    named = [at for at, heading in enumerate(header) if names_urls(heading)]
    if len(filled) <= 1 and not header:
        return next(iter(filled), 0)

    def share(at: int, test: Callable[[str], bool]) -> float:
        return sum(map(test, filled[at])) / len(filled[at])

    found = [at for at in sorted(filled) if any(map(is_url, filled[at]))] or named
    if not found:
        raise NoUrlColumn(f"{name} has no column of URLs or host names")
    preferences: list[Callable[[int], bool]] = [
        lambda at: at in named,
        lambda at: at in named and len(_words(header[at])) == 1,
        lambda at: at in filled and share(at, _is_public_site) > 0.5,
        lambda at: at not in named and share(at, _is_written_in_full) > 0.5,
    ]
    for is_preferred in preferences:
        if len(found) > 1:
            found = list(filter(is_preferred, found)) or found
    if len(found) > 1:
        names = _column_names(header)
        choices = ", ".join(repr(names[at]) if _cell(header, at) else str(at + 1) for at in found)
        raise UsageError(f"{name} has several columns of URLs: {choices}. Choose one with --seed-column")
    return found[0]


def _is_written_in_full(cell: str) -> bool:
    return isinstance(cell, Link) or cell.lower().startswith(("http:", "https:", "www."))


def _is_public_site(cell: str) -> bool:
    """Tells acme.com from J.Crew and report.pdf."""
    seed = _seed_of(cell)
    return bool(seed.url and (not seed.bare or has_known_suffix(host_of(seed.url))))


def _column_names(header: list[str]) -> list[str]:
    seen: Counter[str] = Counter()
    names = []
    for at, heading in enumerate(header):
        name = " ".join(heading.split()) or _unnamed(at)
        seen[name] += 1
        names.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return names


def _unnamed(at: int) -> str:
    return f"column {at + 1}"


def _words(heading: str) -> list[str]:
    return re.findall(r"[^\W_]+", heading.casefold())


def _cell(cells: Sequence[str], at: int) -> str:
    return cells[at] if at < len(cells) else ""
