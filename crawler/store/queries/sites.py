"""What a crawl keeps about sites: its seeds, its scope, robots.txt files, cookies, and hosts that asked for a rest."""

import hashlib
from collections.abc import Iterable, Sequence
from typing import Literal

import msgspec

from crawler.messages import Seed
from crawler.store.database import Database
from crawler.web.hosts import without_www
from crawler.web.urls import host_of

ScopeKind = Literal["seed", "domain", "moved"]


def add_seeds(db: Database, crawl_id: int, seeds: Iterable[Seed]) -> None:
    """A line that is already there, cell for cell, is left out."""
    rows = []
    for seed in seeds:
        columns = msgspec.json.encode(seed.columns).decode() if seed.columns else None
        digest = hashlib.sha256(f"{seed.url or seed.text}\n{columns}".encode()).digest()[:16]
        text, problem = seed.text.replace("\0", ""), seed.problem.replace("\0", "")
        rows.append((digest, db.new_id(), crawl_id, text, seed.url, columns, problem or None))
    db.insert("seeds", "digest, id, crawl_id, seed, url, columns, problem", rows, "ON CONFLICT DO NOTHING")


def add_scopes(db: Database, crawl_id: int, roots: Iterable[tuple[str, ScopeKind, str]]) -> None:
    rows = [(crawl_id, *root) for root in roots]
    db.insert("scopes", "crawl_id, site, kind, folder", rows, "ON CONFLICT DO NOTHING")


def drop_moved_scope(db: Database, crawl_id: int, site: str) -> bool:
    return db.run("DELETE FROM scopes WHERE crawl_id = ? AND site = ? AND kind = 'moved'", crawl_id, site) > 0


def is_moved_to(db: Database, crawl_id: int, site: str) -> bool:
    """Whether a seed, or a redirect of one on another site, leads there."""
    sql = "SELECT host, found_on, redirect FROM urls WHERE crawl_id = ? AND depth = 0 AND redirect LIKE ?"
    rows = db.rows(sql, crawl_id, f"%{site}%")
    return any(
        without_www(host_of(target)) == site and (not found_on or without_www(host) != site)
        for host, found_on, target in rows
    )


def scope_folders(db: Database, crawl_id: int, site: str, kind: ScopeKind, limit: int = 2**31) -> list[str]:
    sql = "SELECT folder FROM scopes WHERE crawl_id = ? AND site = ? AND kind = ? LIMIT ?"
    return db.column(sql, crawl_id, site, kind, limit)


def load_robots(db: Database, crawl_id: int, origin: str) -> tuple[float, bytes] | None:
    return db.row("SELECT fetched_at, body FROM robots WHERE crawl_id = ? AND origin = ?", crawl_id, origin)


def save_robots(db: Database, crawl_id: int, origin: str, fetched_at: float, body: bytes) -> None:
    db.run(
        "INSERT INTO robots VALUES (?, ?, ?, ?) ON CONFLICT (crawl_id, origin) "
        "DO UPDATE SET fetched_at = excluded.fetched_at, body = excluded.body",
        *(crawl_id, origin, fetched_at, body),
    )


def has_cookies(db: Database, crawl_id: int) -> bool:
    return db.row("SELECT 1 FROM cookies WHERE crawl_id = ? LIMIT 1", crawl_id) is not None


def load_cookies(db: Database, crawl_id: int, site: str) -> tuple[float, str] | None:
    return db.row("SELECT saved_at, jar FROM cookies WHERE crawl_id = ? AND site = ?", crawl_id, site)


def save_cookies(db: Database, crawl_id: int, site: str, saved_at: float, jar: str) -> None:
    db.run(
        "INSERT INTO cookies VALUES (?, ?, ?, ?) ON CONFLICT (crawl_id, site) "
        "DO UPDATE SET saved_at = excluded.saved_at, jar = excluded.jar",
        *(crawl_id, site, saved_at, jar),
    )


def load_rests(db: Database, now: float) -> Sequence[tuple[str, float]]:
    return db.rows("SELECT host, until FROM rests WHERE until > ?", now)


def save_rest(db: Database, host: str, until: float) -> None:
    db.run("INSERT INTO rests VALUES (?, ?) ON CONFLICT (host) DO UPDATE SET until = excluded.until", host, until)
