"""What a crawl knows of one scheme, host and port: its robots.txt, and whether it still answers."""

import math
from collections import OrderedDict

from msgspec import Struct
from msgspec.structs import replace

from crawler.messages import REDIRECT_STATUSES, Outcome
from crawler.reasons import Fault, Reason
from crawler.schedule.frontier.graph import Frontier
from crawler.schedule.frontier.outcomes import Refusal, refusal_for
from crawler.schedule.politeness.pace import backoff_s
from crawler.store.database import Database
from crawler.store.queries import sites
from crawler.web.robots import MAX_ROBOTS_HOPS, Robots
from crawler.web.urls import host_of, redirect_target

ROBOTS_FRESH_S = 86400.0
REFUSAL_S = 600.0
GIVE_UP_FAILURES = 10

_STALE_ROBOTS_S = 3600.0
_MAX_CACHED_ROBOTS_BYTES = 4 * 2**20
_NO_RULES = Robots(b"")


class Origin(Struct, gc=False):
    """One scheme, host and port, as one crawl knows it."""

    name: str
    robots_until: float | None = None
    """None until the store has been asked."""
    crawl_delay_s: float = 0.0
    round: int = 0
    asking: bool = False
    ask_again_at: float = math.inf
    """For a fetch that went to another scheduler, which may die with it."""
    failures: float = 0
    failing_since: float = 0.0
    _refusal: Refusal | None = None
    _refused_until: float = 0.0
    _pardons: int = 0

    def refusal(self, frontier: Frontier, now: float) -> Refusal | None:
        """Why none of the origin's URLs is fetched for now."""
        return self._refusal if now < self._refused_until and self._pardons == frontier.pardons else None

    def refuse(self, refusal: Refusal, frontier: Frontier, now: float) -> None:
        self._refusal, self._refused_until, self._pardons = refusal, now + REFUSAL_S, frontier.pardons
        self.failures = 0

    def note(self, outcome: Outcome, frontier: Frontier, now: float) -> None:
        """Give the origin up once it has done nothing but fail for as long as one URL's tries could take."""
        if not outcome.transient:
            self.failures = 0
            return
        if not self.failures:
            self.failing_since = now
        self.failures += 0.25 if outcome.asks_for_rest else 1
        options = frontier.crawl.options
        if self.failures >= GIVE_UP_FAILURES and now - self.failing_since >= options.timeout * (options.retries + 1):
            last = outcome.fault or Reason.HTTP.of(outcome.status)
            self.refuse(
                Refusal("failed", Reason.HOST_GIVEN_UP, f"every request failed, the last with: {last}"), frontier, now
            )


class RobotsFetch(Struct, eq=False):
    """A request for an origin's robots.txt. It waits its turn at the host of `url`, where a redirect may have led."""

    frontier: Frontier
    origin: Origin
    url: str
    impatient: bool
    """The origin is only a guess at a bare seed's scheme."""
    hops: int = 0
    failures: int = 0
    due_at: float = 0.0

    @property
    def home(self) -> str:
        return host_of(self.origin.name + "/")

    def after(self, outcome: Outcome, now: float) -> "RobotsFetch | None":
        """The request that must follow, unless this outcome is the last word."""
        redirected = outcome.status in REDIRECT_STATUSES and outcome.location and self.hops < MAX_ROBOTS_HOPS
        if redirected and (target := redirect_target(self.url, outcome.location or b"")):
            return replace(self, url=target, hops=self.hops + 1)
        worth_retrying = outcome.transient and not (self.impatient and outcome.fault is Fault.CONNECT)
        if worth_retrying and self.failures < self.frontier.crawl.options.retries:
            return replace(self, failures=self.failures + 1, due_at=now + backoff_s(self.failures + 1))
        return None


class RobotsCache:
    """RFC 9309. Files live in the store, and the most used are kept parsed."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._parsed: OrderedDict[tuple[int, str], tuple[Robots, int]] = OrderedDict()
        self._parsed_bytes = 0

    def rules(self, frontier: Frontier, origin: Origin, now: float) -> Robots | None:
        """The origin's rules, or none if they must be fetched first."""
        key = frontier.crawl.id, origin.name
        if origin.round != frontier.crawl.round:
            origin.round, origin.robots_until = frontier.crawl.round, None
        if origin.robots_until is not None and now >= origin.robots_until:
            return None
        if origin.robots_until is not None and key in self._parsed:
            self._parsed.move_to_end(key)
            return self._parsed[key][0]
        fetched_at, body = sites.load_robots(self._db, *key) or (-ROBOTS_FRESH_S, b"")
        if origin.robots_until is None:
            # A recrawl reads it anew.
            origin.robots_until = fetched_at + ROBOTS_FRESH_S if fetched_at >= frontier.crawl.round_at else 0.0
        if now >= origin.robots_until:
            return None
        robots = self._parse(key, body)
        origin.crawl_delay_s = robots.crawl_delay_s
        return robots

    def settle(self, fetch: RobotsFetch, outcome: Outcome, now: float) -> None:
        frontier, origin = fetch.frontier, fetch.origin
        if outcome.fault or outcome.transient or outcome.status >= 500:
            self._unreachable(fetch, outcome, now)
        else:
            # §2.3.1.3: any other answer than 2xx means that there are no rules.
            key = frontier.crawl.id, origin.name
            sites.save_robots(self._db, *key, now, outcome.robots)
            origin.crawl_delay_s = self._parse(key, outcome.robots).crawl_delay_s
            origin.robots_until, origin.round = now + ROBOTS_FRESH_S, frontier.crawl.round

    def _unreachable(self, fetch: RobotsFetch, outcome: Outcome, now: float) -> None:
        frontier, origin, fault = fetch.frontier, fetch.origin, outcome.fault
        if fault is Fault.PRIVATE_ADDRESS and not fetch.hops:
            origin.refuse(refusal_for(fault, outcome.detail), frontier, now)
        elif frontier.crawl.options.ignore_robots or sites.load_robots(self._db, frontier.crawl.id, origin.name):
            # §2.4: an old copy may serve while the file is unreachable.
            origin.robots_until = now + _STALE_ROBOTS_S
        else:
            reason = Reason.ROBOTS_UNREACHABLE.of(fault)
            detail = outcome.detail if fault else Reason.HTTP.of(outcome.status)
            origin.refuse(refusal_for(fault, detail, reason), frontier, now)

    def _parse(self, key: tuple[int, str], body: bytes) -> Robots:
        robots, size = Robots(body) if body else _NO_RULES, len(body) + 100
        self._parsed_bytes += size - self._parsed.pop(key, (robots, 0))[1]
        self._parsed[key] = robots, size
        while self._parsed_bytes > _MAX_CACHED_ROBOTS_BYTES:
            self._parsed_bytes -= self._parsed.popitem(last=False)[1][1]
        return robots
