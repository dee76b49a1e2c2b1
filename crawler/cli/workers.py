"""The workers of the service."""

import click

from crawler.cli import common
from crawler.cli.common import place_options

_log_format_option = common.setting_option(
    "--log-format", type=click.Choice(["text", "json"]), help="[env: CRAWLER_LOG_FORMAT; default: text]"
)


@click.command()
@_log_format_option
@place_options
def scheduler() -> None:
    """Run the service's scheduler, which owns the store."""
    from crawler.runtime.service import serve

    serve("scheduler", common.settings())


@click.command()
@common.fetcher_option
@_log_format_option
@place_options
def downloader() -> None:
    """Run one of the service's downloaders."""
    from crawler.runtime.service import serve

    serve("downloader", common.settings())


@click.command()
@_log_format_option
@place_options
def parser() -> None:
    """Run one of the service's parsers."""
    from crawler.runtime.service import serve

    serve("parser", common.settings())


@click.command()
@common.fetcher_option
@_log_format_option
@place_options
def renderer() -> None:
    """Run a downloader that loads pages in Chromium, for crawls with --render."""
    from crawler.runtime.service import serve

    serve("renderer", common.settings())


COMMANDS = (scheduler, downloader, parser, renderer)
