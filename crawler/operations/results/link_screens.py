"""The screens of `broken` and `link_warnings`.

No index leads from a URL to the pages that link to it, since keeping one would slow every crawl. So a scan reads the
pages' links, for a moment in each request, and its findings stay in this process until the crawl changes.
"""

import threading
import time
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from crawler.inputs.options import unknown_key
from crawler.results.link_scan import JudgedLink, LinkScan, with_texts
from crawler.store.queries import forgotten
from crawler.store.queries.source import Source
from crawler.store.queries.urls import read_tallies
from crawler.web.folding import holder_of

TABLES = ("broken", "link_warnings")
MAX_KEPT_LINKS = 1_000_000

_WORK_S = 0.12
_KEPT_CRAWLS = 2


@dataclass
class _Pass:
    """One scan, and what it has found."""

    version: Hashable
    scan: LinkScan
    links: dict[str, list[JudgedLink]] = field(default_factory=lambda: {table: [] for table in TABLES})

    @property
    def is_over(self) -> bool:
        return self.scan.done or sum(map(len, self.links.values())) >= MAX_KEPT_LINKS


_lock = threading.Lock()
_passes: dict[int, list[_Pass]] = {}
"""By the crawl's key: the pass that is shown, and then any later one that is under way."""


def link_rows(
    source: Source, table: str, containing: str, reason: str, sort: str, descending: bool, start: int, count: int
) -> tuple[list[dict[str, Any]], int | None, bool]:
    """Rows; how many the table has, if that is known; and whether the scan has more to read."""
    if sort and sort not in JudgedLink._fields:
        raise unknown_key(sort, JudgedLink._fields, f"column to sort {table} by")
    shown, is_reading = _advance(source)
    links = every = shown.links[table][:]
    if sort:
        at = JudgedLink._fields.index(sort)
        links = sorted(links, key=lambda link: link[at] or (0 if sort == "status" else ""), reverse=descending)
    chosen = list(islice(_matching(links, containing, reason), start, start + count))
    if table == "broken":
        rows = [link._asdict() | {"text": text} for link, text in with_texts(source, chosen)]
    else:
        rows = [link._asdict() for link in chosen]
    return rows, len(every) if shown.scan.done and not reason else None, is_reading


def _matching(links: list[JudgedLink], containing: str, reason: str) -> Iterator[JudgedLink]:
    if reason:
        links = [link for link in links if link.reason == reason]
    if not containing:
        return iter(links)
    urls = set(filter(holder_of(containing), {link.url for link in links} | {link.target for link in links}))
    return (link for link in links if link.url in urls or link.target in urls)


def _advance(source: Source) -> tuple[_Pass, bool]:
    crawl, give_up_at = source.crawl, time.monotonic() + _WORK_S
    tallies = frozenset(read_tallies(source.db, crawl.id))
    version = (
        crawl.round,
        crawl.recipe,
        crawl.finished_at,
        crawl.options.exclude,
        tallies,
        forgotten.progress(source.db),
    )
    with _lock:
        passes = _passes[crawl.key] = _passes.pop(crawl.key, [])
        for key in list(_passes)[:-_KEPT_CRAWLS]:
            del _passes[key]
        # A running crawl changes all the time, so its pass is not started again before it has ended.
        if not passes or (passes[-1].version != version and (passes[-1].is_over or crawl.finished_at)):
            stand_ins = [each for each in passes if each.is_over and not crawl.finished_at]
            passes[:] = [*stand_ins[-1:], _Pass(version, LinkScan(source))]
        latest = passes[-1]
        while not latest.is_over:
            for link in latest.scan.advance(source):
                latest.links["broken" if link.verdict == "broken" else "link_warnings"].append(link)
            if time.monotonic() > give_up_at and not latest.scan.done:
                return passes[0], True
        del passes[:-1]
        return latest, False
