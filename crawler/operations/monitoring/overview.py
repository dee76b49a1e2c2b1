"""The store as a whole: its crawls, and the rules that they share."""

from msgspec import Struct

from crawler.operations.monitoring.status import Status, status
from crawler.settings import Rate
from crawler.store.database import Database
from crawler.store.queries import inbox
from crawler.store.queries.crawls import NoSuchCrawl, all_crawls, load_steering


def crawl_names(db: Database) -> list[str]:
    return [crawl.name for crawl in all_crawls(db)]


def standing(db: Database, name: str, hosts: int = 20) -> Status:
    """A crawl's counts, state, warnings and busiest hosts. It is `not started` while the store awaits its seeds."""
    awaited = inbox.holds_command_for(db, name) or not crawl_names(db)
    try:
        return status(db, name, hosts=hosts)
    except NoSuchCrawl:
        if awaited:
            return Status(name)
        raise


def crawls(db: Database) -> list[Status]:
    """Every crawl in the store, the newest first."""
    found = []
    for crawl in sorted(all_crawls(db), key=lambda crawl: -crawl.started_at):
        try:
            found.append(status(db, crawl.name, hosts=0))
        except NoSuchCrawl:
            continue  # Deleted a moment ago.
    return found


class Rates(Struct):
    """Requests a second; null is unlimited."""

    crawls: dict[str, Rate]
    hosts: dict[str, Rate]
    """By pattern. These beat a crawl's own rate."""


def rates(db: Database) -> Rates:
    """Each crawl's own rate, and the rules for hosts."""
    return Rates({crawl.name: crawl.options.rate for crawl in all_crawls(db)}, load_steering(db).rates)
