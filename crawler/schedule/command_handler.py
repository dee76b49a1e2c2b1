"""The leading scheduler's own jobs: users' commands, and the start and end of each crawl."""

from collections.abc import Callable, Collection, Iterable

from msgspec import UNSET

from crawler.commands import (
    AddProxy,
    Cancel,
    Command,
    CrawlCommand,
    Delete,
    Forget,
    Pause,
    Recrawl,
    Reparse,
    RepeatEvery,
    Resume,
    Seeds,
    SetRate,
    SteeringCommand,
    Visit,
)
from crawler.messages import ExtractionConfig, Seed
from crawler.options import CrawlOptions
from crawler.request import key_of, url_of
from crawler.schedule import command_log
from crawler.schedule.politeness.routes import drop_pool_of, steer
from crawler.schedule.sharding.messages import (
    CrawlChanged,
    EmailForgotten,
    NewSeeds,
    Revisit,
    SteeringChanged,
    WordsWanted,
)
from crawler.schedule.sharding.router import ShardRouter
from crawler.settings import Settings
from crawler.store.database import Database
from crawler.store.disk import room_of
from crawler.store.queries import changes, crawls, events, forgotten, inbox, rounds, sites, webhooks, words
from crawler.store.queries.crawls import CrawlRecord
from crawler.store.queries.events import EventKind
from crawler.store.queries.outages import PAUSES
from crawler.store.queries.urls import Role
from crawler.store.shards import shard_of
from crawler.web.kinds import endings_read
from crawler.web.urls import host_of

_STEP_SEEDS = 50_000
_STEP_COMMANDS = 1000


def extraction_config(options: CrawlOptions, crawl_key: int = 0, version: int = 0) -> ExtractionConfig:
    extracted = (options.keywords, options.text, options.focus, options.fields, options.user_words, options.stop_words)
    scraping = {
        name: getattr(options, name) for name in ("item", "spider", "spider_args", "spider_file", "spider_digest")
    }
    # Exports read the rule for themselves, so only `--text main` makes it a cause to parse pages again.
    content = options.content if options.text == "main" else ""
    return ExtractionConfig(
        crawl_key,
        version,
        *extracted,
        content=content,
        assets=options.assets,
        checks_links=bool(options.check_links),
        **scraping,
    )


def _selection(options: CrawlOptions) -> tuple[object, ...]:
    """The options that decide which URLs are fetched."""
    filters = (options.scope, options.include, options.exclude, options.media, options.sitemaps, options.ignore_robots)
    limits = (options.depth, options.max_pages, options.max_pages_per_host, options.max_new_pages)
    networks = (options.allow_network, options.typed_endpoints)
    kinds = (options.assets, options.check_links, bool(options.spider), endings_read(options))
    return (*filters, *limits, *networks, *kinds, options.not_a_trap, options.domains)


def _plan_next_round(crawl: CrawlRecord, now: float) -> None:
    if crawl.cron:
        from crawler.inputs.cron import seconds_to_next

        crawl.every_s = now + seconds_to_next(crawl.cron, now) - crawl.round_at


class CommandHandler:
    """The only writer of `crawls` and of the steering. The owners of the shards follow by message."""

    def __init__(self, db: Database, settings: Settings, router: ShardRouter) -> None:
        self._db = db
        self._settings = settings
        self._router = router
        self._seeds: dict[tuple[int, int], list[Seed]] = {}
        """By the id and key of their crawl."""
        self._log: Callable[[CrawlRecord, EventKind, str], None] = lambda *_: None
        """Writes to a crawl's log, in the name of whoever gave the command in hand."""
        self._now = 0.0
        self.purging = True
        """Whether a deleted crawl may have rows left."""

    def obey_all(self, commands: Iterable[Command], now: float, *, inbox_too: bool) -> None:
        self._now = now
        for _ in range(_STEP_COMMANDS if inbox_too else 0):
            if sum(map(len, self._seeds.values())) >= _STEP_SEEDS or (taken := inbox.take(self._db)) is None:
                break
            self._obey(*taken, now)
        for command in commands:
            self._obey(command, "broker", now)
        self._send_seeds()

    def _send_seeds(self) -> None:
        """Many at once and in order, since a commit costs as much as the index pages that it touches."""
        for (crawl_id, crawl_key), seeds in self._seeds.items():
            requests = {}
            for seed in seeds:
                if seed.url and seed.request:
                    seed.url = key_of(url_of(seed.url), seed.request)
                    requests[seed.url] = seed.request
            sites.add_seeds(self._db, crawl_id, seeds)
            roles: dict[str, Role] = {seed.url: "bare seed" if seed.bare else "page" for seed in seeds if seed.url}
            by_shard: dict[int, dict[str, Role]] = {}
            for url in sorted(roles):
                shard = self._router.scheduler_id if self._router.alone else shard_of(host_of(url))
                by_shard.setdefault(shard, {})[url] = roles[url]
            for shard, share in by_shard.items():
                self._router.send(
                    shard, NewSeeds(crawl_key, share, {key: requests[key] for key in share if key in requests})
                )
        self._seeds.clear()

    def _obey(self, command: Command, actor: str, now: float) -> None:
        self._log = lambda crawl, kind, detail: events.record(self._db, crawl, now, kind, detail, actor)
        if isinstance(command, Seeds):
            self._seed(command, now)
        elif isinstance(command, Forget):
            self._forget(command.email)
        elif not isinstance(command, CrawlCommand):
            self._steer(command)
            for crawl in crawls.unfinished_crawls(self._db):
                self._log(crawl, "steered", command_log.steering(command))
        elif found := crawls.find_crawl(self._db, command.crawl):
            if event := command_log.control(command):
                self._log(found, *event)
            self._control(found, command, now)

    def keep_limits(self, now: float, only: Collection[str] | None) -> None:
        """Pause the crawls that are out of time or of disk. Those that lacked disk go on once there is plenty."""
        self._now = now
        room = room_of(self._db, self._settings)
        is_full = room is not None and room.free_bytes < room.floor_bytes
        for crawl in crawls.unfinished_crawls(self._db):
            is_late = crawl.deadline_at is not None and now >= crawl.deadline_at
            if crawl.state == "running" and (is_late or is_full) and (only is None or crawl.name in only):
                crawl.state, crawl.paused_by = "paused", "max-time" if is_late else "disk"
                events.record(self._db, crawl, now, "paused", PAUSES[crawl.paused_by])
                self._save(crawl)
            elif crawl.paused_by == "disk" and (room is None or room.free_bytes >= 2 * room.floor_bytes):
                crawl.state, crawl.paused_by = "running", None
                events.record(self._db, crawl, now, "resumed", "the disk has room again")
                self._save(crawl)

    def _start_clock(self, crawl: CrawlRecord, now: float) -> None:
        """Whoever asks for more work also lifts a pause that the crawl gave itself."""
        if crawl.paused_by:
            crawl.state, crawl.paused_by = "running", None
            self._log(crawl, "resumed", "")
        crawl.deadline_at = crawl.options.max_time and now + crawl.options.max_time

    def start_due_recrawls(self, now: float, only: Collection[str] | None) -> None:
        self._now = now
        for crawl in crawls.crawls_due_again(self._db, now):
            if only is None or crawl.name in only:
                events.record(self._db, crawl, now, "recrawl", crawl.repeat_visit)
                self._start_recrawl(crawl, crawl.repeat_visit, now)

    def end_crawls(self, merger: words.Merger, now: float) -> None:
        """Call it when all is written. A crawl is finished when it has no work left and its words are merged."""
        db, self._now = self._db, now
        for crawl in crawls.crawls_out_of_work(db):
            if self._revisit_undated(crawl):
                continue
            merger.merge_all()
            if not words.is_merged(db, crawl.id):
                self._router.tell_all(WordsWanted(crawl.key))
                continue
            crawl.finished_at = now
            if crawl.paused_by:  # Its last pages came in after all.
                crawl.state, crawl.paused_by = "running", None
            events.record(db, crawl, now, "finished")
            if crawl.options.webhook and crawl.recrawl and changes.found_changes(db, crawl):
                webhooks.announce(db, crawl, "changed", now)
            webhooks.announce(db, crawl, "stopped" if crawl.state == "cancelled" else "finished", now)
            if crawl.state != "cancelled":  # A cancelled recrawl may be resumed.
                crawl.recrawl = None
            self._save(crawl)
        if self.purging or not self._router.alone:
            deleted = crawls.crawls_to_purge(db)
            self.purging = bool(deleted)
            if deleted:
                from crawler.store.purge import purge_some

                purge_some(db, deleted[0].id)

    def _seed(self, command: Seeds, now: float) -> None:
        db = self._db
        if (crawl := crawls.find_crawl(db, command.crawl)) is None:
            rate = crawls.load_steering(db).default_rate
            defaults = CrawlOptions().changed(self._settings.crawl | ({} if rate is UNSET else {"rate": rate}))
            options = defaults.changed(command.changes, command.reset)
            crawl = crawls.create_crawl(db, command.crawl, options, now)
            self._log(crawl, "started", command_log.changed_options(CrawlOptions(), options))
            crawl.recipe = int(extraction_config(options) != ExtractionConfig())
            self._save(crawl)
        for url in command.proxies:
            if url not in crawls.load_steering(db).pools.get(command.crawl, ()):
                self._steer(AddProxy(command.crawl, url))
        self._change_options(crawl, crawl.options.changed(command.changes, command.reset))
        if crawl.paused_by or crawl.deadline_at or crawl.options.max_time:
            self._start_clock(crawl, now)
            self._save(crawl)
        if command.seeds:
            self._log(crawl, "seeded", f"{len(command.seeds):,} seed{'s' * (len(command.seeds) > 1)}")
        if command.seeds and crawl.finished_at is not None:
            crawl.finished_at = None
            self._save(crawl)
        self._seeds.setdefault((crawl.id, crawl.key), []).extend(command.seeds)
        if command.receipt:
            inbox.leave_receipt(db, command.receipt)

    def _change_options(self, crawl: CrawlRecord, options: CrawlOptions) -> None:
        if options == crawl.options:
            return
        review, reparse = (
            _selection(options) != _selection(crawl.options),
            extraction_config(options) != extraction_config(crawl.options),
        )
        self._log(crawl, "options changed", command_log.changed_options(crawl.options, options))
        crawl.options, crawl.recipe = options, crawl.recipe + reparse
        if review or reparse:
            crawl.finished_at = None
        self._save(crawl, review=review)

    def _control(self, crawl: CrawlRecord, command: CrawlCommand, now: float) -> None:
        was_cancelled, review = crawl.state == "cancelled", False
        match command:
            case Recrawl(visit=visit):
                self._start_clock(crawl, now)
                self._log(crawl, "recrawl", visit)
                crawl.state = "paused" if crawl.state == "paused" else "running"
                # One that is under way or was cancelled goes on, and is widened if need be.
                is_repeat = crawl.every_s is not None and visit == crawl.repeat_visit
                if crawl.recrawl is None or (is_repeat and crawls.is_between_rounds(self._db, crawl)):
                    self._start_recrawl(crawl, visit, now)
                    return
                if visit != crawl.recrawl and (visit == "all" or crawl.recrawl in ("failed", "new")):
                    crawl.recrawl, review = visit, True
            case Reparse():
                crawl.recipe, crawl.finished_at = crawl.recipe + 1, None
            case RepeatEvery():
                crawl.every_s, crawl.cron, crawl.repeat_visit = command.seconds, command.cron, command.visit
                _plan_next_round(crawl, now)
            case Pause() if not was_cancelled:
                crawl.state, crawl.paused_by = "paused", None
            case Resume():
                crawl.state, crawl.paused_by = "running", None
                self._start_clock(crawl, now)
            case Cancel():
                crawl.state, crawl.paused_by = "cancelled", None
            case Delete():
                if crawl.name in (steering := crawls.load_steering(self._db)).pools:
                    drop_pool_of(steering, crawl.name)
                    crawls.save_steering(self._db, steering)
                    self._router.tell_all(SteeringChanged(0))
                # No user's name has a slash, so the old one is free at once.
                crawl.state, crawl.name, self.purging = "deleted", f"deleted/{crawl.key}/{crawl.name}", True
        if crawl.state != "deleted" and was_cancelled != (crawl.state == "cancelled"):
            crawl.finished_at, review = None, True
        self._save(crawl, review=review)

    def _start_recrawl(self, crawl: CrawlRecord, visit: Visit, now: float) -> None:
        crawl.round, crawl.round_at, crawl.recrawl, crawl.finished_at = crawl.round + 1, now, visit, None
        self._start_clock(crawl, now)
        if visit != "failed":  # Trying failures again completes the round before.
            crawl.worked_s, crawl.working_since, crawl.timed_round = 0.0, None, crawl.round
        _plan_next_round(crawl, now)
        changes.start_round(self._db, crawl)
        rounds.clear_tallies(self._db, crawl)
        self._save(crawl, review=True)

    def _revisit_undated(self, crawl: CrawlRecord) -> bool:
        """With all else done, the sitemaps have been read: ask for the pages that they do not say are unchanged."""
        if crawl.recrawl not in ("all", "due") or crawl.state == "cancelled":
            return False
        rounds.judge_sitemaps(self._db, crawl)
        by_shard: dict[int, list[str]] = {}
        for url in rounds.not_vouched_for(self._db, crawl):
            by_shard.setdefault(shard_of(host_of(url)), []).append(url)
        for shard, urls in by_shard.items():
            self._router.send(shard, Revisit(crawl.key, urls))
        return bool(by_shard)

    def _forget(self, value: str) -> None:
        self._router.tell_all(EmailForgotten(0, ""))
        if value:
            forgotten.add(self._db, value)
            for crawl in crawls.all_crawls(self._db):
                if crawl.finished_at is None:  # Its pending URLs may hold the value.
                    self._save(crawl, review=True)

    def _steer(self, command: SteeringCommand) -> None:
        steering = crawls.load_steering(self._db)
        steer(steering, command)
        crawls.save_steering(self._db, steering)
        self._router.tell_all(SteeringChanged(0))
        if isinstance(command, SetRate) and command.pattern is None:
            for crawl in crawls.all_crawls(self._db):
                self._change_options(crawl, crawl.options.changed({"rate": command.rate}))

    def _save(self, crawl: CrawlRecord, *, review: bool = False) -> None:
        crawl.keep_time(self._now)
        crawls.save_crawl(self._db, crawl)
        self._router.tell_all(CrawlChanged(crawl.key, review))
