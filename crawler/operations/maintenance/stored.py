"""Changing what was extracted from stored pages."""

import logging
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from crawler.commands import Reparse
from crawler.errors import UsageError
from crawler.inputs.options import find_option
from crawler.operations.crawling.control import submit
from crawler.operations.crawling.seeding import fields_named, seed_commands, with_spider
from crawler.options import options_of
from crawler.settings import Settings
from crawler.store.database import Database
from crawler.store.queries import reports
from crawler.store.queries.crawls import get_crawl

EXTRACTION_FIELDS = frozenset(option.field for option in options_of("reparse")) | {"spider"}
"""The fields of `CrawlOptions` that change what a stored page yields."""

log = logging.getLogger(__name__)


def start_reparse(
    db: Database,
    settings: Settings,
    name: str,
    changes: Mapping[str, Any],
    reset: Sequence[str] = (),
    *,
    warn: Callable[[str], None] = log.warning,
) -> None:
    """Mark the stored pages as outdated, unless a reparse with these options is under way. A scheduler does the rest.

    Of `changes`, those that have nothing to do with extraction are left out.
    """
    for option in map(find_option, reset):
        if option.field not in EXTRACTION_FIELDS:
            raise UsageError(f"{option.flag} has no bearing on stored pages: reset it with `crawler crawl`")
    crawl = get_crawl(db, name)
    recipe, under_way = crawl.recipe, outdated_pages(db, name) > 0 and not crawl.options.spider
    changes = {field: value for field, value in changes.items() if field in EXTRACTION_FIELDS}
    # Whether a field's name is free depends on the item rule, so they are checked together.
    merged = crawl.options.changed(changes, fields_named(reset))
    changes |= {"item": merged.item, "fields": merged.fields}
    spider = {field: getattr(merged, field) for field in ("spider", "spider_file", "spider_args")}
    said, seeds = with_spider(spider, settings.code_folder, warn)
    # The rest of what a spider says, such as its pace, may have been overruled when the crawl was started.
    changes |= {field: said[field] for field in ("domains", "spider_digest") if field in said}
    submit(db, settings, seed_commands(name, seeds, changes, reset))
    if get_crawl(db, name).recipe == recipe and not under_way:
        submit(db, settings, [Reparse(name)])


def outdated_pages(db: Database, name: str) -> int:
    crawl = get_crawl(db, name)
    return reports.count_outdated(db, crawl.id, crawl.recipe)
