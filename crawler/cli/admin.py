"""`admin`: the web page and its API."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

from crawler.cli import common
from crawler.cli.common import next_command, place_options, say

if TYPE_CHECKING:
    from crawler.settings import Settings

DEFAULT_PORT = 8900


@click.command()
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    metavar="N",
    default=DEFAULT_PORT,
    envvar="CRAWLER_ADMIN_PORT",
    help=f"0 takes any free one. [env: CRAWLER_ADMIN_PORT; default: {DEFAULT_PORT}]",
)
@click.option("--host", metavar="ADDRESS", default="127.0.0.1", help="Where to listen. [default: 127.0.0.1]")
@click.option("--allow-host", metavar="NAME", multiple=True, help="A further host name by which it is reached.")
@click.option("--alongside", is_flag=True, hidden=True)
@place_options
def admin(port: int, host: str, allow_host: tuple[str, ...], alongside: bool) -> None:
    """Serve the admin page and its API.

    With no service running, a crawl started from the page runs here.
    """
    from crawler.admin.server import serve
    from crawler.runtime.logs import start_logging

    start_logging("admin")
    serve(common.settings(), host, port, allow_host, say, alongside=alongside)


@contextmanager
def admin_alongside(settings: "Settings") -> Iterator[None]:
    """Serve the page from a process of its own, since a crawl forks and so can have no threads."""
    place = {"CRAWLER_DATA": settings.data, "CRAWLER_STORE": settings.store or ""}
    place |= {"CRAWLER_BROKER": " ".join(settings.broker)}
    if config := click.get_current_context().meta.get("place", {}).get("config"):
        place["CRAWLER_CONFIG"] = config
    command = [sys.executable, "-P", "-m", "crawler", "admin", "--alongside"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, env=os.environ | place, start_new_session=True) as process:
        try:
            yield
        finally:
            process.terminate()
    say(f"The admin page has closed with the crawl. To open it again: {next_command('admin')}")


COMMANDS = (admin,)
