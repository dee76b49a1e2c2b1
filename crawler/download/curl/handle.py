"""libcurl's easy handles: the options that a request sets, and the callbacks that bring its response."""

import asyncio
import socket
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache, partial
from typing import Any

import pycurl

from crawler.download.curl import tls
from crawler.download.curl.body import SpooledBody
from crawler.download.curl.faults import explain, has_answered, is_connected, refused_the_head
from crawler.download.curl.multi import CurlMulti
from crawler.download.curl.quirks import Quirks
from crawler.download.curl.raw import RawExchange, raw_request
from crawler.download.curl.receiver import Receiver, status_of
from crawler.download.curl.route import TOKEN, Proxy, Route, encode_header
from crawler.download.fetcher import Failure, Request, Response
from crawler.download.transfer import BaseTransfer, FetchError, late
from crawler.messages import NO_CONNECTION
from crawler.reasons import Fault

_MAX_QUIRKY_ORIGINS = 10_000
_MAX_HANDSHAKES = 3
_HTTP2_ERRORS = (16, 92)
_CERTIFICATES_ONLY = {
    pycurl.CONNECT_ONLY: 1,
    pycurl.SSL_VERIFYPEER: 0,
    pycurl.SSL_VERIFYHOST: 0,
    pycurl.SSL_SESSIONID_CACHE: 0,
    pycurl.OPT_CERTINFO: 1,
}

_STOP = -1
"""Returned from a callback that was given bytes, it ends the transfer."""

_FIXED_OPTIONS = {
    pycurl.NOSIGNAL: 1,
    pycurl.USERAGENT: "",
    pycurl.PROTOCOLS: pycurl.PROTO_HTTP | pycurl.PROTO_HTTPS,
    pycurl.HTTP_VERSION: pycurl.CURL_HTTP_VERSION_2TLS,
    pycurl.HTTP_CONTENT_DECODING: 0,
    pycurl.HTTP_TRANSFER_DECODING: 0,
    # `Resolver` keeps the answers. libcurl walks all of its own cache to prune it, which a wide crawl cannot afford.
    pycurl.DNS_CACHE_TIMEOUT: 1,
    pycurl.BUFFERSIZE: 128 * 2**10,
    # Empty values overrule the proxy variables.
    pycurl.PROXY: "",
    pycurl.NOPROXY: "",
}


class CurlTransfer(BaseTransfer):
    """A request of the libcurl fetcher. It has a handle once its first hop is resolved."""

    route: Route
    target: str
    addresses: tuple[str, ...]
    handle: "_Handle | None" = None
    address_only: bool = False
    certificates_only: bool = False
    """No request is sent. The response's body is the certificates that the site presents, unverified."""
    awaited_chain: bool = False
    handshakes: int = 1

    def timed_out(self) -> Failure:
        detail = late(self.request.rules.timeout_s)
        reached = self.handle.timed_out() if self.handle else self.awaited_chain
        if hasattr(self, "route") and not reached:
            return self.route.unreachable(Fault.TIMEOUT, detail).failure
        return Failure(Fault.TIMEOUT, detail)

    def release(self) -> None:
        if self.handle:
            self.handle.end()


class HandlePool:
    """The handles of one fetcher. A plain GET reuses one; any other request gets its own, so no option is left over."""

    def __init__(self, max_connections: int, mend_chain: Callable[[CurlTransfer, Failure], None]) -> None:
        self.idle: list[_Handle] = []
        self.mend_chain = mend_chain
        """Takes over a transfer whose site may have left out an intermediate certificate."""
        self._quirks: dict[str, Quirks] = {}
        self._max_connections = max_connections
        self._multi: CurlMulti | None = None

    def begin(self, transfer: CurlTransfer) -> None:
        """Also for a transfer whose handshake failed: its request never went out, so the host's pace holds."""
        self._multi = self._multi or CurlMulti(self._max_connections)
        request = transfer.request
        extra = None
        try:
            if request.method != "GET" or request.body or request.client_certificate:
                extra = _request_options(request)
            if quirks := self._quirks.get(transfer.route.origin):
                extra = (extra or {}) | quirks.options(transfer.route, request.rules.ca_pem)
            if transfer.certificates_only:
                extra = (extra or {}) | _CERTIFICATES_ONLY
            handle = self.idle.pop() if self.idle and not extra else _Handle(self._multi, self, extra)
            handle.begin(transfer, transfer.addresses)
        except FetchError as error:
            self._multi.loop.call_soon(transfer.finish, error.failure)

    def quirks_of(self, route: Route) -> Quirks:
        if route.origin not in self._quirks and len(self._quirks) >= _MAX_QUIRKY_ORIGINS:
            del self._quirks[next(iter(self._quirks))]
        return self._quirks.setdefault(route.origin, Quirks())

    def close(self) -> None:
        if self._multi:
            self._multi.close()
            self._multi = None
        while self.idle:
            self.idle.pop().close()


class _Handle:
    """An easy handle that serves one transfer after another, and sets only the options that differ.

    It wraps `pycurl.Curl`, because a subclass's attributes are many times slower to reach.
    """

    _transfer: CurlTransfer

    def __init__(self, multi: CurlMulti, pool: HandlePool, extra: dict[int, Any] | None) -> None:
        self._easy = pycurl.Curl()
        self._multi = multi
        self._pool = pool
        self._extra = extra
        self._raw: RawExchange | None = None
        self._origin = ""
        self._headers: tuple[tuple[str, str], ...] | None = None
        self._proxy: Proxy | None = None
        self._forwarded = False
        self._ca_pem: str | None = None
        self._lines: list[bytes] = []
        self._receiver: Receiver | None = None
        self._failure: Failure | None = None
        self._connected = False
        self._asked_for_tunnel = False
        self._socks_attempts: list[socket.socket] = []
        self._connect_timer: asyncio.TimerHandle | None = None
        self._attempts: list[int] = []
        """The descriptors of a first contact's sockets. They are libcurl's."""
        for option, value in _FIXED_OPTIONS.items():
            self._easy.setopt(option, value)
        # With a folder of authorities, libcurl would parse the whole store again for every connection.
        for option in (pycurl.CAPATH, pycurl.PROXY_CAPATH):
            self._easy.unsetopt(option)
        self._easy.setopt(pycurl.OPENSOCKETFUNCTION, self._open_socket)
        self._easy.setopt(pycurl.SOCKOPTFUNCTION, self._note_socket)
        self._easy.setopt(pycurl.PREREQFUNCTION, self._before_request)
        self._easy.setopt(pycurl.HEADERFUNCTION, self._on_head_line)
        self._easy.setopt(pycurl.WRITEFUNCTION, self._on_body)
        self._easy.setopt(pycurl.DEBUGFUNCTION, self._on_trace)

    def begin(self, transfer: CurlTransfer, addresses: tuple[str, ...]) -> None:
        try:
            self._configure(transfer, addresses)
        except (FetchError, ValueError, pycurl.error) as error:
            self._easy.close()
            if isinstance(error, FetchError):
                raise
            raise FetchError(Fault.BAD_REQUEST, str(error)) from error
        self._transfer = transfer
        self._connected = self._asked_for_tunnel = False
        transfer.handle = self
        self._multi.add(self._easy, self._finished)
        # libcurl's own deadline for connecting would cut a slow TLS handshake short too.
        if connect_s := transfer.request.rules.connect_s:
            self._connect_timer = self._multi.loop.call_later(connect_s, self._end_unless_connected, connect_s)

    def end(self) -> None:
        if self._connect_timer:
            self._connect_timer.cancel()
            self._connect_timer, self._attempts = None, []
        if self._raw:
            self._raw.close()
        self._multi.remove(self._easy)
        self._transfer.handle = self._receiver = self._failure = self._raw = None
        del self._transfer
        self._lines.clear()
        if self._socks_attempts:
            self._forget_socks_attempts()
        if self._extra:
            self.close()
        else:
            self._pool.idle.append(self)

    def close(self) -> None:
        self._easy.close()

    def timed_out(self) -> bool:
        """Take note of it, and say whether the first hop had answered."""
        if self._connected and not self._lines and not self._receiver and self._transfer.route.site.tls:
            self._pool.quirks_of(self._transfer.route).http1 = True
        return self._connected or self._asked_for_tunnel or any(map(has_answered, self._socks_attempts))

    def _finished(self, code: int, message: str) -> None:
        transfer = self._transfer
        if not code and self._extra and pycurl.CONNECT_ONLY in self._extra:
            if transfer.certificates_only:
                self._multi.deferred.append(partial(transfer.finish, self._certificates()))
                return
            request = raw_request(transfer.request, transfer.route, transfer.target)
            with suppress(ValueError):  # It has no socket any more.
                self._raw = RawExchange(self._easy, request, self._on_raw_head, self._on_raw_body, self._on_raw_end)
                return
        outcome = self._outcome(code, message)
        if code and isinstance(outcome, Failure) and not self._failure:
            self._multi.deferred.append(partial(self._learn, transfer, code, outcome))
        else:
            self._multi.deferred.append(partial(transfer.finish, outcome))

    def _learn(self, transfer: CurlTransfer, code: int, failure: Failure) -> None:
        """Go on in another way where a browser would get further."""
        if not transfer.is_open:
            return
        used, quirks = self._extra or {}, partial(self._pool.quirks_of, transfer.route)
        if failure.fault is Fault.TLS and transfer.handshakes < _MAX_HANDSHAKES:
            short_dh_key = "dh key too small" in failure.detail
            if short_dh_key or "unsafe legacy renegotiation" in failure.detail:
                quirks().short_dh_key |= short_dh_key
                tls.allow_legacy_servers()
                transfer.handshakes += 1
                self.end()
                self._pool.begin(transfer)
                return
        if failure.fault is Fault.CERTIFICATE and not (transfer.awaited_chain or transfer.certificates_only):  # noqa: SIM102
            if "local issuer" in failure.detail or pycurl.CAINFO_BLOB in used:
                self.end()
                self._pool.mend_chain(transfer, failure)
                return
        # These requests did go out, and only the caller knows the host's pace.
        if code in _HTTP2_ERRORS and pycurl.HTTP_VERSION not in used:
            quirks().http1 = failure.ask_again = True
        elif self._lines and self._connected and not self._receiver and refused_the_head(code, failure.detail):
            quirks().sloppy_head = failure.ask_again = True
        transfer.finish(failure)

    def _certificates(self) -> Response:
        body = SpooledBody()
        for fields in self._easy.getinfo_raw(pycurl.INFO_CERTINFO):
            body.write(dict(fields).get(b"Cert", b""))
        return Response(200, b"", body)

    def _outcome(self, code: int, message: str) -> Response | Failure:
        try:
            return self._failure or self._response(code, message)
        except FetchError as error:
            return error.failure

    def _response(self, code: int, message: str) -> Response:
        if self._receiver:
            # Many servers end TLS without a goodbye, and browsers forgive it.
            clean = not code or "close_notify" in message or "unexpected eof" in message
            return self._receiver.response("" if clean else message or f"libcurl error {code}")
        raise explain(self._easy, code, message, self._transfer.route, self._connected)

    def _configure(self, transfer: CurlTransfer, addresses: tuple[str, ...]) -> None:
        request, route = transfer.request, transfer.route
        # The target is given apart from the URL, whose path libcurl would respell.
        self._easy.setopt(pycurl.REQUEST_TARGET, transfer.target)
        if route.origin != self._origin:
            self._easy.setopt(pycurl.URL, route.origin)
            self._origin = route.origin
        if request.headers != self._headers:
            self._easy.setopt(pycurl.HTTPHEADER, _header_lines(request.headers))
            self._headers = request.headers
        if route.forwarded != self._forwarded:
            self._easy.setopt(pycurl.FORBID_REUSE, route.forwarded)
            self._forwarded = route.forwarded
        if route.proxy != self._proxy:
            self._set_proxy(route.proxy)
        hop = route.first_hop
        if (hop.tls or route.site.tls) and request.rules.ca_pem != self._ca_pem:
            bundle = tls.bundle_path(request.rules.ca_pem).encode(errors="surrogateescape")
            self._easy.setopt(pycurl.CAINFO, bundle)
            self._easy.setopt(pycurl.PROXY_CAINFO, bundle)
            self._ca_pem = request.rules.ca_pem
        if not hop.addresses:
            self._easy.setopt(pycurl.RESOLVE, _resolve_entry(hop.host, hop.port, addresses))
        if self._extra:
            for option, value in self._extra.items():
                self._easy.setopt(option, value)

    def _set_proxy(self, proxy: Proxy | None) -> None:
        self._proxy = proxy
        # Only the trace shows that CONNECT went out, after which a wait is the site's fault.
        self._easy.setopt(pycurl.VERBOSE, proxy is not None)
        if proxy:
            scheme = "socks5h" if proxy.socks else "https" if proxy.endpoint.tls else "http"
            self._easy.setopt(pycurl.PROXY, f"{scheme}://{proxy.login_in_url}{proxy.endpoint}")
        else:
            self._easy.setopt(pycurl.PROXY, "")

    def _open_socket(self, _purpose: int, address: Any) -> socket.socket | int:
        transfer = self._transfer
        self._connected = False
        if transfer.route.allows(transfer.request.rules, address.addr[0]):
            with suppress(OSError):
                opened = socket.socket(address.family, address.socktype, address.protocol)
                if self._proxy and self._proxy.socks:
                    self._socks_attempts.append(opened)  # pycurl works on a duplicate.
                return opened
        return int(pycurl.SOCKET_BAD)

    def _note_socket(self, descriptor: int, _purpose: int) -> int:
        if self._transfer.request.rules.connect_s:
            self._attempts.append(descriptor)
        return 0

    def _end_unless_connected(self, connect_s: float) -> None:
        if self._attempts and not (self._connected or any(map(is_connected, self._attempts))):
            self._transfer.finish(Failure(Fault.CONNECT, f"{NO_CONNECTION} {connect_s:g} s"))

    def _forget_socks_attempts(self) -> None:
        while self._socks_attempts:
            self._socks_attempts.pop().close()

    def _before_request(self, address: str, _local_address: str, _port: int, _local_port: int) -> int:
        transfer = self._transfer
        # The connection may come from the pool, opened under another crawl's rules.
        if not transfer.route.allows(transfer.request.rules, address):
            self._failure = Failure(Fault.PRIVATE_ADDRESS, address)
            return int(pycurl.PREREQFUNC_ABORT)
        self._connected = True
        if self._socks_attempts:
            self._forget_socks_attempts()
        self._multi.deferred.append(transfer.announce_sent)
        return 0

    def _on_trace(self, kind: int, _data: bytes) -> None:
        if kind == pycurl.INFOTYPE_HEADER_OUT:
            self._asked_for_tunnel = True

    def _on_head_line(self, line: bytes) -> int | None:
        if len(line) > 2:
            self._lines.append(line)
            return None
        head = b"".join(self._lines) + line
        self._lines.clear()
        if self._receiver or not self._connected:
            return None  # Trailers, or a proxy's answer to CONNECT.
        try:
            if head[9:10] == b"1" and status_of(head) < 200:
                return None
            receiver = Receiver(head, self._transfer.route, self._transfer.request)
        except FetchError as error:
            self._failure = error.failure
            return _STOP
        self._receiver = receiver
        return _STOP if receiver.done and not receiver.regular else None

    def _on_body(self, data: bytes) -> int | None:
        receiver = self._receiver
        if receiver is None:
            self._failure = Failure(Fault.BAD_RESPONSE, "no final head")
            return _STOP
        try:
            receiver.feed(data)
        except FetchError as error:
            self._failure = error.failure
            return _STOP
        return _STOP if receiver.done and not receiver.regular else None

    def _on_raw_head(self, head: bytes) -> bool:
        self._receiver = Receiver(head, self._transfer.route, self._transfer.request)
        return not self._receiver.done

    def _on_raw_body(self, data: bytes) -> bool:
        assert self._receiver
        self._receiver.feed(data)
        return not self._receiver.done

    def _on_raw_end(self, code: int, message: str, error: FetchError | None) -> None:
        self._transfer.finish(error.failure if error else self._outcome(code, message))


def _request_options(request: Request) -> dict[int, Any]:
    if not TOKEN.fullmatch(request.method):
        raise FetchError(Fault.BAD_REQUEST, "not an HTTP method")
    options: dict[int, Any] = dict(zip((pycurl.SSLCERT, pycurl.SSLKEY), request.client_certificate, strict=False))
    if request.method == "HEAD":
        options[pycurl.NOBODY] = 1
    elif request.body or request.method != "GET":
        options |= {pycurl.POSTFIELDS: request.body, pycurl.CUSTOMREQUEST: request.method}
    return options


@lru_cache(maxsize=256)
def _header_lines(headers: tuple[tuple[str, str], ...]) -> list[bytes]:
    """To libcurl, `Name;` is a header with no value, and `Name:` drops one that it would add."""
    pairs = [encode_header(name, value) for name, value in headers]
    lines = [name + b": " + value if value else name + b";" for name, value in pairs]
    given = {name.title() for name, _ in pairs}
    return lines + [name + b":" for name in (b"Accept", b"Content-Type", b"Expect") if name not in given]


@lru_cache(maxsize=4096)
def _resolve_entry(host: str, port: int, addresses: tuple[str, ...]) -> list[str]:
    """The plus lets the entry expire from libcurl's cache."""
    return [f"+{host}:{port}:" + ",".join(f"[{address}]" if ":" in address else address for address in addresses)]
