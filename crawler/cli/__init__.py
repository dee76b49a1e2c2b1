"""The `crawler` command. Commands are thin, and import what they need when they run."""

import os
import sys
from collections.abc import Sequence
from typing import NoReturn

import click

from crawler import __version__
from crawler.cli import (
    admin,
    backups,
    checking,
    cluster,
    contacts,
    crawling,
    demo,
    exporting,
    health,
    reading,
    scraping,
    steering,
    stored,
    tokens,
    upkeep,
    workers,
)
from crawler.cli.common import EXIT_FAILED, EXIT_INTERRUPTED, EXIT_USAGE, next_command, place_options, say
from crawler.errors import CrawlerError, UsageError

_OF_ONE_CRAWL = ("status", "log", "pause", "resume", "cancel", "recrawl", "reparse", "delete")


class _Commands(click.Group):
    """The commands, listed in the order of use."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if set(cmd_name) & set(".:/") and not cmd_name.startswith("-"):
            raise UsageError(f"a command comes first, as in: {next_command('crawl', cmd_name)}")
        return super().get_command(ctx, cmd_name)


@click.group(
    "crawler", cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110}
)
@click.version_option(__version__, prog_name="rabbit-crawler")
@place_options
def cli() -> None:
    """A fast, polite web crawler. Start with: crawler crawl https://example.org"""


for _module in (
    demo,
    crawling,
    scraping,
    contacts,
    checking,
    reading,
    exporting,
    stored,
    upkeep,
    backups,
    steering,
    workers,
    health,
    cluster,
    admin,
    tokens,
):
    for _command in _module.COMMANDS:
        cli.add_command(_command)


def main(words: Sequence[str] | None = None) -> NoReturn:
    try:
        code = cli.main(words, "crawler", standalone_mode=False)
        sys.stdout.flush()
    except click.ClickException as error:
        say(error.format_message() if isinstance(error, click.exceptions.NoArgsIsHelpError) else _with_hint(error))
        code = error.exit_code
    except CrawlerError as error:
        say(f"crawler: {error}")
        code = EXIT_USAGE if isinstance(error, UsageError) else EXIT_FAILED
    except (click.Abort, KeyboardInterrupt):
        code = EXIT_INTERRUPTED
    except OSError as error:
        # Without this, Python would try once more to write what is buffered.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        say(f"crawler: {error}")
        code = EXIT_FAILED
    sys.exit(code or 0)


def _with_hint(error: click.ClickException) -> str:
    context = getattr(error, "ctx", None)
    message = error.format_message()
    if context and "unexpected extra argument" in message and context.command.name in _OF_ONE_CRAWL:
        message += ". To choose a crawl, give --name NAME"
    return f"crawler: {message}" + (f"\nSee: {context.command_path} --help" if context else "")
