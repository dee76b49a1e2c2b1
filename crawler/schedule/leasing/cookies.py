"""Cookies, in one jar for each crawl and registrable domain, so that no site's cookie can reach another."""

import os
import time
import warnings
from collections.abc import Sequence
from email.message import Message
from http.cookiejar import Cookie, CookieJar, DefaultCookiePolicy
from types import SimpleNamespace
from typing import Any, cast
from urllib.request import Request

import msgspec

from crawler.inputs.cookies import read_cookies
from crawler.settings import SiteRule
from crawler.store.database import Database
from crawler.store.queries import sites
from crawler.web.hosts import best_pattern, registrable_domain
from crawler.web.urls import host_of

MAX_COOKIES_PER_SITE = 180
MAX_COOKIE_HEADER_CHARS = 16_384

_MAX_CACHED_JARS = 5000
_POLICY = DefaultCookiePolicy(strict_ns_domain=DefaultCookiePolicy.DomainStrictNonDomain)


class CookieFile:
    """A browser's `cookies.txt`."""

    def __init__(self, path: str) -> None:
        cookies = read_cookies(path)
        self.saved_at = os.path.getmtime(path)
        self.by_site: dict[str, list[Cookie]] = {}
        for cookie in cookies:
            if "." not in cookie.domain:
                cookie.domain += ".local"  # The library's spelling of a name without dots.
            site = registrable_domain(cookie.domain.lstrip(".").replace("localhost.local", "localhost"))
            self.by_site.setdefault(site, []).append(cookie)


class Jars:
    """The jars in use, read from the store or a cookie file and written back when they change."""

    def __init__(self, db: Database, site_rules: Sequence[SiteRule]) -> None:
        self._db = db
        self._files = {rule.hosts: CookieFile(rule.cookies) for rule in site_rules if rule.cookies}
        self._jars: dict[tuple[int, str, str | None], CookieJar] = {}

    def header(self, crawl_id: int, url: str) -> str | None:
        jar = self._jar(crawl_id, host_of(url))
        if not len(jar):
            return None
        request = Request(url)
        jar.add_cookie_header(request)
        header = request.get_header("Cookie")
        return header if header and len(header) <= MAX_COOKIE_HEADER_CHARS else None

    def take(self, crawl_id: int, url: str, set_cookies: Sequence[str]) -> None:
        host = host_of(url)
        jar, headers = self._jar(crawl_id, host), Message()
        for line in set_cookies:
            headers["Set-Cookie"] = line
        before = _saved_form(jar)
        with warnings.catch_warnings(action="ignore"):
            jar.extract_cookies(cast(Any, SimpleNamespace(info=lambda: headers)), Request(url))
        for cookie in list(jar)[MAX_COOKIES_PER_SITE:]:
            jar.clear(cookie.domain, cookie.path, cookie.name)
        if (after := _saved_form(jar)) != before:
            sites.save_cookies(self._db, crawl_id, self._shelf(host), time.time(), after)

    def _shelf(self, host: str) -> str:
        """Hosts under a cookie file have a jar apart from the rest of their domain."""
        return f"{registrable_domain(host)} {best_pattern(self._files, host) or ''}".strip()

    def _jar(self, crawl_id: int, host: str) -> CookieJar:
        site, pattern = registrable_domain(host), best_pattern(self._files, host)
        if (jar := self._jars.get((crawl_id, site, pattern))) is not None:
            return jar
        if len(self._jars) >= _MAX_CACHED_JARS:
            self._jars.clear()
        jar = self._jars[crawl_id, site, pattern] = CookieJar(_POLICY)
        saved_at, saved = sites.load_cookies(self._db, crawl_id, self._shelf(host)) or (0.0, "[]")
        # A file that was saved after the site last changed its cookies is a new login.
        if pattern is not None and self._files[pattern].saved_at > saved_at:
            cookies = self._files[pattern].by_site.get(site, [])
        else:
            cookies = [Cookie(**fields, rest={}) for fields in msgspec.json.decode(saved)]
        for cookie in cookies:
            jar.set_cookie(cookie)
        return jar


def _saved_form(jar: CookieJar) -> str:
    cookies = [{name: value for name, value in vars(cookie).items() if name != "_rest"} for cookie in jar]
    return msgspec.json.encode(cookies).decode()
