"""The scheduler without its bus or its clock: messages and the time go in, a transaction and messages come out."""

import time
from collections.abc import Collection, Sequence

from msgspec import UNSET, Struct, field

from crawler.commands import AddProxy, Cancel, Command, CrawlCommand, Forget, Pause, Reparse, Resume, Seeds, SetRate
from crawler.messages import Lease, Page, Recall, Recipe, RecipeWanted, Report, Results
from crawler.schedule.dispatch import Dispatcher
from crawler.schedule.frontier import Frontier
from crawler.schedule.hosts import NEVER, HostQueue
from crawler.schedule.leases import Cookies, Leases
from crawler.schedule.live import LiveWriter
from crawler.schedule.origins import RobotsDesk
from crawler.schedule.parsing import ParseBacklog
from crawler.schedule.routes import Proxies, steer
from crawler.settings import CrawlOptions, Settings
from crawler.store import crawls, inbox, sites, words
from crawler.store.database import Database
from crawler.store.pages import forget_email

MAX_CACHED_URLS = 200_000

_COMMANDS_BUDGET_S = 0.05
_MERGE_EVERY_S = 3.0

Incoming = Command | Report | Lease | Results | RecipeWanted
"""A `Lease` comes in when the bus brings it back unused."""


class Outgoing(Struct):
    leases: list[Lease] = field(default_factory=list)
    pages: list[tuple[Page, bytes]] = field(default_factory=list)
    broadcasts: list[Recall | Recipe] = field(default_factory=list)


class Tick(Struct):
    """One second in which the bus worked."""

    parsers_quiet: bool
    downloaders: int
    parsers: int


class Scheduler:
    """The caller holds the store's lock. After an exception, memory no longer matches the store: make a new one."""

    def __init__(
        self, db: Database, settings: Settings, now: float, *, only: Collection[str] | None = None, fetch: bool = True
    ) -> None:
        """`only` names the crawls to work on; commands are applied to all."""
        self._db = db
        self._settings = settings
        self._only = only
        self.fetching = fetch
        self._steering = crawls.load_steering(db)
        self._frontiers: dict[str, Frontier] = {}
        self.hosts = HostQueue(dict(sites.load_rests(db, now)))
        self.backlog = ParseBacklog()
        robots, proxies, cookies = RobotsDesk(db), Proxies(self._steering), Cookies(db, settings.site)
        self.leases = Leases(db, self.hosts, robots, proxies, cookies, self.backlog)
        self._dispatcher = Dispatcher(
            self.hosts, self.leases, robots, proxies, cookies, self.backlog, self._steering, self._may_fetch
        )
        self.live = LiveWriter(db, self.hosts, self.leases, self._dispatcher, proxies, self.backlog)
        self.hosts.quiet_since = min(now, self.live.earlier_activity_until)
        self._merged_at = now
        for crawl in crawls.all_crawls(db):
            if crawl.finished_at is None:
                self._adopt(crawl)

    @property
    def next_step_at(self) -> float:
        """When there is work to do even if no message comes."""
        for frontier in self._frontiers.values():
            if frontier.crawl.review_from is not None or (self._works_on(frontier) and frontier.books.hosts_with_news):
                return 0.0
            if self._works_on(frontier) and self.backlog.wants_outdated(frontier):
                return 0.0
        return self.hosts.next_look_at if self.fetching and not self._dispatcher.saturated else NEVER

    def frontier(self, name: str) -> Frontier | None:
        if name not in self._frontiers and (crawl := crawls.find_crawl(self._db, name)):
            self._adopt(crawl)
        return self._frontiers.get(name)

    def step(self, messages: Sequence[Incoming], now: float, tick: Tick | None = None) -> Outgoing:
        """Apply the messages and the store's inbox in one transaction. Acknowledge them once this returns."""
        out = Outgoing()
        with self._db.transaction(durable=any(isinstance(message, Seeds) for message in messages)):
            for message in messages:
                self._take(message, out, now)
            budget_ends_at = time.monotonic() + _COMMANDS_BUDGET_S
            while time.monotonic() < budget_ends_at and (command := inbox.take(self._db)):
                self._obey(command, out, now)
            if tick:
                self._tick(tick, now)
            self._plan(out, now)
            self._close_books(now)
            self.live.save_if_due(now)
        return out

    def merge_words(self) -> bool:
        """Bring the word totals nearer to the texts, and return whether they now agree."""
        with self._db.transaction():
            return words.merge(self._db)

    def _take(self, message: Incoming, out: Outgoing, now: float) -> None:
        if isinstance(message, Results):
            for result in message.results:
                ref = result.page.crawl
                frontier = self._frontiers.get(ref.name)
                if frontier and (ref.key, ref.round) == (frontier.crawl.key, frontier.crawl.round):
                    self.backlog.arrived(frontier, result.page)
                    frontier.record(result)
        elif isinstance(message, Report):
            self.leases.report(message, now)
        elif isinstance(message, Lease):
            self.leases.returned(message.id)
        elif isinstance(message, RecipeWanted):
            name = crawls.name_by_key(self._db, message.crawl_key)
            frontier = None if name is None else self.frontier(name)
            recipe = frontier.recipe if frontier else Recipe(message.crawl_key, version=-1)
            if recipe not in out.broadcasts:
                out.broadcasts.append(recipe)
        else:
            self._obey(message, out, now)

    def _obey(self, command: Command, out: Outgoing, now: float) -> None:
        if isinstance(command, Seeds):
            self._seed(command, out, now)
        elif isinstance(command, CrawlCommand):
            if frontier := self.frontier(command.crawl):
                self._control(frontier, command)
                self._felt_at_once(out, now)
        elif isinstance(command, Forget):
            for frontier in self._frontiers.values():
                frontier.flush()
            forget_email(self._db, command.email)
        else:
            steer(self._steering, command)
            crawls.save_steering(self._db, self._steering)
            if isinstance(command, SetRate) and command.pattern is None:
                for crawl in crawls.all_crawls(self._db):
                    self._adopt(crawl).change_options(crawl.options.changed({"rate": command.rate}))
            self._felt_at_once(out, now)

    def _seed(self, command: Seeds, out: Outgoing, now: float) -> None:
        frontier = self.frontier(command.crawl)
        if frontier is None:
            frontier = self._adopt(crawls.create_crawl(self._db, command.crawl, CrawlOptions(), now))
            rate = self._steering.default_rate
            defaults = self._settings.crawl | ({} if rate is UNSET else {"rate": rate})
            frontier.change_options(CrawlOptions().changed(defaults).changed(command.changes))
        for url in command.proxies:
            if url not in self._steering.pools.get(command.crawl, ()):
                self._obey(AddProxy(command.crawl, url), out, now)
        if (options := frontier.crawl.options.changed(command.changes, command.reset)) != frontier.crawl.options:
            frontier.change_options(options)
            self.hosts.scan(frontier)
            self._felt_at_once(out, now)
        frontier.add_seeds(command.seeds)
        if command.receipt:
            inbox.leave_receipt(self._db, command.receipt)

    def _control(self, frontier: Frontier, command: Pause | Resume | Cancel | Reparse) -> None:
        crawl, was = frontier.crawl, frontier.crawl.state
        if isinstance(command, Reparse):
            frontier.outdate_pages()
        elif isinstance(command, Pause):
            crawl.state = "paused" if was == "running" else was
        else:
            crawl.state = "running" if isinstance(command, Resume) else "cancelled"
        crawls.save_progress(self._db, crawl)
        if (was == "cancelled") != (crawl.state == "cancelled"):
            frontier.start_review()
        self.hosts.scan(frontier)

    def _felt_at_once(self, out: Outgoing, now: float) -> None:
        """End the runs that were planned before a change, and plan anew."""
        if Recall() not in out.broadcasts:
            out.broadcasts.append(Recall())
            self.hosts.wake_all(now)

    def _tick(self, tick: Tick, now: float) -> None:
        self._dispatcher.downloaders, self.backlog.parsers = max(1, tick.downloaders), max(1, tick.parsers)
        self.live.note_workers(tick.downloaders, tick.parsers)
        self.leases.tick(now)
        if tick.parsers_quiet:
            self.backlog.quiet_tick()
        self.hosts.drop_idle(now)

    def _plan(self, out: Outgoing, now: float) -> None:
        for frontier in self._frontiers.values():
            if frontier.crawl.review_from is not None:
                frontier.review_some()
            if self._works_on(frontier):
                if self.backlog.wants_outdated(frontier):
                    out.pages += self.backlog.outdated_pages(frontier)
                for name in frontier.books.hosts_with_news:
                    self.hosts.wake_lane(frontier, name, now)
            elif frontier.may_be_outdated:
                frontier.may_be_outdated = bool(frontier.pages.outdated(frontier.crawl.recipe, 1))
            frontier.books.hosts_with_news.clear()
        if self.fetching:
            out.leases = self._dispatcher.due_leases(now)
        out.broadcasts += self.leases.recalls
        self.leases.recalls.clear()

    def _close_books(self, now: float) -> None:
        """Write all out. A crawl is finished when nothing is pending and its words are merged, and only then."""
        db, frontiers = self._db, self._frontiers.values()
        for frontier in frontiers:
            frontier.flush()
        ending = [each for each in frontiers if each.done and each.crawl.finished_at is None]
        if ending or now - self._merged_at >= _MERGE_EVERY_S or words.unmerged(db) >= words.MERGE_TEXTS:
            self._merged_at = now
            while not words.merge(db) and ending:
                pass
        for frontier in frontiers:
            if frontier.done != (frontier.crawl.finished_at is not None):
                frontier.crawl.finished_at = now if frontier.done else None
                crawls.save_progress(db, frontier.crawl)
        if sum(len(frontier.books.cached) for frontier in frontiers) > MAX_CACHED_URLS:
            for frontier in frontiers:
                frontier.books.forget_cached()

    def _adopt(self, crawl: crawls.Crawl) -> Frontier:
        if crawl.name not in self._frontiers:
            frontier = self._frontiers[crawl.name] = Frontier(self._db, crawl)
            if self._works_on(frontier):
                self.hosts.scan(frontier)
        return self._frontiers[crawl.name]

    def _works_on(self, frontier: Frontier) -> bool:
        return self._only is None or frontier.crawl.name in self._only

    def _may_fetch(self, frontier: Frontier) -> bool:
        return frontier.crawl.state == "running" and self._works_on(frontier)


def apply_inbox(db: Database, settings: Settings) -> None:
    """Apply the waiting commands with no workers at hand. The caller holds the store's lock."""
    scheduler = Scheduler(db, settings, time.time(), only=(), fetch=False)
    scheduler.live.silent = True
    while not inbox.is_empty(db) or scheduler.next_step_at < NEVER:
        scheduler.step([], time.time())
