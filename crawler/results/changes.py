"""The pages that the last recrawl found new, changed or gone, and how they differ."""

import difflib
from collections import Counter
from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import astuple, replace

from crawler.results.table import Columns, ResultTable, Rows, Source
from crawler.store.database import Row
from crawler.store.queries.changes import Findings, changes_as_found, changes_by_url, decode_findings, findings_after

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
    old_title: str | None
    """Both titles are null if they are the same."""
    new_title: str | None
    links_added: list[str]
    links_removed: list[str]
    fields_changed: dict[str, dict[str, Any]]
    """By name, each with its `old` and its `new` value."""
    items_added: list[Any]
    items_removed: list[Any]


_LISTS = [f"{kind}_{way}" for kind in ("emails", "keywords", "links") for way in ("added", "removed")]
_TEXTS = ("url", "change", "diff", "old_title", "new_title")
COLUMNS: Columns = {
    name: str if name in _TEXTS else list if name in _LISTS else object for name in Change.__struct_fields__
}


def changes_of(source: Source, offset: int) -> Iterator[Change]:
    """Of the last round, in the order the URLs were found."""
    return (change_of(source, row) for row in changes_as_found(source, source.crawl.round, offset))


def _rows(source: Source, _: Columns) -> Rows:
    return (astuple(change_of(source, row)) for row in changes_by_url(source))


def change_of(source: Source, row: Row) -> Change:
    url, url_id, round_number, _, change, old_findings = row
    old, new = decode_findings(old_findings), findings_after(source.db, source.crawl, url_id, round_number)
    if old.text is not None and old.title is None:
        old = replace(old, title=new.title, links=new.links, fields=new.fields, items=new.items)
    had, has = set(old.emails), set(new.emails)
    fields = {name: {"old": old.fields.get(name), "new": new.fields.get(name)} for name in old.fields | new.fields}
    return Change(
        url,
        change,
        text_difference(old.text or "", new.text or ""),
        sorted(has - had),
        sorted(had - has),
        _more_often(new, old),
        _more_often(old, new),
        None if old.title == new.title else old.title,
        None if old.title == new.title else new.title,
        _lacking(old.links, new.links),
        _lacking(new.links, old.links),
        {name: values for name, values in fields.items() if values["old"] != values["new"]},
        [msgspec.json.decode(item) for item in _lacking(old.items, new.items)],
        [msgspec.json.decode(item) for item in _lacking(new.items, old.items)],
    )


def _lacking(here: list[str], there: list[str]) -> list[str]:
    return list((Counter(there) - Counter(here)).elements())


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
    COLUMNS,
    _rows,
)
