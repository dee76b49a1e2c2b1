"""The Python API: start a crawl, steer it, and iterate over its results."""

import logging
import os
import subprocess
import time
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any, Self

from crawler.commands import Seeds
from crawler.errors import CrawlerError
from crawler.inputs.config import load_settings
from crawler.inputs.options import parse_options
from crawler.operations.crawling import control, running, seeding
from crawler.operations.crawling.page_limits import with_room
from crawler.operations.maintenance import stored
from crawler.operations.monitoring.status import Status, status
from crawler.operations.monitoring.why import Explanation, why
from crawler.operations.results import reading
from crawler.operations.results.arrivals import Page, pages_after
from crawler.results.selection import Selection
from crawler.settings import DEFAULT_CRAWL, FetcherName, Settings
from crawler.store import open_store
from crawler.store.queries import inbox
from crawler.store.queries.crawls import get_crawl

__all__ = ["Crawl", "Page", "crawl", "open_crawl"]

_POLL_S = 0.05

PathLike = str | os.PathLike[str]

log = logging.getLogger(__name__)


class Crawl:
    """One crawl in a store. Use it from one thread, and as a context manager, which stops it on the way out."""

    def __init__(self, settings: Settings, name: str, *, create: bool = False) -> None:
        self.name = name
        self._settings = settings
        self._db = open_store(settings, create=create)
        self._process: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __iter__(self) -> Iterator[Page]:
        """Every page once: those stored already, then each as it arrives, until the crawl ends."""
        after = 0
        while True:
            self._await_new_rules()
            over = not self.running
            batch = pages_after(self._db, self.name, after)
            yield from (page for _, page in batch)
            if batch:
                after = batch[-1][0]
            elif over:
                self.wait()
                return
            else:
                time.sleep(_POLL_S)

    @property
    def running(self) -> bool:
        """Whether this object's own process is at work on the crawl."""
        return self._process is not None and self._process.poll() is None

    def wait(self) -> Status:
        """Wait until the crawl is finished or stopped. Raise `CrawlerError` if it could not go on."""
        if self._process is not None:
            process, self._process = self._process, None
            assert process.stdin is not None and process.stdout is not None
            with process:
                try:
                    cause = process.stdout.read().decode(errors="replace").strip()
                except BaseException:
                    process.terminate()
                    raise
            if process.returncode == running.OUT_OF_PATIENCE:
                log.warning("The crawl %r stopped with URLs pending. %s", self.name, cause)
            elif process.returncode > 0 or process.returncode == -9:
                raise CrawlerError(cause or f"the crawl's process ended with status {process.returncode}")
        return self.status()

    def stop(self) -> None:
        """Stop within two seconds. `crawl` with the same `data` and `name` goes on from there."""
        if self._process is not None:
            process, self._process = self._process, None
            process.terminate()
            process.communicate()

    def close(self) -> None:
        self.stop()
        self._db.close()

    def status(self) -> Status:
        return status(self._db, self.name)

    def why(self, url: str) -> Explanation:
        return why(self._db, self.name, url)

    def rows(
        self,
        table: str,
        *,
        where: str | Sequence[str] = (),
        columns: str | Sequence[str] = (),
        sort: str | Sequence[str] = (),
    ) -> Iterator[dict[str, Any]]:
        """The rows that `crawler export` gives, as they stand now. The keywords are its options."""
        self._await_new_rules()
        where, columns, sort = ([each] if isinstance(each, str) else each for each in (where, columns, sort))
        return reading.table(self._db, self.name, table, selection=Selection(where, "", sort, columns)).dicts()

    def reparse(self, *, spider: PathLike | type | None = None, reset: Sequence[str] = (), **options: Any) -> Status:
        """As `crawler reparse`, with its flags as keywords. It returns when no old value is left."""
        self.stop()
        changes = _changes(self._settings, spider, options)
        stored.start_reparse(self._db, self._settings, self.name, changes, reset)
        crawl = get_crawl(self._db, self.name)
        fetch = bool(crawl.options.spider) and crawl.state != "paused"
        while stored.outdated_pages(self._db, self.name) or (fetch and not self.status().finished):
            if self._db.try_lock():
                self._db.unlock()
                self._process = running.start_in_background(self._settings, self.name, fetch=fetch)
                return self.wait()
            time.sleep(_POLL_S)  # Another scheduler has the store, and does it.
        return self.status()

    def set_rate(self, hosts: str, rate: float | str) -> None:
        control.set_rate(self._db, self._settings, hosts, rate)

    def pause(self) -> None:
        control.pause(self._db, self._settings, self.name)

    def resume(self) -> None:
        control.resume(self._db, self._settings, self.name)

    def cancel(self) -> None:
        control.cancel(self._db, self._settings, self.name)

    def exclude(self, *patterns: str) -> None:
        control.exclude(self._db, self._settings, self.name, patterns)

    def _await_new_rules(self) -> None:
        while self.running and stored.outdated_pages(self._db, self.name):
            time.sleep(_POLL_S)

    def _start(self, commands: Iterable[Seeds]) -> None:
        running.take_store(self._db)
        try:
            inbox.post(self._db, with_room(self._db, commands))
            control.submit(self._db, self._settings, [])
        finally:
            self._db.unlock()
        self._process = running.start_in_background(self._settings, self.name)


def crawl(
    urls: str | Iterable[str] = (),
    *,
    seeds: PathLike | None = None,
    seed_column: str | None = None,
    reset: Sequence[str] = (),
    name: str = DEFAULT_CRAWL,
    data: PathLike | None = None,
    store: str | None = None,
    config: PathLike | None = None,
    fetcher: FetcherName | None = None,
    spider: PathLike | type | None = None,
    plugins: Sequence[str | type] = (),
    **options: Any,
) -> Crawl:
    """Start or resume a crawl in the background, on every core. `options` are the flags of `crawler crawl`."""
    settings = load_settings(config, data=data, store=store, fetcher=fetcher)
    if plugins:
        settings = running.with_plugins(settings, plugins)
    running.check_site_rules(settings)
    urls, files = [urls] if isinstance(urls, str) else list(urls), [os.fspath(seeds)] if seeds else []
    from_files = seeding.file_seeds(files, seed_column, log.warning)
    changes = _changes(settings, spider, options)
    commands = seeding.commands_for(name, urls, from_files, changes, reset, code_folder=settings.code_folder)
    first = next(commands)
    started = Crawl(settings, name, create=bool(first.seeds))
    try:
        if not first.seeds:
            started.status()  # There must be a crawl to resume.
        started._start(chain([first], commands))
    except BaseException:
        started.close()
        raise
    return started


def _changes(settings: Settings, spider: PathLike | type | None, options: dict[str, Any]) -> dict[str, Any]:
    if spider is None or isinstance(spider, str | os.PathLike):
        return settings.crawl | parse_options(options | ({"spider": spider} if spider else {}))
    from crawler.operations.crawling.spiders import class_as_changes

    return settings.crawl | parse_options(options) | class_as_changes(spider)


def open_crawl(
    name: str = DEFAULT_CRAWL, *, data: PathLike | None = None, store: str | None = None, config: PathLike | None = None
) -> Crawl:
    """Read and steer a crawl that is stored, or that something else is running."""
    opened = Crawl(load_settings(config, data=data, store=store), name)
    try:
        opened.status()
    except BaseException:
        opened.close()
        raise
    return opened
