"""How this downloader presents itself to each host: its headers, and the fetcher that carries them."""

from base64 import b64encode
from functools import lru_cache
from pkgutil import resolve_name
from typing import NamedTuple

from crawler import __version__
from crawler.download.fetcher import Fetcher
from crawler.errors import UsageError
from crawler.settings import FetcherName, Settings, SiteRule
from crawler.web.hosts import best_pattern
from crawler.web.robots import PRODUCT_TOKEN

Headers = tuple[tuple[str, str], ...]


class Manner(NamedTuple):
    fetcher: Fetcher
    headers: Headers
    keeps_own_cookies: bool


class Sites:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._rules = {rule.hosts: rule for rule in settings.site}
        self._fetchers: dict[tuple[FetcherName, str | None], Fetcher] = {}
        self._manner = lru_cache(maxsize=None)(self._make_manner)
        self.default = self._manner(None)
        for pattern in self._rules:
            self._manner(pattern)  # A bad rule is reported now, not in mid-crawl.

    def manner(self, host: str) -> Manner:
        return self._manner(best_pattern(self._rules, host))

    def close(self) -> None:
        for fetcher in self._fetchers.values():
            fetcher.close()

    def _make_manner(self, pattern: str | None) -> Manner:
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
        key = "requests" if rule.session else rule.fetcher or self._settings.fetcher, rule.session
        if key not in self._fetchers:
            self._fetchers[key] = _make_fetcher(*key)
        return Manner(self._fetchers[key], tuple(headers.items()), bool(rule.session) or "Cookie" in headers)


def _make_fetcher(name: FetcherName, session: str | None) -> Fetcher:
    if name == "curl":
        from crawler.download.curl_fetcher import CurlFetcher

        return CurlFetcher()
    from crawler.download.requests_fetcher import RequestsFetcher

    if session is None:
        return RequestsFetcher()
    try:
        factory = resolve_name(session)
    except Exception as error:
        raise UsageError(f"the session factory {session!r} could not be imported: {error!r}") from None
    if not callable(factory):
        raise UsageError(f"the session factory {session!r} must name a function, as module:function")
    return RequestsFetcher(factory)
