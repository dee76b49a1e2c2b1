"""What each crawl waits for, and since when it has had nothing else to do."""

import logging
import time
from collections.abc import Iterable

from crawler.schedule.frontier.graph import Frontier
from crawler.schedule.leasing.leases import Leases
from crawler.schedule.politeness.hosts import NEVER, Host, Lane
from crawler.store.queries import outages, webhooks
from crawler.store.queries.crawls import Stall, load_live
from crawler.store.queries.outages import Wait

_MAX_WAITS = 100
_SAID_WAITS = 5
_SAY_AFTER_S = 2.0
_SAY_AGAIN_S = 60.0

log = logging.getLogger(__name__)


class Waiting:
    """Looks once a second, and tells the log, `status` and the webhook."""

    def __init__(self, leases: Leases) -> None:
        self._leases = leases
        self._idle: dict[str, tuple[float, object]] = {}
        """By crawl, since when it has made no progress, and its counts then."""
        self._waits: dict[str, list[Wait]] = {}
        self._said_at: dict[str, float] = {}
        self._waiting: set[str] = set()
        self._announced: set[str] = set()

    def stalls(self) -> dict[str, Stall]:
        """For `Live`. The sites that are away are left out: the store has them."""
        date = self._leases.hosts.clock.date
        return {
            name: Stall(date(self._idle[name][0]) if name in self._idle else None, waits)
            for name, waits in self._waits.items()
        }

    def waited_s(self, name: str, now: float) -> float | None:
        """For how long the crawl has done nothing but wait."""
        return now - self._idle[name][0] if name in self._waiting and name in self._idle else None

    def start_over(self, name: str) -> bool:
        """The user has spoken, so patience begins anew. Return whether any had been used."""
        self._said_at.pop(name, None)
        return self._idle.pop(name, None) is not None and name in self._waiting

    def announce_stops(self, frontiers: Iterable[Frontier], now: float) -> None:
        """For the service's leader: tell the webhook, once, of a crawl whose patience has run out everywhere."""
        date, live = self._leases.hosts.clock.date(now), None
        for frontier in frontiers:
            crawl = frontier.crawl
            if crawl.name not in self._idle:
                self._announced.discard(crawl.name)
            elif crawl.options.webhook and crawl.name not in self._announced:
                live = live or load_live(frontier.db, date)
                stall = live.stalls.get(crawl.name, Stall(None, []))
                is_over = date - (stall.idle_since or NEVER) >= crawl.patience_s(False)
                if is_over and outages.waits_of(frontier.db, crawl, stall.waits, 1):
                    self._announced.add(crawl.name)
                    webhooks.announce(frontier.db, crawl, "stopped", date)

    def look(self, frontiers: Iterable[Frontier], now: float, *, embedded: bool) -> None:
        waits: dict[Frontier, list[Wait]] = {each: [] for each in frontiers if each.worked_on and not each.done}
        busy, away = set[Frontier](), set[Frontier]()
        date, cut_off = self._leases.hosts.clock.date, set[Frontier]()
        for (frontier, route), health in self._leases.network.healths.items():
            if health.failures and route is None and frontier in waits:
                until = date(health.due_at) if health.due_at < NEVER else None
                waits[frontier].append(Wait("network", "", health.cause, date(health.down_since), until))
                cut_off.add(frontier)
        for host in self._leases.hosts.by_name.values():
            for frontier, lane in host.lanes.items():
                if frontier not in waits or frontier in cut_off:
                    continue
                if frontier.outages and any(origin.health.away for origin in lane.origins.values()):
                    away.add(frontier)
                elif not _has_work(host, lane):
                    continue
                elif (wait := self._wait_of(host, lane, now)) is None:
                    busy.add(frontier)
                elif len(waits[frontier]) < _MAX_WAITS:
                    waits[frontier].append(wait)
        idle, self._idle, self._waits, self._waiting = self._idle, {}, {}, set()
        for frontier, found in waits.items():
            name, counts, paused = frontier.crawl.name, dict(frontier.urls.counts), frontier.crawl.state == "paused"
            self._waits[name] = list({(each.kind, each.subject): each for each in found}.values())
            if frontier not in busy or paused:
                self._idle[name] = idle[name] if name in idle and idle[name][1] == counts else (now, counts)
            if found or paused or frontier in away:
                self._waiting.add(name)
            self._say(frontier, now, embedded)

    def _wait_of(self, host: Host, lane: Lane, now: float) -> Wait | None:
        routes = self._leases.routes
        if host.pace.rest_until > now:
            return Wait("rest", host.name, until=self._leases.hosts.clock.date(host.pace.rest_until))
        # Between two benchings a proxy is tried again, and that is still waiting.
        for url in [f"{name}/" for name in lane.origins] or [""]:
            pool = routes.pool_for(lane.frontier.crawl.name, host.name, url)
            if pool is not None and routes.is_failing(pool):
                return Wait("proxy", pool, routes.why_none_works(pool))
        return None

    def _say(self, frontier: Frontier, now: float, embedded: bool) -> None:
        crawl = frontier.crawl
        if (waited_s := self.waited_s(crawl.name, now)) is None:
            self._said_at.pop(crawl.name, None)
        elif waited_s >= _SAY_AFTER_S and now >= self._said_at.get(crawl.name, -NEVER) + max(
            _SAY_AGAIN_S, waited_s / 2
        ):
            self._said_at[crawl.name] = now
            waits = outages.waits_of(frontier.db, crawl, self._waits[crawl.name], _SAID_WAITS)
            for wait in waits[:_SAID_WAITS]:
                log.warning("%s%s", "" if embedded else f"{crawl.name}: ", wait)
            if waits and embedded and (left_s := crawl.patience_s(embedded) - waited_s) < NEVER:
                ends = outages.clock_time(time.time() + left_s)
                log.warning("Nothing else is left to do. If that lasts, the crawl stops at %s (see --patience).", ends)


def _has_work(host: Host, lane: Lane) -> bool:
    return lane.due_at < NEVER or host.name in lane.frontier.taken or any(each.busy for each in lane.origins.values())
