"""The real scheduler and store among simulated downloaders, parsers and mail, on a clock that jumps."""

import hashlib
import heapq
import itertools
import math
import random
from collections import Counter, defaultdict
from dataclasses import dataclass
from unittest import mock

from crawler.bus.base import LEASE_TTL_S
from crawler.commands import Seeds
from crawler.messages import (
    LEASE_WORK_S,
    NO_CONNECTION,
    Content,
    Outcome,
    Report,
    ResponseHead,
    Result,
    Results,
    Seed,
    pack_words,
)
from crawler.operations.monitoring.status import status
from crawler.operations.results.reading import table
from crawler.reasons import Fault
from crawler.schedule.core import Scheduler, Tick
from crawler.settings import Settings
from crawler.store import open_store
from crawler.store.queries import inbox
from crawler.store.shards import fair_share

START = 1_700_000_000.0


@dataclass(frozen=True)
class Weather:
    """The chance of each mishap, for each message."""

    lost: float = 0
    twice: float = 0
    late: float = 0


@dataclass
class Request:
    crawl: str
    host: str
    url: str
    for_robots: bool
    at: float
    until: float


class World:
    def __init__(self, folder, web, seed=0, schedulers=1, store=None):
        self.web = web
        self.now = START
        self.weather = Weather()
        self.requests = []
        self.addresses = {}
        """By host. Any other has one of its own."""
        self.proxies = defaultdict(set)
        """By host, those that it was asked through."""
        self.spells = {}
        """By host, or `*` for all: what answers every request in its place, given the URL and a ticket number."""
        self._settings = Settings(data=str(folder), store=store)
        self._random = random.Random(seed)
        self._asked = Counter()
        self._mail = []
        """A heap of (arrives at, order, sent at, message, desk)."""
        self._order = itertools.count()
        self._heard_parsers = set()
        self._start(schedulers)

    def close(self):
        self.db.close()

    def seed(self, *urls, crawl="default", **changes):
        self.command(Seeds(crawl, [Seed(url, url) for url in urls], changes))

    def command(self, command):
        self._step(0, [command])

    @property
    def leader(self):
        return self._schedulers[0]

    def status(self, crawl="default", skew_s=0):
        with mock.patch("time.time", lambda: self.now + skew_s):
            return status(self.db, crawl, hosts=100)

    def rows(self, name, crawl="default"):
        return list(table(self.db, crawl, name).dicts())

    def crash(self, down_s=0.3, *, mail_survives=True, schedulers=1):
        """Every worker dies. What they had sent may still be on the broker."""
        self.requests = [each for each in self.requests if each.at <= self.now]
        for each in self.requests:
            each.until = min(each.until, self.now)
        self._mail = sorted(each for each in self._mail if mail_survives and each[2] <= self.now)
        self.close()
        self.now += down_s
        self._start(schedulers)

    def skip(self, seconds):
        """Nothing runs for so long."""
        self.crash(seconds, mail_survives=False)

    def lose_mail(self, kind):
        self._mail = sorted(each for each in self._mail if not isinstance(each[3], kind))

    def run(self, seconds):
        ends_at = self.now + seconds
        while (at := self._next_event_at()) <= ends_at:
            self.now, messages, ticks = at, defaultdict(list), at >= self._tick_at
            while self._mail and self._mail[0][0] <= at:
                *_, message, desk = heapq.heappop(self._mail)
                messages[desk].append(message)
                if isinstance(message, Results):
                    self._heard_parsers.add(desk)
            for desk, scheduler in enumerate(self._schedulers):
                tick = Tick(desk not in self._heard_parsers, 1, 1, 1) if ticks else None
                if ticks or messages[desk] or scheduler.next_step_at <= at:
                    self._step(desk, messages[desk], tick)
            if ticks:
                self._tick_at, self._heard_parsers = at + 1, set()
        self.now = ends_at

    def let_letters_arrive(self):
        """Until they have, one scheduler may know more than another."""
        while desks := [desk for desk, shards in enumerate(self._shares) if inbox.has_messages(self.db, shards)]:
            self._step(desks[0], [])

    def run_until(self, condition, within_s=900, step_s=2):
        give_up_at = self.now + within_s
        while not condition():
            assert self.now < give_up_at, f"not true within {within_s} s: {self.status()}"
            self.run(step_s)

    def finish(self, crawl="default", within_s=900):
        self.run_until(lambda: self.status(crawl).finished, within_s)

    def _start(self, schedulers):
        """Several take turns on the one connection, as if their transactions never overlapped."""
        self.db = open_store(self._settings, create=True)
        assert self.db.try_lock()
        self._shares = [fair_share(desk, schedulers) for desk in range(schedulers)]
        self._schedulers = [Scheduler(self.db, self._settings, self.now, shards=shards) for shards in self._shares]
        self._tick_at = self.now + 1

    def _next_event_at(self):
        soonest = min(
            *(each.next_step_at for each in self._schedulers), self._tick_at, *(each[0] for each in self._mail[:1])
        )
        return max(self.now + 0.002, soonest)

    def _step(self, desk, messages, tick=None):
        for lease in self._schedulers[desk].step(messages, self.now, tick).leases:
            if self._happens(self.weather.lost):
                continue
            waited_s = self._random.uniform(0, 2 * LEASE_TTL_S) if self._happens(self.weather.late) else 0.001
            # The bus brings back a lease that nobody took in time, and one whose holder lost its connection.
            if waited_s > LEASE_TTL_S or self._happens(self.weather.twice):
                self._send(lease, lease, self.now + min(waited_s, LEASE_TTL_S))
            if waited_s <= LEASE_TTL_S:
                self.download(lease, self.now + waited_s)

    def _happens(self, chance):
        return self._random.random() < chance

    def _send(self, lease, message, at):
        for _ in range(0 if self._happens(self.weather.lost) else 1 + self._happens(self.weather.twice)):
            delay_s = self._random.choice([0.3, 2, 20]) if self._happens(self.weather.late) else 0.001
            heapq.heappush(self._mail, (at + delay_s, next(self._order), at, message, lease.crawl.scheduler_id))

    def download(self, lease, now):
        run = next(self._order)
        if lease.look_up:
            address = self.addresses.get(lease.host, lease.host)
            self._send(lease, Report(lease.id, [], [], None, run=run, address=address), now)
            return
        next_at = now + lease.wait_s
        closes_at, slots, done = next_at + LEASE_WORK_S, [next_at] * lease.slots, []
        for task in lease.tasks:
            if (at := max(next_at, heapq.heappop(slots))) > closes_at:
                break
            outcome, takes_s = self._respond(lease, task, at)
            self.requests.append(
                Request(lease.crawl.name, lease.host, task.url, task.expects == "robots", at, at + takes_s)
            )
            done.append((at + takes_s, outcome))
            heapq.heappush(slots, at + takes_s)
            last_at, next_at = at, at + lease.interval_s
            if outcome.transient:
                closes_at = min(closes_at, at + takes_s)
        first_at, told_until = min(max(end for end, _ in done), closes_at + 0.5), 0
        heartbeats = (first_at + second for second in range(1, int(max(end for end, _ in done) - first_at) + 1))
        for at in sorted({first_at, *heartbeats, *(end for end, _ in done if end > first_at)}):
            news = [outcome for end, outcome in done if told_until < end <= at]
            self._send(
                lease,
                Report(lease.id, news, [outcome.url for end, outcome in done if end > at], at - last_at, run=run),
                at,
            )
            told_until = at

    def _respond(self, lease, task, at):
        self.proxies[lease.host].add(lease.proxy)
        spell = self.spells.get("*") or self.spells.get(lease.host)
        resource = spell and spell(task.url, 1000 + 37 * len(self.requests))
        if resource and resource.takes_s == math.inf:  # Its packets are dropped.
            if connect_s := lease.rules.connect_s:
                return Outcome(task.url, fault=Fault.CONNECT, detail=NO_CONNECTION), connect_s
            return Outcome(task.url, fault=Fault.TIMEOUT), min(30, lease.rules.timeout_s)
        if task.expects != "robots":
            return self._answer(lease, task.url, at, resource)
        if resource:
            body = f"<p>{resource.text}".encode() if resource.is_page and resource.text else b""
            return Outcome(task.url, resource.status, fault=resource.fault, robots=body), 0.01
        return self._robots(task.url)

    def _robots(self, url):
        home, _, owner = url.partition("?for=")
        robots = self.web.robots_of(owner or home)
        if robots.moved_to and not owner:
            return Outcome(url, 301, location=f"http://{robots.moved_to}/robots.txt?for={url}".encode()), 0.01
        if robots.fault:
            return Outcome(url, fault=robots.fault), 0.01
        return Outcome(url, robots.status, robots=robots.body if robots.status == 200 else b""), 0.01

    def _answer(self, lease, url, at, in_its_place):
        resource, times = in_its_place or self.web.at(url), self._asked[url]
        self._asked[url] += not in_its_place
        if times < len(resource.stumbles):
            return Outcome(url, resource.stumbles[times], retry_after="3"), resource.takes_s
        if resource.is_page:
            head = f"HTTP/1.1 200 OK\r\n{resource.headers}\r\n"
            page = ResponseHead(lease.crawl, url, "html", 200, "text/html", "", head, 2**20, at)
            text, links = resource.text, "\n".join(resource.links)
            words = pack_words(Counter(text.encode().split()))
            content = Content("", text, hashlib.sha256(text.encode()).digest(), links, words=words)
            content.script_shell, content.follow, page.rendered = resource.is_shell, resource.follow, lease.render
            self._send(
                lease, Results([Result(page, content, lease.crawl.recipe, text.encode())]), at + resource.takes_s + 0.02
            )
        location = resource.location and resource.location.encode()
        return Outcome(url, resource.status, resource.is_page, resource.fault, location=location), resource.takes_s
