"""Our service on a private RabbitMQ node. Each context gives the environment that commands need to reach it."""

import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from bench.processes import PROJECT, BenchError, output_of, run_together, started, wait_until
from bench.server import WARM_UP_PAGE, Server

Settings = dict[str, str]


@contextmanager
def service(server: Server, downloaders: int = 1) -> Iterator[Settings]:
    """A scheduler, downloaders and a parser for each core, which have already crawled one page."""
    with _broker() as (_, settings), ExitStack() as workers:
        for worker in ["scheduler", *["downloader"] * downloaders, *["parser"] * len(os.sched_getaffinity(0))]:
            workers.enter_context(started(["crawler", worker], settings))
        page = server.seeds[0].replace("index.html", WARM_UP_PAGE)
        run_together(["crawler", "seed", page, "--name", "warm-up", "--wait"], settings=settings)
        server.take_hits()
        yield settings


@contextmanager
def supervised() -> Iterator[Settings]:
    with _broker() as (folder, settings):
        # A copy, so that a service that runs from the checkout is left alone.
        shutil.copytree(PROJECT / "conf", folder / "conf")
        shutil.copy(PROJECT / "supervisord.conf", folder)
        (folder / "run").mkdir()
        settings = settings | {"CRAWLER_ADMIN_PORT": "0"}
        control = ["supervisorctl", "-c", "supervisord.conf"]
        with started(["supervisord", "--nodaemon", "-c", "supervisord.conf"], settings, folder) as supervisord:

            def is_ours() -> bool:
                with suppress(BenchError):
                    return output_of([*control, "pid"], settings, folder).strip() == b"%d" % supervisord.pid
                return False

            wait_until(is_ours, "supervisord")
            output_of([*control, "start", "all"], settings, folder)
            yield settings


@contextmanager
def _broker() -> Iterator[tuple[Path, Settings]]:
    from tests.support import broker

    node: Any = broker.Broker
    with TemporaryDirectory(prefix="bench-") as name, node(Path(name, "broker")) as running:
        yield Path(name), {"CRAWLER_BROKER": running.url, "CRAWLER_DATA": str(Path(name, "data"))}
