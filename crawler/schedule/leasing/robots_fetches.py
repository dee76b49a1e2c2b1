"""Getting robots.txt files: through retries, redirects to other hosts, and other schedulers."""

from msgspec.structs import replace

from crawler.messages import Outcome
from crawler.reasons import Fault
from crawler.schedule.frontier.graph import Frontier
from crawler.schedule.frontier.outcomes import GONE_STATUSES
from crawler.schedule.health.triage import Triage
from crawler.schedule.politeness.hosts import NEVER, HostHeap
from crawler.schedule.politeness.robots import Origin, RobotsCache, RobotsFetch
from crawler.schedule.sharding.messages import RobotsRedirected
from crawler.store.shards import shard_of
from crawler.web.urls import host_of

_ABROAD_S = 60.0


class RobotsFetches:
    """Queues each fetch at the host that it must ask, and brings its last answer to the cache."""

    def __init__(self, hosts: HostHeap, cache: RobotsCache, triage: Triage) -> None:
        self._triage = triage
        self._hosts = hosts
        self.cache = cache

    def start(self, frontier: Frontier, origin: Origin, now: float, *, is_guess: bool) -> None:
        """Unless one is under way."""
        if not origin.asking or now >= origin.ask_again_at:
            origin.asking, origin.ask_again_at = True, NEVER
            fetch = RobotsFetch(frontier, origin, origin.name + "/robots.txt", is_guess)
            fetch.first_contact = self.cache.known_rules(frontier, origin) is None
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

    def take_outcome(self, fetch: RobotsFetch, following: RobotsFetch | None, outcome: Outcome, now: float) -> None:
        if following:
            if following.overlaps and fetch.impatient:
                self._try_http_too(following, outcome, now)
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

    def _try_http_too(self, fetch: RobotsFetch, outcome: Outcome, now: float) -> None:
        """A bare seed's https is silent. Its http is ready if the second try fails too, and is unused if that works."""
        twin = self._hosts.lane(fetch.frontier, fetch.home).origin(fetch.origin.name.replace("https", "http", 1))
        if not twin.asking and self.cache.rules(fetch.frontier, twin, now) is None:
            twin.asking = True
            # Where a whole timeout has passed, one more is enough.
            failures = int(outcome.fault is Fault.TIMEOUT)
            self.queue(
                replace(fetch, origin=twin, url=twin.name + "/robots.txt", impatient=False, failures=failures), now
            )

    def _settle(self, fetch: RobotsFetch, outcome: Outcome, now: float) -> None:
        frontier, origin = fetch.frontier, fetch.origin

        def end() -> None:
            origin.asking, origin.ask_again_at = False, NEVER
            frontier.urls.hosts_with_news.add(fetch.home)

        def save() -> None:
            self.cache.save(fetch, outcome, now)
            end()

        if not (outcome.fault or outcome.transient or outcome.status >= 500):
            if not self.cache.would_lift(fetch, outcome):
                return save()
            # A refusal or a web page in its place lifts no rules. Nor does a 404, unless the site works.
            if outcome.status in GONE_STATUSES or (outcome.status == 200 and b"<" not in outcome.robots):
                lane = self._hosts.lane(frontier, fetch.home)
                return self._triage.hold_lifted_rules(lane, origin, outcome, save, end)
        self.cache.do_without(fetch, outcome, now)
        return end()

    def _send(self, host: str, fetch: RobotsFetch, outcome: Outcome | None) -> None:
        message = RobotsRedirected(fetch.frontier.crawl.key, fetch.origin.name, fetch.url, fetch.hops, outcome)
        fetch.frontier.router.send(shard_of(host), message)
