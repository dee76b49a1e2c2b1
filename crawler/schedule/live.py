"""Telling `status` and the admin page what only the running scheduler knows."""

import heapq
import logging
import time
from itertools import chain

from crawler.schedule.leasing.dispatch import Dispatcher
from crawler.schedule.leasing.leases import Leases
from crawler.schedule.politeness.hosts import NEVER, Host
from crawler.schedule.waiting import Waiting
from crawler.store.database import Database
from crawler.store.queries.crawls import LIVE_EVERY_S, HostNow, Live, ProxyNow, load_live, save_live

MAX_LIVE_HOSTS = 1000

_BUSY_EVERY_S = 1.0
_RATE_MEMORY_S = 2.0

log = logging.getLogger(__name__)


class LiveWriter:
    """Writes this scheduler's `Live` to the store, about once a second while there is work."""

    def __init__(
        self, db: Database, scheduler_id: int, leases: Leases, dispatcher: Dispatcher, waiting: Waiting
    ) -> None:
        self._waiting = waiting
        self._date = leases.hosts.clock.date
        self._saved_at = self._active_at = 0.0
        self._db = db
        self._scheduler_id = scheduler_id
        self._leases = leases
        self._dispatcher = dispatcher
        earlier = load_live(db)
        self.earlier_activity_until = earlier.active_at
        self._earlier_proxies = {} if earlier.running else earlier.proxies
        self.silent = False
        self.bus_problem: str | None = None
        self.now = Live(active_at=min(time.time(), self.earlier_activity_until), running=True)
        self._idle_roles: list[str] = []
        self._was_active = False

    def note_workers(self, downloaders: int, parsers: int) -> None:
        self._idle_roles = [
            f"no {role} is running"
            for role, count, work in (
                ("downloader", downloaders, self._leases.held),
                ("parser", parsers, self._leases.backlog),
            )
            if not count and len(work)
        ]

    def save_if_due(self, now: float) -> None:
        live, active = self.now, bool(self._leases.held)
        self._was_active |= active
        every_s = _BUSY_EVERY_S if self._was_active or self._dispatcher.starved_pools else LIVE_EVERY_S - _BUSY_EVERY_S
        # The store must know of a request before it goes out, or a restart would cut the gap after it short.
        woke = active and now - self._active_at > _BUSY_EVERY_S
        if self.silent or (now - self._saved_at < every_s and not woke):
            return
        if self._was_active:
            live.active_at, self._active_at = self._date(now), now
        self._was_active = active
        self._warn(now)
        live.hosts = self._host_rows(now, max(now - self._saved_at, 1e-3))
        live.proxies, live.stalls = self._proxies(), self._waiting.stalls()
        live.at, self._saved_at = self._date(now), now
        save_live(self._db, self._scheduler_id, live)

    def sign_off(self, now: float) -> None:
        active_at = self._date(now) if self._was_active else self.now.active_at
        last_word = Live(self._date(now), active_at, proxies=self._proxies(), stalls=self._waiting.stalls())
        with self._db.transaction():
            save_live(self._db, self._scheduler_id, last_word)

    def _proxies(self) -> dict[str, ProxyNow]:
        """What an earlier scheduler knew of a proxy stands until this one has used it."""
        return self._earlier_proxies | self._leases.routes.snapshot(self._date)

    def save_soon(self) -> None:
        self._saved_at = 0.0

    def _warn(self, now: float) -> None:
        live, dispatcher = self.now, self._dispatcher
        said = {self.bus_problem, *live.warnings, *chain.from_iterable(live.crawl_warnings.values())}
        # An embedded crawl starts its own workers, which may be slow to come up.
        idle_roles = [] if live.embedded else self._idle_roles
        live.warnings, live.crawl_warnings = [self.bus_problem] if self.bus_problem else list(idle_roles), {}
        for name, pool in sorted(dispatcher.starved_pools):
            live.crawl_warnings.setdefault(name, []).append(self._leases.routes.why_none_works(pool))
        for name in () if live.embedded else dispatcher.lacking_renderer:
            live.crawl_warnings.setdefault(name, []).append("no renderer is running")
        dispatcher.starved_pools.clear()
        dispatcher.lacking_renderer.clear()
        for warning in dict.fromkeys(chain(live.warnings, *live.crawl_warnings.values())):
            if warning not in said:
                log.warning("%s; the crawl waits", warning)

    def _host_rows(self, now: float, elapsed_s: float) -> dict[str, HostNow]:
        weight = min(1.0, elapsed_s / _RATE_MEMORY_S)
        hosts = self._leases.hosts.by_name.values()
        for host in hosts:
            host.rate += weight * (host.requests / elapsed_s - host.rate)
            host.requests = 0
        shown = heapq.nlargest(MAX_LIVE_HOSTS, hosts, key=lambda host: (host.pace.rest_until > now, host.rate))
        return {host.name: HostNow(round(host.rate, 2), self._limit(host, now)) for host in shown}

    def _limit(self, host: Host, now: float) -> str:
        pace = host.pace
        if pace.rest_until > now:
            return "asked us to rest, until " + time.strftime("%H:%M:%S UTC", time.gmtime(self._date(pace.rest_until)))
        for lane in host.lanes.values():
            for health in (origin.health for origin in lane.origins.values()):
                if health.away and health.alarm:
                    return f"{'blocked' if health.alarm.blocked else 'the site is away'}: {health.alarm.cause}"
        if host.idle:
            return "nothing to fetch"
        if host.starved:
            return "no working proxy"
        if host.in_line:
            return "the rate for its address, which other hosts share"
        if any(origin.asking for lane in host.lanes.values() for origin in lane.origins.values()):
            return "waiting for robots.txt"
        if pace.interval_s(host.set_interval_s) > host.set_interval_s:
            return "slowed after errors"
        if not host.leased and self._dispatcher.saturated:
            return "the parsers" if self._leases.backlog.full else "the downloaders"
        if not host.leased and now < min((lane.due_at for lane in host.lanes.values()), default=NEVER) < NEVER:
            return "waiting to retry"
        if host.set_interval_s and 0 < host.rate * host.set_interval_s < 0.6 and host.open_requests:
            return "requests in flight"
        return host.set_by
