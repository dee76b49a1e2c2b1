"""The `sites` table: each seed with the addresses on the pages that are its own.

A seed claims the place that it names and the place where its redirects end. A site that one seed has to itself is all
that seed's. On a shared site a page goes to the nearest claimed folder above it, and seeds that name different files of
one folder have those files only.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from sqlite3 import Connection
from typing import Any

import msgspec

from crawler.export.scratch import scratch
from crawler.export.source import Landing, Source, Table
from crawler.reasons import Reason
from crawler.store.database import Row
from crawler.web.hosts import registrable_domain, without_www
from crawler.web.scope import folder_moved_to, folder_of
from crawler.web.urls import host_of, origin_of, path_of

_OWN_COLUMNS: dict[str, type] = {"final_url": str, "page_count": int, "emails": list, "reason": str}
_CLASH_PREFIX = "input_"
_INDEX_FILE = re.compile(r"/(?:index|default)\.\w+$", re.IGNORECASE)

# A place is a site followed by a folder; or by a space and one page; or a domain after "*.".
_SCHEMA = """
CREATE TABLE lines (id INTEGER PRIMARY KEY, seed, cells, final_url, reason);
CREATE TABLE claims (line, site, folder, page, home, may_have_site);
CREATE TABLE places (line INTEGER, place, PRIMARY KEY (line, place)) WITHOUT ROWID;
CREATE INDEX places_by_name ON places (place);
CREATE TABLE pages (place, url_id, PRIMARY KEY (place, url_id)) WITHOUT ROWID;
CREATE TABLE emails (url_id, email, PRIMARY KEY (url_id, email)) WITHOUT ROWID;
"""
_SETTLE_CLAIMS = """
CREATE TABLE shared_sites (site PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE shared_folders (folder PRIMARY KEY) WITHOUT ROWID;
INSERT INTO shared_sites SELECT site FROM claims GROUP BY site HAVING min(home) != max(home);
INSERT INTO shared_folders SELECT folder FROM claims GROUP BY folder HAVING min(home) != max(home);
INSERT OR IGNORE INTO places SELECT line, CASE
    WHEN may_have_site AND site NOT IN shared_sites THEN site || '/'
    WHEN page IS NOT NULL AND folder IN shared_folders THEN page
    ELSE folder END FROM claims;
"""

_decode_cells = msgspec.json.Decoder(dict[str, str]).decode


def sites(source: Source) -> Table:
    headings = _headings(source)

    def rows() -> Iterator[Row]:
        with scratch(_SCHEMA) as work:
            _read_seeds(source, work)
            work.executescript(_SETTLE_CLAIMS)
            _read_pages(source, work)
            findings = lru_cache(maxsize=1000)(lambda places: _findings(work, places.split("\n")))
            places_of_line = "SELECT coalesce(group_concat(place, char(10)), '') FROM places WHERE line = id"
            for _, seed, cells, final_url, reason, places in work.execute(f"SELECT *, ({places_of_line}) FROM lines"):
                page_count, emails = findings(places)
                given = _decode_cells(cells) if cells else {}
                yield seed, *map(given.get, headings), final_url, page_count, emails, None if emails else reason

    return Table({"seed": str} | dict.fromkeys(headings.values(), str) | _OWN_COLUMNS, rows())


def _seeds(source: Source, columns: str) -> Iterator[Row]:
    # `+ 0` keeps SQLite to the order of ids, where the crawl's index would mean a sort for each batch.
    return source.by_key("id", columns, "seeds WHERE crawl_id + 0 = ?", 0)


def _headings(source: Source) -> dict[str, str]:
    """The seed files' headings, each with its name in the table. Spreadsheets and SQL ignore the case of names."""
    written = dict.fromkeys(name for _, cells in _seeds(source, "columns") if cells for name in _decode_cells(cells))
    taken, headings = {"seed", *_OWN_COLUMNS}, {}
    for heading in written:
        name = heading
        while name.casefold() in taken or (name != heading and name in written):
            name = _CLASH_PREFIX + name
        taken.add(name.casefold())
        headings[heading] = name
    return headings


def _read_seeds(source: Source, work: Connection) -> None:
    for line, seed, url, cells, problem in _seeds(source, "seed, url, columns, problem"):
        landing = source.landing(url) if url else None
        hosts = {without_www(host_of(each)) for each in (url, landing.url)} if landing else set()
        if source.host is None or without_www(source.host) in hosts:
            outcome = (landing.url, _reason(source, landing)) if landing else (None, problem)
            work.execute("INSERT INTO lines VALUES (?, ?, ?, ?, ?)", (line, seed, cells, *outcome))
        if landing:
            claims = _claims(url, landing.url, source.crawl.options.scope)
            work.executemany("INSERT INTO claims VALUES (?, ?, ?, ?, ?, ?)", [(line, *claim) for claim in claims])


def _claims(seed: str, final: str, scope: str) -> Iterator[tuple[Any, ...]]:
    """Rows of `claims`, less the line."""
    home, moved = _page_of(final), _site_of(seed) != _site_of(final)
    for url in {seed, final}:
        site, folder = _site_of(url), folder_of(url)
        names_folder = "?" not in url and (folder.rstrip("/") == path_of(url).rstrip("/") or _INDEX_FILE.search(url))
        # Only `any` fetches more of the site that a seed has moved to than the seed's own part.
        may_have_site = not (moved and url == final and scope == "any") or folder_moved_to(final, seed) == "/"
        yield site, site + folder, None if names_folder else _page_of(url), home, may_have_site
    if scope == "domain":
        domain = f"*.{registrable_domain(host_of(seed))}"
        yield domain, f"{domain}/", "", home, True


def _read_pages(source: Source, work: Connection) -> None:
    def claimed(place: str) -> bool:
        return work.execute("SELECT 1 FROM places WHERE place = ?", (place,)).fetchone() is not None

    claimed_folder = lru_cache(maxsize=10_000)(claimed)
    everything = Source(source.db, source.crawl)
    for batch in everything.batches_by_url("id", "JOIN pages ON url_id = id WHERE true"):
        owned = []
        for url, url_id in batch:
            if claimed(page := _page_of(url)):
                owned.append((page, url_id))
            if folder := next(filter(claimed_folder, _folders_above(url)), None):
                owned.append((folder, url_id))
        work.executemany("INSERT INTO pages VALUES (?, ?)", owned)
        found = source.db.rows_among("SELECT url_id, email FROM emails WHERE url_id IN", among=[r[1] for r in batch])
        work.executemany("INSERT INTO emails VALUES (?, ?)", found)


def _folders_above(url: str) -> Iterator[str]:
    """The nearest first. The scope takes in a host's other ports, and perhaps its domain, so those come last."""
    site, path = _site_of(url), path_of(url).rstrip("/")
    while path:
        yield f"{site}{path}/"
        path = path.rpartition("/")[0]
    yield f"{site}/"
    yield f"{without_www(host_of(url))}/"
    yield f"*.{registrable_domain(host_of(url))}/"


def _findings(work: Connection, places: list[str]) -> tuple[int, list[str]]:
    pages = f"SELECT url_id FROM pages WHERE place IN ({','.join('?' * len(places))})"
    (page_count,) = work.execute(f"SELECT count(DISTINCT url_id) FROM ({pages})", places).fetchone()
    emails = work.execute(f"SELECT email FROM emails WHERE url_id IN ({pages})", places) if page_count else ()
    return page_count, sorted({email for (email,) in emails})


def _reason(source: Source, landing: Landing) -> str:
    """Why the seed has no address, should it have none."""
    if landing.state == "pending":
        return Reason.NOT_FETCHED_YET
    if problem := landing.reason or landing.detail:
        return problem
    return Reason.NO_ADDRESS if source.crawl.finished_at else Reason.NO_ADDRESS_YET


def _site_of(url: str) -> str:
    """The host and any port, which both schemes and the `www.` twin share."""
    return without_www(url.split("/", 3)[2])


def _page_of(url: str) -> str:
    return f"{_site_of(url)} {url.removeprefix(origin_of(url))}"
