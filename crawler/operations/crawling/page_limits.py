"""Refusing new seeds that a used-up page limit would shut out, and which would so seem to have been crawled."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain

from crawler.commands import Seeds
from crawler.errors import CrawlerError, UsageError
from crawler.settings import Settings
from crawler.store import connect
from crawler.store.database import Database, StoreError
from crawler.store.queries.crawls import find_crawl
from crawler.store.queries.urls import UrlTable, read_entry
from crawler.web.urls import host_of


def with_room(db: Database, commands: Iterable[Seeds]) -> Iterator[Seeds]:
    """The same commands, all for one crawl, unless they bring new seeds and none of those could be fetched."""
    rest = iter(commands)
    held = [next(rest)]
    if crawl := find_crawl(db, held[0].crawl):
        options = crawl.options.changed(held[0].changes, held[0].reset)
        if options.max_pages is not None or options.max_pages_per_host is not None:
            held += rest
            urls, limit = UrlTable(db, crawl.id), None
            for url in (seed.url for command in held for seed in command.seeds if seed.url):
                if (known := read_entry(db, crawl.id, url)) and (known.state == "fetched" or not known.found_on):
                    continue
                if options.max_pages is not None and urls.counts["page"] >= options.max_pages:
                    limit = f"--max-pages {options.max_pages}"
                elif (most := options.max_pages_per_host) is not None and urls.pages_of(host_of(url)) >= most:
                    limit = f"--max-pages-per-host {most}"
                else:
                    break
            else:
                if limit:
                    raise UsageError(
                        f"the crawl {crawl.name!r} has used up its {limit}, so no new seed would be fetched: "
                        "start another crawl with --name, or raise the limit"
                    )
    return chain(held, rest)


def with_room_if_known(settings: Settings, commands: Iterable[Seeds]) -> list[Seeds]:
    """For a sender who needs only the broker, and may not reach the store."""
    commands = list(commands)
    try:
        db = connect(settings, create=False)
    except CrawlerError:
        return commands
    with db, suppress(StoreError):
        db.version()
        with_room(db, commands)
    return commands
