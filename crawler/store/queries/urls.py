"""One crawl's URLs and their counts, behind a write-back cache.

Every change of state goes through `add` or `move`, and `flush` writes rows and counts together: that is why the books
balance. An `Entry` must not be kept across `forget_cached`.
"""

from collections import Counter
from collections.abc import Iterable
from typing import Literal

from msgspec import Struct
from msgspec.structs import astuple

from crawler.store.database import INDEXED_URL_CHARS, Database, Row
from crawler.store.shards import ALL_SHARDS, holds, holds_sql, shard_of, shards_in
from crawler.web.hosts import sort_key, twin_of

State = Literal["pending", "fetched", "failed", "skipped", "outside"]
Role = Literal["page", "bare seed", "sitemap", "guessed sitemap", "script shell", "asset"]

FIRST, LATER, LAST, DOUBTFUL = 0, 1, 2, 3
"""Priorities. Only pages that brought nothing new link to a doubtful URL."""


class Entry(Struct, gc=False):
    """A row of `urls`."""

    id: int
    crawl_id: int
    url: str
    host: str
    depth: int
    hops: int
    found_on: str
    role: Role
    priority: int
    state: State = "pending"
    status: int | None = None
    reason: str | None = None
    detail: str | None = None
    redirect: str | None = None
    attempts: int = 0
    revisits: int = 0
    due_at: float = 0.0
    is_page: int = 0
    round: int = 0
    calm: int = 0
    outside_key: str | None = None

    @property
    def is_sitemap(self) -> bool:
        return self.role.endswith("sitemap")


_FIELDS = Entry.__struct_fields__
_SELECT = f"SELECT {', '.join(_FIELDS)} FROM urls WHERE crawl_id = ?"
_COLUMNS = ", ".join(_FIELDS)
_DEFAULTS = Entry.__struct_defaults__
_DEFAULTED = len(_FIELDS) - len(_DEFAULTS)
_FIRST_COLUMNS = ", ".join(_FIELDS[:_DEFAULTED])
_FIXED = _FIELDS.index("depth")
_CHANGING_COLUMNS = ", ".join([*_FIELDS[_FIXED:], "id"])
_PENDING = "SELECT url, due_at FROM urls WHERE crawl_id = ? AND host = ? AND state = 'pending'"


def url_is(db: Database) -> str:
    """A condition that takes the URL twice."""
    return f"{db.indexed('url')} = {db.indexed('?')} AND url = ?"


def urls_between(db: Database) -> str:
    """A condition and its order. It takes the lower bound twice and then the upper twice, and includes neither."""
    url, bound = db.indexed("url"), db.indexed("?")
    return f"{url} >= {bound} AND url > ? AND {url} <= {bound} AND url < ? ORDER BY {url}, url"


def rows_at(db: Database, select: str, crawl_id: int, urls: list[str]) -> list[Row]:
    """`select` ends in a WHERE that takes the crawl. Very long URLs that start as these do may come too."""
    keys = urls if db.indexed("url") == "url" else [url[:INDEXED_URL_CHARS] for url in urls]
    return db.rows_among(f"{select} AND {db.indexed('url')} IN", crawl_id, among=keys)


def read_entry(db: Database, crawl_id: int, url: str) -> Entry | None:
    row = db.row(f"{_SELECT} AND {url_is(db)}", crawl_id, url, url)
    return Entry(*row) if row else None


def read_tallies(db: Database, crawl_id: int) -> list[tuple[str, str, int]]:
    sql = "SELECT state, reason, sum(count) FROM tallies WHERE crawl_id = ? GROUP BY state, reason"
    return [(state, reason, int(count)) for state, reason, count in db.rows(sql, crawl_id) if count]


class UrlTable:
    """Only for URLs in the given shards, whose rows nobody else writes."""

    def __init__(self, db: Database, crawl_id: int, shards: int = ALL_SHARDS) -> None:
        self._db = db
        self._shards = shards
        self._scheduler_id = shards_in(shards)[0]
        self._crawl_id = crawl_id
        self.cached: dict[str, Entry] = {}
        self.counts: Counter[str] = Counter()
        """Of URLs by state, and of pages under `page`. Other schedulers' work shows only after `count_again`."""
        self.hosts_with_news: set[str] = set()
        """Hosts that have gained a pending URL. Whoever acts on them empties it."""
        self._new: dict[int, Entry] = {}
        self._changed: dict[int, Entry] = {}
        self._tally_changes: Counter[tuple[str, str]] = Counter()
        self._pending_changes: Counter[str] = Counter()
        self._page_changes: Counter[str] = Counter()
        self._pages: dict[str, int] = {}
        """What `pages_of` has said, since a limit asks it for every link."""
        self._absent: set[str] = set()
        self.count_again()

    def count_again(self) -> None:
        self.flush()
        self.counts.clear()
        for state, _, count in read_tallies(self._db, self._crawl_id):
            self.counts[state] += count

    def get(self, url: str) -> Entry | None:
        if url not in self.cached:
            self.load([url])
        return self.cached.get(url)

    def load(self, urls: Iterable[str]) -> None:
        """Have in `cached` each of these URLs that the crawl has seen."""
        cached, absent = self.cached, self._absent
        if missing := [url for url in urls if url not in cached and url not in absent]:
            self._cache(rows_at(self._db, _SELECT, self._crawl_id, missing))
            absent.update(missing)

    def add(self, entry: Entry, state: State, reason: str | None, detail: str | None = None) -> None:
        self.cached[entry.url] = self._new[entry.id] = entry
        entry.detail = detail
        self._enter(entry, state, reason)

    def move(self, entry: Entry, state: State, reason: str | None = None, detail: str | None = None) -> None:
        self._count(entry, -1)
        self._enter(entry, state, reason)
        entry.detail = detail
        self.touch(entry)

    def touch(self, entry: Entry) -> None:
        """Note a change to any field but the state and the reason."""
        if entry.id not in self._new:
            self._changed[entry.id] = entry

    def count_page(self, host: str, change: int = 1) -> None:
        self.count("page", change)
        self._page_changes[host] += change
        if self._pages:
            self._pages.pop(host, None)
            self._pages.pop(twin_of(host), None)

    def count(self, name: str, change: int = 1) -> None:
        """Keep a tally of something other than a state."""
        self.counts[name] += change
        self._tally_changes[name, ""] += change

    def pages_of(self, host: str) -> int:
        """With those of its `www.` twin."""
        if (pages := self._pages.get(host)) is None:
            twin = twin_of(host)
            sql = "SELECT pages FROM hosts WHERE crawl_id = ? AND host IN (?, ?)"
            stored = int(sum(self._db.column(sql, self._crawl_id, host, twin)))
            pages = self._pages[host] = stored + self._page_changes.get(host, 0) + self._page_changes.get(twin, 0)
        return pages

    def queue_of(self, host: str, limit: int, *, from_the_back: bool = False) -> list[tuple[str, float]]:
        """A host's pending URLs and when each is due: those not yet tried first, then the retries."""
        self.flush()
        if from_the_back:
            order = "AND due_at = 0 ORDER BY priority DESC, depth DESC, id DESC"
        else:
            order = "ORDER BY due_at, priority, depth, id"
        return self._db.rows(f"{_PENDING} {order} LIMIT ?", self._crawl_id, host, limit)

    def preferred_retries(self, host: str) -> list[tuple[str, float]]:
        self.flush()
        sql = f"{_PENDING} AND due_at > 0 AND priority = {FIRST} ORDER BY due_at LIMIT 100"
        return self._db.rows(sql, self._crawl_id, host)

    def hosts_with_pending(self, after: str, limit: int) -> list[str]:
        self.flush()
        sql = "SELECT host FROM hosts WHERE crawl_id = ? AND host > ? AND pending > 0"
        ours = holds_sql(self._shards)
        return self._db.column(f"{sql} AND {ours} ORDER BY host LIMIT ?", self._crawl_id, after, limit)

    def outside_below(self, host: str) -> list[Entry]:
        """The URLs outside the scope on a host and on the names below it."""
        self.flush()
        key = sort_key(host)
        sql = f"{_SELECT} AND outside_key >= ? AND outside_key < ?"
        return self._cache(self._ours(self._db.rows(sql, self._crawl_id, key, key + "~~")))

    def near(self, host: str, folder: str, *, outside: bool) -> list[Entry]:
        """The URLs in or outside the scope that may lie in a host's folder, under either scheme and at any port."""
        self.flush()
        sql = f"{_SELECT} AND state {'=' if outside else '!='} 'outside' AND {urls_between(self._db)}"
        name = f"[{host}]" if ":" in host else host
        rests = (folder.removesuffix("/") or "/", ":")
        starts = [f"{scheme}://{name}{rest}" for scheme in ("http", "https") for rest in rests]
        # The lower bound lies just before the start, which may be a URL itself.
        bounds = [(start[:-1] + chr(ord(start[-1]) - 1) + "\x7f", start + "\x7f") for start in starts]
        rows = [row for low, high in bounds for row in self._db.rows(sql, self._crawl_id, low, low, high, high)]
        return self._cache(self._ours(rows))

    def skipped_for(self, reason: str, detail: str) -> list[Entry]:
        self.flush()
        sql = f"{_SELECT} AND reason = ? AND detail = ?"
        return self._cache(self._ours(self._db.rows(sql, self._crawl_id, reason, detail)))

    def review_position(self) -> str | None:
        """The URL up to which all have been judged again, while that is under way."""
        sql = f"SELECT after_url FROM reviews WHERE crawl_id = ? AND {holds_sql(self._shards)}"
        return min(self._db.column(sql, self._crawl_id), default=None)

    def set_review_position(self, url: str | None) -> None:
        self._db.run(f"DELETE FROM reviews WHERE crawl_id = ? AND {holds_sql(self._shards)}", self._crawl_id)
        if url is not None:
            rows = [(self._crawl_id, shard, url) for shard in shards_in(self._shards)]
            self._db.insert("reviews", "crawl_id, shard, after_url", rows)

    def after(self, url: str, limit: int) -> tuple[list[Entry], str | None]:
        """Our entries among the next URLs in order, and where to go on from."""
        self.flush()
        rows = self._db.rows(
            f"{_SELECT} AND {urls_between(self._db)} LIMIT ?", self._crawl_id, url, url, "~", "~", limit
        )
        return self._cache(self._ours(rows)), rows[-1][2] if len(rows) == limit else None

    def flush(self) -> None:
        db, crawl_id = self._db, self._crawl_id
        if self._new:
            rows = list(map(astuple, self._new.values()))
            # Most new rows hold defaults from `state` on, and binding a value costs as much as storing it.
            db.insert("urls", _FIRST_COLUMNS, [row[:_DEFAULTED] for row in rows if row[_DEFAULTED:] == _DEFAULTS])
            db.insert("urls", _COLUMNS, [row for row in rows if row[_DEFAULTED:] != _DEFAULTS])
            self._new.clear()
        if self._changed:
            db.update(
                "urls", _CHANGING_COLUMNS, [(*astuple(each)[_FIXED:], each.id) for each in self._changed.values()]
            )
            self._changed.clear()
        if self._tally_changes:
            db.insert(
                "tallies",
                "crawl_id, state, reason, scheduler_id, count",
                [(crawl_id, *key, self._scheduler_id, change) for key, change in self._tally_changes.items() if change],
                "ON CONFLICT (crawl_id, state, reason, scheduler_id) "
                "DO UPDATE SET count = tallies.count + excluded.count",
            )
            pending, pages = self._pending_changes, self._page_changes
            db.insert(
                "hosts",
                "crawl_id, host, shard, pending, pages",
                [
                    (crawl_id, host, shard_of(host), pending.get(host, 0), pages.get(host, 0))
                    for host in {**pending, **pages}
                ],
                "ON CONFLICT (crawl_id, host) "
                "DO UPDATE SET pending = hosts.pending + excluded.pending, pages = hosts.pages + excluded.pages",
            )
            for changes in (self._tally_changes, pending, pages):
                changes.clear()

    def forget_cached(self) -> None:
        self.flush()
        self.cached.clear()
        self._absent.clear()
        self._pages.clear()

    def _ours(self, rows: list[Row]) -> list[Row]:
        return rows if self._shards == ALL_SHARDS else [row for row in rows if holds(self._shards, shard_of(row[3]))]

    def _cache(self, rows: list[Row]) -> list[Entry]:
        return [self.cached.setdefault(row[2], Entry(*row)) for row in rows]

    def _enter(self, entry: Entry, state: State, reason: str | None) -> None:
        entry.state, entry.reason = state, reason
        entry.outside_key = sort_key(entry.host) if state == "outside" else None
        self._count(entry, 1)
        if state == "pending":
            self.hosts_with_news.add(entry.host)

    def _count(self, entry: Entry, change: int) -> None:
        self.counts[entry.state] += change
        self._tally_changes[entry.state, entry.reason or ""] += change
        if entry.state == "pending":
            self._pending_changes[entry.host] += change
