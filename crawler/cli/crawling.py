"""`crawl` and `seed`: the same crawl, run here or handed to the service."""

import sys
import time
from collections.abc import Callable, Iterator
from itertools import chain
from typing import TYPE_CHECKING, Any

import click

from crawler.cli import common
from crawler.cli.admin import admin_alongside
from crawler.cli.common import F, next_command, place_options, say
from crawler.errors import UsageError
from crawler.inputs.options import parse_options
from crawler.options import options_of

if TYPE_CHECKING:
    from crawler.commands import Seeds
    from crawler.runtime.embedded import Progress
    from crawler.settings import Settings
    from crawler.store.database import Database

_POLL_S = 0.05
_REMOTE_POLL_S = 0.5
_PATIENCE_S = 8.0
_SHOWN_WAITS = 5


def crawl_options(command_name: str) -> Callable[[F], F]:
    """The flags of the options that are declared for this command, and `--reset`."""

    def add(command: F) -> F:
        if options := options_of(command_name):
            help_text = "Put a stored option, such as `exclude`, back to its default first."
            command = click.option(
                "--reset", metavar="OPTION", multiple=True, help=help_text, hidden=command_name == "check"
            )(command)
        for each in reversed(options):
            help_text = each.help[0] + (f" [default: {each.default}]" if each.default else "")
            more: dict[str, Any] = {"metavar": each.kind.metavar} if each.kind.metavar else {"is_flag": True}
            flags = filter(None, (each.short, each.flag))
            command = click.option(*flags, multiple=each.repeats, default=None, help=help_text, **more)(command)
        return command

    return add


def seed_options(command: F) -> F:
    for option in (
        click.option("--seed-column", metavar="NAME", help="The seed file's column of URLs, if that is not plain."),
        click.option("--seeds", metavar="FILE", multiple=True, help="Text, CSV, xlsx or JSON; - is standard input."),
        click.argument("urls", metavar="[URL]...", nargs=-1),
    ):
        command = option(command)
    return command


def given_options(flags: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in flags.items() if value not in (None, ())}


def changes_from(settings: "Settings", flags: dict[str, Any]) -> dict[str, Any]:
    return settings.crawl | parse_options(given_options(flags))


def seed_commands_for(
    settings: "Settings",
    urls: tuple[str, ...],
    seeds: tuple[str, ...],
    seed_column: str | None,
    reset: tuple[str, ...],
    **flags: Any,
) -> "Iterator[Seeds]":
    from crawler.operations.crawling import seeding

    from_files = seeding.file_seeds(seeds, seed_column, say)
    name, changes = common.crawl_name(), changes_from(settings, flags)
    return seeding.commands_for(name, urls, from_files, changes, reset, code_folder=settings.code_folder, warn=say)


def run_here(
    db: "Database",
    settings: "Settings",
    name: str,
    *,
    fetch: bool = True,
    progress: "Progress | None" = None,
    repeating: bool = False,
) -> None:
    """Run the crawl until it ends, with the usual progress line unless another is given.

    Exit if it is interrupted, or if its patience runs out and no later round will go on with it.
    """
    from crawler.cli.progress import ProgressLine, say_stopped
    from crawler.operations.crawling.running import tell_webhook
    from crawler.operations.monitoring.status import status
    from crawler.runtime.embedded import run_embedded
    from crawler.runtime.logs import start_logging

    start_logging()
    with ProgressLine() as line:
        ending = run_embedded(db, settings, name, progress or line, fetch=fetch)
    tell_webhook(db, name, interrupted=ending == "interrupted")
    if ending == "interrupted" or (ending == "waiting" and not repeating):
        say_stopped(status(db, name, hosts=0), resumes=click.get_current_context().info_name != "check")
        sys.exit(common.EXIT_INTERRUPTED if ending == "interrupted" else common.EXIT_PENDING)


@click.command()
@seed_options
@crawl_options("crawl")
@click.option("--admin", "with_admin", is_flag=True, help="Serve the admin page while the crawl runs.")
@common.fetcher_option
@place_options
def crawl(with_admin: bool, **given: Any) -> int:
    """Crawl with no server, on every core.

    Run again, it resumes: the options given before still hold, and new seeds and raised limits extend the crawl.
    """
    return crawl_here(given, with_admin=with_admin)


def crawl_here(
    given: dict[str, Any],
    before_summary: Callable[[], None] = lambda: None,
    *,
    with_admin: bool = False,
    result: Callable[[], None] | None = None,
) -> int:
    from crawler.cli.progress import counts_in_words, summarise
    from crawler.inputs.proxy_variables import ProxyVariables
    from crawler.operations.crawling.page_limits import with_room
    from crawler.operations.crawling.running import StoreBusy, check_browser, check_site_rules, take_store
    from crawler.operations.monitoring.status import status
    from crawler.store.database import NoStore
    from crawler.store.queries import inbox
    from crawler.store.queries.crawls import NoSuchCrawl, find_crawl

    started_at, settings, name = time.monotonic(), common.settings(), common.crawl_name()
    check_site_rules(settings)
    if variables := ProxyVariables().proxies:
        say(f"Following {' and '.join(variables)}, for hosts that have no other route.")
    check_browser(settings, given.get("render") or settings.crawl.get("render"))
    first = next(commands := seed_commands_for(settings, **given))
    has_seeds = bool(first.seeds)
    try:
        db = common.store(create=has_seeds)
        known = find_crawl(db, name) is not None
        if not (has_seeds or known or inbox.holds_command_for(db, name)):
            raise NoSuchCrawl
    except (NoStore, NoSuchCrawl):
        raise UsageError(f"give a URL or --seeds FILE: there is no crawl named {name!r} to resume") from None
    try:
        take_store(db)
    except StoreBusy as error:
        raise StoreBusy(f"{error}. To change a running crawl, see `crawler rate` and `crawler exclude`") from None
    commands = with_room(db, chain([first], commands))
    if known:
        before = status(db, name, hosts=0)
        say(f"Resuming the crawl {name!r}: {counts_in_words(before)}.")
        if before.state == "paused":
            say(f"It is paused, and waits for: {next_command('resume')}")
    inbox.post(db, commands)
    if with_admin:
        click.get_current_context().with_resource(admin_alongside(settings))
    run_here(db, settings, name)
    took_s = time.monotonic() - started_at
    before_summary()
    return summarise(name, took_s, result)


@click.command()
@seed_options
@click.option("--wait", is_flag=True, help="Show progress until the crawl is finished. Needs the store or --server.")
@crawl_options("seed")
@place_options
def seed(wait: bool, **given: Any) -> int:
    """Hand a crawl to the service, or change the options of one.

    It needs only the broker, which keeps the seeds until a scheduler runs; or only --server.
    """
    from crawler.inputs.proxy_variables import proxy_variables_set
    from crawler.operations.crawling import seeding

    started_at, settings, name = time.monotonic(), common.settings(server_too=True), common.crawl_name()
    if not wait and not any(given.values()):
        raise UsageError("give a URL, --seeds FILE, or an option to change")
    if (variables := proxy_variables_set()) and not (given["proxy"] or settings.crawl.get("proxies")):
        say(f'The service does not follow {variables[-1]}. To crawl through it, add: --proxy "{variables[-1]}"')
    if common.server():
        from crawler.operations.crawling.starting import hand_in

        operations, receipts = common.operations(), []
        for command in list(seed_commands_for(settings, **given)):
            operations.call(hand_in, name, command)
    else:
        from crawler.operations.crawling.page_limits import with_room_if_known

        commands = with_room_if_known(settings, seed_commands_for(settings, **given))
        receipts = seeding.publish(settings, commands, with_receipts=wait)
    if not wait:
        say(f"Handed to the service. To follow it: {next_command('status')}")
        return 0
    warn_at = time.monotonic() + _PATIENCE_S

    def waiting() -> None:
        nonlocal warn_at
        if time.monotonic() > warn_at:
            warn_at = float("inf")
            say("The seeds wait on the broker. Is a scheduler running, and on the store that --data or --store names?")

    if receipts:
        seeding.await_receipts(settings, receipts, waiting).close()
    return follow(name, started_at)


def follow(name: str, started_at: float) -> int:
    """Show the progress of a crawl that another process runs, until it is finished."""
    from crawler.cli.progress import ProgressLine, summarise
    from crawler.operations.monitoring.overview import standing

    call = common.operations().call
    said: set[str] = set()
    with ProgressLine() as progress:
        while not (now := call(standing, name, hosts=0)).finished:
            if now.out_of_patience:
                break
            obstacles = ["no scheduler is running"] if now.state == "stopped" else now.warnings
            lines = {each: f"{each}; the crawl waits" for each in obstacles}
            lines |= {each.kind + each.subject: str(each) for each in now.waiting[:_SHOWN_WAITS] if now.waiting_since}
            for key in lines.keys() - said:
                progress.say(lines[key])
            said = set(lines)
            progress({"fetched": now.fetched, "pending": now.pending, "failed": now.failed, "skipped": now.skipped})
            time.sleep(_REMOTE_POLL_S if common.server() else _POLL_S)
    return summarise(name, time.monotonic() - started_at)


COMMANDS = (crawl, seed)
