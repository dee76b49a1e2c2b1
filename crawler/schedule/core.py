"""The scheduler without its bus or its clock: messages and the time go in, a transaction and messages come out."""

import time
from collections.abc import Collection, Sequence
from functools import partial
from itertools import chain

from msgspec import Struct, field

from crawler.commands import Command, Seeds
from crawler.inputs.proxy_variables import ProxyVariables
from crawler.messages import (
    ExtractionConfig,
    ExtractionConfigWanted,
    Lease,
    Recall,
    Report,
    ResponseHead,
    Result,
    Results,
)
from crawler.schedule.command_handler import CommandHandler, extraction_config
from crawler.schedule.failure_watch import FailureWatch
from crawler.schedule.frontier import moves, outcomes
from crawler.schedule.frontier.graph import Frontier
from crawler.schedule.frontier.results import record_all
from crawler.schedule.leasing.dispatch import Dispatcher
from crawler.schedule.leasing.leases import Leases
from crawler.schedule.live import LiveWriter
from crawler.schedule.politeness.hosts import NEVER, HostHeap
from crawler.schedule.politeness.routes import Routes
from crawler.schedule.sharding import messages as shard
from crawler.schedule.sharding.router import ShardRouter
from crawler.schedule.waiting import Waiting
from crawler.settings import Settings
from crawler.store.database import Database
from crawler.store.queries import crawls, forgotten, inbox, sites
from crawler.store.queries.pages import write_pages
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
    """What a step wants sent, once it is committed."""

    leases: list[Lease] = field(default_factory=list)
    pages: list[tuple[ResponseHead, bytes]] = field(default_factory=list)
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
        proxy_variables: ProxyVariables | None = None,
    ) -> None:
        """`only` names the crawls to work on; commands are applied to all."""
        self._db = db
        self._only = only
        self.fetching = fetch
        self.router = ShardRouter(db, shards)
        self._commands = CommandHandler(db, settings, self.router) if self.router.leads else None
        self._merger = Merger(db, shards)
        self._words_wanted = False
        self._redactor = forgotten.redactor_if_needed(db)
        self._frontiers: dict[int, Frontier] = {}
        # If the clock has been set back since the last scheduler ran, the rests must not grow by as much.
        set_back_s = max(0.0, crawls.load_live(db).at - now)
        self.hosts = HostHeap({host: until - set_back_s for host, until in sites.load_rests(db, now)})
        self.leases = Leases(
            db, self.hosts, Routes(crawls.load_steering(db), proxy_variables), settings.site, alone=self.router.alone
        )
        self.backlog = self.leases.backlog
        self._dispatcher = Dispatcher(self.leases)
        self._failures = FailureWatch()
        self.waiting = Waiting(self.leases)
        self.live = LiveWriter(db, self.router.scheduler_id, self.leases, self._dispatcher, self.waiting)
        self.live.now.only = None if only is None else list(only)
        self.hosts.quiet_since = min(now, self.live.earlier_activity_until)
        for crawl in crawls.all_crawls(db):
            if crawl.finished_at is None:
                self._frontier_of(crawl.key)

    @property
    def next_step_at(self) -> float:
        """When there is work to do even if no message comes."""
        if self.router.left_unread or (self._commands and self._commands.purging):
            return 0.0
        for frontier in self._frontiers.values():
            if (
                frontier.review_from is not None
                or frontier.urls.hosts_with_news
                or self.backlog.wants_outdated(frontier)
            ):
                return 0.0
        leasing = self.fetching and not self._dispatcher.saturated
        return min(self.hosts.next_look_at, self.leases.network.due_at) if leasing else NEVER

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
            self._take_commands(messages, self.hosts.clock.date(now), tick)
            self._read_shard_messages(out, now)
            self._redact(messages)
            self._take_reports(messages, out, now)
            self._record_results(messages, now)
            self._keep_time(tick, now)
            self._admit(now)
            self._lease(out, now)
            self._write(out, now)
        return out

    def merge_words(self) -> None:
        """Bring the word totals up to the texts."""
        with self._db.transaction():
            self._merger.merge_all()

    # The stages

    def _take_commands(self, messages: Sequence[Incoming], now: float, tick: Tick | None) -> None:
        """They take effect as shard messages, behind those that wait in the store."""
        if waiting := inbox.has_messages(self._db, self.router.shards):
            self.router.collect()
        if self._commands:
            self._commands.obey_all([each for each in messages if isinstance(each, Command)], now, inbox_too=waiting)
            if tick and self.fetching:
                self._commands.start_due_recrawls(now, self._only)
                self._commands.keep_limits(now, self._only)

    def _read_shard_messages(self, out: Outgoing, now: float) -> None:
        arrived = self.router.arrived
        for key, each in self._frontiers.items() if arrived else ():
            edges = (edges for edges in arrived if isinstance(edges, shard.Edges) and edges.crawl_key == key)
            each.prefetch(chain.from_iterable(each.targets for each in edges))
        while arrived:
            message = arrived.popleft()
            if isinstance(message, shard.SteeringChanged):
                self.leases.routes.steering = crawls.load_steering(self._db)
                self.leases.network.start_over(now)
                self._felt_at_once(out, now)
            elif isinstance(message, shard.EmailForgotten):
                self._catch_up_with_forgetting(message.email)
            elif isinstance(message, shard.WordsWanted):
                self._words_wanted = True
            elif (frontier := self._frontier_of(message.crawl_key)) is None:
                continue
            elif isinstance(message, shard.CrawlChanged):
                self._reload(frontier, message.review, out, now)
            elif isinstance(message, shard.NewSeeds):
                self._renew_patience(frontier)
                frontier.add_seeds(message.roles, message.requests)
            elif isinstance(message, shard.Revisit):
                frontier.revisit(message.urls)
            elif isinstance(message, shard.MoveEnded):
                moves.end_move(frontier, message)
            elif isinstance(message, shard.SiteLeft):
                moves.leave_site(frontier, message.site)
            elif isinstance(message, shard.LoopFound):
                outcomes.fail_in_loop(frontier, message.url)
            elif isinstance(message, shard.RobotsRedirected):
                self.leases.robots.take_message(frontier, message, now)
            elif message.redirect:
                outcomes.take_redirect(frontier, message, self.leases.cookies.header)
            else:
                frontier.offer(message)

    def _redact(self, messages: Sequence[Incoming]) -> None:
        if self._redactor:
            from crawler.store.forgetting.pages import redact_messages

            redact_messages(self._redactor, messages)

    def _take_reports(self, messages: Sequence[Incoming], out: Outgoing, now: float) -> None:
        for message in messages:
            if isinstance(message, Report):
                self.leases.report(message, now)
            elif isinstance(message, Lease):
                self.leases.returned(message.id)
        for key in {each.crawl_key for each in messages if isinstance(each, ExtractionConfigWanted)}:
            crawl = crawls.crawl_by_key(self._db, key)
            config = extraction_config(crawl.options, key, crawl.recipe) if crawl else ExtractionConfig(key, -1)
            out.broadcasts.append(config)

    def _record_results(self, messages: Sequence[Incoming], now: float) -> None:
        """After the reports, since a result may overtake the report that announces it."""
        batches: dict[Frontier, list[Result]] = {}
        for result in chain.from_iterable(each.results for each in messages if isinstance(each, Results)):
            frontier = self._frontiers.get(result.page.crawl.key)
            # Work that was given out before the shards moved is done again by their new owner.
            if frontier and (self.router.alone or self.router.owns(host_of(result.page.url))):
                batches.setdefault(frontier, []).append(result)
                self.backlog.arrived(frontier, result.page)
        for frontier, batch in batches.items():
            record_all(frontier, batch, partial(self.leases.triage.take_result, now))

    def _keep_time(self, tick: Tick | None, now: float) -> None:
        self.leases.network.keep_time(now)
        if tick is None:
            return
        self._dispatcher.downloaders, self.backlog.parsers = max(1, tick.downloaders), max(1, tick.parsers)
        self._dispatcher.renderers = tick.renderers
        self.live.note_workers(tick.downloaders, tick.parsers)
        self.leases.tick(now)
        self.backlog.tick(tick.parsers_quiet)
        self.hosts.drop_idle(now)
        self.hosts.load_some(now, _HOSTS_PER_TICK)
        self._forget_finished(now)
        self._failures.look(self._frontiers.values(), self.hosts.clock.date(now))
        self.waiting.look(self._frontiers.values(), now, embedded=self.live.now.embedded)
        if self._commands and not self.live.now.embedded:
            self.waiting.announce_stops(self._frontiers.values(), now)
        for frontier in self._frontiers.values():
            frontier.may_be_outdated |= bool(frontier.spider) and not frontier.done  # An errback may be due.
        for frontier in () if self.router.alone else self._frontiers.values():
            if frontier.crawl.limits_pages and not frontier.done:
                frontier.urls.count_again()

    def _admit(self, now: float) -> None:
        for frontier in self._frontiers.values():
            if frontier.review_from is not None:
                frontier.review_some()
            if frontier.worked_on:
                self.hosts.wake_lanes(frontier, frontier.urls.hosts_with_news, now)
            frontier.urls.hosts_with_news.clear()

    def _lease(self, out: Outgoing, now: float) -> None:
        if self.fetching:
            out.leases = self._dispatcher.due_leases(now)
        out.broadcasts += self.leases.recalls
        self.leases.recalls.clear()

    def _write(self, out: Outgoing, now: float) -> None:
        frontiers = self._frontiers.values()
        for frontier in frontiers:
            frontier.urls.flush()
        write_pages(self._db, [frontier.pages for frontier in frontiers])
        for frontier in frontiers:
            if frontier.spider:
                frontier.spider.table.flush()
        # Only now, since the guards that it takes come last in every scheduler's transaction.
        if self._words_wanted:
            self._merger.merge_all()
        else:
            self._merger.keep_up(now)
        self._words_wanted = False
        self.router.flush()
        if self._commands:
            self._commands.end_crawls(self._merger, self.hosts.clock.date(now))
            self.router.flush()
        for frontier in frontiers:
            if self.backlog.wants_outdated(frontier):
                out.pages += self.backlog.outdated_pages(frontier)
                if frontier.awaits_focus and not frontier.may_be_outdated:
                    frontier.awaits_focus = False
                    self.hosts.scan(frontier)
        if sum(len(frontier.urls.cached) for frontier in frontiers) > MAX_CACHED_URLS:
            for frontier in frontiers:
                frontier.urls.forget_cached()
        self.live.save_if_due(now)
        self.leases.save_bookings()

    # The crawls in memory

    def _reload(self, frontier: Frontier, review: bool, out: Outgoing, now: float) -> None:
        old, crawl = frontier.crawl, crawls.crawl_by_key(self._db, frontier.crawl.key)
        assert crawl is not None, "a crawl is purged only once its messages are read"
        frontier.reload(crawl)
        self._renew_patience(frontier)
        if (crawl.state, crawl.options) != (old.state, old.options):
            self._felt_at_once(out, now)
        if crawl.state == "deleted":
            self._forget({frontier})
            self._merger.start_again()
            return
        if (crawl.state, crawl.options, crawl.round) != (old.state, old.options, old.round) and frontier.worked_on:
            self.hosts.scan(frontier)
        if review:
            frontier.urls.count_again()
            frontier.start_review()

    def _catch_up_with_forgetting(self, value: str) -> None:
        if value:  # Only the first release sent one.
            forgotten.add(self._db, value)
        self._redactor, self._words_wanted = forgotten.redactor_if_needed(self._db), True
        for frontier in self._frontiers.values():
            frontier.urls.forget_cached()
        for lane in self.hosts.lanes():
            for origin in lane.origins.values():
                origin.health.void()  # A page that is held may have the address in it.

    def _renew_patience(self, frontier: Frontier) -> None:
        if self.waiting.start_over(frontier.crawl.name):
            self.live.save_soon()

    def _felt_at_once(self, out: Outgoing, now: float) -> None:
        """End the runs that were planned before a change, and plan anew."""
        if Recall() not in out.broadcasts:
            out.broadcasts.append(Recall())
            self.hosts.wake_all(now)

    def _forget_finished(self, now: float) -> None:
        """Each step looks at every crawl in memory, and a service may have finished thousands."""
        date = self.hosts.clock.date(now)
        long_ago = date - _KEEP_FINISHED_S
        if finished := {each for each in self._frontiers.values() if (each.crawl.finished_at or date) < long_ago}:
            in_use = self.hosts.under_crawl_delay(date) | {held.frontier for held in self.leases.held.values()}
            self._forget(finished - in_use)

    def _forget(self, frontiers: set[Frontier]) -> None:
        for frontier in frontiers:
            del self._frontiers[frontier.crawl.key]
        if frontiers:
            self._dispatcher.forget(frontiers)

    def _frontier_of(self, key: int) -> Frontier | None:
        if key not in self._frontiers:
            crawl = crawls.crawl_by_key(self._db, key)
            if crawl is None or crawl.state == "deleted":
                return None
            worked_on = self._only is None or crawl.name in self._only
            frontier = self._frontiers[key] = Frontier(self._db, crawl, self.router, worked_on=worked_on)
            if worked_on:
                self.hosts.scan(frontier)
        return self._frontiers[key]


def apply_inbox(db: Database, settings: Settings) -> None:
    """Apply the waiting commands with no workers at hand. The caller holds the store's lock."""
    scheduler = Scheduler(db, settings, time.time(), only=(), fetch=False)
    scheduler.live.silent = True
    while inbox.has_messages(db, ALL_SHARDS) or scheduler.next_step_at < NEVER:
        scheduler.step([], time.time())
