"""Turning the hosts that are due into leases."""

import math
import secrets
from collections.abc import Callable

from crawler.messages import LEASE_WORK_S, Lease, Task
from crawler.reasons import Reason
from crawler.schedule.frontier import outcomes
from crawler.schedule.frontier.admission import WANTED
from crawler.schedule.frontier.graph import Frontier
from crawler.schedule.leasing.backlog import ParseBacklog
from crawler.schedule.leasing.leases import ActiveLease, Cookies, Leases
from crawler.schedule.leasing.tasks import needs_browser, task_for
from crawler.schedule.politeness.hosts import NEVER, Host, HostHeap, Lane
from crawler.schedule.politeness.robots import GIVE_UP_FAILURES, Refusal, RobotsCache, RobotsFetch
from crawler.schedule.politeness.routes import Routes
from crawler.store.queries.urls import Entry
from crawler.web.hosts import best_pattern
from crawler.web.kinds import kinds_switched_on
from crawler.web.robots import MAX_ROBOTS_BYTES
from crawler.web.urls import origin_of

MAX_LEASE_URLS = 256
LEASES_PER_DOWNLOADER = 1000
MAX_CRAWL_DELAY_S = 86400.0

_LOOKAHEAD_S = 0.15
"""A lease goes out this long before its first request is due, so that the trip costs the host no time."""
_SWEEP_URLS = 500
_HOSTS_PER_LOAD = 100
_POLL_S = 0.5
_MAX_URLS_PER_ROUND = 4000
_DISALLOWED = Refusal("skipped", Reason.DISALLOWED)


class Dispatcher:
    def __init__(
        self,
        hosts: HostHeap,
        leases: Leases,
        robots: RobotsCache,
        routes: Routes,
        cookies: Cookies,
        backlog: ParseBacklog,
        may_fetch: Callable[[Frontier], bool],
    ) -> None:
        self._hosts = hosts
        self._leases = leases
        self._robots = robots
        self._routes = routes
        self._cookies = cookies
        self._backlog = backlog
        self._may_fetch = may_fetch
        self.downloaders = 1
        self.renderers = 0
        self.lacks_renderer = False
        """A URL had to wait for one. Whoever reports that resets it."""
        self.starved_pools: set[str] = set()
        """Pools that a host had to wait for. Whoever reports them empties it."""
        self._parked: dict[Frontier, dict[str, None]] = {}
        """Hosts that wait to see whether the URLs in flight fill the crawl's page limit."""
        self._urls_seen = 0

    @property
    def saturated(self) -> bool:
        return self._backlog.full or len(self._leases.held) >= LEASES_PER_DOWNLOADER * self.downloaders

    def due_leases(self, now: float) -> list[Lease]:
        self._unpark(now)
        leases, self._urls_seen = [], 0
        while self._urls_seen < _MAX_URLS_PER_ROUND and not self.saturated:
            # Hosts come in from the store only while those at hand leave the workers idle. Going round more of
            # them would mean short leases and cold connections.
            if (host := self._hosts.pop_due(now)) is None:
                self._hosts.load_some(now, _HOSTS_PER_LOAD)
                if (host := self._hosts.pop_due(now)) is None:
                    break
            self._urls_seen += 1
            if lease := self._serve(host, now):
                leases.append(lease)
        return leases

    def forget(self, frontiers: set[Frontier]) -> None:
        self._hosts.forget(frontiers)
        self._backlog.forget(frontiers)
        self._parked = {frontier: names for frontier, names in self._parked.items() if frontier not in frontiers}

    def _unpark(self, now: float) -> None:
        for frontier, names in self._parked.items():
            room = frontier.room()
            for name in list(names)[: None if room is None else max(0, room)]:
                del names[name]
                self._hosts.wake_lane(frontier, name, now)

    def _serve(self, host: Host, now: float) -> Lease | None:
        """Lease the host's next URLs, or see to it that the host is looked at again when that may succeed."""
        if host.leased or self._too_early(host, now):
            return None
        again_at = NEVER
        for frontier, lane in list(host.lanes.items()):
            if not self._may_fetch(frontier):
                lane.due_at = NEVER
            elif lane.due_at <= now and self._has_route(host, frontier, now) and not self._robots_fetch_due(host, now):
                entries = self._pick(host, lane, now)
                # Picking may have brought a Crawl-delay to light.
                if entries and not self._too_early(host, now):
                    host.lanes[frontier] = host.lanes.pop(frontier)  # Crawls take turns.
                    frontier.take(host.name, [entry.url for entry in entries])
                    tasks = [task_for(frontier, each, self._cookies.header(frontier, each.url)) for each in entries]
                    lease = self._lease(host, frontier, tasks, None, now)
                    lease.render = needs_browser(frontier, entries[0])
                    return lease
                if entries:
                    return None
            again_at = min(again_at, lane.due_at)
        if fetch := self._robots_fetch_due(host, now):
            host.robots_fetches.remove(fetch)
            task = Task(fetch.url, MAX_ROBOTS_BYTES, "robots", self._cookies.header(fetch.frontier, fetch.url))
            return self._lease(host, fetch.frontier, [task], fetch, now)
        again_at = min([again_at, *(each.due_at for each in host.robots_fetches if self._may_fetch(each.frontier))])
        waits_for_proxy = again_at <= now and host.limit == "no working proxy"
        self._hosts.wake(host, max(again_at, now + (_POLL_S if waits_for_proxy else 0.001)))
        return None

    def _too_early(self, host: Host, now: float) -> bool:
        host.set_interval_s, host.limit = self._set_interval(host)
        if host.open_requests >= self._in_flight_limit(host):
            return True  # A report will wake it.
        wake_at = host.pace.next_at(host.set_interval_s) - _LOOKAHEAD_S
        if wake_at <= now:
            return False
        if not host.idle:
            self._hosts.wake(host, wake_at)
        return True

    def _frontiers_at(self, host: Host) -> list[Frontier]:
        """The crawls that have work at the host. The strictest of them sets its pace."""
        # A fetch may outlast its crawl.
        asking = [fetch.frontier for fetch in host.robots_fetches]
        at_work = [*(each for each in host.lanes if not each.done), *asking]
        return list(filter(self._may_fetch, at_work)) or [*host.lanes, *asking]

    def _in_flight_limit(self, host: Host) -> int:
        return min((each.crawl.options.per_host for each in self._frontiers_at(host)), default=1)

    def _set_interval(self, host: Host) -> tuple[float, str]:
        """The least gap between the host's requests, and who set it."""
        if (pattern := best_pattern(self._routes.steering.rates, host.name)) is not None:
            rate, setter = self._routes.steering.rates[pattern] or math.inf, f"rate rule for {pattern}"
        else:
            rate = min((each.crawl.options.rate or math.inf for each in self._frontiers_at(host)), default=math.inf)
            setter = "the crawl's rate"
        delay_s = 0.0
        for frontier, lane in host.lanes.items():
            if not frontier.crawl.options.ignore_robots:
                delay_s = max([delay_s, *(origin.crawl_delay_s for origin in lane.origins.values())])
        if delay_s > 1 / rate:
            return min(delay_s, MAX_CRAWL_DELAY_S), f"Crawl-delay of {delay_s:g} s"
        return 1 / rate, f"{setter}, {rate:g} a second" if rate < math.inf else "requests in flight"

    def _has_route(self, host: Host, frontier: Frontier, now: float) -> bool:
        pool = self._routes.pool_for(frontier.crawl.name, host.name)
        if pool is None or self._routes.working(pool, now):
            return True
        host.limit = "no working proxy"
        self.starved_pools.add(pool)
        return False

    def _robots_fetch_due(self, host: Host, now: float) -> RobotsFetch | None:
        for fetch in host.robots_fetches:
            frontier = fetch.frontier
            if fetch.due_at <= now and self._may_fetch(frontier) and self._has_route(host, frontier, now):
                return fetch
        return None

    def _pick(self, host: Host, lane: Lane, now: float) -> list[Entry]:
        """The lane's next URLs that may be fetched. Those met on the way that may not are settled."""
        frontier, books = lane.frontier, lane.frontier.books
        size = self._lease_size(host, frontier)
        if size <= 0:
            lane.due_at = NEVER
            if (room := frontier.room()) is not None and room <= 0:
                self._parked.setdefault(frontier, {})[host.name] = None
            return []
        # Before a failing site is given up, URLs from the other end of its queue must have failed too.
        failing = any(origin.failures >= GIVE_UP_FAILURES / 2 for origin in lane.origins.values())
        lane.from_the_back = failing and not lane.from_the_back
        taken = frontier.taken.get(host.name, ())
        reach = len(taken) + size + (_SWEEP_URLS if lane.sweeping or frontier.crawl.options.render else 0)
        queue = books.queue_of(host.name, reach, from_the_back=lane.from_the_back)
        due = [url for url, due_at in queue if due_at <= now and url not in taken]
        self._urls_seen += len(due)
        books.load(due)
        picked: list[Entry] = []
        to_render: list[Entry] = []
        lane.sweeping = False
        for entry in [books.cached[url] for url in due]:
            if entry.state == "pending" and self._may_go(host, lane, entry, now):
                (to_render if needs_browser(frontier, entry) else picked).append(entry)
                if len(picked) >= size:
                    break
            lane.sweeping |= entry.state != "pending"
        self.lacks_renderer |= bool(to_render and not self.renderers)
        if to_render and not picked and self.renderers:
            return to_render[:1]
        if not (picked or lane.sweeping or lane.from_the_back):
            waits = [due_at for url, due_at in queue if due_at > now and url not in taken]
            waits += [origin.ask_again_at for origin in lane.origins.values() if origin.ask_again_at > now]
            lane.due_at = min([*waits, now + _POLL_S if to_render else NEVER])
        return picked

    def _lease_size(self, host: Host, frontier: Frontier) -> int:
        size = min(MAX_LEASE_URLS, max(host.lease_size, 4 * frontier.crawl.options.per_host))
        if interval_s := host.pace.interval_s(host.set_interval_s):
            size = min(size, 1 + int(LEASE_WORK_S / interval_s))
        return min([size, *(room for room in (frontier.room(), frontier.room(host.name)) if room is not None)])

    def _may_go(self, host: Host, lane: Lane, entry: Entry, now: float) -> bool:
        frontier = lane.frontier
        if (verdict := frontier.admission.judge(entry)) != WANTED:
            frontier.books.move(entry, *verdict)
            return False
        origin = lane.origin(origin_of(entry.url))
        refusal = origin.refusal(frontier, now)
        obeying, wants_sitemaps = not frontier.crawl.options.ignore_robots, frontier.wants_sitemaps_of(entry)
        if refusal is None and (obeying or wants_sitemaps):
            if (robots := self._robots.rules(frontier, origin, now)) is None:
                if not origin.asking or now >= origin.ask_again_at:
                    origin.asking, origin.ask_again_at = True, NEVER
                    url = origin.name + "/robots.txt"
                    host.robots_fetches.append(RobotsFetch(frontier, origin, url, entry.role == "bare seed"))
                return False
            if wants_sitemaps:
                frontier.offer_sitemaps(entry, robots)
            if obeying and not robots.allows(entry.url):
                refusal = _DISALLOWED
        if refusal:
            outcomes.refuse(frontier, entry, refusal)
        return refusal is None

    def _lease(self, host: Host, frontier: Frontier, tasks: list[Task], fetch: RobotsFetch | None, now: float) -> Lease:
        pool = self._routes.pool_for(frontier.crawl.name, host.name)
        route = None if pool is None else (pool, self._routes.next_of(pool, now))
        lease = Lease(
            id=secrets.randbits(63),
            crawl=frontier.ref,
            host=host.name,
            tasks=tasks,
            wait_s=max(0.0, host.pace.next_at(host.set_interval_s) - now),
            interval_s=host.pace.interval_s(host.set_interval_s),
            slots=max(1, min(self._in_flight_limit(host), frontier.crawl.options.per_host) - host.open_requests),
            rules=frontier.rules_for(host.name),
            max_page_bytes=frontier.crawl.options.max_size,
            kinds=kinds_switched_on(frontier.crawl.options),
            proxy=route[1] if route else None,
        )
        host.leased = True
        self._leases.held[lease.id] = ActiveLease(frontier, host, {task.url for task in tasks}, fetch, route)
        return lease
