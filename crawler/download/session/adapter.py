"""The transport under every requests Session of ours: it sends through libcurl.

The policy is kept here rather than around the Session, so it also holds for whatever a login, a hook or an auth
plug-in sends.
"""

import asyncio
import http.client
import io
from collections.abc import Callable, Generator
from concurrent.futures import Future
from contextvars import ContextVar
from typing import Any
from urllib.parse import urlsplit

import requests
import urllib3
from msgspec.structs import replace
from requests.adapters import HTTPAdapter

from crawler.download.curl.fetcher import CurlFetcher
from crawler.download.curl.handle import CurlTransfer
from crawler.download.fetcher import Failure, Request, Response
from crawler.download.pacer import Pacer
from crawler.download.transfer import FetchError, late
from crawler.reasons import Fault
from crawler.web.hosts import without_www

_SET_BY_THE_CLIENT = frozenset({"content-length", "transfer-encoding", "proxy-authorization"})


class RequestContext:
    """What a thread sends for one request of the crawl, whose rules, proxy and limits then hold."""

    def __init__(
        self,
        loop: asyncio.AbstractEventLoop,
        client: CurlFetcher,
        pacer: Pacer,
        request: Request,
        on_sent: Callable[[], None] | None,
    ) -> None:
        """`on_sent` is none for a login, which no lease would send again if libcurl asks for that."""
        self.request = request
        self.transfer: CurlTransfer | None = None
        """The latest."""
        self._client = client
        self._pacer = pacer
        self._on_sent = on_sent
        self._loop = loop
        self._answer: Future[Response | Failure] | None = None
        self._aborted = False

    def for_login(self, request: Request) -> "RequestContext":
        return RequestContext(self._loop, self._client, self._pacer, request, None)

    def send(self, request: Request) -> Response | Failure:
        """On the thread, which it blocks."""
        answer: Future[Response | Failure] = Future()
        self._loop.call_soon_threadsafe(self._await_turn, request, answer)
        result = answer.result()
        return self.send(request) if isinstance(result, Failure) and result.ask_again and not self._on_sent else result

    def abort(self) -> None:
        """On the loop. The thread's request fails, and so does each that it sends later."""
        self._aborted, self._on_sent = True, lambda: None
        if self.transfer:
            self.transfer.cancel()
        if self._answer and not self._answer.done():
            self._answer.set_result(Failure(Fault.TIMEOUT, late(self.request.rules.timeout_s)))

    def _await_turn(self, request: Request, answer: Future[Response | Failure]) -> None:
        """A login's requests, and those that an auth plug-in sends again, keep the host's pace too."""
        self._answer = answer
        gap_s = request.pacing.host_gap_s if request.pacing else 0.0
        site = without_www(urlsplit(request.url).hostname or "") if gap_s else ""

        def on_sent() -> None:
            self._pacer.sent(gap_s, site)
            if self._on_sent:
                self._on_sent()

        def start() -> None:
            if self._aborted:
                self.abort()
            else:
                self.transfer = self._client.start(request, on_sent, answer.set_result)

        self._loop.call_later(self._pacer.book(gap_s, site), start)


current_context: ContextVar[RequestContext] = ContextVar("context")


class CurlAdapter(HTTPAdapter):
    """The Session's `proxies`, `verify` and `timeout` are overruled. Its client certificate is used."""

    def send(self, request: requests.PreparedRequest, *_: Any, **options: Any) -> requests.Response:
        context = current_context.get(None)
        if context is None:
            raise FetchError(Fault.BAD_REQUEST, "the session works only on the thread that the crawler calls it on")
        headers = request.headers.copy()
        if user_agent := context.request.header("user-agent"):
            headers.setdefault("User-Agent", user_agent)
        certificate = options.get("cert") or ()
        outgoing = replace(
            context.request,
            url=request.url or "",
            method=request.method or "GET",
            headers=tuple(
                (name, value.decode("latin-1") if isinstance(value, bytes) else value)
                for name, value in headers.items()
                if name.lower() not in _SET_BY_THE_CLIENT
            ),
            body=_as_bytes(request.body or b""),
            client_certificate=tuple(map(str, certificate if isinstance(certificate, tuple) else [certificate])),
        )
        answer = context.send(outgoing)
        if isinstance(answer, Failure):
            raise FetchError(answer.fault, answer.detail, answer.ask_again)
        return self.build_response(request, RawResponse(answer, outgoing.max_bytes))


def _as_bytes(body: Any) -> bytes:
    """requests takes text, bytes, a file, or pieces of the first two."""
    if isinstance(body, str | bytes | bytearray):
        return body.encode() if isinstance(body, str) else bytes(body)
    return _as_bytes(body.read()) if hasattr(body, "read") else b"".join(map(_as_bytes, body))


class RawResponse(urllib3.HTTPResponse):
    """`response.raw`: plug-ins may read it, and the bytes as they came are still there afterwards."""

    def __init__(self, fetched: Response, max_bytes: int) -> None:
        self.fetched = fetched
        self._max_bytes = max_bytes
        original: Any = _Original(fetched)
        # The framing has been dealt with, so urllib3 sees the headers only once it has looked for a length.
        super().__init__(
            body=original,
            status=fetched.status,
            reason="".join(fetched.head.partition(b"\r")[0].decode("latin-1").split(None, 2)[2:]),
            preload_content=False,
            decode_content=False,
            original_response=original,
        )
        for name, value in fetched.headers():
            original.msg.set_raw(name, value)
            self.headers.add(name, value)

    def stream(self, amt: int | None = 2**16, decode_content: bool | None = None) -> Generator[bytes, None, None]:
        """`response.content` unpacks the body, and the size limit holds for that too."""
        size = 0
        for data in super().stream(amt, decode_content):
            size += len(data)
            if size > self._max_bytes:
                raise FetchError(Fault.TOO_LARGE, f"unpacks to more than {self._max_bytes} bytes")
            yield data


class _Original(io.RawIOBase):
    """Stands for `http.client`'s response, from which requests takes cookies. The body is loaded only if read."""

    def __init__(self, fetched: Response) -> None:
        self.msg = http.client.HTTPMessage()
        self._body = fetched.body
        self._loaded: io.BytesIO | None = None

    def readinto(self, buffer: Any) -> int:
        self._loaded = self._loaded or io.BytesIO(self._body.peek())
        return self._loaded.readinto(buffer)

    def isclosed(self) -> bool:
        return self.closed
