"""How a crawl's rules and its spider did."""

import msgspec
from msgspec import Struct

from crawler.store.database import Database
from crawler.store.queries import items
from crawler.store.queries.crawls import CrawlRecord, get_crawl
from crawler.store.queries.source import Source

_SHOWN_PROBLEMS = 10
_OUT_OF_SCOPE = "a request was not made, as its URL is out of scope (see --scope, and allowed_domains)"
_NOT_ASKED = "a stored page gives no items, as the spider no longer asks for it"


class Problem(Struct):
    """One thing that went wrong, how often, and where first."""

    problem: str
    count: int
    url: str
    example: str = ""


class ScrapeSummary(Struct):
    """Empty for a crawl with no rules and no spider."""

    items: int | None = None
    """None unless the crawl has an item rule or a spider."""
    unmatched: list[str] = []
    """The rules that gave no value on any page, as flags."""
    problems: list[Problem] = []
    """The commonest. The `problems` table has them all."""


def scrape_summary(db: Database, name: str) -> ScrapeSummary:
    crawl = get_crawl(db, name)
    options, summary = crawl.options, ScrapeSummary()
    if not (options.item or options.fields or options.spider):
        return summary
    if options.item or options.spider:
        summary.items = items.count_items(db, crawl.id)
    summary.problems = [Problem(*each) for each in items.commonest_problems(db, crawl.id, _SHOWN_PROBLEMS)]
    if options.item and not summary.items:
        summary.unmatched = [f"--item {options.item}"]
    else:
        unreadable = " ".join(each.problem for each in summary.problems)
        summary.unmatched = [
            f"--field {each}" for each in _empty_fields(db, crawl) if f"field {each!r}" not in unreadable
        ]
    if options.spider:
        from crawler.results.problems import DROPPED, dropped_example

        if first := next(items.dropped_requests(db, crawl), None):
            summary.problems.append(
                Problem(DROPPED, items.count_dropped(db, crawl), first[0], dropped_example(*first[1:]))
            )
        counted = {
            _OUT_OF_SCOPE: items.requests_outside(db, crawl.id),
            _NOT_ASKED: items.pages_not_asked_for(db, crawl),
        }
        summary.problems += [Problem(problem, count, url) for problem, (count, url) in counted.items() if url]
    return summary


def _empty_fields(db: Database, crawl: CrawlRecord) -> list[str]:
    empty = list(crawl.options.fields)
    rows = items.item_fields(db, crawl.id) if crawl.options.item else Source(db, crawl).page_fields()
    while empty and (fields := next(rows, None)):
        values = msgspec.json.decode(fields)
        empty = [name for name in empty if values.get(name) is None]
    return empty
