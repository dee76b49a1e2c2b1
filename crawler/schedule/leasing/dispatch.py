"""Turning the hosts that are due into leases."""

import secrets
from collections.abc import Collection

from msgspec.structs import replace

from crawler.messages import LEASE_WORK_S, Lease, Task
from crawler.reasons import Reason
from crawler.request import url_of
from crawler.schedule.frontier import outcomes
from crawler.schedule.frontier.admission import WANTED
from crawler.schedule.frontier.graph import Frontier
from crawler.schedule.health.likeness import Sample
from crawler.schedule.leasing.leases import ActiveLease, Leases
from crawler.schedule.leasing.tasks import needs_browser, task_for
from crawler.schedule.politeness.addresses import AddressPace
from crawler.schedule.politeness.gate import Gate
from crawler.schedule.politeness.hosts import NEVER, Host, Lane
from crawler.schedule.politeness.pace import LOOKAHEAD_S, MAX_BACKOFF_S
from crawler.schedule.politeness.robots import GIVE_UP_FAILURES, RobotsFetch
from crawler.store.queries.urls import Entry
from crawler.web.hosts import twin_of
from crawler.web.kinds import kinds_switched_on
from crawler.web.robots import MAX_ROBOTS_BYTES
from crawler.web.urls import origin_of

MAX_LEASE_URLS = 256
LEASES_PER_DOWNLOADER = 1000

_CROWDED_LEASE_S = 0.2
"""While others wait for the address, a lease is short, so that the requests keep close to the time booked."""
_SWEEP_URLS = 500
_HOSTS_PER_LOAD = 100
_POLL_S = 0.5
_MAX_URLS_PER_ROUND = 4000
_DISALLOWED = outcomes.Refusal("skipped", Reason.DISALLOWED)


class Dispatcher:
    """Picks what each open host is asked next, within the room that the workers and the page limits leave."""

    def __init__(self, leases: Leases) -> None:
        self._leases = leases
        self._hosts = leases.hosts
        self._routes = leases.routes
        self._addresses = leases.addresses
        self.downloaders = 1
        self.renderers = 0
        self.lacking_renderer: set[str] = set()
        """Crawls of which a URL had to wait for one. Whoever reports them empties it."""
        self.starved_pools: set[tuple[str, str]] = set()
        """Each crawl with a pool that one of its hosts had to wait for. Whoever reports them empties it."""
        self._parked: dict[Frontier, dict[str, None]] = {}
        """Hosts that wait to see whether the URLs in flight fill the crawl's page limit."""
        self._urls_seen = 0

    @property
    def saturated(self) -> bool:
        return self._leases.backlog.full or len(self._leases.held) >= LEASES_PER_DOWNLOADER * self.downloaders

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
        self._leases.network.forget(frontiers)
        self._leases.backlog.forget(frontiers)
        self._parked = {frontier: names for frontier, names in self._parked.items() if frontier not in frontiers}

    def _unpark(self, now: float) -> None:
        for frontier, names in self._parked.items():
            room = frontier.room()
            for name in list(names)[: None if room is None else max(0, room)]:
                del names[name]
                self._hosts.wake_lane(frontier, name, now)

    def _serve(self, host: Host, now: float) -> Lease | None:
        """Lease the host's next URLs, or see to it that the host is looked at again when that may succeed."""
        if (gate := self._open_gate(host, now)) is None or not self._has_address_turn(host, gate, now):
            return None
        again_at, host.starved = NEVER, False
        for frontier, lane in list(host.lanes.items()):
            if not frontier.may_fetch:
                lane.due_at = NEVER
                for origin in lane.origins.values():
                    origin.health.void()  # After a pause, no answer can speak for those before it.
            elif lane.due_at <= now and (pool := self._routes.starved_pool(frontier.crawl.name, host.name, now)):
                host.starved = True
                self.starved_pools.add((frontier.crawl.name, pool))
            elif lane.due_at <= now and not self._due_fetch(host, now):
                entries, is_probe = self._next_entries(host, lane, gate, now)
                # Picking may have brought a Crawl-delay to light.
                if entries and (gate := self._open_gate(host, now)) is not None:
                    return self._lease_entries(host, lane, gate, entries, is_probe, now)
                if gate is None:
                    return None
            again_at = min(again_at, lane.due_at)
        if fetch := self._due_fetch(host, now):
            host.robots_fetches.remove(fetch)
            task = Task(fetch.url, MAX_ROBOTS_BYTES, "robots", self._leases.cookies.header(fetch.frontier, fetch.url))
            return self._lease(host, gate, fetch.frontier, [task], fetch, now)
        for fetch in host.robots_fetches:
            if fetch.frontier.may_fetch:
                again_at = min(again_at, fetch.due_at)
                if pool := self._routes.starved_pool(fetch.frontier.crawl.name, host.name, now):
                    host.starved = True
                    self.starved_pools.add((fetch.frontier.crawl.name, pool))
        self._hosts.wake(host, max(again_at, now + (_POLL_S if host.starved else 0.001)))
        return None

    def _open_gate(self, host: Host, now: float) -> Gate | None:
        """If the host may not be asked yet, it is woken when it may."""
        gate = Gate(host, self._routes)
        host.set_interval_s, host.set_by = gate.set_interval_s, gate.set_by
        if (wake_at := gate.opens_at - LOOKAHEAD_S) <= now:
            return gate
        self._addresses.leave_line(host)
        if wake_at < NEVER and not host.idle:
            # Of twins, the one that went last goes second.
            self._hosts.wake(host, wake_at + (0.001 if host.went_last else 0))
        return None

    def _has_address_turn(self, host: Host, gate: Gate, now: float) -> bool:
        """A host with no work that is due, or whose address is not known yet, needs none."""
        if gate.address_gap_s:
            lanes = (lane for lane in host.lanes.values() if lane.due_at <= now and lane.frontier.may_fetch)
            work = self._due_fetch(host, now) or next(lanes, None)
            if work and (pace := self._address_pace(host, work.frontier)):
                return self._addresses.take_turn(host, pace, now)
        self._addresses.leave_line(host)
        return True

    def _address_pace(self, host: Host, frontier: Frontier) -> AddressPace | None:
        return self._addresses.pace_of(host, by_proxy=self._routes.has_proxy(frontier.crawl.name, host.name))

    def _due_fetch(self, host: Host, now: float) -> RobotsFetch | None:
        for fetch in host.robots_fetches:
            crawl = fetch.frontier.crawl.name
            if (
                fetch.due_at <= now
                and fetch.frontier.may_fetch
                and not self._routes.starved_pool(crawl, host.name, now)
            ):
                return fetch
        return None

    def _next_entries(self, host: Host, lane: Lane, gate: Gate, now: float) -> tuple[list[Entry], bool]:
        """What to lease, and whether that is a probe of the site's health."""
        entries = self._pick(host, lane, gate, now)
        dry = not (entries or lane.sweeping or host.name in lane.frontier.taken)
        probe = self._leases.probes.next_probe(lane, now, dry=dry)
        return ([probe], True) if probe else (entries, False)

    def _lease_entries(
        self, host: Host, lane: Lane, gate: Gate, entries: list[Entry], is_probe: bool, now: float
    ) -> Lease:
        frontier = lane.frontier
        if self._routes.variables:  # A lease has one route, and each scheme and port may have its own.
            entries = [each for each in entries if origin_of(each.url) == origin_of(entries[0].url)]
        host.lanes[frontier] = host.lanes.pop(frontier)  # Crawls take turns.
        entries = frontier.spider.fitting(entries) if frontier.spider else entries
        tasks = [task_for(frontier, each, self._leases.cookies.header(frontier, each.url)) for each in entries]
        lease = self._lease(host, gate, frontier, tasks, None, now, render=needs_browser(frontier, entries[0]))
        if is_probe:
            self._leases.held[lease.id].is_probe, url = True, entries[0].url
            self._leases.probes.sent(frontier, lane.origin(origin_of(url)).health, url, now + lease.wait_s)
            lane.due_at = 0.0
        else:
            frontier.take(host.name, [entry.url for entry in entries])
        return lease

    def _pick(self, host: Host, lane: Lane, gate: Gate, now: float) -> list[Entry]:
        """The lane's next URLs that may be fetched. Those met on the way that may not are settled."""
        frontier, urls = lane.frontier, lane.frontier.urls
        size = self._lease_size(host, frontier, gate)
        if size <= 0:
            # What its twin has in flight, or is in doubt, may fill their limit, or may not.
            is_open = twin_of(host.name) in frontier.taken or _held_pages(host, frontier)
            lane.due_at = now + _POLL_S if is_open else NEVER
            if (room := frontier.room()) is not None and room <= 0:
                self._parked.setdefault(frontier, {})[host.name] = None
            return []
        # Before a failing site is given up, URLs from the other end of its queue must have failed too.
        failing = any(origin.failures >= GIVE_UP_FAILURES / 2 for origin in lane.origins.values())
        lane.from_the_back = failing and not lane.from_the_back
        taken: Collection[str] = frontier.taken.get(host.name, ())
        if held := [url for origin in lane.origins.values() for url in origin.health.held]:
            taken = {*taken, *held}
        reach = len(taken) + size + (_SWEEP_URLS if lane.sweeping or frontier.crawl.options.render else 0)
        queue = urls.queue_of(host.name, reach, from_the_back=lane.from_the_back)
        if frontier.awaits_contact_pages and not lane.from_the_back:
            queue = urls.preferred_retries(host.name) or queue
        # No retry is put off for longer than the ceiling, unless the clock has been set back since.
        latest = now + MAX_BACKOFF_S
        due = [url for url, due_at in queue if not now < due_at <= latest and url not in taken]
        self._urls_seen += len(due)
        urls.load(due)
        picked: list[Entry] = []
        to_render: list[Entry] = []
        lane.sweeping = False
        for entry in [urls.cached[url] for url in due]:
            if entry.state == "pending" and self._screen(lane, entry, now):
                (to_render if needs_browser(frontier, entry) else picked).append(entry)
                if len(picked) >= size:
                    break
            lane.sweeping |= entry.state != "pending"
        if to_render and not self.renderers:
            self.lacking_renderer.add(lane.frontier.crawl.name)
        if to_render and not picked and self.renderers:
            return to_render[:1]
        if not (picked or lane.sweeping or lane.from_the_back):
            waits = [due_at for url, due_at in queue if now < due_at <= latest and url not in taken]
            waits += [origin.ask_again_at for origin in lane.origins.values() if origin.ask_again_at > now]
            lane.due_at = min([*waits, now + _POLL_S if to_render else NEVER])
        return picked

    def _lease_size(self, host: Host, frontier: Frontier, gate: Gate) -> int:
        size = min(MAX_LEASE_URLS, max(host.lease_size, 4 * frontier.crawl.options.per_host))
        if gate.interval_s:
            pace = self._address_pace(host, frontier) if gate.address_gap_s else None
            size = min(size, 1 + int((_CROWDED_LEASE_S if pace and pace.line else LEASE_WORK_S) / gate.interval_s))
        rooms = [room for room in (frontier.room(), frontier.room(host.name)) if room is not None]
        return min(size, min(rooms) - _held_pages(host, frontier)) if rooms else size

    def _screen(self, lane: Lane, entry: Entry, now: float) -> Entry | None:
        """Pass on a URL that may be fetched now. One that never may is settled, and missing rules are sent for."""
        frontier = lane.frontier
        if (verdict := frontier.admission.judge(entry)) != WANTED:
            frontier.states.judge(entry, verdict)
            return None
        origin = lane.origin(origin_of(entry.url))
        if origin.health.alarm:
            return None
        refusal = origin.refusal(frontier, now)
        obeying, wants_sitemaps = not frontier.crawl.options.ignore_robots, frontier.wants_sitemaps_of(entry)
        if refusal is None and (obeying or wants_sitemaps):
            if (robots := self._leases.robots.cache.rules(frontier, origin, now)) is None:
                self._leases.robots.start(frontier, origin, now, is_guess=entry.role == "bare seed")
                return None
            if wants_sitemaps:
                frontier.offer_sitemaps(entry, robots)
            if obeying and not robots.allows(url_of(entry.url)):
                refusal = _DISALLOWED
        if refusal:
            outcomes.refuse(frontier, entry, refusal)
        return None if refusal else entry

    def _lease(
        self,
        host: Host,
        gate: Gate,
        frontier: Frontier,
        tasks: list[Task],
        fetch: RobotsFetch | None,
        now: float,
        *,
        render: bool = False,
    ) -> Lease:
        pool = self._routes.pool_for(frontier.crawl.name, host.name, tasks[0].url, render=render)
        route = None if pool is None else (pool, self._routes.next_of(pool, now))
        rules = frontier.rules_for(host.name)
        if fetch and fetch.probe and fetch.probe[0] and fetch.probe[0][1] in self._routes.members(pool or ""):
            route = fetch.probe[0]
        if fetch and fetch.connect_s and not route:
            rules = replace(rules, connect_s=fetch.connect_s)
        lease = Lease(
            id=secrets.randbits(63),
            crawl=frontier.ref,
            host=host.name,
            tasks=tasks,
            wait_s=max(0.0, gate.opens_at - now),
            # A paced request keeps the host until it goes out.
            interval_s=0.0 if fetch and fetch.overlaps else gate.interval_s,
            slots=max(1, min(gate.free_slots, frontier.crawl.options.per_host - gate.open_requests)),
            rules=rules,
            max_page_bytes=frontier.crawl.options.max_size,
            kinds=kinds_switched_on(frontier.crawl.options),
            proxy=route[1] if route else None,
            render=render,
            address_gap_s=gate.address_gap_s,
            obeys_robots=not frontier.crawl.options.ignore_robots,
        )
        if gate.address_gap_s and (pace := self._address_pace(host, frontier)):
            self._addresses.book(pace, lease, now)
        elif gate.address_gap_s:
            lease.look_up = True
        if gate.interval_s:
            self._leases.duplicates.expect(lease)
        host.leased, host.pace.owed_s = True, 0.0
        if host.twin:
            host.went_last, host.twin.went_last = True, False
        turn = frontier.next_turn()
        self._leases.held[lease.id] = ActiveLease(frontier, host, {task.url for task in tasks}, fetch, route, turn)
        return lease


def _held_pages(host: Host, frontier: Frontier) -> int:
    """Doubtful pages that may yet count towards a limit."""
    lanes = (each.lanes[frontier] for each in (host, host.twin) if each and frontier in each.lanes)
    doubts = (doubt for lane in lanes for origin in lane.origins.values() for doubt in origin.health.held.values())
    return sum(isinstance(doubt.look, Sample) for doubt in doubts)
