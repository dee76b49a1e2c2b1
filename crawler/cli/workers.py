"""The workers of the service."""

from typing import TYPE_CHECKING, Literal

import click

from crawler.cli import common

if TYPE_CHECKING:
    from crawler.runtime.roles import Role

_log_format_option = common.setting_option(
    "--log-format", type=click.Choice(["text", "json"]), help="[env: CRAWLER_LOG_FORMAT; default: text]"
)


def _worker(role: "Role | Literal['scheduler']", help_text: str, *, fetches: bool = False) -> click.Command:
    @_log_format_option
    @common.place_options
    def run() -> None:
        from crawler.runtime.service import serve

        if role == "scheduler":
            from crawler.operations.monitoring.webhooks import delivering

            click.get_current_context().with_resource(delivering(common.settings()))
        serve(role, common.settings())

    return click.command(role, help=help_text)(common.fetcher_option(run) if fetches else run)


COMMANDS = (
    _worker("scheduler", "Run the service's scheduler, which owns the store."),
    _worker("downloader", "Run one of the service's downloaders.", fetches=True),
    _worker("parser", "Run one of the service's parsers."),
    _worker("renderer", "Run a downloader that loads pages in Chromium, for crawls with --render.", fetches=True),
)
