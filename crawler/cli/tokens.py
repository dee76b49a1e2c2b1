"""`token`: who may use the admin page and its API."""

from datetime import datetime

import click

from crawler.cli import common
from crawler.cli.common import json_option, place_options, say, show, show_json, show_table


@click.group()
def token() -> None:
    """Give each person or program a token of its own for the admin page and its API."""


@token.command()
@click.argument("holder", metavar="NAME")
@click.option("--read-only", is_flag=True, help="It can look and export, and change nothing.")
@place_options
def add(holder: str, read_only: bool) -> None:
    """Make a token, and print it. It cannot be shown again."""
    from crawler.operations.maintenance.tokens import add_token

    show(add_token(common.store(create=True), holder, read_only=read_only))


@token.command()
@click.argument("holder", metavar="NAME")
@place_options
def revoke(holder: str) -> None:
    """End a token at once."""
    from crawler.operations.maintenance.tokens import revoke_token

    revoke_token(common.store(), holder)
    say(f"Revoked {holder!r}.")


@token.command("list")
@json_option
@place_options
def list_tokens(as_json: bool) -> None:
    """List the named tokens."""
    from crawler.store.queries.tokens import load_tokens

    tokens = list(load_tokens(common.store()).values())
    if as_json:
        show_json(tokens)
    else:
        rows = [
            (
                each.name,
                "read" if each.read_only else "read and change",
                f"{datetime.fromtimestamp(each.created_at):%F}",
            )
            for each in tokens
        ]
        show_table({"name": str, "may": str, "made": str}, rows)


COMMANDS = (token,)
