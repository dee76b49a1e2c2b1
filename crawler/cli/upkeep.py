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
@click.option("--every", metavar="TIME", help="Repeat it, such as 30m, 6h or 7d; `off` ends that.")
@crawl_options("recrawl")
@common.fetcher_option
@place_options
def recrawl(failed: bool, every: str | None, reset: tuple[str, ...] = (), **flags: Any) -> int:
    """Visit a crawl's pages again, follow new links, and try the failed URLs again.

    The service does the work if it is running on the store, and this command if not. Run again, it resumes.
    """
    from crawler.cli.progress import summarise
    from crawler.inputs.options import parse_period
    from crawler.operations.crawling import control
    from crawler.operations.crawling.running import check_site_rules
    from crawler.store.queries.crawls import get_crawl, load_live

    settings, name = common.settings(server_too=True), common.crawl_name()
    every_s = parse_period(every) if every else None
    if failed and every:
        raise UsageError("--every repeats a whole recrawl, and cannot go with --failed")
    check_site_rules(settings)
    call, started_at = common.operations().call, time.monotonic()
    if every and every_s is None:
        call(control.stop_repeating, name)
        say("The crawl is no longer repeated.")
        return 0
    db = None if common.server() else common.store()
    if db and get_crawl(db, name).recrawl:
        say("Resuming the recrawl that was under way.")
    call(control.recrawl, name, failed_only=failed, every_s=every_s, options=given_options(flags), reset=reset)
    if db is None or not db.try_lock():
        if db and load_live(db).embedded:
            say(f"Another command is crawling into this store. When it has ended, run: {next_command('crawl')}")
            return 0
        code = follow(name, started_at)
        _say_changes(name, f"The service repeats it every {every}." if every else "")
        return code
    while True:
        run_here(db, settings, name)
        code = summarise(name, time.monotonic() - started_at)
        _say_changes(name, f"It is repeated every {every} while this command runs." if every else "")
        db.unlock()
        if not every or not control.start_next_round(db, settings, name):
            return code
        started_at = time.monotonic()


def _say_changes(name: str, more: str) -> None:
    from crawler.operations.results.changes import change_counts

    found = common.operations().call(change_counts, name)
    counts = ", ".join(f"{count:,} {change}" for change, count in found.items())
    say(f"Pages: {counts}. To see how: {next_command('export', 'changes')}\n{more}".strip())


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
