"""What a crawl knows of one scheme, host and port: its robots.txt, and whether it still answers."""

import math
import re
import socket
from collections import OrderedDict
from collections.abc import Callable
from functools import lru_cache

from msgspec import Struct, field
from msgspec.structs import replace

from crawler.messages import REDIRECT_STATUSES, Outcome
from crawler.reasons import Fault, Reason
from crawler.schedule.frontier.graph import Frontier
from crawler.schedule.frontier.outcomes import Refusal, refusal_for
from crawler.schedule.health.site import SiteHealth
from crawler.schedule.politeness.pace import Clock, backoff_s
from crawler.store.database import Database
from crawler.store.queries import sites
from crawler.web.robots import MAX_ROBOTS_HOPS, Robots
from crawler.web.urls import host_of, redirect_target

ROBOTS_FRESH_S = 86400.0
REFUSAL_S = 600.0
GIVE_UP_FAILURES = 10

_STALE_ROBOTS_S = 3600.0
_GIVE_UP_S = 20.0
_CHALLENGES_IN_A_CHECK = 3
_FIRST_CONNECT_S = (2.0, 5.0)
"""The deadlines of the two tries at a first contact. In them the kernel sends five SYNs, so a lost one does no harm."""
_NO_SUCH_NAME = f"[Errno {socket.EAI_NONAME}]"
_USUAL_TIMEOUT_S = 30.0
_SMALL_ROBOTS_BYTES = 1500
_MAX_CACHED_ROBOTS_BYTES = 8 * 2**20

_parse_small = lru_cache(maxsize=1000)(Robots)
"""Many sites have the same file."""
_has_rules = re.compile(rb"^[^<\r\n]{0,20}(?:user.?agent|allow|sitemap)\s*:", re.IGNORECASE | re.MULTILINE).search


class Origin(Struct):
    """One scheme, host and port, as one crawl knows it."""

    name: str
    health: SiteHealth = field(default_factory=SiteHealth)
    robots_until: float | None = None
    """None until the store has been asked."""
    robots: Robots | None = None
    """If the file is small. A large one is in the cache, or in the store."""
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

    @property
    def host(self) -> str:
        return host_of(self.name + "/")

    @property
    def busy(self) -> bool:
        return self.asking or bool(self.health.held)

    def refusal(self, frontier: Frontier, now: float) -> Refusal | None:
        """Why none of the origin's URLs is fetched for now."""
        return self._refusal if now < self._refused_until and self._pardons == frontier.pardons else None

    def refuse(self, refusal: Refusal, frontier: Frontier, now: float) -> None:
        self._refusal, self._refused_until, self._pardons = refusal, now + REFUSAL_S, frontier.pardons
        self.failures = 0

    def note(self, outcome: Outcome, frontier: Frontier, now: float) -> None:
        """For an origin that has never given a page: give it up once it has done nothing but fail for a while."""
        if not outcome.transient:
            self.failures = 0
            return
        if not self.failures:
            self.failing_since = now
        self.failures += 0.25 if outcome.asks_for_rest else 1
        tries_s = frontier.crawl.options.timeout * (frontier.crawl.options.retries + 1)
        is_hopeless = self.failures >= GIVE_UP_FAILURES and now - self.failing_since >= min(_GIVE_UP_S, tries_s)
        if is_hopeless or (outcome.turns_check_away and self.failures >= _CHALLENGES_IN_A_CHECK):
            reason = Fault.BLOCKED if outcome.fault is Fault.BLOCKED else Reason.HOST_GIVEN_UP
            last = outcome.fault or Reason.HTTP.of(outcome.status)
            self.refuse(Refusal("failed", reason, f"every request failed, the last with: {last}"), frontier, now)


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
    first_contact: bool = False
    """The crawl has never had an answer from the origin."""
    overlaps: bool = False
    """The host has been silent, so its other scheme may be tried while this waits for a connection."""
    probe: "tuple[tuple[str, str] | None, Callable[[Outcome, float], None]] | None" = None
    """If it only shows whether a route works: that route, and who wants to know."""

    @property
    def home(self) -> str:
        return self.origin.host

    @property
    def connect_s(self) -> float | None:
        """A user who raises the timeout has a slow network, so these grow with it."""
        if not self.first_contact or self.hops:
            return None
        options = self.frontier.crawl.options
        is_last = self.failures > 0 or not options.retries
        return _FIRST_CONNECT_S[is_last] * max(1.0, options.timeout / _USUAL_TIMEOUT_S)

    def after(self, outcome: Outcome, now: float, *, waited: bool) -> "RobotsFetch | None":
        """The request that must follow, unless this outcome is the last word. It `waited` if it met a deadline."""
        redirected = outcome.status in REDIRECT_STATUSES and outcome.location and self.hops < MAX_ROBOTS_HOPS
        if redirected and (target := redirect_target(self.url, outcome.location or b"")):
            return replace(self, url=target, hops=self.hops + 1, overlaps=False)
        retries = self.frontier.crawl.options.retries
        unanswered = self.first_contact and not (self.hops or outcome.status)
        # A resolver that has no answer may yet get one. One that says that there is no such name has had it.
        is_quick = outcome.detail.startswith(_NO_SUCH_NAME) if outcome.fault is Fault.DNS else self.impatient
        if unanswered and (waited or is_quick):
            retries = min(retries, 1)
        if not outcome.transient or self.failures >= retries:
            return None
        overlaps = unanswered and waited
        due_at = now if overlaps else now + backoff_s(self.failures + 1)
        return replace(self, failures=self.failures + 1, due_at=due_at, overlaps=overlaps)


class RobotsCache:
    """RFC 9309. Files live in the store. Small ones are kept parsed with their origin, and the most used large ones."""

    def __init__(self, db: Database, clock: Clock) -> None:
        self._db = db
        self._clock = clock
        self._parsed: OrderedDict[tuple[int, str], tuple[Robots, int]] = OrderedDict()
        self._parsed_bytes = 0

    def rules(self, frontier: Frontier, origin: Origin, now: float) -> Robots | None:
        """The origin's rules, or none if they must be fetched first."""
        if origin.round != frontier.crawl.round or origin.robots_until is None:
            origin.round, origin.robots_until = frontier.crawl.round, 0.0
            stored = sites.load_robots(self._db, frontier.crawl.id, origin.name)
            # A recrawl reads it anew.
            if stored and frontier.crawl.round_at <= stored[0] <= self._clock.date(now):
                origin.robots_until = stored[0] - self._clock.skew_s + ROBOTS_FRESH_S
            if stored:
                self._parse(frontier, origin, stored[1])
        return None if now >= origin.robots_until else self.known_rules(frontier, origin) or _parse_small(b"")

    def known_rules(self, frontier: Frontier, origin: Origin) -> Robots | None:
        """The last that were read, however old."""
        if origin.robots:
            return origin.robots
        if (key := (frontier.crawl.id, origin.name)) in self._parsed:
            self._parsed.move_to_end(key)
            return self._parsed[key][0]
        stored = sites.load_robots(self._db, *key)
        return self._parse(frontier, origin, stored[1]) if stored else None

    def would_lift(self, fetch: RobotsFetch, outcome: Outcome) -> bool:
        """Whether the answer is no robots.txt, where the site had one."""
        if fetch.first_contact or _has_rules(outcome.robots):
            return False
        stored = sites.load_robots(self._db, fetch.frontier.crawl.id, fetch.origin.name)
        return stored is not None and stored[1] != outcome.robots and bool(_has_rules(stored[1]))

    def save(self, fetch: RobotsFetch, outcome: Outcome, now: float) -> None:
        """§2.3.1.3: any other answer than 2xx means that there are no rules."""
        frontier, origin = fetch.frontier, fetch.origin
        sites.save_robots(self._db, frontier.crawl.id, origin.name, self._clock.date(now), outcome.robots)
        self._parse(frontier, origin, outcome.robots)
        origin.robots_until, origin.round = now + ROBOTS_FRESH_S, frontier.crawl.round

    def do_without(self, fetch: RobotsFetch, outcome: Outcome, now: float) -> None:
        """The file could not be read."""
        frontier, origin, fault = fetch.frontier, fetch.origin, outcome.fault
        if fault is Fault.PRIVATE_ADDRESS and not fetch.hops:
            origin.refuse(refusal_for(fault, outcome.detail), frontier, now)
        elif frontier.crawl.options.ignore_robots or self.known_rules(frontier, origin):
            # §2.4: an old copy may serve while the file is unreachable.
            origin.robots_until, origin.round = now + _STALE_ROBOTS_S, frontier.crawl.round
        else:
            reason = None if fault is Fault.BLOCKED else Reason.ROBOTS_UNREACHABLE.of(fault)
            detail = outcome.detail if fault else Reason.HTTP.of(outcome.status)
            origin.refuse(refusal_for(fault, detail, reason), frontier, now)

    def _parse(self, frontier: Frontier, origin: Origin, body: bytes) -> Robots:
        key, is_small = (frontier.crawl.id, origin.name), len(body) <= _SMALL_ROBOTS_BYTES
        robots = _parse_small(body) if is_small else Robots(body)
        origin.robots, origin.crawl_delay_s = robots if is_small else None, robots.crawl_delay_s
        self._parsed_bytes -= self._parsed.pop(key, (robots, 0))[1]
        if not is_small:
            self._parsed[key] = robots, len(body)
            self._parsed_bytes += len(body)
        while self._parsed_bytes > _MAX_CACHED_ROBOTS_BYTES:
            self._parsed_bytes -= self._parsed.popitem(last=False)[1][1]
        return robots
