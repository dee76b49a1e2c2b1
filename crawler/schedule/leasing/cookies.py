"""Cookies, in one jar for each crawl and registrable domain, so that no site's cookie can reach another."""

import math
import os
import re
import time
import warnings
from collections.abc import Sequence
from email.message import Message
from http.cookiejar import Cookie, CookieJar, DefaultCookiePolicy
from itertools import groupby
from types import SimpleNamespace
from typing import Any, NamedTuple, cast
from urllib.request import Request

import msgspec

from crawler.inputs.cookies import read_cookies
from crawler.settings import SiteRule
from crawler.store.database import Database
from crawler.store.queries import sites
from crawler.web.hosts import best_pattern, registrable_domain
from crawler.web.urls import host_of, origin_of, path_of

MAX_COOKIES_PER_SITE = 180
MAX_COOKIE_HEADER_CHARS = 16_384
MAX_PAGE_COOKIE_CHARS = 7000
"""An ordinary page adds no cookie to a jar that holds this much. Servers commonly take 8 KiB in a header."""

_SCOPE = re.compile(r";\s*((?:path|domain)=[^;]*)", re.IGNORECASE)
_is_plain = re.compile(r"[\w/.~-]*").fullmatch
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


class _Headers(NamedTuple):
    valid_until: float
    paths: tuple[str, ...]
    """Those of the jar's cookies, but for the root."""
    by_place: dict[tuple[str, ...], str | None]


class Jars:
    """The jars in use, read from the store or a cookie file and written back when they change."""

    def __init__(self, db: Database, site_rules: Sequence[SiteRule]) -> None:
        self._db = db
        self._files = {rule.hosts: CookieFile(rule.cookies) for rule in site_rules if rule.cookies}
        self._jars: dict[tuple[int, str, str | None], CookieJar] = {}
        self._headers: dict[CookieJar, _Headers] = {}
        self._arrived: dict[object, tuple[tuple[int, str, bool], str]] = {}

    def header(self, crawl_id: int, url: str) -> str | None:
        """The library is slow to make one, so it is kept for as long as it must be the same."""
        self.flush()
        jar = self._jar(crawl_id, host_of(url))
        if jar not in self._headers or self._headers[jar].valid_until <= time.time():
            jar.clear_expired_cookies()
            valid_until = min((cookie.expires or math.inf for cookie in jar), default=math.inf)
            self._headers[jar] = _Headers(valid_until, tuple({cookie.path for cookie in jar} - {"/"}), {})
        known, path = self._headers[jar], path_of(url)
        # RFC 6265, 5.1.4: the character after a cookie's path decides too.
        key = origin_of(url), *(path[: len(each) + 1] if path.startswith(each) else "" for each in known.paths)
        if known.paths and not _is_plain(path):
            return _header_from(jar, url)  # The library respells it.
        if key not in known.by_place:
            known.by_place[key] = _header_from(jar, url)
        return known.by_place[key]

    def take(self, crawl_id: int, url: str, set_cookies: Sequence[str], *, on_redirect: bool) -> None:
        """Many sites set a cookie anew with each page. Of those between two calls of `flush`, the last is enough."""
        for line in set_cookies:
            scope = _SCOPE.findall(line)
            place = origin_of(url) if any(each.lower().startswith("path=/") for each in scope) else url
            key = crawl_id, place, on_redirect, line.partition("=")[0], *scope
            self._arrived.pop(key, None)
            self._arrived[key] = (crawl_id, url, on_redirect), line

    def flush(self) -> None:
        if self._arrived:
            arrived, self._arrived = self._arrived, {}
            for (crawl_id, url, on_redirect), group in groupby(arrived.values(), lambda each: each[0]):
                self._set(crawl_id, url, [line for _, line in group], on_redirect)

    def _set(self, crawl_id: int, url: str, set_cookies: Sequence[str], on_redirect: bool) -> None:
        host = host_of(url)
        jar, headers = self._jar(crawl_id, host), Message()
        for line in set_cookies:
            headers["Set-Cookie"] = line
        before, known = _saved_form(jar), set(map(_identity, jar))
        with warnings.catch_warnings(action="ignore"):
            jar.extract_cookies(cast(Any, SimpleNamespace(info=lambda: headers)), Request(url))
        # Those that came first stay, such as a login. A site that adds one with each page would otherwise soon be
        # sent more than its own server takes.
        room, count = math.inf if on_redirect else MAX_PAGE_COOKIE_CHARS, 0
        for cookie in sorted(jar, key=lambda cookie: _identity(cookie) not in known):
            room, count = room - len(cookie.name) - len(cookie.value or "") - 3, count + 1
            if count > MAX_COOKIES_PER_SITE or (room < 0 and _identity(cookie) not in known):
                jar.clear(*_identity(cookie))
        if (after := _saved_form(jar)) != before:
            self._headers.pop(jar, None)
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
            self._headers.clear()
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


def _header_from(jar: CookieJar, url: str) -> str | None:
    if not len(jar):
        return None
    request = Request(url)
    jar.add_cookie_header(request)
    header = request.get_header("Cookie")
    return header if header and len(header) <= MAX_COOKIE_HEADER_CHARS else None


def _identity(cookie: Cookie) -> tuple[str, str, str]:
    return cookie.domain, cookie.path, cookie.name


def _saved_form(jar: CookieJar) -> str:
    cookies = [{name: value for name, value in vars(cookie).items() if name != "_rest"} for cookie in jar]
    return msgspec.json.encode(cookies).decode()
