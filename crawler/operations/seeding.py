"""Turning a user's seeds and options into commands, and handing them to the service."""

import os
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

import msgspec

from crawler.commands import Seeds
from crawler.errors import CrawlerError, UsageError
from crawler.inputs.options import check_name, find_option
from crawler.messages import Seed
from crawler.settings import Settings
from crawler.store import inbox, open_store
from crawler.store.database import Database, NoStore
from crawler.web.hosts import is_address
from crawler.web.urls import host_of, port_of

_CHUNK_SEEDS = 5000
_CHUNK_CHARS = 2**20
_BROKER_WAIT_S = 10.0
_POLL_S = 0.05


def seed_commands(
    name: str, seeds: Iterable[Seed], changes: Mapping[str, Any], reset: Sequence[str] = ()
) -> Iterator[Seeds]:
    """At least one command. `changes` come from `parse_options`, and `reset` names options."""
    check_name(name)
    changes = dict(changes)
    proxies = tuple(changes.pop("proxies", ()))
    _check_extraction(changes)
    fields = tuple(find_option(each).field for each in reset)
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
    yield Seeds(name, chunk, changes, fields if first else (), proxies)


def with_typed_endpoints(changes: Mapping[str, Any], typed: Iterable[Seed]) -> dict[str, Any]:
    """Whoever types a private address as a seed means it: that address and port pass the guard."""
    endpoints = []
    for seed in typed:
        if seed.url and (is_address(host := host_of(seed.url)) or host == "localhost"):
            endpoints.append((host, port_of(seed.url)))
            if seed.bare and port_of(seed.url) == 443:
                endpoints.append((host, 80))
    return {**changes, "typed_endpoints": endpoints} if endpoints else dict(changes)


def _check_extraction(changes: Mapping[str, Any]) -> None:
    if changes.get("fields"):
        from crawler.parse.fields import check_rules

        check_rules(changes["fields"])
    if changes.get("text") == "main":
        from crawler.parse.main_text import require_main_text

        require_main_text()


def publish(settings: Settings, commands: Iterable[Seeds], *, with_receipts: bool = False) -> list[str]:
    """Put the commands on the broker, where they keep until a scheduler runs. Return the receipts to wait for."""
    import asyncio

    from crawler.bus.base import Queue
    from crawler.bus.codec import seal
    from crawler.bus.rabbit import RabbitBus

    receipts, envelopes = [], []
    # All are made first, so that a seed file that turns out to be bad sends nothing.
    for command in commands:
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
    db = None
    while db is None or not inbox.collect_receipts(db, receipts):
        waiting()
        time.sleep(_POLL_S)
        if db is None:
            with suppress(NoStore):
                db = open_store(settings)
    return db
