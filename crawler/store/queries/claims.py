"""Which pages belong to which line of a seed file, worked out in a temporary file.

A place is a site followed by a folder; or by a space and one page; or a domain after "*.".
"""

import pickle
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from sqlite3 import Connection
from typing import Any, NamedTuple

from crawler.store.scratch import scratch

_SCHEMA = """
CREATE TABLE lines (id INTEGER PRIMARY KEY, data);
CREATE TABLE claims (line, site, folder, page, home, may_have_site);
CREATE TABLE places (line INTEGER, place, PRIMARY KEY (line, place)) WITHOUT ROWID;
CREATE INDEX places_by_name ON places (place);
CREATE TABLE pages (place, url_id, PRIMARY KEY (place, url_id)) WITHOUT ROWID;
"""
_SETTLE = """
CREATE TABLE shared_sites (site PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE shared_folders (folder PRIMARY KEY) WITHOUT ROWID;
INSERT INTO shared_sites SELECT site FROM claims GROUP BY site HAVING min(home) != max(home);
INSERT INTO shared_folders SELECT folder FROM claims GROUP BY folder HAVING min(home) != max(home);
INSERT OR IGNORE INTO places SELECT line, CASE
    WHEN may_have_site AND site NOT IN shared_sites THEN site || '/'
    WHEN page IS NOT NULL AND folder IN shared_folders THEN page
    ELSE folder END FROM claims;
"""


class SeedClaim(NamedTuple):
    """What a line asks for: the site if no other line does, or else the folder, or else the page."""

    site: str
    folder: str
    page: str | None
    home: str
    """Lines with the same home are one claimant."""
    may_have_site: bool


class Claims:
    """Add the claims, settle them, add the pages, and then read the lines."""

    def __init__(self, work: Connection) -> None:
        self._work = work

    def add_line(self, line: int, data: object) -> None:
        self._work.execute("INSERT INTO lines VALUES (?, ?)", (line, pickle.dumps(data)))

    def add_claims(self, line: int, claims: Iterable[SeedClaim]) -> None:
        self._work.executemany("INSERT INTO claims VALUES (?, ?, ?, ?, ?, ?)", [(line, *claim) for claim in claims])

    def settle(self) -> None:
        self._work.executescript(_SETTLE)

    def is_claimed(self, place: str) -> bool:
        return self._work.execute("SELECT 1 FROM places WHERE place = ?", (place,)).fetchone() is not None

    def add_pages(self, places_and_ids: Iterable[tuple[str, int]]) -> None:
        self._work.executemany("INSERT INTO pages VALUES (?, ?)", places_and_ids)

    def lines(self) -> Iterator[tuple[Any, tuple[str, ...]]]:
        """Each line's data and its places."""
        places = "SELECT coalesce(group_concat(place, char(10)), '') FROM places WHERE line = id"
        for data, found in self._work.execute(f"SELECT data, ({places}) FROM lines"):
            yield pickle.loads(data), tuple(found.split("\n"))

    def page_ids(self, places: tuple[str, ...]) -> list[int]:
        sql = f"SELECT DISTINCT url_id FROM pages WHERE place IN ({','.join('?' * len(places))})"
        return [url_id for (url_id,) in self._work.execute(sql, places)]


@contextmanager
def new_claims() -> Iterator[Claims]:
    with scratch(_SCHEMA) as work:
        yield Claims(work)
