"""`status` and `why`."""

import shlex
from typing import TYPE_CHECKING

import click

from crawler.cli import common
from crawler.cli.common import json_option, place_options, say, show

if TYPE_CHECKING:
    from crawler.operations.monitoring.status import Status


@click.command()
@json_option
@click.option("--hosts", type=click.IntRange(0, 10**6), metavar="N", default=20, help="Hosts to list. [default: 20]")
@place_options
def status(as_json: bool, hosts: int) -> None:
    """Show how a crawl stands, and what limits each host."""
    from crawler.operations.monitoring.overview import crawl_names, standing
    from crawler.operations.monitoring.status import Status
    from crawler.store.database import NoStore

    name, operations, others = common.crawl_name(), common.operations(), []
    try:
        if not (others := operations.call(crawl_names)):
            raise NoStore("the store holds no crawl yet")
        now = operations.call(standing, name, hosts)
    except NoStore as error:
        # Not a failure: a script may ask just before the service has taken its seeds.
        say(str(error))
        now = Status(name)
    if as_json:
        common.show_json(now)
    elif others:
        _show_status(now, [other for other in others if other != name])


def _show_status(now: "Status", others: list[str]) -> None:
    from crawler.cli.progress import counts_in_words

    show(f"{now.name}: {now.state}\n{counts_in_words(now)}")
    for each in now.reasons:
        show(f"  {each.count:,} {each.state}: {each.reason}")
    for trap in now.traps:
        show(f"Cut as a trap: {trap.skipped:,} URLs. To fetch them: --not-a-trap {shlex.quote(trap.pattern)}")
    for wait in now.waiting:
        show(str(wait))
    for warning in now.warnings:
        show(f"Warning: {warning}")
    if now.hosts:
        show()
        rows = [(host.host, host.backlog, host.pages, host.rate, host.limit) for host in now.hosts]
        common.show_table({"host": str, "backlog": int, "pages": int, "rate": float, "limited by": str}, rows)
    if others:
        show(f"\nOther crawls, for --name: {', '.join(others)}")


@click.command()
@click.argument("url")
@json_option
@place_options
def why(url: str, as_json: bool) -> None:
    """Say what became of a URL, why, and how it was reached."""
    from crawler.operations.monitoring.why import why

    found = common.operations().call(why, common.crawl_name(), url)
    if as_json:
        common.show_json(found)
        return
    show(f"{found.url}\n{found.summary}")
    if len(found.path) > 1:
        show("Reached by:\n  " + "\n  -> ".join(found.path))
    elif found.path:
        show("It is a seed.")


COMMANDS = (status, why)
