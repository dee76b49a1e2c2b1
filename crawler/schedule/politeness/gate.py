"""May this host be asked now? Nothing here changes anything."""

import math

from crawler.options import DEFAULT_ADDRESS_RATE
from crawler.schedule.frontier.graph import Frontier
from crawler.schedule.politeness.hosts import NEVER, Host, Lane
from crawler.schedule.politeness.routes import Routes
from crawler.web.hosts import best_pattern, twin_of

MAX_CRAWL_DELAY_S = 86400.0


class Gate:
    """The limits that bind one host at this moment: the strictest of its crawls', its rule's and its own."""

    def __init__(self, host: Host, routes: Routes) -> None:
        self._host = host
        # A robots.txt fetch may outlast its crawl.
        self._site = site = [host, host.twin] if host.twin else [host]
        lanes = [lane for each in site for lane in each.lanes.values()]
        asking = [fetch.frontier for each in site for fetch in each.robots_fetches]
        at_work = [lane.frontier for lane in lanes if not lane.frontier.done]
        frontiers = [each for each in (*at_work, *asking) if each.may_fetch]
        frontiers = frontiers or [*(lane.frontier for lane in lanes), *asking]
        self.open_requests = sum(each.open_requests for each in site)
        self.free_slots = min((each.crawl.options.per_host for each in frontiers), default=1) - self.open_requests
        self.set_interval_s, self.set_by = _set_interval(host.name, lanes, frontiers, routes)
        self.address_gap_s = _address_gap_s(frontiers, self.set_interval_s)
        self.interval_s = max(host.pace.interval_s(self.set_interval_s), self.address_gap_s)

    @property
    def opens_at(self) -> float:
        """When the next request may start. Never, while that depends on a report."""
        if self._site[0].leased or self._site[-1].leased or self.free_slots <= 0:
            return NEVER
        return self._host.pace.next_at(self.set_interval_s)


def _set_interval(name: str, lanes: list[Lane], frontiers: list[Frontier], routes: Routes) -> tuple[float, str]:
    """The least gap between the host's requests, and who set it."""
    rules = routes.steering.rates
    if rules and name not in rules and twin_of(name) in rules:
        name = twin_of(name)
    if (pattern := best_pattern(rules, name)) is not None:
        rate, setter = rules[pattern] or math.inf, f"rate rule for {pattern}"
    else:
        rate = min((each.crawl.options.rate or math.inf for each in frontiers), default=math.inf)
        setter = "the crawl's rate"
    obeying = (lane for lane in lanes if not lane.frontier.crawl.options.ignore_robots)
    delay_s = max((origin.crawl_delay_s for lane in obeying for origin in lane.origins.values()), default=0.0)
    if delay_s > 1 / rate:
        return min(delay_s, MAX_CRAWL_DELAY_S), f"Crawl-delay of {delay_s:g} s"
    return 1 / rate, f"{setter}, {rate:g} a second" if rate < math.inf else "requests in flight"


def _address_gap_s(frontiers: list[Frontier], set_interval_s: float) -> float:
    """The least gap between requests to the host's address, which never holds one host below its own rate."""
    gap_s = 0.0
    for frontier in frontiers:
        if (rate := frontier.crawl.options.rate_per_address) == "default":
            rate = DEFAULT_ADDRESS_RATE if set_interval_s else None
        gap_s = max(gap_s, 1 / rate if rate else 0.0)
    return min(gap_s, set_interval_s or gap_s)
