"""The small interface that every fetcher has."""

import asyncio
from collections.abc import Callable
from typing import Protocol

from msgspec import Struct

from crawler.messages import FetchRules
from crawler.reasons import Fault


class Pacing(Struct, gc=False):
    """For the requests that a fetcher adds to a lease's own."""

    host_gap_s: float = 0.0
    """Between those of a login."""
    address_gap_s: float = 0.0
    """Between those of a rendered page."""
    obeys_robots: bool = True
    further_requests: int = 0
    """Counted by the fetcher."""


class Request(Struct, gc=False):
    """One request. A fetcher follows no redirect, retries nothing, keeps no cookies and unpacks no body."""

    url: str
    """Normalised, and sent exactly as it is."""
    headers: tuple[tuple[str, str], ...]
    """libcurl adds `Host`."""
    max_bytes: int
    rules: FetchRules
    proxy: str | None = None
    truncate: bool = False
    """A body past `max_bytes` is cut there instead of failing."""
    method: str = "GET"
    body: bytes = b""
    """Its `Content-Type` is among `headers`, and its length is added."""
    head_only: bool = False
    """Stop after the headers: the response's body is empty, whatever its size."""
    pacing: Pacing | None = None
    body_types: bytes | None = None
    """A regular expression. A long body whose `Content-Type` it is not found in is left unread, as by `head_only`."""
    client_certificate: tuple[str, ...] = ()
    """The path of a PEM file, and that of its key if it is apart."""

    def header(self, name: str) -> str:
        """The first value under a name given in lower case."""
        return next((value for each, value in self.headers if each.lower() == name), "")


class Body(Protocol):
    """The body of a response."""

    def take(self) -> bytes:
        """The bytes as they came, less any chunking. Call it once: a large body waits on disk until then."""

    def peek(self) -> bytes:
        """The same, which stay to be taken."""


class Response(Struct, gc=False):
    """A whole response, of any status."""

    status: int
    head: bytes
    """The final status line and headers, with CRLF line ends and folded lines joined."""
    body: Body

    def headers(self) -> list[tuple[str, str]]:
        lines = (line.partition(":") for line in self.head.decode("latin-1").split("\r\n")[1:])
        return [(name, value.strip(" \t")) for name, colon, value in lines if colon]


class Failure(Struct, gc=False):
    """Why a request gave no response."""

    fault: Fault
    detail: str = ""
    """The library's own words, without secrets."""
    ask_again: bool = False
    """The fetcher has learnt how to read this site: the same request will now do better, and is no retry."""


class Transfer(Protocol):
    """A request that a fetcher has started."""

    def cancel(self) -> object:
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


async def fetched(fetcher: Fetcher, request: Request, on_sent: Callable[[], None] = lambda: None) -> Response | Failure:
    """One request, for a coroutine."""
    answer: asyncio.Future[Response | Failure] = asyncio.get_running_loop().create_future()
    transfer = fetcher.start(request, on_sent, lambda done: None if answer.done() else answer.set_result(done))
    try:
        return await answer
    except asyncio.CancelledError:
        transfer.cancel()
        raise
