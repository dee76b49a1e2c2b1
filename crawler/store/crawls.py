"""Crawls, the steering that they share, and the scheduler's word on how things stand."""

import secrets
from typing import Literal

import msgspec
from msgspec import Struct

from crawler.errors import CrawlerError
from crawler.settings import CrawlOptions, Steering
from crawler.store.database import Database, Row


class NoSuchCrawl(CrawlerError):
    pass


class Crawl(Struct):
    id: int
    name: str
    key: int
    """Random, so that messages about another store's crawl of this name are not taken for ours."""
    round: int
    state: Literal["running", "paused", "cancelled"]
    options: CrawlOptions
    recipe: int
    review_from: str | None
    started_at: float
    finished_at: float | None


_SELECT = f"SELECT {', '.join(Crawl.__struct_fields__)} FROM crawls"


def all_crawls(db: Database) -> list[Crawl]:
    return [_crawl(row) for row in db.rows(f"{_SELECT} ORDER BY name")]


def find_crawl(db: Database, name: str) -> Crawl | None:
    row = db.row(f"{_SELECT} WHERE name = ?", name)
    return _crawl(row) if row else None


def name_by_key(db: Database, key: int) -> str | None:
    name: str | None = db.value("SELECT name FROM crawls WHERE key = ?", key)
    return name


def get_crawl(db: Database, name: str) -> Crawl:
    if crawl := find_crawl(db, name):
        return crawl
    names = db.column("SELECT name FROM crawls ORDER BY name LIMIT 20")
    hint = f"choose with --name among: {', '.join(names)}" if names else "start one with `crawler crawl URL`"
    raise NoSuchCrawl(f"the store {db.name} has no crawl named {name!r}: {hint}")


def create_crawl(db: Database, name: str, options: CrawlOptions, now: float) -> Crawl:
    crawl = Crawl(db.new_id(), name, secrets.randbits(53), 0, "running", options, 0, None, now, None)
    db.run("INSERT INTO crawls VALUES (?, ?, ?, 0, 'running', '{}', 0, NULL, ?, NULL)", crawl.id, name, crawl.key, now)
    save_options(db, crawl)
    return crawl


def save_options(db: Database, crawl: Crawl) -> None:
    options = msgspec.json.encode(crawl.options).decode()
    db.run("UPDATE crawls SET options = ?, recipe = ? WHERE id = ?", options, crawl.recipe, crawl.id)


def save_progress(db: Database, crawl: Crawl) -> None:
    db.run(
        "UPDATE crawls SET round = ?, state = ?, review_from = ?, finished_at = ? WHERE id = ?",
        *(crawl.round, crawl.state, crawl.review_from, crawl.finished_at, crawl.id),
    )


def _crawl(row: Row) -> Crawl:
    values = dict(zip(Crawl.__struct_fields__, row, strict=True))
    values["options"] = msgspec.json.decode(values["options"], type=CrawlOptions)
    return Crawl(**values)


def load_steering(db: Database) -> Steering:
    return msgspec.json.decode(db.meta("steering") or "{}", type=Steering)


def save_steering(db: Database, steering: Steering) -> None:
    db.set_meta("steering", msgspec.json.encode(steering).decode())


class HostNow(Struct):
    rate: float
    """Requests a second, lately."""
    limit: str
    """What holds the host back, in words."""


class ProxyNow(Struct):
    failures: int
    benched_until: float
    problem: str


class Live(Struct):
    """What only a running scheduler knows. It is written about once a second while there is work."""

    at: float = 0.0
    active_at: float = 0.0
    """The last time at which a request may have gone out."""
    running: bool = False
    embedded: bool = False
    warnings: list[str] = []
    hosts: dict[str, HostNow] = {}
    proxies: dict[str, ProxyNow] = {}
    """By masked URL."""


LIVE_EVERY_S = 3.0
"""Even an idle scheduler writes `Live` this often."""


def load_live(db: Database) -> Live:
    return msgspec.json.decode(db.meta("live") or "{}", type=Live)


def save_live(db: Database, live: Live) -> None:
    db.set_meta("live", msgspec.json.encode(live).decode())
