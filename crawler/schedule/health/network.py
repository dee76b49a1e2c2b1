"""The same question one level up: does any site still answer by this route? No site is blamed while none does."""

from collections.abc import Callable

from msgspec import Struct, field

from crawler.messages import Outcome
from crawler.reasons import Fault
from crawler.schedule.frontier.graph import Frontier
from crawler.schedule.politeness.hosts import NEVER
from crawler.schedule.politeness.pace import backoff_s
from crawler.schedule.politeness.routes import Routes
from crawler.store.queries import outages
from crawler.web.urls import host_of, origin_of

SILENT_HOSTS = 10
"""Until a site has answered, so many that do not are put down to the network."""

SILENCES = frozenset({Fault.DNS, Fault.CONNECT, Fault.TIMEOUT})

_CANARIES = 3
_GATHER_S = 0.25
"""In a busy crawl, another site's answer comes before a probe could."""
_STORED_CANARIES = 200

Ask = Callable[["RouteHealth", str, float], None]
"""Sends for the robots.txt of an origin, as a probe of the route."""


class Silence(Struct, eq=False):
    """A request that got no answer, and what to do once it is known whose fault that was."""

    host: str
    heard: int
    outcome: Outcome
    believe: Callable[[float], object]
    void: Callable[[float], object]


class RouteHealth(Struct, eq=False):
    """One crawl's view of one proxy, or of the direct route."""

    frontier: Frontier
    route: tuple[str, str] | None
    """Pool and proxy."""
    canaries: dict[str, str] = field(default_factory=dict)
    """The hosts that answered last, each with its origin."""
    silent_hosts: set[str] = field(default_factory=set)
    """Since the last answer."""
    held: list[Silence] = field(default_factory=list)
    to_ask: list[str] | None = None
    """Set while a probe is out."""
    due_at: float = NEVER
    failures: int = 0
    down_since: float = 0.0
    cause: str = ""


class Network:
    """Holds the silences that would be final, until another site answers or none does."""

    def __init__(self, routes: Routes, ask: Ask) -> None:
        self._routes = routes
        self._ask = ask
        self.healths: dict[tuple[Frontier, tuple[str, str] | None], RouteHealth] = {}

    @property
    def due_at(self) -> float:
        return min((each.due_at for each in self.healths.values()), default=NEVER)

    def health(self, frontier: Frontier, route: tuple[str, str] | None) -> RouteHealth:
        if (found := self.healths.get((frontier, route))) is None:
            found = self.healths[frontier, route] = RouteHealth(frontier, route)
        return found

    def forget(self, frontiers: set[Frontier]) -> None:
        self.healths = {key: each for key, each in self.healths.items() if key[0] not in frontiers}

    def start_over(self, now: float) -> None:
        """The routes have changed."""
        healths, self.healths = self.healths, {}
        for health in healths.values():
            self._let_go(health, health.held, now, believed=False)

    def answered(self, health: RouteHealth, host: str, url: str, turn: int, now: float) -> None:
        """A lease that went out in this turn has brought a response."""
        health.canaries.pop(host, None)
        health.canaries[host] = origin_of(url)
        if len(health.canaries) > _CANARIES:
            del health.canaries[next(iter(health.canaries))]
        health.silent_hosts.clear()
        was_down, health.failures = health.failures > 0, 0
        if health.held:
            self._let_go(health, [each for each in health.held if was_down or each.heard <= turn], now, not was_down)

    def fell_silent(self, health: RouteHealth, silence: Silence, now: float, *, final: bool) -> None:
        if len(health.silent_hosts) < SILENT_HOSTS:
            health.silent_hosts.add(silence.host)
        if not (final or health.failures or _hangs(health, silence)):
            silence.believe(now)
            return
        health.held.append(silence)
        if health.to_ask is None and health.due_at == NEVER:
            health.due_at = now + _GATHER_S

    def probed(self, health: RouteHealth, now: float, *, answered: bool) -> None:
        """The probe has come back. If it was answered, `answered` has heard of that."""
        if health.to_ask and not answered:
            self._ask(health, health.to_ask.pop(), now)
            return
        health.to_ask = None
        if health.held and not answered:
            self._go_down(health, now)
        elif health.held:
            health.due_at = now

    def keep_time(self, now: float) -> None:
        for health in [each for each in self.healths.values() if each.due_at <= now]:
            health.due_at = NEVER
            if not health.held or health.to_ask is not None:
                continue
            many = len(health.silent_hosts) >= SILENT_HOSTS
            hangs = any(_hangs(health, each) for each in health.held)
            # A site cannot speak for the network that it is blamed through. Behind a proxy its robots.txt can.
            silent = set() if hangs else {each.host for each in health.held}
            origins = [origin for host, origin in health.canaries.items() if host not in silent]
            if origins := origins or (self._stored_canaries(health) if many or hangs else []):
                if hangs:  # Each probe may take a whole timeout, so they take turns.
                    origins = [origins[-1 - health.failures % len(origins)]]
                health.to_ask = origins
                self._ask(health, origins.pop(), now)
            elif health.failures:
                self._let_go(health, health.held, now, believed=False)  # They are the only probes that there are.
                health.failures += 1
                health.due_at = now + backoff_s(health.failures)
            elif many or hangs:
                self._go_down(health, now)
            else:
                self._let_go(health, health.held, now, believed=True)

    def _go_down(self, health: RouteHealth, now: float) -> None:
        outcome = health.held[-1].outcome
        if not health.failures:
            health.down_since = now
        health.failures, health.cause = health.failures + 1, str(outcome.fault)
        health.due_at = now + backoff_s(health.failures)
        if health.route:
            self._routes.note(health.route[1], outcome, now, blamed=True)
        # The sites that answered may have gone since, so one of the silent ones has another try as well.
        self._let_go(health, health.held if health.route else health.held[:1], now, believed=False)

    def _let_go(self, health: RouteHealth, silences: list[Silence], now: float, believed: bool) -> None:
        gone = set(silences)
        health.held = [each for each in health.held if each not in gone]
        for each in silences:
            (each.believe if believed else each.void)(now)

    def _stored_canaries(self, health: RouteHealth) -> list[str]:
        """Only sites that go by this route: no other may be asked by it."""
        frontier, pool = health.frontier, health.route[0] if health.route else None
        urls = outages.some_pages(frontier.db, frontier.crawl.id, frontier.router.shards, _STORED_CANARIES)
        urls = [url for url in urls if self._routes.pool_for(frontier.crawl.name, host_of(url), url) == pool]
        return list({host_of(url): origin_of(url) for url in urls}.values())[:_CANARIES]


def _hangs(health: RouteHealth, silence: Silence) -> bool:
    """A proxy that cannot reach a site says so. One that says nothing is in doubt from the first."""
    return health.route is not None and silence.outcome.fault is Fault.TIMEOUT
