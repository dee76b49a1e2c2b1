"""The hosts of one command. One that fails is reported and left out, and the others go on."""

import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from fabric import Config

from crawler.cli.common import EXIT_FAILED, EXIT_USAGE, plain, say
from crawler.errors import CrawlerError, UsageError
from deploy.agent.protocol import HostError, State
from deploy.inventory import Inventory, Machine, read_inventory
from deploy.ssh import Remote

T = TypeVar("T")

_AT_ONCE = 16


class Fleet:
    """The hosts that a command was given, and which of them have failed."""

    def __init__(self, project: Path, inventory: Inventory, config: Config) -> None:
        self.project = project
        self.inventory = inventory
        self.remotes: dict[str, Remote] = {}
        self.failures: dict[str, HostError] = {}
        self._config = config
        for host in inventory.chosen:
            self.add(host)

    def add(self, host: Machine) -> None:
        self.remotes[host.name] = Remote(host, self._config, self.inventory.watch_s, self.inventory.timeout_s)

    @property
    def working(self) -> list[str]:
        return [name for name in self.remotes if name not in self.failures]

    def tell(self, name: str, text: str) -> None:
        print(_labelled(name, text), flush=True)

    def fail(self, name: str, error: HostError) -> None:
        self.failures[name] = error
        say(_labelled(name, str(error)))

    def in_parallel(self, work: Callable[[Remote], T], names: list[str] | None = None) -> dict[str, T]:
        """The results of the hosts that did not fail."""
        results = {}
        pool = ThreadPoolExecutor(_AT_ONCE)
        try:
            jobs = {name: pool.submit(work, self.remotes[name]) for name in (self.working if names is None else names)}
            for name, job in jobs.items():
                try:
                    results[name] = job.result()
                except HostError as error:
                    self.fail(name, error)
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
        return results

    def states(self) -> dict[str, State]:
        return self.in_parallel(lambda remote: State(**remote.ask("state")))


@contextmanager
def open_fleet(project: Path, config: Config, chosen: str | None) -> Iterator[Fleet]:
    """Ends the program with a message and a status if anything failed."""
    try:
        fleet = Fleet(project, read_inventory(project, chosen), config)
        try:
            yield fleet
        finally:
            for remote in fleet.remotes.values():
                remote.close()
        if fleet.failures:
            raise CrawlerError(f"failed on {', '.join(fleet.failures)} ({len(fleet.failures)} of {len(fleet.remotes)})")
    except (CrawlerError, OSError) as error:
        say(f"fab: {error}")
        sys.exit(EXIT_USAGE if isinstance(error, UsageError) else EXIT_FAILED)


def _labelled(name: str, text: str) -> str:
    return plain("\n".join(f"[{name}] {line}" for line in text.splitlines()))
