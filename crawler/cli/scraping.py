"""`try`, and what a summary says of rules and spiders."""

from contextlib import suppress
from typing import TYPE_CHECKING, Any

import click

from crawler.cli import common
from crawler.cli.common import EXIT_FAILED, json_option, next_command, place_options, say
from crawler.cli.crawling import crawl_options

if TYPE_CHECKING:
    from crawler.operations.results.trying import Trial

_SHOWN_REQUESTS = 20


@click.command("try")
@click.argument("url")
@crawl_options("try")
@click.option("--callback", metavar="NAME", help="The spider's method to try. [default: the page's own, or parse]")
@click.option("--fresh", is_flag=True, help="Fetch the page even if the crawl has it.")
@json_option
@place_options
def try_(url: str, callback: str | None, fresh: bool, as_json: bool, reset: tuple[str, ...], **flags: Any) -> int:
    """Print the rows that rules or a spider give for one page, and keep nothing.

    A page that the crawl has stored is not fetched, and the crawl's own rules hold unless --reset names them.
    """
    from crawler.results.items import columns_for

    trial = _trial(url, {key: value for key, value in flags.items() if value not in (None, ())}, reset, callback, fresh)
    if as_json:
        common.show_json(trial)
    elif trial.rows:
        columns = dict(list(columns_for({}, trial.rows).items())[1:])
        common.show_table(columns, ([row.get(name) for name in columns] for row in trial.rows))
    count = len(trial.rows)
    say(f"{count:,} {'row' if count == 1 else 'rows'} from {'the stored copy of ' * trial.stored}{trial.url}")
    for request in trial.requests[:_SHOWN_REQUESTS]:
        say(f"  would follow: {request}")
    if len(trial.requests) > _SHOWN_REQUESTS:
        say(f"  and {len(trial.requests) - _SHOWN_REQUESTS:,} more")
    for problem in trial.problems:
        say(f"  {problem}")
    return 0 if trial.rows or trial.requests else EXIT_FAILED


def _trial(url: str, given: dict[str, Any], reset: tuple[str, ...], callback: str | None, fresh: bool) -> "Trial":
    from crawler.inputs.options import parse_options
    from crawler.inputs.seeds import parse_seed
    from crawler.operations.crawling.seeding import with_typed_endpoints
    from crawler.operations.results.trying import try_page, try_rules
    from crawler.store.database import NoStore

    if common.server():
        return common.operations().call(try_rules, common.crawl_name(), url, given, reset=list(reset), fresh=fresh)
    db = None
    with suppress(NoStore):
        db = common.store()
    changes = with_typed_endpoints(parse_options(given), [parse_seed(url)])
    return try_page(db, common.settings(), common.crawl_name(), url, changes, reset, callback=callback, fresh=fresh)


def say_how_scraping_went(name: str) -> bool:
    """Return whether the crawl makes items."""
    from crawler.operations.results.scraping import scrape_summary

    summary = common.operations().call(scrape_summary, name)
    if summary.items is not None:
        say(f"  {summary.items:,} {'item' if summary.items == 1 else 'items'}")
    for rule in summary.unmatched:
        say(f"  {rule} matched nothing. To see what a rule gives: {next_command('try', 'URL')}")
    for each in summary.problems:
        times = "once" if each.count == 1 else f"{each.count:,} times"
        say(f"  {each.problem}{f': {each.example}' if each.example else ''} ({times}, such as {each.url[:200]})")
    if summary.problems:
        say(f"  To list them: {next_command('export', 'problems')}. Once they are mended: {next_command('reparse')}")
    return summary.items is not None


COMMANDS = (try_,)
