"""Turning a user's seeds and options into commands, and handing them to the service."""

import logging
import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import nullcontext, suppress
from itertools import chain
from typing import Any

import msgspec

from crawler.commands import Seeds
from crawler.errors import CrawlerError, UsageError, about
from crawler.inputs.options import check_name, find_option
from crawler.inputs.seeds import parse_seed, read_seeds
from crawler.messages import Seed
from crawler.settings import Settings
from crawler.store import open_store
from crawler.store.database import Database, NoStore
from crawler.store.queries import inbox
from crawler.store.queries.service import identity
from crawler.web.hosts import is_address
from crawler.web.urls import host_of, port_of

FOLDER_HOST = "folder.localhost"
"""Where a folder is served to be checked. With a name of its own, its lack of a pace touches no other host."""

_NAMED_BAD_SEEDS = 100
_SEED_FILE_ENDINGS = (".txt", ".csv", ".tsv", ".xlsx")
_CHUNK_SEEDS = 5000
_CHUNK_CHARS = 2**20
_BROKER_WAIT_S = 10.0
_LOOK_EVERY_S = 2.0
_POLL_S = 0.05

log = logging.getLogger(__name__)


def commands_for(
    name: str,
    urls: Iterable[str],
    from_files: Iterable[Seed],
    changes: Mapping[str, Any],
    reset: Sequence[str],
    *,
    code_folder: str | None = None,
    warn: Callable[[str], None] = log.warning,
) -> Iterator[Seeds]:
    """For a user at the command line or in Python, who typed `urls`."""
    typed = [parse_seed(url) for url in urls]
    for seed in typed:
        if seed.url is None:
            hint = ". For a file of seeds, use --seeds" if os.path.isfile(seed.text) else ""
            raise UsageError(f"{seed.text!r} is not a seed: {seed.problem}{hint}")
        if seed.bare and seed.text.lower().endswith(_SEED_FILE_ENDINGS) and os.path.isfile(seed.text):
            raise UsageError(f"{seed.text!r} is a file: to crawl the URLs in it, use --seeds")
    changes, from_spider = with_spider(changes, code_folder, warn)
    commands = seed_commands(name, chain(typed, from_files, from_spider), with_typed_endpoints(changes, typed), reset)
    # The first is made now, so that a mistake is reported before any store is made.
    return chain([next(commands)], commands)


def with_spider(
    changes: Mapping[str, Any], code_folder: str | None, warn: Callable[[str], None]
) -> tuple[dict[str, Any], list[Seed]]:
    """If the changes name a spider, they gain what it says of its crawl, and its first requests are seeds."""
    if not changes.get("spider"):
        return dict(changes), []
    from crawler.operations.crawling.spiders import prepare

    return prepare(changes, code_folder, warn)


def fields_named(options: Iterable[str]) -> tuple[str, ...]:
    fields = tuple(find_option(each).field for each in options)
    return fields + ("spider", "spider_file", "domains") * bool({"spider", "spider_file"}.intersection(fields))


def file_seeds(paths: Iterable[str], column: str | None, warn: Callable[[str], None]) -> Iterator[Seed]:
    """The seeds of files, bad ones included, of which `warn` is told. `-` is standard input."""
    for path in paths:
        name, good, bad = "standard input" if path == "-" else path, 0, 0
        try:
            with nullcontext(sys.stdin.buffer) if path == "-" else open(os.path.expanduser(path), "rb") as stream:
                for number, seed in read_seeds(stream, name, column):
                    good, bad = (good + 1, bad) if seed.url else (good, bad + 1)
                    if seed.url is None and bad <= _NAMED_BAD_SEEDS:
                        warn(f"{name}, line {number}: {seed.text[:200]!r} is left out: {seed.problem}")
                    yield seed
        except OSError as error:
            raise UsageError(f"cannot read the seed file {name}: {error.strerror}") from None
        if bad > _NAMED_BAD_SEEDS:
            warn(f"{name}: {bad - _NAMED_BAD_SEEDS:,} more lines are left out; the `sites` table lists them all")
        if not good:
            raise UsageError(f"{name} holds no seed")


def seed_commands(
    name: str, seeds: Iterable[Seed], changes: Mapping[str, Any], reset: Sequence[str] = ()
) -> Iterator[Seeds]:
    """At least one command. `changes` come from `parse_options`, and `reset` names options."""
    with about("name"):
        check_name(name)
    changes = dict(changes)
    proxies = tuple(changes.pop("proxies", ()))
    _check_extraction(changes)
    fields = fields_named(reset)
    if "proxies" in fields:
        raise UsageError("proxies are removed with `crawler proxy remove`")
    chunk: list[Seed] = []
    size, first = 0, True
    for seed in seeds:
        if len(chunk) == _CHUNK_SEEDS or size > _CHUNK_CHARS:
            # Each chunk carries the options, since the broker may deliver them in another order after a fault.
            yield Seeds(name, chunk, changes, fields if first else (), proxies)
            chunk, size, first = [], 0, False
        chunk.append(seed)
        size += len(seed.text) + (len(msgspec.msgpack.encode(seed.columns)) if seed.columns else 0)
        size += len(seed.request.body) + seed.request.size if seed.request else 0
    yield Seeds(name, chunk, changes, fields if first else (), proxies)


def with_typed_endpoints(changes: Mapping[str, Any], typed: Iterable[Seed]) -> dict[str, Any]:
    """Whoever types a private address as a seed means it: that address and port pass the guard."""
    endpoints = []
    for seed in typed:
        if seed.url and (is_address(host := host_of(seed.url)) or host in ("localhost", FOLDER_HOST)):
            endpoints.append((host, port_of(seed.url)))
            if seed.bare and port_of(seed.url) == 443:
                endpoints.append((host, 80))
    return {**changes, "typed_endpoints": list(dict.fromkeys(endpoints))} if endpoints else dict(changes)


def _check_extraction(changes: Mapping[str, Any]) -> None:
    if changes.get("fields") or changes.get("item"):
        from crawler.parse.items.scraper import check_rules

        check_rules(changes.get("fields", {}), changes.get("item", ""))


def publish(settings: Settings, commands: Iterable[Seeds], *, with_receipts: bool = False) -> list[str]:
    """Put the commands on the broker, where they keep until a scheduler runs. Return the receipts to wait for."""
    import asyncio

    from crawler.bus.base import Queue
    from crawler.bus.codec import seal
    from crawler.bus.rabbit.bus import RabbitBus

    receipts, envelopes = [], []
    # All are made first, so that a seed file that turns out to be bad sends nothing.
    for command in commands:
        command.changes = {name: value for name, value in command.changes.items() if name != "spider_file"}
        if with_receipts:
            command.receipt = os.urandom(12).hex()
            receipts.append(command.receipt)
        envelopes.append(seal(command))

    async def send() -> None:
        bus = RabbitBus(settings.broker)
        try:
            for envelope in envelopes:
                bus.send(Queue.SEEDS, envelope)
                if bus.congested or envelope is envelopes[-1]:
                    await asyncio.wait_for(bus.flush(), _BROKER_WAIT_S * (6 if bus.connected else 1))
        except TimeoutError:
            raise CrawlerError(
                f"the broker did not take the seeds ({bus.problem or 'no answer'}). "
                "Name it with --broker, or crawl with no broker: crawler crawl"
            ) from None
        finally:
            await bus.close()

    asyncio.run(send())
    return receipts


def await_receipts(settings: Settings, receipts: list[str], waiting: Callable[[], None]) -> Database:
    """Wait until a scheduler has applied the commands, and return its store."""
    db, look_at = None, time.monotonic() + _LOOK_EVERY_S
    signs: dict[tuple[str, int], float] = {}
    while db is None or not inbox.collect_receipts(db, receipts):
        if time.monotonic() > look_at:
            signs = _check_same_store(settings, db, signs)
            look_at = time.monotonic() + _LOOK_EVERY_S
        waiting()
        time.sleep(_POLL_S)
        if db is None:
            with suppress(NoStore):
                db = open_store(settings)
    return db


def _check_same_store(
    settings: Settings, db: Database | None, earlier: dict[tuple[str, int], float]
) -> dict[tuple[str, int], float]:
    """Return when each scheduler last gave a sign. One that was just killed is still listed, but gives no new one."""
    from crawler.operations.monitoring import cluster

    try:
        schedulers = [each for each in cluster.workers(settings) if each.alive and each.store_id]
    except CrawlerError:
        return earlier
    if db is None or identity(db) not in {each.store_id for each in schedulers}:
        for each in schedulers:
            if earlier.get((each.host, each.pid), each.seen_at) != each.seen_at:
                raise CrawlerError(
                    f"the service has the seeds, but --wait cannot follow them here: its store is {each.store} on "
                    f"{each.host}. Name that with --data or --store, or its admin page with --server"
                )
    return {(each.host, each.pid): each.seen_at for each in schedulers}
