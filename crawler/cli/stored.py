"""`search`, `reparse` and `forget`: work on what is stored, with no fetch."""

import sys
import time
from typing import TYPE_CHECKING, Any

import click

from crawler.cli import common
from crawler.cli.common import NowAndThen, json_option, place_options, plain, say
from crawler.cli.crawling import changes_from, crawl_options, run_here
from crawler.cli.scraping import say_how_scraping_went

if TYPE_CHECKING:
    from crawler.operations.results.search import SearchResults

_POLL_S = 0.2


@click.command()
@click.argument("words", metavar="QUERY", nargs=-1, required=True)
@click.option("--limit", metavar="N", type=click.IntRange(0, 10_000), default=20, help="Most results. [default: 20]")
@json_option
@place_options
def search(words: tuple[str, ...], limit: int, as_json: bool) -> None:
    """Find the stored pages that hold every word, the best first.

    A phrase goes in double quotes, which the shell must pass on: crawler search '"dead letter" queue'
    """
    from crawler.operations.results.search import search

    operations, name, query, progress = common.operations(), common.crawl_name(), " ".join(words), NowAndThen()
    found = operations.call(search, name, query, limit=limit)
    if total := found.unindexed:
        say(f"Indexing {total:,} pages. Later searches index only what is new.")
    while left := found.unindexed:
        if progress.is_due():
            say(f"{total - left:,} of {total:,} pages indexed")
        # Each search indexes some more, but a running crawl may add pages faster.
        if (found := operations.call(search, name, query, limit=limit)).unindexed >= left:
            say(f"The newest {found.unindexed:,} pages were not searched.")
            break
    if as_json:
        common.show_json(found)
    else:
        _show_results(found)


def _show_results(found: "SearchResults") -> None:
    for result in found.results:
        pieces = (
            click.style(plain(piece.text), bold=piece.matched, underline=piece.matched) for piece in result.snippet
        )
        title = click.style(plain(result.title or "(no title)"), bold=True)
        click.echo(f"{title}\n{click.style(plain(result.url), fg='cyan')}\n{''.join(pieces)}\n")
    shown = f"; these are the best {len(found.results):,}" if len(found.results) < found.total else ""
    sys.stdout.flush()
    say(f"{found.total:,} {'page matches' if found.total == 1 else 'pages match'}{shown}.")


@click.command()
@crawl_options("reparse")
@place_options
def reparse(reset: tuple[str, ...], **flags: Any) -> None:
    """Parse the stored pages again, with new keywords, fields, dictionaries or plug-ins.

    Keywords, fields and dictionaries add to the crawl's own, unless --reset names them. Nothing is fetched, but for
    what a spider asks for and the crawl does not have yet.
    """
    from crawler.operations.maintenance.stored import outdated_pages, start_reparse
    from crawler.operations.monitoring.status import status
    from crawler.store.queries.crawls import get_crawl

    started_at, settings, name, progress = time.monotonic(), common.settings(), common.crawl_name(), NowAndThen()
    changes, db = changes_from(settings, flags), common.store()
    start_reparse(db, settings, name, changes, reset, warn=say)

    def say_what_is_left(_counts: object) -> None:
        if progress.is_due():
            say(f"Pages left to parse: {outdated_pages(db, name):,}")

    crawl = get_crawl(db, name)
    fetch = bool(crawl.options.spider) and crawl.state != "paused"
    while (left := outdated_pages(db, name)) or (fetch and get_crawl(db, name).finished_at is None):
        if db.try_lock():
            run_here(db, settings, name, fetch=fetch, progress=say_what_is_left)
            break
        if progress.is_due():
            say(f"{left:,} pages wait for the scheduler that is working on this store, and for its parsers")
        time.sleep(_POLL_S)
    pages = status(db, name, hosts=0).pages
    say(f"Parsed {pages:,} {'page' if pages == 1 else 'pages'} again in {time.monotonic() - started_at:,.1f} s.")
    say_how_scraping_went(name)


@click.command()
@click.argument("emails", metavar="EMAIL|PHONE...", nargs=-1, required=True)
@place_options
def forget(emails: tuple[str, ...]) -> None:
    """Take an address or a phone number out of every crawl in the store, and keep it out from now on.

    Stored pages are rewritten, and so are the store's files. This cannot be undone.
    """
    from crawler.operations.maintenance.forgetting import forget
    from crawler.store import delete_safety_copies

    for email, pages in forget(common.store(), common.settings(), emails).items():
        found = f"was on {pages:,} {'page' if pages == 1 else 'pages'}" if pages else "was on no page"
        say(f"{email} {found}, and is kept out from now on.")
    for path in delete_safety_copies(common.settings()):
        say(f"Deleted the backup {path}, from which nothing can be taken out.")


COMMANDS = (search, reparse, forget)
