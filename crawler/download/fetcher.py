"""The small interface that every fetcher has."""

from collections.abc import Callable
from typing import Protocol

from msgspec import Struct

from crawler.messages import FetchRules
from crawler.reasons import Fault


class Request(Struct, gc=False):
    """One GET. A fetcher follows no redirect, retries nothing, keeps no cookies and unpacks no body."""

    url: str
    """Normalised, and sent exactly as it is."""
    headers: tuple[tuple[str, str], ...]
    """All but `Host`."""
    max_bytes: int
    rules: FetchRules
    proxy: str | None = None
    truncate: bool = False
    """A body past `max_bytes` is cut there instead of failing."""


class Body(Protocol):
    def take(self) -> bytes:
        """The bytes as they came, less any chunking. Call it once: a large body waits on disk until then."""


class Response(Struct, gc=False):
    status: int
    head: bytes
    """The final status line and headers, with CRLF line ends and folded lines joined."""
    body: Body


class Failure(Struct, gc=False):
    fault: Fault
    detail: str = ""
    """The library's own words, without secrets."""
    ask_again: bool = False
    """The fetcher has learnt how to read this site: the same request will now do better, and is no retry."""


class Transfer(Protocol):
    def cancel(self) -> None:
        """Drop the request. No more callbacks come."""


class Fetcher(Protocol):
    """Lives on the running asyncio loop and calls back on it, never from inside `start`."""

    @property
    def capacity(self) -> int:
        """How many requests it can have open at once. The caller keeps within it."""

    def start(
        self, request: Request, on_sent: Callable[[], None], on_done: Callable[[Response | Failure], None]
    ) -> Transfer:
        """Call `on_sent` at most once, as the request goes out on its connection, and then `on_done` once."""

    def close(self) -> None: ...
