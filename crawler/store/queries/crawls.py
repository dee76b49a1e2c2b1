"""Crawls, the steering that they share, and the scheduler's word on how things stand."""

import secrets
import time
from typing import Literal

import msgspec
from msgspec import Struct

from crawler.commands import Visit
from crawler.errors import CrawlerError
from crawler.options import CrawlOptions
from crawler.settings import Steering
from crawler.store.database import Database, Row
from crawler.store.queries.outages import Wait, is_all_that_is_left
from crawler.store.queries.requests import DUE_ERRBACKS, NOTHING_PENDING


class NoSuchCrawl(CrawlerError):
    """The store has no crawl of that name."""


class CrawlRecord(Struct):
    """A row of `crawls`."""

    id: int
    name: str
    key: int
    """Random, so that messages about another store's crawl of this name are not taken for ours."""
    options: CrawlOptions
    started_at: float
    state: Literal["running", "paused", "cancelled", "deleted"] = "running"
    recipe: int = 0
    finished_at: float | None = None
    round: int = 0
    round_at: float = 0.0
    recrawl: Visit | None = None
    """Set while one is under way, or cancelled."""
    every_s: float | None = None
    cron: str | None = None
    repeat_visit: Visit = "due"
    paused_by: Literal["max-time", "disk"] | None = None
    """Unless the user paused it."""
    deadline_at: float | None = None
    worked_s: float = 0.0
    """Since `timed_round` began and before `working_since`, without the time spent finished or paused."""
    working_since: float | None = None
    timed_round: int = 0

    def keep_time(self, now: float) -> None:
        """Start or stop the stopwatch, as the crawl's state asks."""
        if self.working_since is not None:
            self.worked_s += max(0.0, now - self.working_since)
        self.working_since = now if self.finished_at is None and self.state != "paused" else None

    def patience_s(self, embedded: bool) -> float:
        """A crawl that paused itself has stopped."""
        return 0.0 if self.paused_by else self.options.patience_s(embedded)

    @property
    def round_budget(self) -> int | None:
        """How many pages the recrawl under way may add. It stands in for the crawl's page limits."""
        return self.options.max_new_pages if self.recrawl else None

    @property
    def limits_pages(self) -> bool:
        return self.options.max_pages is not None or self.round_budget is not None


_FIELDS = CrawlRecord.__struct_fields__
_SELECT = f"SELECT {', '.join(_FIELDS)} FROM crawls"
_NO_MESSAGES = "NOT EXISTS (SELECT 1 FROM shard_messages WHERE crawl_key = crawls.key)"


def all_crawls(db: Database) -> list[CrawlRecord]:
    return _select(db, "state != 'deleted' ORDER BY name")


def find_crawl(db: Database, name: str) -> CrawlRecord | None:
    return next(iter(_select(db, "name = ?", name)), None)


def crawl_by_key(db: Database, key: int) -> CrawlRecord | None:
    return next(iter(_select(db, "key = ?", key)), None)


def get_crawl(db: Database, name: str) -> CrawlRecord:
    if crawl := find_crawl(db, name):
        return crawl
    names = [crawl.name for crawl in all_crawls(db)[:20]]
    hint = f"choose with --name among: {', '.join(names)}" if names else "start one with `crawler crawl URL`"
    raise NoSuchCrawl(f"the store {db.name} has no crawl named {name!r}: {hint}")


def crawls_out_of_work(db: Database) -> list[CrawlRecord]:
    """One statement sees one state of the store, and work passes between these places only within a transaction."""
    return _select(
        db,
        f"finished_at IS NULL AND state != 'deleted' AND {_NO_MESSAGES} "
        f"AND CASE WHEN {NOTHING_PENDING} THEN NOT EXISTS (SELECT 1 {DUE_ERRBACKS}) ELSE false END "
        "AND NOT EXISTS (SELECT 1 FROM reviews WHERE crawl_id = crawls.id) "
        "AND NOT EXISTS (SELECT 1 FROM pages WHERE crawl_id = crawls.id AND recipe < crawls.recipe)",
    )


def crawls_due_again(db: Database, now: float) -> list[CrawlRecord]:
    """Also one whose round began in the future, by a clock that has been set back since."""
    due = _select(db, "state = 'running' AND (round_at + every_s <= ? OR round_at - every_s > ?)", now, now)
    return [crawl for crawl in due if is_between_rounds(db, crawl)]


def is_between_rounds(db: Database, crawl: CrawlRecord) -> bool:
    """A site that is away does not keep the others from their next round."""
    return crawl.finished_at is not None or is_all_that_is_left(db, crawl.id)


def unfinished_crawls(db: Database) -> list[CrawlRecord]:
    return _select(db, "finished_at IS NULL AND state IN ('running', 'paused')")


def crawls_to_purge(db: Database) -> list[CrawlRecord]:
    """Deleted, and every scheduler knows."""
    return _select(db, f"state = 'deleted' AND {_NO_MESSAGES}")


def has_leftovers(db: Database, name: str) -> bool:
    return any(crawl.name.endswith(f"/{name}") for crawl in _select(db, "state = 'deleted'"))


def create_crawl(db: Database, name: str, options: CrawlOptions, now: float) -> CrawlRecord:
    crawl = CrawlRecord(db.new_id(), name, secrets.randbits(53), options, now, round_at=now)
    db.insert("crawls", ", ".join(_FIELDS), [_row(crawl)])
    return crawl


def save_crawl(db: Database, crawl: CrawlRecord) -> None:
    db.run(f"UPDATE crawls SET {' = ?, '.join(_FIELDS[1:])} = ? WHERE id = ?", *_row(crawl)[1:], crawl.id)


def _select(db: Database, where: str, *values: object) -> list[CrawlRecord]:
    found = []
    for row in db.rows(f"{_SELECT} WHERE {where}", *values):
        fields = dict(zip(_FIELDS, row, strict=True))
        fields["options"] = msgspec.json.decode(fields["options"], type=CrawlOptions)
        found.append(CrawlRecord(**fields))
    return found


def _row(crawl: CrawlRecord) -> Row:
    options = msgspec.json.encode(crawl.options).decode()
    return tuple(options if name == "options" else getattr(crawl, name) for name in _FIELDS)


def load_steering(db: Database) -> Steering:
    return msgspec.json.decode(db.meta("steering") or "{}", type=Steering)


def save_steering(db: Database, steering: Steering) -> None:
    db.set_meta("steering", msgspec.json.encode(steering).decode())


class HostNow(Struct):
    """How a busy host stands."""

    rate: float
    """Requests a second, lately."""
    limit: str
    """What holds the host back, in words."""


class ProxyNow(Struct):
    """How a proxy has been doing."""

    failures: int
    benched_until: float
    problem: str


class Stall(Struct):
    """How far a scheduler is from having work in one crawl."""

    idle_since: float | None
    """None while it has some."""
    waits: list[Wait]


class Live(Struct):
    """What only a running scheduler knows. It is written about once a second while there is work."""

    at: float = 0.0
    active_at: float = 0.0
    """The last time at which a request may have gone out."""
    running: bool = False
    embedded: bool = False
    only: list[str] | None = None
    """The crawls that it works on, unless that is all."""
    warnings: list[str] = []
    """Those that hold for every crawl that it works on."""
    crawl_warnings: dict[str, list[str]] = {}
    """By the crawl's name."""
    hosts: dict[str, HostNow] = {}
    proxies: dict[str, ProxyNow] = {}
    """By masked URL."""
    stalls: dict[str, Stall] = {}
    """By the name of each unfinished crawl."""

    def works_on(self, crawl: str) -> bool:
        return self.running and (self.only is None or crawl in self.only)

    def warnings_of(self, crawl: str) -> list[str]:
        found = [*self.warnings, *self.crawl_warnings.get(crawl, ())] if self.works_on(crawl) else []
        return list(dict.fromkeys(found))


LIVE_EVERY_S = 3.0
"""Even an idle scheduler writes `Live` this often."""


def load_live(db: Database, now: float | None = None) -> Live:
    """The word of all the schedulers together. One that has been silent for long counts as stopped."""
    whole, now = Live(), now or time.time()
    last_words: dict[str, Stall] = {}
    for text in db.column("SELECT value FROM meta WHERE key > 'live ' AND key < 'live!' ORDER BY key"):
        part = msgspec.json.decode(text, type=Live)
        whole.at = max(whole.at, part.at)
        # One that did not sign off may have sent requests after its last word.
        whole.active_at = max(whole.active_at, part.active_at and part.active_at + part.running * LIVE_EVERY_S)
        if part.running and abs(now - part.at) < 3 * LIVE_EVERY_S:
            whole.running, whole.embedded, whole.only = True, part.embedded, part.only
            whole.warnings += [warning for warning in part.warnings if warning not in whole.warnings]
            for name, warnings in part.crawl_warnings.items():
                whole.crawl_warnings.setdefault(name, []).extend(warnings)
            whole.hosts |= part.hosts
            whole.proxies |= part.proxies
            for name, stall in part.stalls.items():
                other = whole.stalls.get(name, Stall(stall.idle_since, []))
                idle_since = stall.idle_since and other.idle_since and max(stall.idle_since, other.idle_since)
                whole.stalls[name] = Stall(idle_since, other.waits + stall.waits)
        elif not part.running:
            last_words |= part.stalls
            whole.proxies = part.proxies | whole.proxies
    if not whole.running:
        whole.stalls = last_words
    return whole


def save_live(db: Database, scheduler_id: int, live: Live) -> None:
    db.set_meta(f"live {scheduler_id}", msgspec.json.encode(live).decode())


def has_crawls(db: Database) -> bool:
    return db.has_table("crawls") and db.row("SELECT 1 FROM crawls LIMIT 1") is not None
