"""The transport under every requests Session of ours.

The policy is kept here rather than around the Session, so it also holds for whatever a login,
a hook or an auth plug-in sends. urllib3's pools are not used: they respell URLs and know no total deadline.
"""

import http.client
import io
from collections.abc import Generator
from contextvars import ContextVar
from typing import Any

import requests
import urllib3
from requests.adapters import HTTPAdapter

from crawler.download.curl.receiver import Receiver
from crawler.download.curl.route import Route, encode_header, plan
from crawler.download.fetcher import Response
from crawler.download.session.connection import Connection, Connections, Errand, proxy_authorization
from crawler.download.transfer import FetchError
from crawler.reasons import Fault

current_errand: ContextVar[Errand] = ContextVar("errand")


class GuardedAdapter(HTTPAdapter):
    def __init__(self, connections: Connections) -> None:
        super().__init__()
        self._connections = connections

    def send(self, request: requests.PreparedRequest, *_: Any, **options: Any) -> requests.Response:
        """The Session's `proxies`, `verify` and `timeout` are overruled. Its client certificate is used."""
        errand = current_errand.get(None)
        if errand is None:
            raise FetchError(Fault.BAD_REQUEST, "the session works only on the thread that the crawler calls it on")
        try:
            receiver = self._exchange(request, errand, options.get("cert"))
        except TimeoutError as error:
            raise errand.timed_out() from error
        except OSError as error:
            raise FetchError(Fault.DROPPED, str(error)) from error
        return self.build_response(request, RawResponse(receiver, errand.max_bytes))

    def _exchange(self, request: requests.PreparedRequest, errand: Errand, certificate: Any) -> Receiver:
        route, target = plan(request.url or "", errand.proxy)
        if route.proxy:
            route.check(errand.rules)
        key = (route.origin, route.proxy, errand.rules.ca_pem, certificate)
        connection = self._connections.reuse(key, route, errand)
        if connection:
            try:
                return self._use(connection, key, request, route, target)
            except OSError:
                # A server may close an idle connection just as a request goes out on it.
                if connection.received_bytes or request.method not in ("GET", "HEAD"):
                    raise
                errand.left_s()
        return self._use(self._connections.open(route, errand, certificate), key, request, route, target)

    def _use(
        self, connection: Connection, key: object, request: requests.PreparedRequest, route: Route, target: str
    ) -> Receiver:
        errand = connection.errand
        reusable = False
        try:
            _send(connection, request, route, target)
            head = connection.receive_head()
            receiver = Receiver(head, route, errand.max_bytes, errand.truncate, bodiless=request.method == "HEAD")
            _receive_body(connection, receiver)
            reusable = receiver.done and receiver.regular and not route.forwarded and _keeps_alive(receiver.head)
            return receiver
        finally:
            errand.hold(None)
            if reusable:
                self._connections.keep(key, connection)
            else:
                connection.close()


def _send(connection: Connection, request: requests.PreparedRequest, route: Route, target: str) -> None:
    errand = connection.errand
    headers = request.headers.copy()
    if errand.user_agent:
        headers.setdefault("User-Agent", errand.user_agent)
    headers.pop("Proxy-Authorization", None)
    writer = http.client.HTTPConnection(route.site.host, route.site.port)
    writer.sock = connection
    writer.putrequest(request.method or "GET", target, skip_host=True, skip_accept_encoding=True)
    for name, value in [("Host", headers.pop("Host", route.origin.partition("//")[2])), *headers.items()]:
        text = value.decode("latin-1") if isinstance(value, bytes) else value
        writer.putheader(*encode_header(name, text))
    if route.proxy and route.forwarded and (credentials := proxy_authorization(route.proxy)):
        writer.putheader("Proxy-Authorization", credentials)
    body: Any = request.body.encode() if isinstance(request.body, str) else request.body
    errand.left_s()
    errand.on_sent()
    writer.endheaders(body, encode_chunked="Transfer-Encoding" in headers)


def _receive_body(connection: Connection, receiver: Receiver) -> None:
    broken_by = ""
    try:
        while not receiver.done and (data := connection.receive()):
            receiver.feed(data)
    except TimeoutError:
        raise
    except OSError as error:
        broken_by = str(error)
    receiver.response(broken_by)


def _keeps_alive(head: bytes) -> bool:
    return head.startswith(b"HTTP/1.1") and b"connection: close" not in head.lower()


class RawResponse(urllib3.HTTPResponse):
    """`response.raw`: plug-ins may read it, and the bytes as they came are still there afterwards."""

    def __init__(self, receiver: Receiver, max_bytes: int) -> None:
        self.fetched: Response = receiver.response()
        self._max_bytes = max_bytes
        status_line, *lines = receiver.head.decode("latin-1").split("\r\n")
        original: Any = _Original(receiver)
        for name, _, value in (line.partition(":") for line in lines if line):
            original.msg.set_raw(name, value.strip(" \t"))
        super().__init__(
            body=original,
            headers=urllib3.HTTPHeaderDict(list(original.msg.raw_items())),
            status=receiver.status,
            reason="".join(status_line.split(None, 2)[2:]),
            preload_content=False,
            decode_content=False,
            enforce_content_length=False,
            original_response=original,
        )

    def _init_length(self, request_method: str | None) -> None:
        """The framing has been dealt with."""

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

    def __init__(self, receiver: Receiver) -> None:
        self.msg = http.client.HTTPMessage()
        self._body = receiver.body
        self._loaded: io.BytesIO | None = None

    def readinto(self, buffer: Any) -> int:
        self._loaded = self._loaded or io.BytesIO(self._body.peek())
        return self._loaded.readinto(buffer)

    def isclosed(self) -> bool:
        return self.closed
