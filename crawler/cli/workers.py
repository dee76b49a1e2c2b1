"""The three workers of the service."""

import click

from crawler.cli import common
from crawler.cli.common import place_options


@click.command()
@place_options
def scheduler() -> None:
    """Run the service's scheduler, which owns the store."""
    from crawler.runtime.service import serve

    serve("scheduler", common.settings())


@click.command()
@common.fetcher_option
@place_options
def downloader() -> None:
    """Run one of the service's downloaders."""
    from crawler.runtime.service import serve

    serve("downloader", common.settings())


@click.command()
@place_options
def parser() -> None:
    """Run one of the service's parsers."""
    from crawler.runtime.service import serve

    serve("parser", common.settings())


COMMANDS = (scheduler, downloader, parser)
