"""The leases that are out, and what their reports mean for hosts, proxies and URLs."""

from functools import cached_property, partial
from typing import TYPE_CHECKING

from msgspec import Struct

from crawler.messages import NO_CONNECTION, Outcome, Recall, Report
from crawler.reasons import Fault
from crawler.schedule.frontier.graph import Frontier
from crawler.schedule.health.network import SILENCES, Network, RouteHealth, Silence
from crawler.schedule.health.probes import Probes
from crawler.schedule.health.triage import Triage
from crawler.schedule.leasing.backlog import ParseBacklog
from crawler.schedule.leasing.robots_fetches import RobotsFetches
from crawler.schedule.politeness.addresses import Addresses
from crawler.schedule.politeness.duplicates import DuplicateRuns
from crawler.schedule.politeness.hosts import Host, HostHeap
from crawler.schedule.politeness.robots import Origin, RobotsCache, RobotsFetch
from crawler.schedule.politeness.routes import Routes
from crawler.settings import SiteRule
from crawler.store.database import Database
from crawler.store.queries import sites
from crawler.web.urls import origin_of

if TYPE_CHECKING:
    from crawler.schedule.leasing.cookies import Jars

SILENT_TICKS = 12
"""A lease that nobody has spoken of for this many seconds is lost. Its holder reports every second."""

_RETURNED_TICKS = 3


class Cookies:
    """A crawl that meets no cookie need not load the jars' libraries."""

    def __init__(self, db: Database, site_rules: tuple[SiteRule, ...]) -> None:
        self._db = db
        self._site_rules = site_rules
        self._in_use: dict[int, bool] = {}
        self._unsaved = False
        self._has_files = any(rule.cookies for rule in site_rules)
        if self._has_files:
            _ = self._jars  # A bad file is reported now, not in mid-crawl.

    def header(self, frontier: Frontier, url: str) -> str | None:
        crawl_id = frontier.crawl.id
        if crawl_id not in self._in_use:
            self._in_use[crawl_id] = self._has_files or sites.has_cookies(self._db, crawl_id)
        return self._jars.header(crawl_id, url) if self._in_use[crawl_id] else None

    def take(self, crawl_id: int, outcome: Outcome) -> None:
        self._in_use[crawl_id] = self._unsaved = True
        self._jars.take(crawl_id, outcome.url, outcome.set_cookies, on_redirect=outcome.location is not None)

    def flush(self) -> None:
        """Store what was taken."""
        if self._unsaved:
            self._unsaved = False
            self._jars.flush()

    @cached_property
    def _jars(self) -> "Jars":
        from crawler.schedule.leasing.cookies import Jars

        return Jars(self._db, self._site_rules)


class ActiveLease(Struct, eq=False):
    """What the scheduler remembers of a lease that is out."""

    frontier: Frontier
    host: Host
    urls: set[str]
    """Those with no outcome yet."""
    fetch: RobotsFetch | None
    route: tuple[str, str] | None
    """Pool and proxy."""
    turn: int
    is_probe: bool = False
    """Its URL is a stored page, asked for to learn whether its site works."""
    starting: bool = True
    open_requests: int = 0
    further_requests: int = 0
    ticks_left: int = SILENT_TICKS


class Leases:
    """Takes in the reports on the leases that are out, and takes back those that are lost."""

    def __init__(
        self, db: Database, hosts: HostHeap, routes: Routes, site_rules: tuple[SiteRule, ...], *, alone: bool
    ) -> None:
        self._db = db
        self.hosts = hosts
        self.routes = routes
        self.addresses = Addresses(hosts, None if alone else db)
        self.duplicates = DuplicateRuns(hosts)
        self.cookies = Cookies(db, site_rules)
        self.backlog = ParseBacklog()
        self.held: dict[int, ActiveLease] = {}
        self.recalls: list[Recall] = []
        """For the caller to send and clear."""
        cache = RobotsCache(db, hosts.clock)
        self.probes = Probes(hosts, cache, self.recalls)
        self.triage = Triage(hosts, self.probes, self.cookies.header)
        self.robots = RobotsFetches(hosts, cache, self.triage)
        self.network = Network(routes, self._probe_route)

    def report(self, report: Report, now: float) -> None:
        """A report may come twice, late or out of order: only URLs that the lease still holds are acted on."""
        self.duplicates.make_up_for(report)
        if (held := self.held.get(report.lease)) is None:
            return
        host = held.host
        host.address = report.address or host.address
        held.further_requests = report.further_requests
        held.ticks_left = SILENT_TICKS
        if report.idle_s is not None:
            host.pace.requested(now - report.idle_s)
        if held.starting and not (held.fetch or held.is_probe):
            host.lease_size = 2 * (len(report.outcomes) + len(report.open))
        if answer := next((each for each in report.outcomes if each.status and each.url in held.urls), None):
            self.network.answered(self.network.health(held.frontier, held.route), host.name, answer.url, held.turn, now)
        for outcome in report.outcomes:
            if outcome.url in held.urls:
                held.urls.remove(outcome.url)
                self._take_outcome(held, outcome, now)
        self.cookies.flush()
        self._shrink(report.lease, held, held.urls.intersection(report.open), now, connecting=report.connecting)

    def save_bookings(self) -> None:
        """The last call in a step's transaction."""
        for lease in self.addresses.save():
            self.held[lease.id].ticks_left += int(lease.wait_s)

    def returned(self, lease_id: int) -> None:
        """The bus brought a lease back: nobody took it, or its holder went away and may yet finish its run."""
        if held := self.held.get(lease_id):
            held.ticks_left = min(held.ticks_left, _RETURNED_TICKS)

    def tick(self, now: float) -> None:
        """Call it once for each second in which reports could have come."""
        self.addresses.drop_idle(now)
        self.triage.tick()
        for lease_id, held in list(self.held.items()):
            held.ticks_left -= 1
            if held.ticks_left <= 0:
                held.host.pace.requested(now)
                self._shrink(lease_id, held, set(), now, connecting=False)

    def _shrink(self, lease_id: int, held: ActiveLease, still_open: set[str], now: float, *, connecting: bool) -> None:
        """Take back all that the lease holds but the requests still open."""
        host = held.host
        for url in held.urls - still_open:
            self._give_back(held, url, now)
        held.urls = still_open
        host.open_requests += len(still_open) - held.open_requests
        held.open_requests = len(still_open)
        if held.starting and not (connecting and still_open):
            held.starting = host.leased = False
        if not still_open:
            del self.held[lease_id]
        self.addresses.heard_of(lease_id, now, ended=not still_open, further_requests=held.further_requests)
        self.hosts.wake(host, now)
        if host.twin:
            self.hosts.wake(host.twin, now)

    def _give_back(self, held: ActiveLease, url: str, now: float) -> None:
        """The request was lost, or its failure was not the site's: it is made again, and no try is counted."""
        if held.fetch:
            self.robots.queue(held.fetch, now)
        elif held.is_probe:
            health = self.hosts.lane(held.frontier, held.host.name).origin(origin_of(url)).health
            health.probe, health.probe_at = None, 0.0
            held.frontier.urls.hosts_with_news.add(held.host.name)
        else:
            held.frontier.release(held.host.name, url)

    def _forgive(self, held: ActiveLease, url: str, now: float) -> None:
        """The route was down, so the earlier tries were no tries either."""
        if held.fetch:
            held.fetch.failures = 0
        elif entry := held.frontier.urls.get(url):
            held.frontier.states.forgive(entry)
        self._give_back(held, url, now)

    def _take_outcome(self, held: ActiveLease, outcome: Outcome, now: float) -> None:
        """First, whether the route is to blame."""
        frontier, fetch = held.frontier, held.fetch
        if frontier.crawl.state == "deleted":
            return
        blameless = held.route is not None and self.routes.is_to_blame(*held.route, outcome)
        if held.route:
            self.routes.note(held.route[1], outcome, now, blamed=blameless)
        if outcome.set_cookies:
            self.cookies.take(frontier.crawl.id, outcome)
        if fetch and fetch.probe:
            fetch.probe[1](outcome, now)
        elif blameless:
            self._give_back(held, outcome.url, now)
        elif outcome.fault in SILENCES and not outcome.status:
            self._take_silence(held, outcome, now)
        elif fetch:
            self._take_robots(held, fetch, fetch.after(outcome, now, waited=False), outcome, now)
        else:
            self._take_answer(held, outcome, now)

    def _take_silence(self, held: ActiveLease, outcome: Outcome, now: float) -> None:
        frontier, fetch = held.frontier, held.fetch
        if fetch:
            waited = outcome.fault is Fault.TIMEOUT or outcome.detail.startswith(NO_CONNECTION)
            following = fetch.after(outcome, now, waited=waited)
            believe, final = partial(self._take_robots, held, fetch, following, outcome), following is None
        else:
            entry = frontier.urls.get(outcome.url)
            believe = partial(self._take_answer, held, outcome)
            final = not held.is_probe and entry is not None and entry.attempts >= frontier.crawl.options.retries
        silence = Silence(held.host.name, frontier.turn, outcome, believe, partial(self._forgive, held, outcome.url))
        self.network.fell_silent(self.network.health(frontier, held.route), silence, now, final=final)

    def _take_robots(
        self, held: ActiveLease, fetch: RobotsFetch, following: RobotsFetch | None, outcome: Outcome, now: float
    ) -> None:
        self._note_pace(held.host, outcome, now, first_try=not fetch.failures)
        self.robots.take_outcome(fetch, following, outcome, now)

    def _take_answer(self, held: ActiveLease, outcome: Outcome, now: float) -> None:
        frontier, host = held.frontier, held.host
        lane, entry = self.hosts.lane(frontier, host.name), frontier.urls.get(outcome.url)
        self._note_pace(host, outcome, now, first_try=not (held.is_probe or (entry and entry.attempts)))
        if held.is_probe:
            self.triage.take_probe(lane, outcome, now)
            return
        if outcome.parsing:
            lane.origin(origin_of(outcome.url)).health.note_success(held.turn)
        if entry and entry.state == "pending" and outcome.parsing:
            self.backlog.expect(frontier, entry)
        else:
            if entry and entry.state == "pending":
                self.triage.take_outcome(lane, entry, outcome, now)
            settled = entry is not None and entry.state != "pending" and not any(o.busy for o in lane.origins.values())
            frontier.release(host.name, outcome.url, settled=settled)

    def _probe_route(self, health: RouteHealth, origin: str, now: float) -> None:
        def answered(outcome: Outcome, now: float) -> None:
            self.network.probed(health, now, answered=bool(outcome.status))

        fetch = RobotsFetch(
            health.frontier, Origin(origin), origin + "/robots.txt", False, probe=(health.route, answered)
        )
        fetch.first_contact, fetch.failures = True, 1  # For the short deadline.
        self.robots.queue(fetch, now)

    def _note_pace(self, host: Host, outcome: Outcome, now: float, *, first_try: bool) -> None:
        host.requests += 1
        if outcome.asks_for_rest:
            host.pace.rest(outcome.retry_after, now, self.hosts.clock.skew_s)
            sites.save_rest(self._db, host.name, self.hosts.clock.date(host.pace.rest_until))
            self.recalls += [Recall(each.name) for each in (host, host.twin) if each]
        elif not outcome.transient:
            host.pace.succeeded()
        elif first_try:
            # A page that fails every time says nothing new about its host.
            host.pace.failed()
