"""The hosts being worked on, in a heap by the time each is next worth a look. The rest wait in the store."""

import heapq
import math
from collections.abc import Collection, Iterator
from itertools import islice

from msgspec import Struct, field

from crawler.schedule.frontier.graph import Frontier
from crawler.schedule.health.site import SiteHealth
from crawler.schedule.politeness.pace import Clock, Pace
from crawler.schedule.politeness.robots import Origin, RobotsFetch
from crawler.web.hosts import twin_of

MAX_HOSTS = 10_000
NEVER = math.inf

_KEEP_IDLE_S = 30.0
_FLOOD_HOSTS = 2000


class Lane(Struct, eq=False):
    """One crawl's queue at one host. The URLs themselves are read from the store for each lease."""

    frontier: Frontier
    due_at: float = 0.0
    origins: dict[str, Origin] = field(default_factory=dict)
    sweeping: bool = False
    """The last look met URLs that were refused, so the next reads further."""
    from_the_back: bool = False

    def origin(self, name: str) -> Origin:
        if name not in self.origins:
            self.origins[name] = Origin(name, SiteHealth(wary=name in self.frontier.outages))
        return self.origins[name]


class Host(Struct, eq=False):
    """One host name, shared by all the crawls that have work there."""

    name: str
    pace: Pace
    lanes: dict[Frontier, Lane] = field(default_factory=dict)
    robots_fetches: list[RobotsFetch] = field(default_factory=list)
    look_at: float = NEVER
    leased: bool = False
    """A lease may still start requests. There is one such lease at a time, which is what keeps the pace."""
    open_requests: int = 0
    """Under leases that start no more."""
    lease_size: int = 0
    set_interval_s: float = 0.0
    set_by: str = ""
    """Who set that interval, in words."""
    starved: bool = False
    """It waits for a working proxy."""
    requests: int = 0
    """Since `rate` was last worked out."""
    rate: float = 0.0
    twin: "Host | None" = None
    """With or without `www.`. The two have one `pace`, and one lease at a time."""
    went_last: bool = False
    address: str = ""
    in_line: bool = False
    """It waits for its address."""

    @property
    def idle(self) -> bool:
        return not (
            self.leased
            or self.in_line
            or self.open_requests
            or self.robots_fetches
            or any(lane.due_at < NEVER or any(o.busy for o in lane.origins.values()) for lane in self.lanes.values())
        )


class HostHeap:
    """The hosts in memory, and how far the store's others have been read."""

    def __init__(self, rests: dict[str, float]) -> None:
        self.by_name: dict[str, Host] = {}
        self.clock = Clock()
        self.quiet_since = 0.0
        """A host that is new to us may have had a request as late as this, as from an earlier scheduler."""
        self._rests = rests
        self._asked_at: dict[str, float] = {}
        """For the hosts last dropped. New work may bring a slower pace than was known, such as a Crawl-delay."""
        self._heap: list[tuple[float, str]] = []
        self._scans: dict[Frontier, str] = {}
        """How far the store's list of each crawl's hosts has been read."""
        self._scan_again: set[Frontier] = set()
        self._asleep = 0

    @property
    def _room(self) -> int:
        """Hosts that are paused or rest for long keep no others out, up to a bound of their own."""
        return MAX_HOSTS + min(self._asleep, 9 * MAX_HOSTS) - len(self.by_name)

    @property
    def next_look_at(self) -> float:
        if self._scans and self._room > 0:
            return 0.0
        return self._heap[0][0] if self._heap else NEVER

    def get(self, name: str) -> Host:
        if name not in self.by_name:
            other = twin_of(name)
            # `www.www.a` is no twin of `www.a`, which has one.
            twin = self.by_name.get(other) if twin_of(other) == name else None
            pace = twin.pace if twin else Pace(self.quiet_since)
            pace.requested(max(self._asked_at.pop(name, 0.0), self._asked_at.get(other, 0.0)))
            pace.rest_until = max(pace.rest_until, self._rests.pop(name, 0.0), self._rests.get(other, 0.0))
            host = self.by_name[name] = Host(name, pace, twin=twin)
            if twin:
                twin.twin = host
        return self.by_name[name]

    def lane(self, frontier: Frontier, name: str) -> Lane:
        lanes = self.get(name).lanes
        if (lane := lanes.get(frontier)) is None:
            lane = lanes[frontier] = Lane(frontier, NEVER)
        return lane

    def lanes(self) -> Iterator[Lane]:
        return (lane for host in self.by_name.values() for lane in host.lanes.values())

    def hold_until(self, at: float) -> None:
        """Any host may have had a request as late as this."""
        self.quiet_since = at
        for host in self.by_name.values():
            host.pace.requested(at)

    def wake(self, host: Host, at: float) -> None:
        if at < host.look_at:
            host.look_at = at
            heapq.heappush(self._heap, (at, host.name))

    def wake_all(self, now: float) -> None:
        for host in self.by_name.values():
            self.wake(host, now)

    def wake_lane(self, frontier: Frontier, name: str, now: float) -> None:
        if frontier.crawl.state == "deleted":
            return
        if name not in self.by_name and self._room <= 0:
            self.scan(frontier)
            return
        self.lane(frontier, name).due_at = 0.0
        self.wake(self.get(name), now)

    def wake_lanes(self, frontier: Frontier, names: Collection[str], now: float) -> None:
        """A flood of new hosts, as from a long list of seeds, is left in the store until the workers need it."""
        flood = len(names) > _FLOOD_HOSTS
        for name in names:
            if not flood or name in self.by_name:
                self.wake_lane(frontier, name, now)
        if flood:
            self.scan(frontier)

    def scan(self, frontier: Frontier) -> None:
        """Have every host of the crawl that has pending URLs woken, as room allows."""
        if self._scans.setdefault(frontier, ""):
            self._scan_again.add(frontier)

    def forget(self, frontiers: set[Frontier]) -> None:
        self._scans = {frontier: after for frontier, after in self._scans.items() if frontier not in frontiers}
        self._scan_again -= frontiers
        for host in self.by_name.values():
            host.lanes = {frontier: lane for frontier, lane in host.lanes.items() if frontier not in frontiers}
            host.robots_fetches = [fetch for fetch in host.robots_fetches if fetch.frontier not in frontiers]

    def under_crawl_delay(self, now: float) -> set[Frontier]:
        """The finished crawls that know of a Crawl-delay which may still bind."""
        return {
            frontier
            for host in self.by_name.values()
            for frontier, lane in host.lanes.items()
            if any(now < (frontier.crawl.finished_at or 0) + each.crawl_delay_s for each in lane.origins.values())
        }

    def load_some(self, now: float, most: int) -> None:
        """Wake up to `most` hosts of each crawl that is being scanned."""
        for frontier, after in list(self._scans.items()):
            limit = min(most, self._room)
            if limit <= 0:
                return
            names = frontier.urls.hosts_with_pending(after, limit)
            for name in names:
                self.wake_lane(frontier, name, now)
            # The crawl goes to the back of the line, so that one with a million hosts starves no other.
            del self._scans[frontier]
            if len(names) == limit:
                self._scans[frontier] = names[-1]
            elif frontier in self._scan_again:
                self._scan_again.remove(frontier)
                self._scans[frontier] = ""

    def pop_due(self, now: float) -> Host | None:
        while self._heap and self._heap[0][0] <= now:
            at, name = heapq.heappop(self._heap)
            if (host := self.by_name.get(name)) and host.look_at == at:
                host.look_at = NEVER
                return host
        return None

    def drop_idle(self, now: float) -> None:
        """Forget the hosts that have no work and whose pace no longer binds."""
        keep_s = 0.0 if len(self.by_name) >= MAX_HOSTS * 0.9 else _KEEP_IDLE_S
        for host in [host for host in self.by_name.values() if host.look_at == NEVER and host.idle]:
            if now > host.pace.next_at(host.set_interval_s) + keep_s:
                del self.by_name[host.name]
                if host.twin:
                    host.twin.twin = None
                self._asked_at[host.name] = host.pace.last_request_at
        for name in list(islice(self._asked_at, max(0, len(self._asked_at) - MAX_HOSTS))):
            self.quiet_since = max(self.quiet_since, self._asked_at.pop(name))
        self._asleep = sum(not host.leased and host.look_at > now + _KEEP_IDLE_S for host in self.by_name.values())
