"""One exchange on a connection that libcurl has only opened.

Browsers forgive heads that libcurl cannot be made to: a line with no colon, say, or a huge one. For such a site
libcurl still does the proxy and TLS, and `Receiver` still reads the response. Only the end of the head is found here.
"""

import asyncio
import re
from base64 import b64encode
from collections.abc import Callable
from typing import Any, cast

import pycurl

from crawler.download.curl.receiver import MAX_HEAD_BYTES, status_of
from crawler.download.curl.route import Route, encode_header
from crawler.download.fetcher import Request
from crawler.download.transfer import FetchError
from crawler.reasons import Fault

_BLANK_LINE = re.compile(rb"\n\r?\n")
_READS_PER_TURN = 64


def raw_options(route: Route) -> dict[int, Any]:
    options: dict[int, Any] = {pycurl.CONNECT_ONLY: 1, pycurl.HTTP_VERSION: pycurl.CURL_HTTP_VERSION_1_1}
    if route.forwarded:
        # The proxy's password is in the request, so libcurl must not tunnel past the proxy.
        options |= {pycurl.PROXY: "", pycurl.URL: f"{'https' if route.first_hop.tls else 'http'}://{route.first_hop}"}
        options[pycurl.FORBID_REUSE] = 0  # Or the connection is closed as soon as it is open.
    return options


def raw_request(request: Request, route: Route, target: str) -> bytes:
    headers = {"Host": route.origin.partition("//")[2]} | {name.title(): value for name, value in request.headers}
    if request.body or request.method not in ("GET", "HEAD"):
        headers["Content-Length"] = str(len(request.body))
    if route.forwarded and (proxy := route.proxy) and proxy.login_in_url:
        headers["Proxy-Authorization"] = "Basic " + b64encode(proxy.user + b":" + proxy.password).decode()
    lines = [b": ".join(encode_header(name, value)) for name, value in headers.items()]
    return b"\r\n".join([f"{request.method} {target} HTTP/1.1".encode(), *lines, b"", request.body])


class RawExchange:
    """Writes a request and passes on the final head, then the bytes after it. Both takers say if they want more.

    `on_end` gets libcurl's error code and message, or an error of ours.
    """

    def __init__(
        self,
        easy: pycurl.Curl,
        request: bytes,
        on_head: Callable[[bytes], bool],
        on_body: Callable[[bytes], bool],
        on_end: Callable[[int, str, FetchError | None], None],
    ) -> None:
        self._easy = easy
        self._unsent = memoryview(request)
        self._on_head, self._on_body, self._on_end = on_head, on_body, on_end
        self._head: bytearray | None = bytearray()
        self._head_start = 0
        self._next_turn: asyncio.Handle | None = None
        self._loop = asyncio.get_running_loop()
        self._socket: int = easy.getinfo(pycurl.ACTIVESOCKET)
        self._loop.add_writer(self._socket, self._drive, self._write)

    def close(self) -> None:
        if self._next_turn:
            self._next_turn.cancel()
        self._loop.remove_writer(self._socket)
        self._loop.remove_reader(self._socket)

    def _drive(self, step: Callable[[], bool]) -> None:
        if self._next_turn:
            self._next_turn.cancel()
        try:
            for _ in range(_READS_PER_TURN):
                if not step():
                    self._on_end(0, "", None)
                    return
            # TLS may hold data that the socket no longer announces.
            self._next_turn = self._loop.call_soon(self._drive, step)
        except BlockingIOError:
            pass
        except pycurl.error as error:
            code, message = cast(tuple[int, str], error.args)
            self._on_end(code, message, None)
        except FetchError as error:
            self._on_end(0, "", error)

    def _write(self) -> bool:
        self._unsent = self._unsent[self._easy.send(self._unsent) :]
        if not self._unsent:
            self._loop.remove_writer(self._socket)
            self._loop.add_reader(self._socket, self._drive, self._read)
            raise BlockingIOError
        return True

    def _read(self) -> bool:
        data: bytes = self._easy.recv(2**16)
        if not data or (buffer := self._head) is None:
            return bool(data) and self._on_body(data)
        searched = len(buffer) - 2
        buffer += data
        while blank := _BLANK_LINE.search(buffer, max(self._head_start, searched), MAX_HEAD_BYTES):
            head, self._head_start = bytes(buffer[self._head_start : blank.end()]), blank.end()
            if status_of(head) >= 200:
                self._head = None
                return self._on_head(head) and self._on_body(bytes(buffer[blank.end() :]))
        if len(buffer) >= MAX_HEAD_BYTES:
            raise FetchError(Fault.BAD_RESPONSE, f"a head of more than {MAX_HEAD_BYTES} bytes")
        return True
