"""The frontier as a state machine: whatever happens to its messages and its process, it agrees with the model."""

import math
from collections import Counter
from contextlib import ExitStack
from tempfile import TemporaryDirectory
from unittest import mock

from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule

from crawler.commands import AddProxy, Cancel, Pause, Resume, SetRoute
from crawler.reasons import Fault
from crawler.schedule import core
from crawler.schedule.frontier import graph
from crawler.schedule.health import network
from crawler.schedule.politeness import hosts
from crawler.schedule.politeness import robots as robots_rules
from tests.schedule.model import HOMES, HOSTS, REFUSALS, URLS, Resource, host_of, webs
from tests.schedule.world import Weather, World

NAMES = ("one", "two")
LIMITS = {"depth limit": "depth", "page limit": "max_pages", "host page limit": "max_pages_per_host"}

names = st.sampled_from(NAMES)
schedulers = st.sampled_from([1, 1, 2, 3])
chances = st.sampled_from([0, 0.1, 0.4])
weathers = st.builds(Weather, chances, chances, chances)
options = st.fixed_dictionaries(
    {
        "scope": st.sampled_from(["any", "host"]),
        "rate": st.sampled_from([2.0, None, 0.2, 20.0]),
        "per_host": st.integers(1, 3),
        "depth": st.none() | st.integers(0, 3),
        "max_pages": st.none() | st.integers(1, 8),
        "max_pages_per_host": st.none() | st.integers(1, 3),
        "retries": st.just(1),
        "timeout": st.just(900),
    }
)


class Crawls(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.stack = ExitStack()
        self.options, self.seeds, self.cancelled = {}, {}, set()

    @initialize(
        web=webs,
        seed=st.integers(0, 999),
        cramped=st.booleans(),
        weather=weathers,
        options=options,
        schedulers=schedulers,
    )
    def begin(self, web, seed, cramped, weather, options, schedulers):
        self.stack.enter_context(mock.patch.object(network, "SILENT_HOSTS", 1))  # This web has but four.
        # No host is given up, which is a matter of timing.
        self.stack.enter_context(mock.patch.object(robots_rules, "_GIVE_UP_S", math.inf))
        if cramped:
            for module, name in ((core, "MAX_CACHED_URLS"), (hosts, "MAX_HOSTS"), (graph, "_REVIEW_BATCH")):
                self.stack.enter_context(mock.patch.object(module, name, 2))
        self.web, self.world = web, World(self.stack.enter_context(TemporaryDirectory()), web, seed, schedulers)
        self.stack.callback(self.world.close)
        self.world.weather = weather
        self.add_seed(NAMES[0], HOMES[0], options)

    @rule(name=names, url=st.sampled_from(URLS), options=options)
    def add_seed(self, name, url, options):
        changes = {} if name in self.options else options
        if self.options.setdefault(name, dict(options))["scope"] == "host":
            url = f"http://{host_of(url)}/"  # It does not redirect, so the scope is just the seeds' hosts.
        self.seeds.setdefault(name, set()).add(url)
        self.world.seed(url, crawl=name, **changes)

    @rule(seconds=st.sampled_from([0.05, 0.6, 2, 5, 15]))
    def wait(self, seconds):
        self.world.run(seconds)

    @rule(weather=weathers, seconds=st.floats(0, 8))
    def change_weather(self, weather, seconds):
        self.world.weather = weather
        self.world.run(seconds)

    @rule(after_s=st.floats(0, 8), down_s=st.sampled_from([0.1, 5]), mail_survives=st.booleans(), schedulers=schedulers)
    def crash(self, after_s, down_s, mail_survives, schedulers):
        self.world.run(after_s)
        self.world.crash(down_s, mail_survives=mail_survives, schedulers=schedulers)

    @rule(host=st.sampled_from(HOSTS), spell=st.sampled_from(sorted(REFUSALS)), seconds=st.sampled_from([3, 20]))
    def bad_day(self, host, spell, seconds):
        """A site that has yet to give a page gets a quick verdict, which would depend on the timing."""
        pages = [{host_of(row["url"]) for row in self.world.rows("pages", name)} for name in self.options]
        if all(host in each for each in pages) and not any(each.moved_to for each in self.web.robots.values()):
            self._spell(host, REFUSALS[spell], seconds)

    @rule(seconds=st.sampled_from([3, 20]))
    def cut_our_network(self, seconds):
        self._spell("*", lambda *_: Resource(0, fault=Fault.CONNECT), seconds)

    @rule(seconds=st.sampled_from([3, 20]))
    def hang_the_proxy(self, seconds):
        self.world.command(AddProxy("pool", "http://proxy.test:3128"))
        self.world.command(SetRoute("*", "pool"))
        self.world.run(30)  # For the direct leases to end.
        self._spell("*", lambda *_: Resource(0, fault=Fault.TIMEOUT), seconds)

    def _spell(self, host, answer, seconds):
        """It ends between probes. Its very last refusal could otherwise be the only one, and pass for the URL's own."""
        world = self.world
        weather, world.weather, world.spells[host] = world.weather, Weather(), answer
        world.run(seconds)

        def is_settled():
            asked_at = max((each.until for each in world.requests if host in ("*", each.host)), default=0)
            return world.now > asked_at + 16

        world.run_until(is_settled, within_s=3000, step_s=4)
        world.weather, world.spells = weather, {}

    @rule(name=names, limit=st.sampled_from(sorted(LIMITS.values())), by=st.integers(1, 3))
    def raise_limit(self, name, limit, by):
        if self.options.get(name, {}).get(limit) is not None:
            self.options[name][limit] += by
            self.world.seed(crawl=name, **{limit: self.options[name][limit]})

    @rule(name=names, command=st.sampled_from([Pause, Resume, Cancel]))
    def steer(self, name, command):
        if name in self.options:
            self.world.command(command(name))
            if command is not Pause:
                (self.cancelled.add if command is Cancel else self.cancelled.discard)(name)

    @invariant()
    def the_books_balance(self):
        self.world.let_letters_arrive()
        for name in self.options:
            now, urls, pages = self.world.status(name), self.world.rows("urls", name), self.world.rows("pages", name)
            counted = Counter(fetched=now.fetched, failed=now.failed, skipped=now.skipped, pending=now.pending)
            assert counted == Counter(row["state"] for row in urls)
            assert (now.discovered, now.pages) == (len(urls), len(pages))
            assert all(bool(row["reason"]) == (row["state"] in ("failed", "skipped")) for row in urls)
            assert not (now.finished and now.pending)
            pending = Counter(host_of(row["url"]) for row in urls if row["state"] == "pending")
            assert Counter({each.host: each.backlog for each in now.hosts}) == pending

    @invariant()
    def no_limit_is_passed(self):
        self.world.let_letters_arrive()
        for name, given in self.options.items():
            pages = Counter(host_of(row["url"]) for row in self.world.rows("pages", name))
            assert pages.total() <= (given["max_pages"] or math.inf)
            assert max(pages.values(), default=0) <= (given["max_pages_per_host"] or math.inf)

    @invariant()
    def ranks_and_copies_are_the_model_s(self):
        self.world.let_letters_arrive()
        for name in self.options:
            urls, ranks = self._urls_and_ranks(name)
            found = {url: (row["depth"], row["found_on"] or "") for url, row in urls.items()}
            assert found == {url: (depth, found_on) for url, (depth, _, found_on) in ranks.items()}
            originals = {}
            for row in sorted(self.world.rows("pages", name), key=lambda row: (ranks[row["url"]][0], row["url"])):
                assert row["duplicate_of"] == originals.get(row["text"])
                originals.setdefault(row["text"], row["url"])

    @invariant()
    def each_host_sees_one_polite_client(self):
        earlier = {}
        for request in sorted(self.world.requests, key=lambda request: request.at):
            given, before = self.options[request.crawl], earlier.setdefault(request.host, [])
            robots = self.web.robots_of(request.url)
            # Between the requests of two crawls, a host that had no work in between may be held to either's rate.
            rate = max(self.options[each.crawl]["rate"] or math.inf for each in (*before[-1:], request))
            gap_s = max(1 / rate, 0 if request.for_robots else robots.crawl_delay_s)
            assert not before or request.at - before[-1].at >= gap_s - 1e-4, (before[-1], request)
            assert sum(each.until > request.at for each in before) < given["per_host"], request
            assert request.for_robots or robots.status == 404 or not request.url.endswith("/private")
            before.append(request)

    def teardown(self):
        with self.stack:
            if self.options:
                self.world.weather = Weather()
                for name in self.options.keys() - self.cancelled:
                    self.steer(name, Resume)
                self._end_and_compare()
                for name, given in self.options.items():
                    given |= dict.fromkeys(LIMITS.values())
                    self.world.seed(crawl=name, **dict.fromkeys(LIMITS.values()))
                    self.steer(name, Resume)
                self._end_and_compare()

    def _end_and_compare(self):
        for name in self.options:
            self.world.finish(name)
        self.the_books_balance()
        self.no_limit_is_passed()
        self.ranks_and_copies_are_the_model_s()
        self.each_host_sees_one_polite_client()
        for name in self.options:
            urls, pages = self._urls_and_ranks(name)[0], self.world.rows("pages", name)
            asked = {url for url, row in urls.items() if row["status"]}
            for url, row in urls.items():
                if not self._is_rightly_held_back(name, row, pages):
                    assert (row["state"], row["status"], row["reason"]) == self.web.fate(url, asked), row
            assert {row["url"] for row in pages} == {url for url in asked if self.web.at(url).is_page}
            words = Counter(word for text in {row["text"] for row in pages} for word in text.split())
            assert {row["word"]: row["count"] for row in self.world.rows("words", name)} == words
        assert not self.world.db.rows("SELECT * FROM word_journal")

    def _is_rightly_held_back(self, name, row, pages):
        given, own_pages = self.options[name], [page for page in pages if host_of(page["url"]) == host_of(row["url"])]
        causes = {
            "cancelled": name in self.cancelled,
            "depth limit": given["depth"] is not None and row["depth"] > given["depth"],
            "page limit": len(pages) == given["max_pages"],
            "host page limit": len(own_pages) == given["max_pages_per_host"],
        }
        # Where several causes hold, the first to have been met stays as the reason.
        return row["state"] == "skipped" and row["reason"] in causes and any(causes.values())

    def _urls_and_ranks(self, name):
        urls = {row["url"]: row for row in self.world.rows("urls", name)}
        ranks = self.web.ranks(self.seeds[name], {url for url, row in urls.items() if row["status"]})
        if self.options[name]["scope"] == "host":
            in_scope = set(map(host_of, self.seeds[name]))
            ranks = {url: rank for url, rank in ranks.items() if host_of(url) in in_scope}
        return urls, ranks


TestCrawls = Crawls.TestCase
# Shrinking a failure takes minutes: add its phase at a desk.
TestCrawls.settings = settings(
    max_examples=80, stateful_step_count=20, phases=[Phase.generate], suppress_health_check=list(HealthCheck)
)
