"""Getting robots.txt files: through retries, redirects to other hosts, and other schedulers."""

from crawler.messages import Outcome
from crawler.schedule.frontier.graph import Frontier
from crawler.schedule.politeness.hosts import NEVER, HostHeap
from crawler.schedule.politeness.robots import Origin, RobotsCache, RobotsFetch
from crawler.schedule.sharding.messages import RobotsRedirected
from crawler.store.shards import shard_of
from crawler.web.urls import host_of

_ABROAD_S = 60.0


class RobotsFetches:
    """Queues each fetch at the host that it must ask, and brings its last answer to the cache."""

    def __init__(self, hosts: HostHeap, cache: RobotsCache) -> None:
        self._hosts = hosts
        self.cache = cache

    def start(self, frontier: Frontier, origin: Origin, now: float, *, is_guess: bool) -> None:
        """Unless one is under way."""
        if not origin.asking or now >= origin.ask_again_at:
            origin.asking, origin.ask_again_at = True, NEVER
            fetch = RobotsFetch(frontier, origin, origin.name + "/robots.txt", is_guess)
            self._hosts.get(fetch.home).robots_fetches.append(fetch)

    def queue(self, fetch: RobotsFetch, now: float) -> None:
        name, frontier = host_of(fetch.url), fetch.frontier
        if frontier.crawl.state == "deleted":
            return
        if frontier.router.owns(name):
            host = self._hosts.get(name)
            host.robots_fetches.append(fetch)
            self._hosts.wake(host, now)
            return
        self._send(name, fetch, None)
        if frontier.router.owns(fetch.home):
            fetch.origin.ask_again_at = now + _ABROAD_S
            frontier.urls.hosts_with_news.add(fetch.home)

    def take_outcome(self, fetch: RobotsFetch, outcome: Outcome, now: float) -> None:
        if following := fetch.after(outcome, now):
            self.queue(following, now)
        elif fetch.frontier.router.owns(fetch.home):
            self._settle(fetch, outcome, now)
        else:
            self._send(fetch.home, fetch, outcome)

    def take_message(self, frontier: Frontier, message: RobotsRedirected, now: float) -> None:
        fetch = RobotsFetch(frontier, Origin(message.origin), message.url, False, message.hops)
        if frontier.router.owns(fetch.home):
            if (lane := self._hosts.get(fetch.home).lanes.get(frontier)) is None:
                return  # It is asked for again when it is needed.
            fetch.origin = lane.origin(message.origin)
        if message.outcome is None:
            self.queue(fetch, now)
        else:
            self._settle(fetch, message.outcome, now)

    def _settle(self, fetch: RobotsFetch, outcome: Outcome, now: float) -> None:
        self.cache.settle(fetch, outcome, now)
        fetch.origin.asking, fetch.origin.ask_again_at = False, NEVER
        fetch.frontier.urls.hosts_with_news.add(fetch.home)

    def _send(self, host: str, fetch: RobotsFetch, outcome: Outcome | None) -> None:
        message = RobotsRedirected(fetch.frontier.crawl.key, fetch.origin.name, fetch.url, fetch.hops, outcome)
        fetch.frontier.router.send(shard_of(host), message)
