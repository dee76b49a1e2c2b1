"""`demo`: a short crawl and a glimpse of its results, of the user's site or of a sample that is served here."""

from contextlib import ExitStack
from itertools import islice
from typing import Any

import click

from crawler.cli import common, crawling
from crawler.cli.common import next_command, place_options, say, show
from crawler.cli.folders import sample_site
from crawler.reasons import Reason

DEMO_PAGES = 30

_SHOWN_ROWS = 10
_SAMPLE_OPTIONS = {"rate": "20", "keyword": ("green tea", "绿茶")}
_GLIMPSES: dict[str, dict[str, type]] = {
    "pages": {"url": str, "title": str},
    "emails": {"email": str, "page_count": int, "url": str},
    "keywords": {"keyword": str, "count": int, "url": str},
    "words": {"word": str, "count": int, "page_count": int},
}


@click.command()
@crawling.seed_options
@crawling.crawl_options("crawl")
@common.fetcher_option
@place_options
def demo(**given: Any) -> int:
    """Crawl 30 pages of a site, and show what was found.

    The crawl is named after the site. With no URL, it crawls a sample site in English and Chinese that it serves
    itself, into a temporary folder.
    """
    from tempfile import mkdtemp

    from crawler.inputs.seeds import parse_seed
    from crawler.web.urls import host_of

    defaults: dict[str, Any] = {"max_pages": DEMO_PAGES}
    with ExitStack() as stack:
        if not (given["urls"] or given["seeds"]):
            given["urls"], defaults = (stack.enter_context(sample_site()),), _SAMPLE_OPTIONS
            common.default_place("data", lambda: mkdtemp(prefix="crawler-demo-"))
            common.default_place("name", lambda: "sample")
            say(f"Crawling a sample site, served at {given['urls'][0]}")
        else:
            url = parse_seed(given["urls"][0]).url if given["urls"] else None
            common.default_place("name", lambda: host_of(url).replace(":", "_")[:64].lstrip("-.") if url else "demo")
            say(f"Crawling up to {given['max_pages'] or DEMO_PAGES} pages.")
        given |= {key: value for key, value in defaults.items() if not given[key]}
        return crawling.crawl_here(given, before_summary=_show_results)


def _show_results() -> None:
    from crawler.operations.monitoring.status import status
    from crawler.operations.results import reading

    db, name = common.store(), common.crawl_name()
    for table, columns in _GLIMPSES.items():
        if rows := list(islice(reading.table(db, name, table).dicts(), _SHOWN_ROWS + 1)):
            show(f"\n{table.title()}" + (f", the first {_SHOWN_ROWS}" if len(rows) > _SHOWN_ROWS else ""))
            common.show_table(columns, [[row[column] for column in columns] for row in rows[:_SHOWN_ROWS]])
    show()
    if any(each.reason == Reason.PAGE_LIMIT for each in status(db, name, hosts=0).reasons):
        say(f"For the rest of the site: {next_command('crawl', '--max-pages', 'none')}")


COMMANDS = (demo,)
