"""What the commands share: where the crawl is, and how to speak to the user."""

import os
import re
import shlex
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

import click

from crawler.errors import UsageError
from crawler.web.secrets import masked

if TYPE_CHECKING:
    from crawler.operations.rpc.calls import Operations
    from crawler.settings import Settings
    from crawler.store.database import Database

EXIT_FAILED = 1
EXIT_USAGE = 2
EXIT_PENDING = 3
EXIT_INTERRUPTED = 130

F = TypeVar("F", bound=Callable[..., Any])

_SAY_EVERY_S = 3.0
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def _remember(context: click.Context, parameter: click.Parameter, value: Any) -> None:
    if value:
        context.meta.setdefault("place", {})[parameter.name] = value


def setting_option(*names: str, **more: Any) -> Callable[[F], F]:
    """An option that goes into `settings()` rather than to the command's function."""
    return click.option(*names, expose_value=False, callback=_remember, **more)


def place_options(command: F) -> F:
    """They may stand before the command's name or after it."""
    for option in (
        setting_option("--config", metavar="FILE", help="Settings in TOML. [env: CRAWLER_CONFIG]"),
        setting_option(
            "--broker", metavar="URL", multiple=True, help="RabbitMQ, for the service. [env: CRAWLER_BROKER]"
        ),
        setting_option("--server", metavar="URL", help="An admin to ask, in place of a store. [env: CRAWLER_SERVER]"),
        setting_option("--store", metavar="URL", help="The database, if not in the data folder. [env: CRAWLER_STORE]"),
        setting_option("--data", metavar="DIR", help="The data folder. [env: CRAWLER_DATA; default: ./crawl-data]"),
        setting_option("--name", metavar="NAME", help="Which crawl is meant. [default: default]"),
    ):
        command = option(command)
    return command


def fetcher_option(command: F) -> F:
    help_text = "libcurl, or the slower requests. [default: curl]"
    return setting_option("--fetcher", type=click.Choice(["curl", "requests"]), help=help_text)(command)


def _place() -> dict[str, Any]:
    return dict(click.get_current_context().meta.get("place", {}))


def default_place(key: str, make: Callable[[], str]) -> None:
    """Act as if `--data` or `--name` had been given, unless it was."""
    place = click.get_current_context().meta.setdefault("place", {})
    place[key] = place.get(key) or make()


def server() -> str | None:
    """The admin to ask. A store that a flag names beats one that the environment names."""
    place = _place()
    if "data" in place or "store" in place:
        return place.get("server")
    return place.get("server") or os.environ.get("CRAWLER_SERVER") or None


def settings(*, server_too: bool = False) -> "Settings":
    from crawler.inputs.config import load_settings

    if "server" in _place() and not server_too:
        raise UsageError("this command does not work through --server")
    return load_settings(**{key: value for key, value in _place().items() if key not in ("name", "server")})


def operations(*, create: bool = False) -> "Operations":
    """Those of the admin that `--server` names, or else of the store here. Closed when the command ends."""
    from crawler.operations.rpc.calls import LocalOperations

    context = click.get_current_context()
    if (url := server()) is None:
        return context.with_resource(LocalOperations(settings(), create=create))
    from crawler.operations.rpc.remote import RemoteOperations
    from crawler.operations.rpc.token import client_token

    return context.with_resource(RemoteOperations(url, client_token()))


def crawl_name() -> str:
    from crawler.inputs.options import check_name
    from crawler.settings import DEFAULT_CRAWL

    return check_name(_place().get("name", DEFAULT_CRAWL))


def local_settings() -> "Settings":
    """For a command that opens the store itself."""
    here = settings()
    if server():
        raise UsageError("this command needs a store here: name it with --data or --store, or unset CRAWLER_SERVER")
    return here


def store(*, create: bool = False) -> "Database":
    """Closed when the command ends."""
    from crawler.store import open_store

    return click.get_current_context().with_resource(open_store(local_settings(), create=create))


def next_command(*words: str) -> str:
    """A command for the user to run on the same crawl."""
    flags = [
        word
        for key, value in _place().items()
        if key in ("config", "data", "store", "server", "name")
        for word in (f"--{key}", value)
    ]
    return masked(f"{os.environ.get('CRAWLER_PROGRAM', 'crawler')} {shlex.join([*words, *flags])}")


def plain(text: str) -> str:
    """Safe for a terminal and a log, though it came from the web or holds a URL with a password."""
    return _CONTROLS.sub("?", masked(text))


def say(text: str) -> None:
    """Messages go to standard error, and only data to standard output."""
    print(plain(text), file=sys.stderr, flush=True)


class NowAndThen:
    """When to say how long work is going. Short work passes in silence."""

    def __init__(self) -> None:
        self._said_at = time.monotonic()

    def is_due(self) -> bool:
        if due := time.monotonic() - self._said_at >= _SAY_EVERY_S:
            self._said_at = time.monotonic()
        return due


def show(text: str = "") -> None:
    click.echo(plain(text))


def show_json(value: object) -> None:
    import msgspec

    click.echo(msgspec.json.format(msgspec.json.encode(value)))


def show_table(columns: dict[str, type], rows: Iterable[Sequence[Any]]) -> None:
    from crawler.export.formats import write_rows

    sys.stdout.flush()
    write_rows("table", columns, rows, sys.stdout.buffer)


json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
