"""Running the crawls that were started or resumed through the admin, when no service does.

One process at a time can hold a store, so they run in turn. A paused crawl gives way to the next, and all
give way to a scheduler of the service.
"""

import logging
import subprocess
import threading
import time
from contextlib import suppress

from crawler.commands import Recrawl
from crawler.errors import CrawlerError
from crawler.operations.crawling.running import start_in_background
from crawler.operations.monitoring.status import status
from crawler.settings import Settings
from crawler.store import open_store
from crawler.store.database import Database
from crawler.store.queries import inbox
from crawler.store.queries.crawls import NoSuchCrawl, get_crawl, load_live
from crawler.store.queries.service import is_standing_by

_LOOK_EVERY_S = 0.5
_WIND_DOWN_S = 8.0

log = logging.getLogger(__name__)


class Runner:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._lock = threading.Lock()
        self._wanted: list[str] = []
        self._running: tuple[str, subprocess.Popen[bytes]] | None = None
        self._news = threading.Event()
        self._closing = False
        self._thread = threading.Thread(target=self._work, name="runner")
        self.problems: dict[str, str] = {}
        """Why a crawl's process failed, by the crawl's name."""

    def open(self) -> None:
        self._thread.start()

    def close(self) -> None:
        self._closing = True
        self._news.set()
        self._thread.join()

    def want(self, name: str) -> None:
        with self._lock:
            self.problems.pop(name, None)
            if name not in self._wanted:
                self._wanted.append(name)
        self._news.set()

    def turns(self) -> tuple[str | None, list[str]]:
        """The crawl that runs here, and those that wait for the store."""
        running = self._running
        name = running[0] if running else None
        return name, [each for each in self._wanted.copy() if each != name]

    def _work(self) -> None:
        while not self._closing:
            self._news.wait(_LOOK_EVERY_S if self._wanted or self._running else None)
            self._news.clear()
            try:
                if not self._closing:
                    with open_store(self._settings) as db:
                        self._look(db)
            except (CrawlerError, OSError) as error:
                log.warning("cannot run the crawls now: %s", error)
        self._stop()

    def _look(self, db: Database) -> None:
        with self._lock:
            live = load_live(db)
            states = {} if live.running and not live.embedded else {name: _state(db, name) for name in self._wanted}
            self._wanted = [name for name, state in states.items() if state not in ("finished", "gone")]
            due = [name for name in self._wanted if states[name] not in ("paused", "between rounds")]
        if self._running:
            name, process = self._running
            if process.poll() is not None or states.get(name) == "paused" or is_standing_by(db):
                self._stop(db)
                self._news.set()
        elif due and not is_standing_by(db) and _is_free(db):
            if states[due[0]] == "due":
                inbox.post(db, [Recrawl(due[0], get_crawl(db, due[0]).repeat_visit)])
            self._running = due[0], start_in_background(self._settings, due[0])

    def _stop(self, db: Database | None = None) -> None:
        if self._running is None:
            return
        name, process = self._running
        ended_by_itself = process.poll() is not None
        said = b""
        with process:
            process.terminate()
            with suppress(subprocess.TimeoutExpired):
                said = process.communicate(timeout=_WIND_DOWN_S)[0]
            process.kill()
        self._running = None
        # If another process took the store first, that is no failure: the crawl waits for its turn.
        if ended_by_itself and process.returncode and db and _is_free(db):
            with self._lock:
                self._wanted = [each for each in self._wanted if each != name]
                self.problems[name] = said.decode(errors="replace").strip() or "its process ended unexpectedly"
            log.warning("the crawl %r stopped: %s", name, self.problems.get(name))


def _state(db: Database, name: str) -> str:
    try:
        now = status(db, name, hosts=0)
    except NoSuchCrawl:
        return "gone"
    if now.finished and now.state != "cancelled" and now.next_round_at:
        return "due" if now.next_round_at <= time.time() else "between rounds"
    return "finished" if now.finished else now.state


def _is_free(db: Database) -> bool:
    if free := db.try_lock():
        db.unlock()
    return free
