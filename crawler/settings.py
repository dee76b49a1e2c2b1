"""Typed settings. `crawler.inputs` builds them from flags, the environment and the TOML file."""

from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

DEFAULT_BROKER = "amqp://guest:guest@localhost:5672/%2F"
DEFAULT_CRAWL = "default"

MAX_PAGE_BYTES = 15 * 2**20
"""A page travels as one broker message."""

Count = Annotated[int, Meta(ge=0, le=2**53)]
Positive = Annotated[int, Meta(ge=1, le=2**53)]
Rate = Annotated[float, Meta(ge=1 / 86400, le=1e6)] | None
"""Requests a second; none is unlimited."""
FetcherName = Literal["curl", "requests"]


class Steering(Struct):
    """Pace and routes, which all the crawls in a store share. Keys of `rates` and `routes` are host patterns."""

    rates: dict[str, Rate] = {}
    default_rate: Rate | msgspec.UnsetType = msgspec.UNSET
    pools: dict[str, list[str]] = {}
    routes: dict[str, str] = {}
    """To a pool's name or `DIRECT`."""


DIRECT = "direct"


class SiteRule(Struct, frozen=True, forbid_unknown_fields=True):
    """How to present ourselves to the hosts that match a pattern. It never leaves the worker's machine."""

    hosts: str
    headers: dict[str, str] = {}
    user: str | None = None
    password: str = ""
    cookies: str | None = None
    """Path of a browser's `cookies.txt`."""
    fetcher: FetcherName | None = None
    session: str | None = None
    """`module:function` that makes a `requests.Session`."""
    allow_http: bool = False
    """Whether the password, secret headers and session may go unencrypted to a host that is not loopback."""

    def __repr__(self) -> str:
        return f"SiteRule(hosts={self.hosts!r})"


class Settings(Struct, frozen=True, forbid_unknown_fields=True):
    """Where things are and how this machine's workers behave."""

    data: str = "crawl-data"
    store: str | None = None
    backup_before_migration: bool = True
    min_free_mb: Count | None = None
    broker: tuple[str, ...] = (DEFAULT_BROKER,)
    fetcher: FetcherName = "curl"
    contact: str = ""
    """A URL or address where site owners can reach the operator. It goes into the User-Agent."""
    plugins: tuple[str, ...] = ()
    code_folder: str | None = None
    """Searched first for plug-ins and session factories. By default, the settings file's folder."""
    site: tuple[SiteRule, ...] = ()
    browser: str | None = None
    """Chromium's program, for rendering. By default it is looked for on PATH."""
    cores: Annotated[int, Meta(ge=1, le=256)] | None = None
    """How many processes parse pages in a crawl with no server. By default, one for each usable core."""
    log_format: Literal["text", "json"] = "text"
    tasks: tuple[str, ...] = ("df -h", "free -m", "uname -a", "uptime")
    """The only commands that `crawler run` can start on this host, each with exactly these arguments."""
    task_timeout: Annotated[float, Meta(gt=0, le=3600)] = 30.0
    crawl: dict[str, Any] = {}
    """Changes to `CrawlOptions`."""

    def __repr__(self) -> str:
        return f"Settings(data={self.data!r})"
