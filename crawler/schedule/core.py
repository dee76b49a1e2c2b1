"""The scheduler without its bus or its clock: messages and the time go in, a transaction and messages come out."""

import time
from collections.abc import Collection, Sequence
from itertools import chain

from msgspec import Struct, field

from crawler.commands import Command, Seeds
from crawler.messages import ExtractionConfig, ExtractionConfigWanted, Lease, Page, Recall, Report, Result, Results
from crawler.schedule.command_handler import CommandHandler, extraction_config
from crawler.schedule.frontier import outcomes
from crawler.schedule.frontier.graph import Frontier
from crawler.schedule.frontier.results import record_all
from crawler.schedule.leasing.backlog import ParseBacklog
from crawler.schedule.leasing.dispatch import Dispatcher
from crawler.schedule.leasing.leases import Cookies, Leases
from crawler.schedule.live import LiveWriter
from crawler.schedule.politeness.hosts import NEVER, HostHeap
from crawler.schedule.politeness.robots import RobotsCache
from crawler.schedule.politeness.routes import Routes
from crawler.schedule.sharding import messages as letters
from crawler.schedule.sharding.router import ShardRouter
from crawler.settings import Settings
from crawler.store.database import Database
from crawler.store.queries import crawls, inbox, sites
from crawler.store.queries.pages import forget_email, write_pages
from crawler.store.queries.words import Merger
from crawler.store.shards import ALL_SHARDS
from crawler.web.urls import host_of

MAX_CACHED_URLS = 200_000

_HOSTS_PER_TICK = 10
"""However busy the workers are, so that no crawl waits for another to end."""

_KEEP_FINISHED_S = 30.0

Incoming = Command | Report | Lease | Results | ExtractionConfigWanted
"""A `Lease` comes in when the bus brings it back unused."""


class Outgoing(Struct):
    leases: list[Lease] = field(default_factory=list)
    pages: list[tuple[Page, bytes]] = field(default_factory=list)
    broadcasts: list[Recall | ExtractionConfig] = field(default_factory=list)


class Tick(Struct):
    """One second in which the bus worked."""

    parsers_quiet: bool
    downloaders: int
    parsers: int
    renderers: int = 0


class Scheduler:
    """The caller holds the shards' locks. After an exception, memory no longer matches the store: make a new one."""

    def __init__(
        self,
        db: Database,
        settings: Settings,
        now: float,
        *,
        only: Collection[str] | None = None,
        fetch: bool = True,
        shards: int = ALL_SHARDS,
    ) -> None:
        """`only` names the crawls to work on; commands are applied to all."""
        self._db = db
        self._only = only
        self.fetching = fetch
        self.router = ShardRouter(db, shards)
        self._commands = CommandHandler(db, settings, self.router) if self.router.leads else None
        self._merger = Merger(db, shards)
        self._words_wanted = False
        self._frontiers: dict[int, Frontier] = {}
        self._routes = Routes(crawls.load_steering(db))
        self._cookies = Cookies(db, settings.site)
        self.hosts = HostHeap(dict(sites.load_rests(db, now)))
        self.backlog = ParseBacklog()
        robots = RobotsCache(db)
        self.leases = Leases(db, self.hosts, robots, self._routes, self._cookies, self.backlog)
        self._dispatcher = Dispatcher(
            self.hosts, self.leases, robots, self._routes, self._cookies, self.backlog, self._may_fetch
        )
        self.live = LiveWriter(
            db, self.router.scheduler_id, self.hosts, self.leases, self._dispatcher, self._routes, self.backlog
        )
        self.live.now.only = None if only is None else list(only)
        self.hosts.quiet_since = min(now, self.live.earlier_activity_until)
        for crawl in crawls.all_crawls(db):
            if crawl.finished_at is None:
                self._frontier_of(crawl.key)

    @property
    def next_step_at(self) -> float:
        """When there is work to do even if no message comes."""
        if self.router.arrived or (self._commands and self._commands.purging):
            return 0.0
        for frontier in self._frontiers.values():
            if frontier.review_from is not None or frontier.books.hosts_with_news:
                return 0.0
            if self._works_on(frontier.crawl) and self.backlog.wants_outdated(frontier):
                return 0.0
        return self.hosts.next_look_at if self.fetching and not self._dispatcher.saturated else NEVER

    def frontier(self, name: str) -> Frontier | None:
        for frontier in self._frontiers.values():
            if frontier.crawl.name == name:
                return frontier
        crawl = crawls.find_crawl(self._db, name)
        return self._frontier_of(crawl.key) if crawl else None

    def step(self, messages: Sequence[Incoming], now: float, tick: Tick | None = None) -> Outgoing:
        """Apply the messages and the store's inbox in one transaction. Acknowledge them once this returns."""
        out = Outgoing()
        with self._db.transaction(durable=any(isinstance(message, Seeds) for message in messages)):
            self._take_mail(out, now)
            self._take_messages(messages, out, now)
            if tick:
                self._tick(tick, now)
            self._read_letters(out, now)
            self._plan(out, now)
            self._write(out, now)
            if tick:
                self._forget_finished(now)
            self.live.save_if_due(now)
        return out

    def merge_words(self) -> None:
        """Bring the word totals up to the texts."""
        with self._db.transaction():
            self._merger.merge_all()

    def _take_mail(self, out: Outgoing, now: float) -> None:
        if not inbox.has_messages(self._db, self.router.shards):
            return
        self.router.collect()
        for key, frontier in self._frontiers.items():
            edges = (each for each in self.router.arrived if isinstance(each, letters.Edges) and each.crawl_key == key)
            frontier.prefetch(chain.from_iterable(each.targets for each in edges))
        self._read_letters(out, now)
        if self._commands:
            self._commands.obey_inbox(now)
            self._read_letters(out, now)

    def _take_messages(self, messages: Sequence[Incoming], out: Outgoing, now: float) -> None:
        results: dict[Frontier, list[Result]] = {}
        for message in messages:
            if isinstance(message, Results):
                for result in message.results:
                    frontier = self._frontiers.get(result.page.crawl.key)
                    # Work that was given out before the shards moved is done again by their new owner.
                    if frontier and (self.router.alone or self.router.owns(host_of(result.page.url))):
                        results.setdefault(frontier, []).append(result)
            elif isinstance(message, Report):
                self.leases.report(message, now)
            elif isinstance(message, Lease):
                self.leases.returned(message.id)
            elif isinstance(message, ExtractionConfigWanted):
                if (recipe := self._recipe(message.crawl_key)) not in out.broadcasts:
                    out.broadcasts.append(recipe)
            elif self._commands:
                self._commands.obey(message, now)
        if self._commands:
            self._commands.send_seeds()
            self._read_letters(out, now)
        for frontier, batch in results.items():
            # After the reports, since a result may overtake the report that announces it.
            for result in batch:
                self.backlog.arrived(frontier, result.page)
            if frontier.crawl.options.max_pages is not None and not self.router.alone:
                # A page limit stays exact because the schedulers count towards it in turn.
                self._db.guard("page limits")
                frontier.books.count_again()
            if frontier.crawl.state != "deleted":
                record_all(frontier, batch)

    def _recipe(self, crawl_key: int) -> ExtractionConfig:
        crawl = crawls.crawl_by_key(self._db, crawl_key)
        return (
            extraction_config(crawl.options, crawl.key, crawl.recipe)
            if crawl
            else ExtractionConfig(crawl_key, version=-1)
        )

    def _read_letters(self, out: Outgoing, now: float) -> None:
        while self.router.arrived:
            letter = self.router.arrived.popleft()
            if isinstance(letter, letters.SteeringChanged):
                self._routes.steering = crawls.load_steering(self._db)
                self._felt_at_once(out, now)
            elif isinstance(letter, letters.EmailForgotten):
                forget_email(self._db, letter.email)
            elif isinstance(letter, letters.WordsWanted):
                self._words_wanted = True
            elif (frontier := self._frontier_of(letter.crawl_key)) is None:
                continue
            elif isinstance(letter, letters.CrawlChanged):
                self._reload(frontier, letter.review, out, now)
            elif isinstance(letter, letters.NewSeeds):
                frontier.add_seeds(letter.roles)
            elif isinstance(letter, letters.LoopFound):
                outcomes.fail_in_loop(frontier, letter.url)
            elif isinstance(letter, letters.RobotsRedirected):
                self.leases.take_robots_fetch(frontier, letter, now)
            elif letter.redirect:
                outcomes.take_redirect(frontier, letter, self._cookies.header)
            else:
                frontier.offer(letter)

    def _reload(self, frontier: Frontier, review: bool, out: Outgoing, now: float) -> None:
        old, crawl = frontier.crawl, crawls.crawl_by_key(self._db, frontier.crawl.key)
        assert crawl is not None, "a crawl is purged only once its letters are read"
        frontier.reload(crawl)
        if (crawl.state, crawl.options) != (old.state, old.options):
            self._felt_at_once(out, now)
        if crawl.state == "deleted":
            self._forget({frontier})
            self._merger.start_again()
            return
        if (crawl.state, crawl.options, crawl.round) != (old.state, old.options, old.round) and self._works_on(crawl):
            self.hosts.scan(frontier)
        if review:
            frontier.books.count_again()
            frontier.start_review()

    def _felt_at_once(self, out: Outgoing, now: float) -> None:
        """End the runs that were planned before a change, and plan anew."""
        if Recall() not in out.broadcasts:
            out.broadcasts.append(Recall())
            self.hosts.wake_all(now)

    def _tick(self, tick: Tick, now: float) -> None:
        self._dispatcher.downloaders, self.backlog.parsers = max(1, tick.downloaders), max(1, tick.parsers)
        self._dispatcher.renderers = tick.renderers
        self.live.note_workers(tick.downloaders, tick.parsers)
        self.leases.tick(now)
        self.backlog.tick(tick.parsers_quiet)
        self.hosts.drop_idle(now)
        self.hosts.load_some(now, _HOSTS_PER_TICK)
        if self._commands and self.fetching:
            self._commands.start_due_recrawls(now, self._works_on)
        if not self.router.alone:
            for frontier in self._frontiers.values():
                if frontier.crawl.options.max_pages is not None and not frontier.done:
                    frontier.books.count_again()

    def _forget_finished(self, now: float) -> None:
        """Each step looks at every crawl in memory, and a service may have finished thousands."""
        long_ago = now - _KEEP_FINISHED_S
        if finished := {each for each in self._frontiers.values() if (each.crawl.finished_at or now) < long_ago}:
            in_use = self.hosts.under_crawl_delay(now) | {held.frontier for held in self.leases.held.values()}
            self._forget(finished - in_use)

    def _forget(self, frontiers: set[Frontier]) -> None:
        for frontier in frontiers:
            del self._frontiers[frontier.crawl.key]
        if frontiers:
            self._dispatcher.forget(frontiers)

    def _plan(self, out: Outgoing, now: float) -> None:
        for frontier in self._frontiers.values():
            if frontier.review_from is not None:
                frontier.review_some()
            if self._works_on(frontier.crawl):
                self.hosts.wake_lanes(frontier, frontier.books.hosts_with_news, now)
            frontier.books.hosts_with_news.clear()
        if self.fetching:
            out.leases = self._dispatcher.due_leases(now)
        out.broadcasts += self.leases.recalls
        self.leases.recalls.clear()
        self._read_letters(out, now)

    def _write(self, out: Outgoing, now: float) -> None:
        frontiers = list(self._frontiers.values())
        for frontier in frontiers:
            frontier.books.flush()
        write_pages(self._db, [frontier.pages for frontier in frontiers])
        # Only now, since the guards that it takes come last in every scheduler's transaction.
        if self._words_wanted:
            self._merger.merge_all()
        else:
            self._merger.keep_up(now)
        self._words_wanted = False
        self.router.flush()
        if self._commands:
            self._commands.close_books(self._merger, now)
            self._read_letters(out, now)
            self.router.flush()
        for frontier in frontiers:
            if self._works_on(frontier.crawl) and self.backlog.wants_outdated(frontier):
                out.pages += self.backlog.outdated_pages(frontier)
        if sum(len(frontier.books.cached) for frontier in frontiers) > MAX_CACHED_URLS:
            for frontier in frontiers:
                frontier.books.forget_cached()

    def _frontier_of(self, key: int) -> Frontier | None:
        if key not in self._frontiers:
            crawl = crawls.crawl_by_key(self._db, key)
            if crawl is None or crawl.state == "deleted":
                return None
            frontier = self._frontiers[key] = Frontier(self._db, crawl, self.router)
            if self._works_on(crawl):
                self.hosts.scan(frontier)
        return self._frontiers[key]

    def _works_on(self, crawl: crawls.CrawlRecord) -> bool:
        return self._only is None or crawl.name in self._only

    def _may_fetch(self, frontier: Frontier) -> bool:
        return frontier.crawl.state == "running" and self._works_on(frontier.crawl)


def apply_inbox(db: Database, settings: Settings) -> None:
    """Apply the waiting commands with no workers at hand. The caller holds the store's lock."""
    scheduler = Scheduler(db, settings, time.time(), only=(), fetch=False)
    scheduler.live.silent = True
    while inbox.has_messages(db, ALL_SHARDS) or scheduler.next_step_at < NEVER:
        scheduler.step([], time.time())
