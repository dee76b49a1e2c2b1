"""`recrawl`, `delete` and `copy-store`."""

import sys
import time
from typing import Any

import click

from crawler.cli import common
from crawler.cli.common import next_command, place_options, say
from crawler.cli.crawling import crawl_options, follow, given_options, run_here
from crawler.errors import UsageError


@click.command()
@click.option("--failed", is_flag=True, help="Only try the failed URLs again.")
@click.option("--new-only", is_flag=True, help="Ask again only for seeds, feeds, sitemaps and pages that list others.")
@click.option("--every", metavar="TIME|CRON", help="Repeat it, such as 30m, 7d or '0 8 * * mon-fri'; `off` ends that.")
@crawl_options("recrawl")
@common.fetcher_option
@place_options
def recrawl(failed: bool, new_only: bool, every: str | None, reset: tuple[str, ...] = (), **flags: Any) -> int:
    """Visit a crawl's pages again, follow new links, and try the failed URLs again.

    The service does the work if it is running on the store, and this command if not. Run again, it resumes.
    """
    from crawler.cli.progress import summarise
    from crawler.inputs.options import parse_period
    from crawler.operations.crawling import control
    from crawler.operations.crawling.running import check_site_rules
    from crawler.store.queries.crawls import get_crawl, load_live

    settings, name = common.settings(server_too=True), common.crawl_name()
    cron = every if every and (len(every.split()) > 2 or set(every) & set("@*=")) else None
    every_s = parse_period(every) if every and not cron else None
    if failed and every:
        raise UsageError("--every repeats a whole recrawl, and cannot go with --failed")
    check_site_rules(settings)
    call, started_at = common.operations().call, time.monotonic()
    if every and not (every_s or cron):
        call(control.stop_repeating, name)
        say("The crawl is no longer repeated.")
        return 0
    db = None if common.server() else common.store()
    if db and get_crawl(db, name).recrawl:
        say("Resuming the recrawl that was under way.")
    options, when = given_options(flags), f"at '{cron}'" if cron else f"every {every}"
    call(
        control.recrawl,
        name,
        failed_only=failed,
        new_only=new_only,
        every_s=every_s,
        cron=cron,
        options=options,
        reset=reset,
    )
    if db is None or not db.try_lock():
        if db and load_live(db).embedded:
            say(f"Another command is crawling into this store. When it has ended, run: {next_command('crawl')}")
            return 0
        code = follow(name, started_at)
        _say_changes(name, failed, new_only, f"The service repeats it {when}." if every else "")
        return code
    while True:
        run_here(db, settings, name, repeating=bool(every))
        code = summarise(name, time.monotonic() - started_at)
        _say_changes(name, failed, new_only, f"It is repeated {when} while this command runs." if every else "")
        db.unlock()
        if not every or not control.start_next_round(db, settings, name):
            return code
        started_at = time.monotonic()


def _say_changes(name: str, failed_only: bool, new_only: bool, more: str) -> None:
    from crawler.operations.monitoring.overview import standing
    from crawler.operations.results.changes import change_counts, left_alone
    from crawler.reasons import Reason

    call = common.operations().call
    counts = ", ".join(f"{count:,} {change}" for change, count in call(change_counts, name).items())
    say(f"Pages: {counts}. To see how: {next_command('export', 'changes')}")
    if not failed_only and ((count := call(left_alone, name)) or new_only):
        cause = "as listing no others" if new_only else "as unchanged lately, or by their sitemap's word"
        say(f"{count:,} known {'page was' if count == 1 else 'pages were'} left alone, {cause}.")
    if {Reason.PAGE_LIMIT, Reason.HOST_PAGE_LIMIT} & {each.reason for each in call(standing, name, hosts=0).reasons}:
        say("The crawl is at its page limit. A recrawl adds new pages past it only with --max-new-pages N.")
    if more:
        say(more)


@click.command()
@click.option("--yes", is_flag=True, help="Do not ask.")
@place_options
def delete(yes: bool) -> None:
    """Remove a crawl with all that it stored, and give the disk space back."""
    from crawler.cli.progress import counts_in_words
    from crawler.operations.crawling import control
    from crawler.operations.monitoring.overview import standing
    from crawler.store.queries.crawls import find_crawl

    call, name = common.operations().call, common.crawl_name()
    if not common.server() and control.finish_deleting(common.store(), common.settings(), name):
        say(f"Removed what an earlier delete had left of {name!r}.")
        if not find_crawl(common.store(), name):
            return
    question = f"Delete the crawl {name!r} ({counts_in_words(call(standing, name, hosts=0))})?"
    if not yes:
        print(f"{question} [y/N] ", end="", file=sys.stderr, flush=True)
        if not (answer := sys.stdin.readline()):
            raise UsageError("nothing was deleted: there was no answer. Add --yes to delete without asking")
        if answer.strip().lower() not in ("y", "yes"):
            say("Nothing was deleted.")
            sys.exit(common.EXIT_FAILED)
    call(control.delete, name)
    say(f"Deleted {name!r}.")


@click.command("copy-store")
@click.argument("target", metavar="POSTGRESQL_URL")
@place_options
def copy_store(target: str) -> None:
    """Copy the SQLite store, with all its crawls, into an empty PostgreSQL database."""
    from crawler.operations.maintenance.moving import copy_to_postgres

    now_and_then = common.NowAndThen()

    def progress(table: str, rows: int) -> None:
        if now_and_then.is_due():
            say(f"{table}: {rows:,} rows")

    copy_to_postgres(common.settings(), target, progress)
    say(f"Copied. Use it with --store {target}, where unfinished crawls go on. The SQLite store is unchanged.")


COMMANDS = (recrawl, delete, copy_store)
