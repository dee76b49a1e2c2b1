"""The rate and the route that the user has set for each host, and how each proxy is doing."""

from collections import Counter, defaultdict
from collections.abc import Callable
from itertools import count

from msgspec import Struct

from crawler.commands import AddProxy, ClearRate, RemoveProxy, SetRate, SetRoute, SteeringCommand
from crawler.inputs.proxy_variables import ProxyVariables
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


def drop_pool_of(steering: Steering, crawl: str) -> None:
    """A deleted crawl's proxies must not pass to the next of its name. Routes to them keep them, by another name."""
    if (urls := steering.pools.pop(crawl, None)) is not None and crawl in steering.routes.values():
        name = next(each for number in count(1) if (each := f"{crawl[:40]}-routes-{number}") not in steering.pools)
        steering.pools[name] = urls
        steering.routes = {hosts: name if pool == crawl else pool for hosts, pool in steering.routes.items()}


class _Health(Struct):
    failures: int = 0
    benched_until: float = 0.0
    problem: str = ""
    answering: bool = False
    """Its last request brought a response."""


class Routes:
    """Which way each host is reached, and which proxies are fit for use."""

    def __init__(self, steering: Steering, variables: ProxyVariables | None = None) -> None:
        self.variables = variables if variables and variables.proxies else None
        self.steering = steering
        self._health: defaultdict[str, _Health] = defaultdict(_Health)
        self._turns: Counter[str] = Counter()

    def pool_for(self, crawl: str, host: str, url: str = "", *, render: bool = False) -> str | None:
        """The pool that a rule names, else the crawl's, else a variable such as `$https_proxy`. None goes direct."""
        routes = self.steering.routes
        if (pattern := best_pattern(routes, host)) is not None:
            return None if routes[pattern] == DIRECT else routes[pattern]
        if crawl in self.steering.pools:
            return crawl
        return self.variables.name_for(url, any_scheme=render) if self.variables and url else None

    def members(self, pool: str) -> list[str]:
        if self.variables and pool in self.variables.proxies:
            return [self.variables.proxies[pool]]
        return self.steering.pools.get(pool, [])

    def working(self, pool: str, now: float) -> list[str]:
        return [url for url in self.members(pool) if self._health[url].benched_until <= now]

    def is_failing(self, pool: str) -> bool:
        """Whether none of its proxies has answered since it was last benched."""
        return all(self._health[url].failures for url in self.members(pool))

    def starved_pool(self, crawl: str, host: str, now: float) -> str | None:
        """The pool that the host must wait for, if it has no working proxy."""
        return next((pool for pool in self._pools_for(crawl, host) if not self.working(pool, now)), None)

    def has_proxy(self, crawl: str, host: str) -> bool:
        return bool(self._pools_for(crawl, host))

    def _pools_for(self, crawl: str, host: str) -> list[str]:
        """Its next URL may have either scheme."""
        name = f"[{host}]" if ":" in host else host
        urls = (f"http://{name}/", f"https://{name}/") if self.variables else ("",)
        return [pool for url in urls if (pool := self.pool_for(crawl, host, url)) is not None]

    def next_of(self, pool: str, now: float) -> str:
        working = self.working(pool, now) or self.members(pool)
        self._turns[pool] += 1
        return working[self._turns[pool] % len(working)]

    def why_none_works(self, pool: str) -> str:
        urls = self.members(pool)
        if not urls:
            return f"no working proxy: the pool {pool!r} is empty"
        return f"no working proxy in the pool {pool!r} ({masked(urls[0])}: {self._health[urls[0]].problem})"

    def is_to_blame(self, pool: str, url: str, outcome: Outcome) -> bool:
        """Silence may be the site's. It is the proxy's if it fell silent before too, while another answers."""
        if outcome.status or outcome.fault not in _SILENCES:
            return not outcome.status and outcome.fault is Fault.PROXY
        answering = [each for each in self.members(pool) if self._health[each].answering]
        return bool(answering) and not self._health[url].answering

    def note(self, url: str, outcome: Outcome, now: float, *, blamed: bool) -> None:
        """How a request through a proxy went."""
        health = self._health[url]
        if outcome.status:
            health.failures, health.answering, health.problem = 0, True, ""
        elif blamed or outcome.fault in _SILENCES:
            health.answering = False
        if blamed:
            health.problem = masked(outcome.detail) or str(outcome.fault)
            if now >= health.benched_until:
                health.failures += 1
                health.benched_until = now + backoff_s(health.failures + 1)

    def snapshot(self, date: Callable[[float], float] = float) -> dict[str, ProxyNow]:
        """Of those that have answered or failed."""
        return {
            masked(url): ProxyNow(health.failures, date(health.benched_until), health.problem)
            for url, health in self._health.items()
            if health.answering or health.failures
        }
