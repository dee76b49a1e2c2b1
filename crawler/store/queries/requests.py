"""The optional part of one crawl's requests, behind a write-back cache, and the errbacks that are due."""

from collections.abc import Iterable
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from crawler.reasons import Reason
from crawler.request import RequestDetails
from crawler.store.database import Database, Row
from crawler.store.queries.urls import Entry
from crawler.store.shards import holds_sql, shard_of

_MAX_CACHED_BYTES = 32 * 2**20
_OVERHEAD_BYTES = 400

_encode = msgspec.msgpack.Encoder().encode

# Errbacks wait until nothing is pending: till then a failure may yet be taken back. Both read the row `crawls`.
NOTHING_PENDING = "(SELECT coalesce(sum(count), 0) FROM tallies WHERE crawl_id = crawls.id AND state = 'pending') = 0"
DUE_ERRBACKS = (
    "FROM errbacks JOIN urls ON urls.id = errbacks.url_id WHERE errbacks.crawl_id = crawls.id AND is_page = 0 "
    f"AND (urls.state = 'failed' OR reason = '{Reason.DISALLOWED}') "
    "AND (errbacks.recipe < crawls.recipe OR errbacks.round < urls.round)"
)


class Asked(NamedTuple):
    """A request, and where and when the spider gave it."""

    recipe: int
    round: int
    depth: int
    hops: int
    by: str
    """The URL whose page or redirect gave it."""
    details: RequestDetails

    def beats(self, other: "Asked") -> bool:
        """The later wins, and of two of one time the one nearer a seed."""
        return self[:2] > other[:2] or (self[:2] == other[:2] and self[2:5] < other[2:5])


_decode = msgspec.msgpack.Decoder(Asked).decode


def _with_meta(asked: Asked, meta: bytes) -> Asked:
    return asked if meta == asked.details.meta else asked._replace(details=replace(asked.details, meta=meta))


class RequestTable:
    """Only for URLs in the given shards, whose rows nobody else writes."""

    def __init__(self, db: Database, crawl_id: int, shards: int) -> None:
        self._db = db
        self._crawl_id = crawl_id
        self._shards = shards
        self._cached: dict[int, Asked | None] = {}
        self._cached_bytes = 0
        self._changed: dict[int, Asked] = {}
        self._errbacks: dict[int, int | None] = {}
        """The shard of each that a request has gained; None for one that it has lost."""
        self._dropped: dict[tuple[int, bytes], Row] = {}
        self._outdated: set[int] = set()

    def load(self, url_ids: Iterable[int]) -> None:
        if missing := [each for each in url_ids if each not in self._cached]:
            self._cached |= dict.fromkeys(missing)
            sql = "SELECT url_id, meta, asked FROM requests WHERE url_id IN"
            for url_id, meta, asked in self._db.rows_among(sql, among=missing):
                self._cache(url_id, _with_meta(_decode(asked), meta.encode()))

    def get(self, url_id: int) -> Asked | None:
        if url_id not in self._cached:
            self.load([url_id])
        return self._cached[url_id]

    def put(self, entry: Entry, asked: Asked) -> None:
        old = self.get(entry.id)
        if asked.details.errback != (old.details.errback if old else ""):
            self._errbacks[entry.id] = shard_of(entry.host) if asked.details.errback else None
        self._changed[entry.id] = asked
        self._cache(entry.id, asked)

    def drop(self, entry: Entry, asked: Asked) -> None:
        self._dropped[entry.id, asked.details.purpose] = asked.recipe, asked.by, asked.details.callback

    def outdate(self, url_id: int) -> None:
        """Have a page, or a failure, given to its callback again."""
        self._outdated.add(url_id)

    def due_errbacks(self, limit: int) -> list[str]:
        if not self._db.row(f"SELECT 1 FROM crawls WHERE id = ? AND {NOTHING_PENDING}", self._crawl_id):
            return []
        due = DUE_ERRBACKS.replace("FROM", "FROM crawls CROSS JOIN", 1)
        sql = f"SELECT url {due} AND crawls.id = ? AND {holds_sql(self._shards)} LIMIT ?"
        return self._db.column(sql, self._crawl_id, limit)

    def claim_errback(self, entry: Entry, recipe: int) -> bool:
        """Whether a result under this recipe is the first since the failure. It is then noted as called."""
        sql = (
            "UPDATE errbacks SET recipe = ?, round = ? WHERE crawl_id = ? AND url_id = ? AND (recipe < ? OR round < ?)"
        )
        return bool(self._db.run(sql, recipe, entry.round, self._crawl_id, entry.id, recipe, entry.round))

    def flush(self) -> None:
        """After the pages are written."""
        db, crawl_id = self._db, self._crawl_id
        db.insert(
            "requests",
            "url_id, recipe, round, purpose, meta, asked",
            [
                (url_id, *each[:2], each.details.purpose, each.details.meta.decode(), _encode(_with_meta(each, b"")))
                for url_id, each in self._changed.items()
            ],
            "ON CONFLICT (url_id) DO UPDATE SET "
            "recipe = excluded.recipe, round = excluded.round, purpose = excluded.purpose, "
            "meta = excluded.meta, asked = excluded.asked",
        )
        if self._dropped:
            db.insert(
                "dropped_requests",
                "crawl_id, url_id, purpose, recipe, asked_by, callback",
                [(crawl_id, *key, *rest) for key, rest in self._dropped.items()],
                "ON CONFLICT (crawl_id, url_id, purpose) DO UPDATE SET recipe = excluded.recipe "
                "WHERE excluded.recipe > dropped_requests.recipe",
            )
        if self._errbacks:
            db.rows_among("DELETE FROM errbacks WHERE crawl_id = ? AND url_id IN", crawl_id, among=[*self._errbacks])
            rows = [(crawl_id, url_id, shard, 0, 0) for url_id, shard in self._errbacks.items() if shard is not None]
            db.insert("errbacks", "crawl_id, url_id, shard, recipe, round", rows)
        if outdated := list(self._outdated):
            db.rows_among("UPDATE pages SET recipe = 0 WHERE url_id IN", among=outdated)
            db.rows_among("UPDATE errbacks SET recipe = 0 WHERE crawl_id = ? AND url_id IN", crawl_id, among=outdated)
        for gathered in (self._changed, self._dropped, self._errbacks, self._outdated):
            gathered.clear()
        if self._cached_bytes > _MAX_CACHED_BYTES:
            self._cached.clear()
            self._cached_bytes = 0

    def _cache(self, url_id: int, asked: Asked) -> None:
        self._cached[url_id] = asked
        self._cached_bytes += _OVERHEAD_BYTES + len(asked.details.body) + len(asked.details.meta)
