"""How this downloader presents itself to each host: its headers, and the fetcher that carries them."""

import logging
from base64 import b64encode
from collections.abc import Callable
from functools import lru_cache
from ipaddress import ip_address
from pkgutil import resolve_name
from typing import NamedTuple

from msgspec.structs import replace

from crawler import __version__
from crawler.download.curl.fetcher import CurlFetcher
from crawler.download.fetcher import Failure, Fetcher, Request, Response, Transfer
from crawler.download.guard import evident_addresses
from crawler.errors import UsageError
from crawler.settings import FetcherName, Settings, SiteRule
from crawler.web.hosts import best_pattern
from crawler.web.robots import PRODUCT_TOKEN
from crawler.web.urls import host_of

Headers = tuple[tuple[str, str], ...]

_HARMLESS_HEADERS = frozenset(
    {"Accept", "Accept-Encoding", "Accept-Language", "Cache-Control", "Dnt", "From", "Referer", "User-Agent"}
)
"""Any other header of a rule may be a key."""

log = logging.getLogger(__name__)


class SiteProfile(NamedTuple):
    """The fetcher and the headers for some hosts."""

    fetcher: Fetcher
    headers: Headers
    keeps_own_cookies: bool


class SiteProfiles:
    """Finds a host's profile by the `[[site]]` rules, and owns the fetchers."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._rules = {rule.hosts: rule for rule in settings.site}
        self._fetchers: dict[tuple[FetcherName, str | None], Fetcher] = {}
        self._warned: set[str] = set()
        self.client = CurlFetcher()
        self._profile = lru_cache(maxsize=None)(self._make_profile)
        self.default = self._profile(None)
        for pattern in self._rules:
            self._profile(pattern)  # A bad rule is reported now, not in mid-crawl.

    def profile(self, host: str) -> SiteProfile:
        return self._profile(best_pattern(self._rules, host))

    def close(self) -> None:
        for fetcher in {self.client, *self._fetchers.values()}:
            fetcher.close()

    def _make_profile(self, pattern: str | None) -> SiteProfile:
        rule = SiteRule("*") if pattern is None else self._rules[pattern]
        contact = f" (+{self._settings.contact})" if self._settings.contact else ""
        own_name = f"{PRODUCT_TOKEN}/{__version__}{contact}"
        headers = {
            "Accept": "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8",
            "Accept-Encoding": "gzip, deflate, br, zstd",
        }
        if rule.user is not None:
            headers["Authorization"] = "Basic " + b64encode(f"{rule.user}:{rule.password}".encode()).decode()
        headers |= {name.title(): value for name, value in rule.headers.items()}
        # The crawler always names itself, whatever is put before that.
        headers["User-Agent"] = f"{headers.get('User-Agent', '')} {own_name}".strip()
        fetcher = self._fetcher("requests" if rule.session else rule.fetcher or self._settings.fetcher, rule.session)
        return SiteProfile(fetcher, tuple(headers.items()), bool(rule.session) or "Cookie" in headers)

    def _fetcher(self, name: FetcherName, session: str | None) -> Fetcher:
        if (name, session) not in self._fetchers:
            fetcher = self.client if name == "curl" else _session_fetcher(session)
            if self._rules:
                fetcher = _SecretFilter(fetcher, self._fetcher(name, None) if session else fetcher, self._without_login)
            self._fetchers[name, session] = fetcher
        return self._fetchers[name, session]

    def _without_login(self, request: Request) -> Request | None:
        """The request stripped of its rule's secrets, if they would cross a network unencrypted without leave."""
        if request.url.startswith("https:") or (pattern := best_pattern(self._rules, host_of(request.url))) is None:
            return None
        rule = self._rules[pattern]
        secret = {name.title() for name in rule.headers} - _HARMLESS_HEADERS
        if rule.user is not None:
            secret.add("Authorization")
        if rule.allow_http or not (secret or rule.session) or _is_loopback(host_of(request.url)):
            return None
        if pattern not in self._warned:
            self._warned.add(pattern)
            log.warning(
                "http:// URLs are fetched without the login and headers of the [[site]] rule for %s. "
                "To send them unencrypted, add `allow_http = true` to it",
                pattern,
            )
        return replace(request, headers=tuple(header for header in request.headers if header[0] not in secret))


class _SecretFilter:
    """Every request passes here, a rendered page's own too. `anonymous` is the fetcher without the user's session."""

    def __init__(self, usual: Fetcher, anonymous: Fetcher, without_login: Callable[[Request], Request | None]) -> None:
        self._usual = usual
        self._anonymous = anonymous
        self._without_login = without_login
        self.capacity = usual.capacity

    def start(
        self, request: Request, on_sent: Callable[[], None], on_done: Callable[[Response | Failure], None]
    ) -> Transfer:
        if stripped := self._without_login(request):
            return self._anonymous.start(stripped, on_sent, on_done)
        return self._usual.start(request, on_sent, on_done)

    def close(self) -> None:
        self._usual.close()


def _is_loopback(host: str) -> bool:
    return any(ip_address(address).is_loopback for address in evident_addresses(host.strip("[]")))


def _session_fetcher(session: str | None) -> Fetcher:
    from crawler.download.session.fetcher import RequestsFetcher

    if session is None:
        return RequestsFetcher()
    try:
        factory = resolve_name(session)
    except Exception as error:
        raise UsageError(f"the session factory {session!r} could not be imported: {error!r}") from None
    if not callable(factory):
        raise UsageError(f"the session factory {session!r} must name a function, as module:function")
    return RequestsFetcher(factory)
