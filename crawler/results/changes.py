"""The pages that the last recrawl found new, changed or gone, and how they differ."""

import difflib
from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import astuple

from crawler.results.table import Columns, ResultTable, Rows, Source
from crawler.store.database import Database
from crawler.store.queries.changes import Findings, changes_as_found, changes_by_url, decode_findings, findings_of
from crawler.store.queries.forgotten import Forgotten

MAX_COMPARED_LINES = 2000
"""Matching lines takes quadratic time. Past this, the part that differs is shown as replaced whole."""


class Change(Struct):
    """How one page differs from the round before."""

    url: str
    change: str
    diff: str
    """The lines of text that went, after `-`, and that came, after `+`."""
    emails_added: list[str]
    emails_removed: list[str]
    keywords_added: list[str]
    """Those that the page holds more often than before."""
    keywords_removed: list[str]


def changes_of(source: Source, offset: int) -> Iterator[Change]:
    """In the order the URLs were found."""
    forgotten = Forgotten(source)
    return (_change(source.db, forgotten, *row) for row in changes_as_found(source, offset))


def _rows(source: Source, _: Columns) -> Rows:
    forgotten = Forgotten(source)
    return (astuple(_change(source.db, forgotten, *row)) for row in changes_by_url(source))


def _change(db: Database, forgotten: Forgotten, url: str, url_id: int, change: str, old_findings: str) -> Change:
    old, new = decode_findings(old_findings), findings_of(db, url_id)
    had, has = set(old.emails) - forgotten.emails, set(new.emails)
    diff = text_difference(*(forgotten.blanked(each.text or "", had) for each in (old, new)))
    return Change(url, change, diff, sorted(has - had), sorted(had - has), _more_often(new, old), _more_often(old, new))


def _more_often(here: Findings, there: Findings) -> list[str]:
    return [keyword for keyword, count in here.keywords.items() if count > there.keywords.get(keyword, 0)]


def text_difference(old_text: str, new_text: str) -> str:
    old, new = (text.split("\n") if text else [] for text in (old_text, new_text))
    for _ in range(2):  # From each end.
        while old and new and old[-1] == new[-1]:
            del old[-1], new[-1]
        old.reverse()
        new.reverse()
    if max(len(old), len(new)) > MAX_COMPARED_LINES:
        spans = [(0, len(old), 0, len(new))]
    else:
        spans = [span[1:] for span in difflib.SequenceMatcher(None, old, new).get_opcodes() if span[0] != "equal"]
    lines: list[str] = []
    for old_from, old_to, new_from, new_to in spans:
        lines += [f"-{line}" for line in old[old_from:old_to]] + [f"+{line}" for line in new[new_from:new_to]]
    return "\n".join(lines)


TABLE = ResultTable(
    "Changes",
    "Each page that the last recrawl found new, changed or gone.",
    {name: list if "_" in name else str for name in Change.__struct_fields__},
    _rows,
)
