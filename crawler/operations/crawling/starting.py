"""Seeds and options that come through the admin, and so may name no file."""

import io
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

import msgspec
from msgspec import Struct

from crawler.commands import RepeatEvery, Seeds
from crawler.errors import UsageError, about
from crawler.inputs.options import parse_options, parse_period
from crawler.inputs.seeds import read_seeds
from crawler.messages import Seed
from crawler.operations.crawling.control import submit
from crawler.operations.crawling.page_limits import with_room
from crawler.operations.crawling.seeding import fields_named, seed_commands, with_spider
from crawler.settings import Settings
from crawler.store.database import Database
from crawler.store.queries.crawls import find_crawl

_NAMED_BAD_SEEDS = 20


class BadSeed(Struct):
    """A line of a seed list that was left out."""

    source: str
    line: int
    text: str
    problem: str


class Started(Struct):
    """How many seeds were taken, and how many were not."""

    seed_count: int = 0
    bad_count: int = 0
    bad: list[BadSeed] = []
    """The first of them."""
    notices: list[str] = []
    """What will not work in the crawl's spider as its author may expect."""


def start(
    db: Database,
    settings: Settings,
    name: str,
    *,
    seeds: str = "",
    file: bytes = b"",
    seed_column: str | None = None,
    options: dict[str, Any] | None = None,
    reset: Iterable[str] = (),
    every: str = "",
) -> Started:
    """Start a crawl, or extend one. `seeds` has a URL a line; `file` is the content of a text, CSV or xlsx file.

    `options` are those of `crawler crawl` that name no file, such as `{"max_pages": 100, "keyword": ["tea"]}`.
    Those that `reset` names go back to their defaults first. `every` repeats the crawl, as in `6h`, or is `off`.
    """
    is_new, started = find_crawl(db, name) is None, Started()
    reset = list(reset)
    usual = {field: value for field, value in settings.crawl.items() if is_new and field not in fields_named(reset)}
    changes = usual | parse_options(options or {}, folder=None)
    with about("every"):
        repeating = [RepeatEvery(name, parse_period(every))] if every else []
    changes, found = with_spider(changes, settings.code_folder, started.notices.append)
    with about("seeds"):
        found += _read_seeds("the list", seeds.encode() if seeds.strip() else b"", None, started)
    with about("file"):
        found += _read_seeds("the file", file, seed_column, started)
    started.seed_count = sum(seed.url is not None for seed in found)
    started.bad_count = len(found) - started.seed_count
    with about("file" if file and not seeds.strip() else "seeds"):
        if started.bad and not started.seed_count:
            raise UsageError(f"{started.bad[0].text!r} is not a seed: {started.bad[0].problem}")
        if not started.seed_count and is_new:
            raise UsageError("a new crawl needs a seed: give a URL, or a file of them")
    submit(db, settings, chain(with_room(db, seed_commands(name, found, changes, reset)), repeating))
    return started


def _read_seeds(source: str, data: bytes, column: str | None, started: Started) -> Iterator[Seed]:
    for line, seed in read_seeds(io.BytesIO(data), source, column) if data else ():
        if seed.url is None and len(started.bad) < _NAMED_BAD_SEEDS:
            started.bad.append(BadSeed(source, line, seed.text[:200], seed.problem))
        yield seed


def hand_in(db: Database, settings: Settings, name: str, seeds: Seeds) -> None:
    """Take seeds and options that `crawler seed --server` has read on its own machine."""
    from crawler.bus.codec import BadMessage, seal
    from crawler.schedule.seed_messages import open_seeds

    try:
        checked = open_seeds(seal(msgspec.structs.replace(seeds, crawl=name, receipt=None)))
    except (BadMessage, msgspec.ValidationError) as error:
        raise UsageError(f"the seeds are refused: {error}") from None
    submit(db, settings, with_room(db, [checked]))
