"""Where a request goes, directly or by proxy, and what may be written into it."""

import re
from functools import lru_cache
from urllib.parse import quote, unquote_to_bytes, urlsplit

from ada_url import URL
from msgspec import Struct

from crawler.download import guard
from crawler.download.transfer import FetchError
from crawler.messages import FetchRules
from crawler.reasons import Fault

_URL = re.compile(r"(https?://[^/?#\\\s]+)((?:[/?][!\"$-~]*)?)(?:#.*)?")
TOKEN = re.compile(r"[!#$%&'*+.^_`|~0-9A-Za-z-]+")
_PROXY_PORTS = {"http": 80, "https": 443, "socks5": 1080, "socks5h": 1080}


class Hop(Struct, frozen=True):
    """A server to connect to: a site or a proxy."""

    host: str
    """Without brackets."""
    port: int
    tls: bool
    addresses: tuple[str, ...]
    """Those that are evident without DNS."""

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


class Proxy(Struct, frozen=True):
    """A proxy and its login, which is never shown."""

    endpoint: Hop
    socks: bool
    user: bytes
    password: bytes

    @property
    def login_in_url(self) -> str:
        return f"{quote(self.user, safe='')}:{quote(self.password, safe='')}@" if self.user or self.password else ""

    def __repr__(self) -> str:
        return f"Proxy({self.endpoint})"


class Route(Struct, frozen=True):
    """The way to one origin."""

    origin: str
    site: Hop
    proxy: Proxy | None
    first_hop: Hop
    forwarded: bool
    """The proxy reads the request and answers it, rather than opening a tunnel.

    Such a connection serves once: tinyproxy passes a second request on to the first site unread, password and all.
    """

    def check(self, rules: FetchRules, first_hop_addresses: tuple[str, ...] = ()) -> None:
        """Raise if the guard refuses all that is known of the site. A proxy alone learns what a name resolves to."""
        addresses = self.site.addresses if self.proxy else first_hop_addresses
        if refused := guard.refusal(rules, addresses, self.site.port):
            raise FetchError(Fault.PRIVATE_ADDRESS, refused)

    def allows(self, rules: FetchRules, address: str) -> bool:
        """Whether a connection to this address of the first hop may be opened or used."""
        return self.proxy is not None or guard.allows(rules, address, self.site.port)

    def unreachable(self, fault: Fault, detail: str) -> FetchError:
        """A failure of the first hop, which is not the site's if that hop is a proxy."""
        return FetchError(Fault.PROXY, f"{self.first_hop}: {detail}") if self.proxy else FetchError(fault, detail)

    def tunnel_refused(self, status: int) -> FetchError:
        """403, 404 and most of 5xx speak of the site that was asked for. The rest would meet any site."""
        detail = f"the proxy answered {status} to CONNECT"
        if status in (403, 404) or (status >= 500 and status not in (501, 505, 511)):
            return FetchError(Fault.CONNECT, detail)
        return self.unreachable(Fault.CONNECT, detail)

    def socks_refused(self, reply: int) -> FetchError:
        """Every reply of RFC 1928 speaks of the site, but for 7: command not supported."""
        detail = f"the SOCKS proxy answered {reply} to CONNECT"
        if reply in (1, 2, 3, 4, 5, 6, 8):
            return FetchError(Fault.CONNECT, detail)
        return self.unreachable(Fault.CONNECT, detail)


def plan(url: str, proxy: str | None) -> tuple[Route, str]:
    """The route, and the target for the request line."""
    parts = _URL.fullmatch(url)
    if not parts:
        raise FetchError(Fault.BAD_REQUEST, "not a normalised http or https URL")
    origin, target = parts.groups()
    route = _route(origin, proxy)
    if target[:1] != "/":
        target = "/" + target
    return route, route.origin + target if route.forwarded else target


def encode_header(name: str, value: str) -> tuple[bytes, bytes]:
    """Latin-1 gives back the bytes that a server sent, in a cookie say. Other text goes as UTF-8."""
    if not TOKEN.fullmatch(name) or "\r" in value or "\n" in value or "\0" in value:
        raise FetchError(Fault.BAD_REQUEST, "a header holds a character that HTTP forbids")
    try:
        return name.encode(), value.strip(" \t").encode("latin-1")
    except UnicodeEncodeError:
        return name.encode(), value.strip(" \t").encode(errors="replace")


@lru_cache(maxsize=8192)
def _route(origin: str, proxy_url: str | None) -> Route:
    try:
        url = URL(origin)
    except ValueError:
        raise FetchError(Fault.BAD_REQUEST, "not a valid host and port") from None
    tls = url.protocol == "https:"
    site = _hop(url.hostname, int(url.port or (443 if tls else 80)), tls)
    if proxy_url is None:
        return Route(url.origin, site, None, site, forwarded=False)
    proxy = _proxy(proxy_url)
    return Route(url.origin, site, proxy, proxy.endpoint, forwarded=not (proxy.socks or tls))


def _proxy(url: str) -> Proxy:
    try:
        parts = urlsplit(url)
        host = URL("http://" + parts.netloc.rpartition("@")[2]).hostname
        default_port = _PROXY_PORTS[parts.scheme]
        endpoint = _hop(host, parts.port or default_port, parts.scheme == "https")
    except (ValueError, KeyError):
        raise FetchError(Fault.PROXY, "not an http, https, socks5 or socks5h URL") from None
    user, password = unquote_to_bytes(parts.username or ""), unquote_to_bytes(parts.password or "")
    return Proxy(endpoint, parts.scheme.startswith("socks"), user, password)


def _hop(hostname: str, port: int, tls: bool) -> Hop:
    host = hostname.strip("[]")
    return Hop(host, port, tls, guard.evident_addresses(host))
