"""Blocking connections for the requests fetcher: guarded, direct or through a proxy, and bound to a deadline."""

import base64
import re
import select
import socket
import ssl
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from ipaddress import ip_address

from urllib3.util.ssltransport import SSLTransport

from crawler.download.curl import tls
from crawler.download.curl.receiver import MAX_HEAD_BYTES, status_of
from crawler.download.curl.resolver import Resolver
from crawler.download.curl.route import Endpoint, Proxy, Route
from crawler.download.transfer import FetchError, late
from crawler.messages import FetchRules
from crawler.reasons import Fault

_BLANK_LINE = re.compile(rb"\n\r?\n")
_MAX_IDLE_S = 60
_NEXT_ADDRESS_AFTER_S = 3


class Errand:
    """What a thread is doing for a request: its rules, its deadline, and how far it has come."""

    def __init__(self, rules: FetchRules, proxy: str | None, max_bytes: int, user_agent: str | None) -> None:
        self.rules = rules
        self.proxy = proxy
        self.max_bytes = max_bytes
        self.user_agent = user_agent
        self.truncate = False
        self.on_sent: Callable[[], None] = lambda: None
        self.deadline = time.monotonic() + rules.timeout_s
        self.awaited_hop: Route | None = None
        """Set until the first hop has answered."""
        self._socket: socket.socket | None = None
        self._lock = threading.Lock()

    def left_s(self) -> float:
        left_s = self.deadline - time.monotonic()
        if left_s <= 0:
            raise TimeoutError
        return left_s

    def timed_out(self) -> FetchError:
        route, detail = self.awaited_hop, late(self.rules.timeout_s)
        return route.unreachable(Fault.TIMEOUT, detail) if route else FetchError(Fault.TIMEOUT, detail)

    def hold(self, held: socket.socket | None) -> None:
        """Name the socket that `abort` shuts down. Let go of it before closing it."""
        with self._lock:
            self._socket = held

    def abort(self) -> None:
        """Wake the working thread, from any other."""
        with self._lock, suppress(OSError):
            self.deadline = 0
            if self._socket:
                socket.socket.shutdown(self._socket, socket.SHUT_RDWR)  # Beneath TLS, which is not thread-safe.


class Connection:
    def __init__(self, errand: Errand, opened: socket.socket, address: str) -> None:
        self.errand = errand
        self.address = address
        self.socket = opened
        self.received_bytes = 0
        self._stream: socket.socket | SSLTransport = opened
        self._unread = b""

    def sendall(self, data: bytes) -> None:
        self.socket.settimeout(self.errand.left_s())
        self._stream.sendall(data)

    def receive(self) -> bytes:
        """Empty once the peer has closed."""
        data, self._unread = self._unread, b""
        if not data:
            self.socket.settimeout(self.errand.left_s())
            data = self._stream.recv(2**16) or b""  # type: ignore[assignment]
            self.received_bytes += len(data)
        if not data:
            self.errand.left_s()  # An abort looks like a close.
        return data

    def receive_exactly(self, count: int) -> bytes:
        data = b""
        while len(data) < count:
            data += self._receive_more()
        self._unread = data[count:]
        return data[:count]

    def receive_head(self) -> bytes:
        """The final head, after any 1xx."""
        buffer = bytearray()
        start = searched = 0
        while True:
            if not b"http/".startswith(buffer[start : start + 5].lower()):
                raise FetchError(Fault.BAD_RESPONSE, "no status line")
            blank = _BLANK_LINE.search(buffer, max(start, searched - 2))
            if (blank.end() if blank else len(buffer)) > MAX_HEAD_BYTES:
                raise FetchError(Fault.BAD_RESPONSE, f"a head of more than {MAX_HEAD_BYTES} bytes")
            if not blank:
                searched = len(buffer)
                buffer += self._receive_more()
                continue
            head, start = bytes(buffer[start : blank.end()]), blank.end()
            if status_of(head) >= 200:
                self._unread = bytes(buffer[start:])
                return head

    def start_tls(self, context: ssl.SSLContext, peer: Endpoint) -> None:
        name = peer.host.removesuffix(".")
        self.socket.settimeout(self.errand.left_s())
        try:
            if isinstance(self.socket, ssl.SSLSocket):
                self._stream = SSLTransport(self.socket, context, name)
                return
            self.errand.hold(None)
            secured = context.wrap_socket(self.socket, server_hostname=name, do_handshake_on_connect=False)
            self._stream = self.socket = secured
            self.errand.hold(secured)
            secured.do_handshake()
        except ssl.SSLCertVerificationError as error:
            raise FetchError(Fault.CERTIFICATE, error.verify_message) from error
        except (ssl.SSLError, ConnectionError, ValueError) as error:
            raise FetchError(Fault.TLS, str(error)) from error

    def is_quiet(self) -> bool:
        """An idle connection has something to read only if it was closed or is out of step."""
        poller = select.poll()
        poller.register(self.socket, select.POLLIN)
        return not self._unread and not poller.poll(0)

    def close(self) -> None:
        self.socket.close()

    def _receive_more(self) -> bytes:
        if data := self.receive():
            return data
        raise ConnectionError("the connection closed without an answer")


class Connections:
    """Opens connections, and keeps the idle ones that were used last."""

    def __init__(self, max_idle: int) -> None:
        self._max_idle = max_idle
        self._idle: list[tuple[object, float, Connection]] = []
        self._lock = threading.Lock()
        self._resolver = Resolver()

    def reuse(self, key: object, route: Route, errand: Errand) -> Connection | None:
        while True:
            with self._lock:
                at = next((at for at in reversed(range(len(self._idle))) if self._idle[at][0] == key), None)
                if at is None:
                    return None
                _, idle_since, connection = self._idle.pop(at)
            # It may have been opened under another crawl's rules.
            fresh = time.monotonic() - idle_since < _MAX_IDLE_S
            if fresh and route.allows(errand.rules, connection.address) and connection.is_quiet():
                connection.errand, connection.received_bytes = errand, 0
                errand.hold(connection.socket)
                return connection
            connection.close()

    def keep(self, key: object, connection: Connection) -> None:
        with self._lock:
            self._idle.append((key, time.monotonic(), connection))
            if len(self._idle) > self._max_idle:
                self._idle.pop(0)[2].close()

    def open(self, route: Route, errand: Errand, client_certificate: tls.ClientCertificate) -> Connection:
        errand.awaited_hop = route
        connection = self._dial(route, errand)
        try:
            if route.proxy:
                _pass_proxy(connection, route, route.proxy)
            errand.awaited_hop = None
            if route.site.tls:
                connection.start_tls(tls.context(errand.rules.ca_pem, client_certificate), route.site)
        except BaseException:
            errand.hold(None)
            connection.close()
            raise
        return connection

    def close(self) -> None:
        self._resolver.close()
        with self._lock:
            self._max_idle = 0
            while self._idle:
                self._idle.pop()[2].close()

    def _dial(self, route: Route, errand: Errand) -> Connection:
        hop = route.first_hop
        try:
            addresses = hop.addresses or self._resolver.known(hop.host)
            addresses = addresses or self._resolver.look_up(hop.host).result(errand.left_s())
        except TimeoutError:
            raise
        except OSError as error:
            raise route.unreachable(Fault.DNS, str(error)) from error
        route.check(errand.rules, addresses)
        *others, last = [address for address in addresses if route.allows(errand.rules, address)]
        for address in others:
            with suppress(OSError):
                return _connect(errand, address, hop.port, min(errand.left_s() / 2, _NEXT_ADDRESS_AFTER_S))
        try:
            return _connect(errand, last, hop.port, errand.left_s())
        except TimeoutError:
            raise
        except OSError as error:
            raise route.unreachable(Fault.CONNECT, str(error)) from error


def proxy_authorization(proxy: Proxy) -> bytes:
    return b"Basic " + base64.b64encode(proxy.user + b":" + proxy.password) if proxy.user or proxy.password else b""


def _connect(errand: Errand, address: str, port: int, timeout_s: float) -> Connection:
    opened = socket.socket(socket.AF_INET6 if ":" in address else socket.AF_INET)
    try:
        errand.hold(opened)
        opened.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        opened.settimeout(timeout_s)
        opened.connect((address, port))
    except OSError:
        errand.hold(None)
        opened.close()
        raise
    return Connection(errand, opened, address)


def _pass_proxy(connection: Connection, route: Route, proxy: Proxy) -> None:
    try:
        if proxy.endpoint.tls:
            connection.start_tls(tls.context(connection.errand.rules.ca_pem), proxy.endpoint)
        if route.forwarded:
            return
        refusal = _socks_connect(connection, route, proxy) if proxy.socks else _http_connect(connection, route, proxy)
    except TimeoutError:
        raise
    except FetchError as error:
        raise route.unreachable(Fault.CONNECT, error.failure.detail) from error
    except OSError as error:
        raise route.unreachable(Fault.CONNECT, str(error)) from error
    if refusal:
        raise refusal


def _http_connect(connection: Connection, route: Route, proxy: Proxy) -> FetchError | None:
    lines = [f"CONNECT {route.site} HTTP/1.1\r\nHost: {route.site}".encode()]
    if credentials := proxy_authorization(proxy):
        lines.append(b"Proxy-Authorization: " + credentials)
    connection.sendall(b"\r\n".join([*lines, b"", b""]))
    connection.errand.awaited_hop = None
    status = status_of(connection.receive_head())
    return route.tunnel_refused(status) if status >= 300 else None


def _socks_connect(connection: Connection, route: Route, proxy: Proxy) -> FetchError | None:
    """RFC 1928 and 1929. PySocks opens its own socket, so it could share neither the resolver nor the deadline."""
    host = route.site.host
    if len(host) > 255:
        return FetchError(Fault.BAD_REQUEST, "the host name is too long for SOCKS")
    if max(len(proxy.user), len(proxy.password)) > 255:
        raise ConnectionError("the user name or password is too long for SOCKS")
    connection.sendall(b"\5\2\0\2" if proxy.user else b"\5\1\0")
    method = connection.receive_exactly(2)
    if method == b"\5\2":
        connection.sendall(b"\1%c%b%c%b" % (len(proxy.user), proxy.user, len(proxy.password), proxy.password))
        if connection.receive_exactly(2)[1]:
            raise ConnectionError("the SOCKS proxy refused the password")
    elif method != b"\5\0":
        raise ConnectionError("the SOCKS handshake failed")
    try:
        packed = ip_address(host).packed
        target = (b"\1" if len(packed) == 4 else b"\4") + packed
    except ValueError:
        target = b"\3%c%b" % (len(host), host.encode())
    connection.sendall(b"\5\1\0" + target + route.site.port.to_bytes(2))
    connection.errand.awaited_hop = None
    _, reply, _, address_kind, first_byte = connection.receive_exactly(5)
    if reply:
        return route.socks_refused(reply)
    connection.receive_exactly({1: 3, 4: 15}.get(address_kind, first_byte) + 2)
    return None
