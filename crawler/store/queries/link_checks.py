"""What the judging of links reads: the URLs that did not simply work, and the pages that may link to them."""

from collections.abc import Sequence
from typing import NamedTuple

from crawler.store.database import Row
from crawler.store.queries.source import Source
from crawler.store.queries.urls import read_tallies, rows_at

_BATCH = 500
_IS_SHELL = "(is_shell = 1 AND has_links = 0)"


class Holder(NamedTuple):
    """A page, sitemap, style sheet or seed, with what it refers to."""

    url: str
    is_seed: bool
    targets: list[str]
    is_whole: bool = True
    is_shell: bool = False
    fragment_links: Sequence[str] = ()
    bad_links: Sequence[str] = ()


def suspects(source: Source, states: Sequence[str], most: int) -> set[str] | None:
    """The URLs that redirect or are in one of the states. None if there are too many to hold."""
    db, crawl_id = source.db, source.crawl.id
    tallies = [(state, reason, count) for state, reason, count in read_tallies(db, crawl_id) if state in states]
    if sum(count for _, _, count in tallies) > most:
        return None
    select = "SELECT url FROM urls WHERE crawl_id = ?"
    found = db.column(f"{select} AND redirect IS NOT NULL LIMIT {most + 1}", crawl_id)
    for state, reason, _ in tallies:
        if reason:
            found += db.column(f"{select} AND reason = ?", crawl_id, reason)
        elif state == "pending":
            found += db.column(f"{select} AND state = 'pending'", crawl_id)
    return set(found) if len(found) <= most else None


def holders_after(source: Source, url: str) -> list[Holder]:
    """The next ones in the order of their URLs."""
    where = "WHERE (is_page = 1 OR state IN ('fetched', 'failed') OR found_on = '')"
    batch = next(source.batches_by_url("id, found_on = ''", where, _BATCH, after=url), [])
    ids = [row[1] for row in batch]
    links: dict[int, str] = {}
    sql = "SELECT url_id, targets FROM links WHERE kind IN ('followed', 'nofollow', 'listed', 'sitemaps', 'assets')"
    for url_id, targets in source.db.rows_among(f"{sql} AND url_id IN", among=ids):
        links[url_id] = f"{links[url_id]}\n{targets}" if url_id in links else targets
    checked: dict[int, Row] = {}
    if source.crawl.options.check_links:
        sql = f"SELECT page_id, names IS NOT NULL, {_IS_SHELL}, fragment_links, bad_links FROM anchors JOIN pages"
        for row in source.db.rows_among(f"{sql} ON url_id = page_id WHERE page_id IN", among=ids):
            checked[row[0]] = (row[1], row[2], _lines(row[3]), _lines(row[4]))
    return [Holder(url, seed, _lines(links.get(at)), *checked.get(at, ())) for url, at, seed in batch]


def anchors_of(source: Source, urls: list[str]) -> dict[str, frozenset[str]]:
    """For those that are pages whose anchors are all known."""
    names = f"(SELECT names FROM anchors JOIN pages ON url_id = page_id WHERE page_id = urls.id AND NOT {_IS_SHELL})"
    rows = rows_at(source.db, f"SELECT url, {names} FROM urls WHERE crawl_id = ?", source.crawl.id, urls)
    return {url: frozenset(_lines(names)) for url, names in rows if names is not None}


def _lines(text: str | None) -> list[str]:
    return text.split("\n") if text else []
