"""A crawler set up in one topology, kept running as a supervisor would keep it."""

import os
import shutil
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bench.faults.machine import Disk, FarHost, Worker
from bench.faults.web import MoodySite
from bench.processes import PROJECT, BenchError
from crawler.commands import Command
from crawler.operations.monitoring.status import Status, status
from crawler.operations.results.reading import table
from crawler.results import TABLES
from crawler.results.problems import DROPPED
from crawler.settings import Settings
from crawler.store import open_store
from crawler.store.database import StoreError
from crawler.store.queries import inbox
from crawler.store.queries.crawls import NoSuchCrawl
from tests.support.broker import Broker
from tests.support.command import PROGRAM
from tests.support.parts import free_port
from tests.support.relay import Relay

SITES = 3
PATIENCE_S = 150

Tables = dict[str, list[dict[str, Any]]]

_POLL_S = 0.2


@dataclass(frozen=True)
class Topology:
    broker_nodes: int = 0
    """With none, the crawl is embedded."""
    schedulers: int = 1
    postgres: bool = False
    far_host: bool = False
    """One worker of each kind runs in a network namespace."""


TOPOLOGIES = {
    "embedded": Topology(),
    "service": Topology(broker_nodes=1),
    "cluster": Topology(broker_nodes=3, schedulers=2, postgres=True, far_host=True),
}


class Rig:
    def __init__(self, topology: Topology, folder: Path, stack: ExitStack) -> None:
        self.topology, self.folder = topology, folder
        self.workers: list[Worker] = []
        self.sites: list[MoodySite] = []
        self.name, self.crawl_words = "", [""]
        self.queues_are_new = True
        self._stack = stack
        self._chores: list[tuple[float, Callable[[], object]]] = []
        self.disk = stack.enter_context(closing(Disk(folder / "data")))
        self.far = stack.enter_context(closing(FarHost(SITES))) if topology.far_host else None
        self.site_addresses = self.far.addresses_here if self.far else [None] * SITES
        self.postgres = self._start_postgres() if topology.postgres else None
        self.nodes: list[Broker] = []
        self._far_urls: list[str] = []
        for number in range(topology.broker_nodes):
            self._start_node(folder / f"broker{number}")
        self._settings = Settings(str(self.disk.folder), self.postgres.url if self.postgres else None)
        (folder / "crawler.toml").write_text('plugins = ["bench.faults.poison:Poison"]')
        shutil.copy(Path(__file__).with_name("spider.py"), folder)
        self._env = {name: value for name, value in os.environ.items() if not name.startswith("CRAWLER_")}
        self._env |= {"CRAWLER_DATA": self._settings.data, "CRAWLER_CONFIG": str(folder / "crawler.toml")}
        self._env |= {"CRAWLER_STORE": self.postgres.url} if self.postgres else {}
        stack.callback(lambda: [worker.kill_group() for worker in self.workers])
        if self.nodes:
            for role, count in (("scheduler", topology.schedulers), ("downloader", 2), ("parser", 2)):
                for number in range(count):
                    self.workers.append(self.start_worker(role, far=bool(self.far and number == 1)))

    def start_worker(self, *words: str, far: bool = False) -> Worker:
        log = self.folder / f"{words[0]}-{len(list(self.folder.glob('*.log')))}.log"
        if far:
            assert self.far
            env = {name: value.replace("127.0.0.1", self.far.addresses_here[0]) for name, value in self._env.items()}
            return Worker([*words, *_broker_flags(self._far_urls)], env, log, self.far.prefix)
        relays = [self._stack.enter_context(Relay(node.port)) for node in self.nodes]
        urls = [f"amqp://guest:guest@127.0.0.1:{relay.port}/%2F" for relay in relays]
        worker = Worker([*words, *_broker_flags(urls)], self._env, log)
        worker.relays = relays
        return worker

    def begin(self, name: str, words: Sequence[str]) -> None:
        """Start a crawl, and return once the store has it."""
        self.name, self.crawl_words = name, [*words, "--name", name]
        if self.nodes:
            command = [*PROGRAM, "seed", *self.crawl_words, *_broker_flags([node.url for node in self.nodes])]
            done = subprocess.run(command, env=self._env | {"PYTHONPATH": str(PROJECT)}, capture_output=True, text=True)
            if done.returncode:
                raise BenchError(f"seed failed: {done.stderr}")
        else:
            self.workers[:] = [self.start_worker("crawl", *self.crawl_words)]
        self.wait(lambda: self.status().discovered, "the crawl to begin")

    def command(self, command: Command) -> None:
        with open_store(self._settings) as db:
            inbox.post(db, [command])

    def status(self) -> Status:
        """An empty one while the store is away."""
        try:
            with open_store(self._settings) as db:
                return status(db, self.name, hosts=SITES)
        except (StoreError, NoSuchCrawl):
            return Status(self.name)

    @property
    def finished(self) -> bool:
        return self.status().finished and (bool(self.nodes) or self.workers[0].process.poll() == 0)

    def tables(self) -> Tables:
        with open_store(self._settings) as db:
            if not self.postgres and (verdict := db.value("PRAGMA integrity_check")) != "ok":
                raise BenchError(f"the store is damaged: {verdict}")
            rows = {name: [row | {"fetched_at": None} for row in table(db, self.name, name).dicts()] for name in TABLES}
        # A request that counted for a while may have passed on requests of its own, which are then dropped too.
        return rows | {"problems": [row for row in rows["problems"] if row["problem"] != DROPPED]}

    def later(self, seconds: float, chore: Callable[[], object]) -> None:
        self._chores.append((time.monotonic() + seconds, chore))

    def do_chores(self, *, all_now: bool = False) -> None:
        for due in [each for each in self._chores if all_now or each[0] <= time.monotonic()]:
            self._chores.remove(due)
            due[1]()

    def wait(self, condition: Callable[[], object], what: str) -> None:
        """Meanwhile, start again each worker that a signal has ended. None may give up by itself."""
        give_up_at = time.monotonic() + PATIENCE_S
        while not condition():
            if time.monotonic() > give_up_at:
                raise BenchError(f"gave up waiting for {what}: {self.status()}")
            self.do_chores()
            for worker in self.workers:
                if (code := worker.process.poll()) is not None and code < 0:
                    worker.start()
                elif code or (code == 0 and self.nodes):
                    raise BenchError(f"a {worker.role} ended with {code}:\n{worker.log.read_text()[-2000:]}")
            time.sleep(_POLL_S)

    def pause(self, seconds: float) -> None:
        ends_at = time.monotonic() + seconds
        self.wait(lambda: time.monotonic() >= ends_at, "time to pass")

    def _start_node(self, folder: Path) -> None:
        first, lines = self.nodes[0] if self.nodes else None, []
        if first:
            lines.append("cluster_formation.peer_discovery_backend = classic_config")
            lines.append(f"cluster_formation.classic_config.nodes.1 = {first.node}")
        if self.far:
            place = f"{self.far.addresses_here[0]}:{free_port()}"
            lines += [f"listeners.tcp.far = {place}", "loopback_users = none"]
            self._far_urls.append(f"amqp://guest:guest@{place}/%2F")
        self.nodes.append(self._stack.enter_context(Broker(folder, "\n".join(lines), beside=first)))

    def _start_postgres(self) -> Any:
        from tests.support.postgres import Postgres

        server = Postgres(self.folder)
        server.listen_on += self.far.addresses_here[:1] if self.far else []
        return self._stack.enter_context(server)


@contextmanager
def rigged(topology: Topology, folder: Path) -> Iterator[Rig]:
    folder.mkdir(parents=True)
    with ExitStack() as stack:
        yield Rig(topology, folder, stack)


def _broker_flags(urls: Sequence[str]) -> list[str]:
    return [word for url in urls for word in ("--broker", url)]
