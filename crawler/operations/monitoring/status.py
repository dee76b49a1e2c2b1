"""How a crawl stands."""

import time
from collections import Counter

from msgspec import Struct

from crawler.reasons import YIELD_TRAPS
from crawler.store.database import Database
from crawler.store.queries import inbox, outages, reports
from crawler.store.queries.crawls import CrawlRecord, Live, Stall, get_crawl, load_live
from crawler.store.queries.outages import Wait
from crawler.store.queries.pages import count_shells
from crawler.store.queries.urls import read_tallies

MAX_WAITS = 100
_SHOWN_TRAPS = 20


class HostStatus(Struct):
    """How one host of a crawl stands."""

    host: str
    backlog: int
    pages: int
    rate: float
    """Requests a second, lately."""
    limit: str
    """What holds the host back now."""


class ReasonCount(Struct):
    """How many of a crawl's URLs have one reason."""

    state: str
    reason: str
    count: int


class CutTrap(Struct):
    """An endless series of URLs that the crawl has stopped following."""

    pattern: str
    """As `--not-a-trap` takes it."""
    reason: str
    skipped: int
    example: str


class Status(Struct):
    """`discovered` = `fetched` + `failed` + `skipped` + `pending`."""

    name: str
    state: str = "not started"
    """`running`, `paused`, `cancelled`, `finished`, or `stopped` when unfinished with no scheduler or no patience."""
    finished: bool = False
    discovered: int = 0
    fetched: int = 0
    failed: int = 0
    skipped: int = 0
    pending: int = 0
    pages: int = 0
    out_of_scope: int = 0
    script_shells: int = 0
    """Pages that are all but empty until a browser runs their scripts."""
    reasons: list[ReasonCount] = []
    warnings: list[str] = []
    hosts: list[HostStatus] = []
    """Those with the longest backlogs."""
    started_at: float | None = None
    round_started_at: float | None = None
    """When the last recrawl started, or else the crawl."""
    finished_at: float | None = None
    traps: list[CutTrap] = []
    """Those with the most URLs."""
    waiting: list[Wait] = []
    """What pending URLs wait for. Of the sites, those with the most."""
    sites_away: int = 0
    sites_blocked: int = 0
    waiting_since: float | None = None
    """Set while waiting is all that is left to do."""
    out_of_patience: bool = False
    """The service has waited for longer than the crawl's patience. It still looks in, and goes on when it can."""
    worked_s: float = 0.0
    """Before `working_since`, and not while finished or paused. A recrawl, unless of failures, starts it anew."""
    working_since: float | None = None
    next_round_at: float | None = None
    """Set if the crawl repeats."""


def status(db: Database, name: str, *, hosts: int = 20) -> Status:
    with db.snapshot():
        crawl, live = get_crawl(db, name), load_live(db)
        tallies = read_tallies(db, crawl.id)
        finished = crawl.finished_at is not None and not inbox.holds_command_for(db, name)
        traps = [
            CutTrap(pattern, reason, count, example)
            for _, reason, _ in tallies
            if hosts and reason in YIELD_TRAPS
            for pattern, count, example in reports.details_of_reason(db, crawl.id, reason, _SHOWN_TRAPS)
        ]
        stall = live.stalls.get(name, Stall(None, []))
        waits = [] if finished else outages.waits_of(db, crawl, stall.waits, MAX_WAITS)
        sites = {} if finished else outages.count_by_kind(db, crawl.id)
        shells = count_shells(db, crawl.id)
        busiest = (
            [host_status(crawl, live, *row) for row in reports.busiest_hosts(db, crawl.id, hosts)] if hosts else []
        )
    counts: Counter[str] = Counter()
    for state, _, count in tallies:
        counts[state] += count
    fetched, failed, skipped, pending = (counts[state] for state in ("fetched", "failed", "skipped", "pending"))
    since = stall.idle_since if waits and live.works_on(name) else None
    impatient = since is not None and not live.embedded and time.time() - since >= crawl.patience_s(False)
    return Status(
        name,
        "stopped" if impatient and crawl.state == "running" else _state(crawl, finished, live),
        finished,
        discovered=fetched + failed + skipped + pending,
        fetched=fetched,
        failed=failed,
        skipped=skipped,
        pending=pending,
        pages=counts["page"],
        out_of_scope=counts["outside"],
        script_shells=shells,
        reasons=[ReasonCount(*tally) for tally in sorted(tallies, key=lambda tally: (-tally[2], tally[1])) if tally[1]],
        warnings=[] if finished else live.warnings_of(name),
        hosts=busiest,
        traps=traps,
        started_at=crawl.started_at,
        round_started_at=crawl.round_at,
        finished_at=crawl.finished_at if finished else None,
        waiting=waits,
        sites_away=sites.get("away", 0),
        sites_blocked=sites.get("blocked", 0),
        waiting_since=since,
        out_of_patience=impatient,
        worked_s=crawl.worked_s,
        working_since=crawl.working_since,
        next_round_at=crawl.round_at + crawl.every_s if crawl.every_s else None,
    )


def example_of(db: Database, name: str, reason: str) -> tuple[str, str | None] | None:
    """One URL that has the reason, and the detail."""
    return reports.first_with_reason(db, get_crawl(db, name).id, reason)


def _state(crawl: CrawlRecord, finished: bool, live: Live) -> str:
    if crawl.state == "cancelled" or (not finished and crawl.state == "paused"):
        return crawl.state
    return "finished" if finished else "running" if live.works_on(crawl.name) else "stopped"


def host_status(crawl: CrawlRecord, live: Live, host: str, backlog: int, pages: int) -> HostStatus:
    now = live.hosts.get(host)
    if not backlog:
        limit = "nothing to fetch"
    elif crawl.state != "running":
        limit = crawl.state
    elif not live.works_on(crawl.name):
        limit = "no scheduler is running"
    else:
        limit = now.limit if now else "waiting its turn"
    return HostStatus(host, backlog, pages, now.rate if now and backlog else 0.0, limit)
