"""Getting a spider ready where its crawl is started: its code is checked, and its first requests become seeds."""

import hashlib
import os
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from crawler.errors import UsageError
from crawler.inputs.options import check_options
from crawler.inputs.scraping import split_spider_file
from crawler.inputs.seeds import parse_seed
from crawler.messages import Seed
from crawler.options import CrawlOptions
from crawler.parse.handover import hand_over
from crawler.parse.plugins import describe
from crawler.parse.spiders.loading import deployed_file, is_spider_class, load_spider
from crawler.parse.spiders.runner import SpiderRunner, place_of_error
from crawler.request import key_of

MAX_START_REQUESTS = 1_000_000
"""They are all read before the crawl starts, so an endless `start` has to be refused."""

Warn = Callable[[str], None]


def prepare(changes: Mapping[str, Any], code_folder: str | None, warn: Warn) -> tuple[dict[str, Any], list[Seed]]:
    """The changes with what the spider says of its crawl, and its seeds."""
    name = changes["spider"]
    if changes.get("spider_file"):
        path = split_spider_file(changes["spider_file"])[0]
    else:
        try:
            path = deployed_file(name, code_folder)
        except UsageError:
            warn(f"The spider {name!r} is not on this machine, so its own start URLs and allowed domains are not used.")
            return dict(changes), []
    runner = load_spider(path, name, changes.get("spider_args", {}))
    for notice in runner.notices():
        warn(f"The spider {name!r}: {notice}.")
    digest = {"spider_digest": hashlib.sha256(path.read_bytes()).hexdigest()[:16]}
    changes = runner.options() | dict(changes) | digest
    check_options(CrawlOptions().changed({key: value for key, value in changes.items() if key != "proxies"}))
    return changes, list(_seeds(runner, warn))


def class_as_changes(spider: type) -> dict[str, Any]:
    if not is_spider_class(spider):
        raise UsageError("spider must be a file, or a subclass of crawler.Spider or scrapy.Spider")
    return {"spider": spider.__name__, "spider_file": os.fspath(hand_over(spider))}


def _seeds(runner: SpiderRunner, warn: Warn) -> Iterator[Seed]:
    purposes: dict[str, bytes] = {}
    for count, (url, details) in enumerate(_start(runner)):
        if count == MAX_START_REQUESTS:
            raise UsageError(f"the spider starts with over {MAX_START_REQUESTS:,} requests")
        seed = parse_seed(url)
        seed.request = details
        if seed.url is None:
            warn(f"The spider's start URL {url[:200]!r} is left out: {seed.problem}")
        elif (key := key_of(seed.url, details)) in purposes:
            if purposes[key] != details.purpose:
                warn(f"A start request for {url[:200]} is dropped: an earlier one has another callback or meta.")
            continue
        else:
            purposes[key] = details.purpose
        yield seed


def _start(runner: SpiderRunner) -> Iterator[Any]:
    try:
        yield from runner.start()
    except (Exception, SystemExit) as error:
        raise UsageError(f"the spider could not start: {place_of_error(error)}{describe(error)}") from error
