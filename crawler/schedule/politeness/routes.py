"""The rate and the route that the user has set for each host, and how each proxy is doing."""

from collections import Counter

from msgspec import Struct

from crawler.commands import AddProxy, ClearRate, RemoveProxy, SetRate, SetRoute, SteeringCommand
from crawler.messages import Outcome
from crawler.reasons import Fault
from crawler.schedule.politeness.pace import backoff_s
from crawler.settings import DIRECT, Steering
from crawler.store.queries.crawls import ProxyNow
from crawler.web.hosts import best_pattern
from crawler.web.secrets import masked

_SILENCES = frozenset({Fault.TIMEOUT, Fault.CONNECT, Fault.DROPPED, Fault.BAD_RESPONSE})


def steer(steering: Steering, command: SteeringCommand) -> None:
    match command:
        case SetRate(None, rate):
            steering.default_rate = rate
            steering.rates.pop("*", None)
        case SetRate(str(pattern), rate):
            steering.rates[pattern] = rate
        case ClearRate(pattern):
            steering.rates.pop(pattern, None)
        case AddProxy(pool, url):
            # The same proxy with a new password replaces the old one.
            urls = {masked(each): each for each in (*steering.pools.get(pool, ()), url)}
            steering.pools[pool] = list(urls.values())
        case RemoveProxy(pool, None):
            steering.pools.pop(pool, None)
        case RemoveProxy(pool, str(url)) if pool in steering.pools:
            # An empty pool stays, so that its hosts wait rather than go direct.
            steering.pools[pool] = [each for each in steering.pools[pool] if masked(each) != masked(url)]
        case SetRoute(pattern, None):
            steering.routes.pop(pattern, None)
        case SetRoute(pattern, str(pool)):
            steering.routes[pattern] = pool


class _Health(Struct):
    failures: int = 0
    benched_until: float = 0.0
    problem: str = ""
    answering: bool = False
    """Its last request brought a response."""


class Routes:
    def __init__(self, steering: Steering) -> None:
        self.steering = steering
        self._health: dict[str, _Health] = {}
        self._turns: Counter[str] = Counter()

    def pool_for(self, crawl: str, host: str) -> str | None:
        """The pool that a rule names, else the one named after the crawl. None is a direct route."""
        routes = self.steering.routes
        if (pattern := best_pattern(routes, host)) is not None:
            return None if routes[pattern] == DIRECT else routes[pattern]
        return crawl if crawl in self.steering.pools else None

    def working(self, pool: str, now: float) -> list[str]:
        return [url for url in self.steering.pools.get(pool, ()) if self._health_of(url).benched_until <= now]

    def next_of(self, pool: str, now: float) -> str:
        working = self.working(pool, now)
        self._turns[pool] += 1
        return working[self._turns[pool] % len(working)]

    def why_none_works(self, pool: str) -> str:
        urls = self.steering.pools.get(pool, ())
        if not urls:
            return f"no working proxy: the pool {pool!r} is empty"
        return f"no working proxy in the pool {pool!r} ({masked(urls[0])}: {self._health_of(urls[0]).problem})"

    def takes_the_blame(self, pool: str, url: str, outcome: Outcome, now: float) -> bool:
        """Note how a request through a proxy went, and say whether its failure was the proxy's."""
        health = self._health_of(url)
        if outcome.status:
            health.failures, health.answering, health.problem = 0, True, ""
            return False
        if outcome.fault is not Fault.PROXY:
            if outcome.fault not in _SILENCES:
                return False
            # Silence may be the site's. It is the proxy's if it fell silent before too, while another answers.
            was_answering, health.answering = health.answering, False
            others = self.steering.pools.get(pool, ())
            if was_answering or not any(self._health_of(other).answering for other in others):
                return False
        health.answering, health.problem = False, masked(outcome.detail) or str(outcome.fault)
        if now >= health.benched_until:
            health.failures += 1
            health.benched_until = now + backoff_s(health.failures + 1)
        return True

    def snapshot(self) -> dict[str, ProxyNow]:
        return {masked(url): ProxyNow(h.failures, h.benched_until, h.problem) for url, h in self._health.items()}

    def _health_of(self, url: str) -> _Health:
        if url not in self._health:
            self._health[url] = _Health()
        return self._health[url]
