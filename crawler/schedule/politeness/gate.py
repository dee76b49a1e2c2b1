"""May this host be asked now? Nothing here changes anything. A new kind of pace is one more term in `opens_at`."""

import math

from crawler.schedule.frontier.graph import Frontier
from crawler.schedule.politeness.hosts import NEVER, Host
from crawler.schedule.politeness.routes import Routes
from crawler.web.hosts import best_pattern

MAX_CRAWL_DELAY_S = 86400.0


class Gate:
    """The limits that bind one host at this moment: the strictest of its crawls', its rule's and its own."""

    def __init__(self, host: Host, routes: Routes) -> None:
        self._host = host
        # A robots.txt fetch may outlast its crawl.
        asking = [fetch.frontier for fetch in host.robots_fetches]
        at_work = [each for each in (*(each for each in host.lanes if not each.done), *asking) if each.may_fetch]
        frontiers = at_work or [*host.lanes, *asking]
        self.free_slots = min((each.crawl.options.per_host for each in frontiers), default=1) - host.open_requests
        self.set_interval_s, self.set_by = _set_interval(host, frontiers, routes)
        self.interval_s = host.pace.interval_s(self.set_interval_s)

    @property
    def opens_at(self) -> float:
        """When the next request may start. Never, while that depends on a report."""
        if self._host.leased or self.free_slots <= 0:
            return NEVER
        return self._host.pace.next_at(self.set_interval_s)


def _set_interval(host: Host, frontiers: list[Frontier], routes: Routes) -> tuple[float, str]:
    """The least gap between the host's requests, and who set it."""
    if (pattern := best_pattern(routes.steering.rates, host.name)) is not None:
        rate, setter = routes.steering.rates[pattern] or math.inf, f"rate rule for {pattern}"
    else:
        rate = min((each.crawl.options.rate or math.inf for each in frontiers), default=math.inf)
        setter = "the crawl's rate"
    obeying = (lane for lane in host.lanes.values() if not lane.frontier.crawl.options.ignore_robots)
    delay_s = max((origin.crawl_delay_s for lane in obeying for origin in lane.origins.values()), default=0.0)
    if delay_s > 1 / rate:
        return min(delay_s, MAX_CRAWL_DELAY_S), f"Crawl-delay of {delay_s:g} s"
    return 1 / rate, f"{setter}, {rate:g} a second" if rate < math.inf else "requests in flight"
