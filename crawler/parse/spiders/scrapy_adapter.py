"""Scrapy's spiders on our engine: its requests and responses are made and read here, and nothing else of it runs."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import scrapy
from itemadapter import ItemAdapter
from msgspec.structs import replace
from scrapy.crawler import Crawler
from scrapy.exceptions import IgnoreRequest
from scrapy.http import Headers, HtmlResponse, Response
from scrapy.responsetypes import responsetypes
from scrapy.signalmanager import SignalManager
from scrapy.spidermiddlewares.httperror import HttpError
from scrapy.spiders import CrawlSpider, CSVFeedSpider, XMLFeedSpider
from scrapy.statscollectors import MemoryStatsCollector
from scrapy.utils.iterators import xmliter_lxml
from twisted.python.failure import Failure
from w3lib.html import get_meta_refresh

from crawler.errors import UsageError
from crawler.parse.spiders import scrapy_settings
from crawler.parse.spiders.page import SpiderPage
from crawler.parse.spiders.runner import SpiderRunner, each_output
from crawler.parse.spiders.scrapy_meta import from_json, to_json
from crawler.parse.spiders.spider import encode_meta
from crawler.request import OWN_HEADERS, RequestDetails, checked
from crawler.web.urls import host_of, normalize, origin_of

_KWARGS = "$cb_kwargs"
_GIVEN_BY_US = ("link_text", "redirect_urls", "depth")
_FOR_MIDDLEWARES = ("proxy", "cookiejar", "dont_redirect", "dont_retry", "playwright", "splash", "download_timeout")
_HEAD_BYTES = 4096
_ERROR_STATUSES = range(400, 600)


class _Signals(SignalManager):
    """Notes the user's handlers, which no signal will reach."""

    def __init__(self) -> None:
        super().__init__()
        self.handlers: list[str] = []

    def connect(self, receiver: Any, signal: Any, **kwargs: Any) -> None:
        if not _is_scrapys(receiver):
            self.handlers.append(getattr(receiver, "__name__", "a handler"))


class ScrapyRunner(SpiderRunner):
    """Runs a `scrapy.Spider` of any kind."""

    def __init__(self, spider_class: Any, arguments: Mapping[str, Any], path: Path | None) -> None:
        crawler = Crawler(spider_class, scrapy_settings.project_settings(path))
        crawler.signals = self._signals = _Signals()
        crawler.stats = MemoryStatsCollector(crawler)
        self._settings = crawler.settings.copy()
        # Or a SitemapSpider would wait for a signal to tell it of robots.txt, and not ask for the file.
        crawler.settings.set("ROBOTSTXT_OBEY", False, priority="cmdline")
        crawler.spider = spider = spider_class.from_crawler(crawler, **arguments)
        has_headers = scrapy_settings.is_set(self._settings, "DEFAULT_REQUEST_HEADERS")
        self._default_headers = Headers(self._settings.getdict("DEFAULT_REQUEST_HEADERS") if has_headers else {})
        self._statuses = getattr(spider, "handle_httpstatus_list", self._settings.getlist("HTTPERROR_ALLOWED_CODES"))
        if self._settings.getbool("HTTPERROR_ALLOW_ALL"):
            self._statuses = _ERROR_STATUSES
        self._start_urls = frozenset(map(normalize, getattr(spider, "start_urls", ())))
        super().__init__(spider)

    def options(self) -> dict[str, Any]:
        written = getattr(self.spider, "allowed_domains", None) or ()
        domains = [_host_in(each) for each in ([written] if isinstance(written, str) else written) if each]
        return {"scope": "any", "domains": domains} | scrapy_settings.crawl_options(self._settings, self.spider)

    def notices(self) -> list[str]:
        handlers = self._signals.handlers + ["closed"] * callable(getattr(self.spider, "closed", None))
        signals = [f"no signals are sent, so these are not called: {', '.join(handlers)}"] if handlers else []
        attributes = [name for name in ("http_user", "user_agent") if hasattr(self.spider, name)]
        unused = [f"these attributes are not applied (use a site rule): {', '.join(attributes)}"] if attributes else []
        return [*scrapy_settings.not_applied(self._settings), *signals, *unused, *super().notices()]

    def _start(self) -> Iterator[Any]:
        # Spiders from before Scrapy 2.13 have `start_requests`.
        owners = [each for each in type(self.spider).__mro__ if {"start", "start_requests"} & vars(each).keys()]
        return each_output(self.spider.start() if "start" in vars(owners[0]) else self.spider.start_requests())

    def start(self) -> Iterator[tuple[str, RequestDetails]]:
        """`dont_filter` is on each of `start_urls`, and must not make a link back to one a second page."""
        purposes: dict[tuple[str, str, bytes], bytes] = {}
        for url, details in super().start():
            is_first = purposes.setdefault((url, details.method, details.body), details.purpose) == details.purpose
            yield url, replace(details, repeat=False) if is_first else details

    def _call(self, page: SpiderPage) -> Any:
        request = self._request_of(page)
        if page.reason:
            return self._method(page.request.errback)(_failure(page, request))
        headers = _by_name(page.header_lines(), "latin-1")
        headers.pop("content-encoding", None)
        kind: Any = HtmlResponse
        if page.document.markup is None or not headers.get("content-type", [b""])[-1].startswith(b"text/html"):
            kind = responsetypes.from_args(headers=Headers(headers), url=page.url, body=page.body)
        response = kind(page.url, status=page.status, headers=headers, body=page.body, request=request)
        if target := self._refresh_target(response):
            return request.replace(url=target, method="GET", body=b"")
        return (request.callback or self._default_callback)(response, **request.cb_kwargs)

    def _refresh_target(self, response: Response) -> str | None:
        """Scrapy takes a prompt `<meta>` refresh for a redirect."""
        if not isinstance(response, HtmlResponse) or b"refresh" not in response.body[:_HEAD_BYTES].lower():
            return None
        delay_s, target = get_meta_refresh(response.text[:_HEAD_BYTES], response.url, response.encoding)
        is_prompt = delay_s is not None and delay_s < self._settings.getint("METAREFRESH_MAXDELAY")
        is_on = self._settings.getbool("METAREFRESH_ENABLED") and not response.meta.get("dont_redirect")
        return target if is_on and is_prompt and target and normalize(target) not in (None, response.url) else None

    def _default_callback(self, response: Any, **kwargs: Any) -> Any:
        spider = self.spider
        if isinstance(spider, CrawlSpider):
            return spider.parse_with_rules(response, spider.parse_start_url, kwargs, follow=True)
        if isinstance(spider, CSVFeedSpider):
            return spider.parse_rows(spider.adapt_response(response))
        if isinstance(spider, XMLFeedSpider):
            response = spider.adapt_response(response)
            return spider.parse_nodes(response, _feed_nodes(spider, response))
        return spider.parse(response, **kwargs)

    def _request_of(self, page: SpiderPage) -> scrapy.Request:
        details, meta = page.request, from_json(page.meta)
        kwargs = meta.pop(_KWARGS, None)
        meta["depth"] = details.depth
        if "rule" in meta:
            meta["link_text"] = details.link_text
        if details.redirected_from:
            meta["redirect_urls"] = list(details.redirected_from)
        callback, errback = (self._method(name) if name else None for name in (details.callback, details.errback))
        headers = _by_name(details.headers, "utf-8")
        return scrapy.Request(
            page.url, callback, details.method, headers, details.body, meta=meta, errback=errback, cb_kwargs=kwargs
        )

    def _as_request(self, output: Any, page: SpiderPage | None, notes: list[str]) -> tuple[str, RequestDetails] | None:
        if not isinstance(output, scrapy.Request):
            return None
        meta = {name: value for name, value in output.meta.items() if name not in _GIVEN_BY_US}
        notes += [f"meta[{name!r}] is not applied" for name in _FOR_MIDDLEWARES if meta.get(name)]
        statuses = (
            _ERROR_STATUSES if meta.get("handle_httpstatus_all") else meta.get("handle_httpstatus_list", self._statuses)
        )
        if any(int(status) < 400 for status in statuses):
            notes.append("redirects are followed, though handle_httpstatus_list names them")
        if output.cb_kwargs:
            meta[_KWARGS] = output.cb_kwargs
        callback = self._name_of(output.callback)
        details = RequestDetails(
            output.method,
            output.body,
            self._headers_of(output, page),
            "" if callback == "parse" and not isinstance(self.spider, CrawlSpider) else callback,
            encode_meta(to_json(meta)) if meta else b"",
            self._errback_of(output),
            tuple(int(status) for status in statuses if int(status) >= 400),
            bool(output.dont_filter) or (bool(callback) and self._is_start_again(output, page)),
            str(output.meta.get("link_text", ""))[:500],
        )
        return output.url, checked(details)

    def _is_start_again(self, request: scrapy.Request, page: SpiderPage | None) -> bool:
        """Scrapy's filter does not know the start URLs, so it lets one be asked for again, for another callback."""
        if page is None or page.request.repeat or request.callback == getattr(self.spider, "parse", None):
            return False
        return request.url in self._start_urls or (request.url == page.url and not page.request.depth)

    def _errback_of(self, request: scrapy.Request) -> str:
        """A CrawlSpider gives every request one, which does nothing unless the rule has its own."""
        is_idle = self._is_by_rule(request) and not any(rule.errback for rule in self.spider.rules)
        return "" if is_idle and _is_scrapys(request.errback) else self._name_of(request.errback)

    def _is_by_rule(self, request: scrapy.Request) -> bool:
        return isinstance(self.spider, CrawlSpider) and _is_scrapys(request.callback)

    def _headers_of(self, request: scrapy.Request, page: SpiderPage | None) -> tuple[tuple[str, str], ...]:
        given = dict(self._default_headers.items()) | dict(request.headers.items())
        fields = [
            (name.decode(), value.decode(errors="replace"))
            for name, values in given.items()
            if name.decode().lower() not in OWN_HEADERS
            for value in values
        ]
        if cookies := request.cookies:
            pairs = (
                cookies.items() if isinstance(cookies, dict) else [(each["name"], each["value"]) for each in cookies]
            )
            fields.append(("Cookie", "; ".join(f"{_text(name)}={_text(value)}" for name, value in pairs)))
        # As a browser does: another site learns only which site the link was on, and plain http nothing of https.
        if page and b"Referer" not in request.headers and not (page.url[4] == "s" and request.url[4:5] != "s"):
            home = origin_of(page.url) + "/"
            fields.append(("Referer", page.url if request.url.startswith(home) else home))
        return tuple(fields)

    def _as_item(self, output: Any) -> Mapping[str, Any]:
        if type(output) is dict and all(map(_is_plain, output.values())):
            return output
        if not ItemAdapter.is_item(output):
            raise TypeError(f"a callback may yield items and requests, not {type(output).__name__}")
        fields: dict[str, Any] = ItemAdapter(output).asdict()
        return fields


def _by_name(lines: Iterable[tuple[str, str]], encoding: str) -> dict[Any, list[bytes]]:
    headers: dict[str, list[bytes]] = {}
    for name, value in lines:
        headers.setdefault(name.lower(), []).append(value.encode(encoding, "replace"))
    return headers


def _host_in(domain: str) -> str:
    """People write ports and whole URLs there too."""
    if (url := normalize(domain if "://" in domain else f"http://{domain.lstrip('.')}")) is None:
        raise UsageError(f"{domain!r} in allowed_domains is no domain")
    return host_of(url)


def _is_plain(value: Any) -> bool:
    """It holds no item, which only Scrapy's slow adapter could unpack."""
    return all(map(_is_plain, value)) if type(value) is list else value is None or isinstance(value, str | int | float)


def _is_scrapys(function: Any) -> bool:
    return getattr(function, "__module__", "").startswith("scrapy.")


def _text(value: Any) -> str:
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def _feed_nodes(spider: XMLFeedSpider, response: Any) -> Iterator[scrapy.Selector]:
    is_streamed = spider.iterator == "iternodes"
    kind: Any = spider.iterator
    for node in xmliter_lxml(response, spider.itertag) if is_streamed else [scrapy.Selector(response, type=kind)]:
        for prefix, uri in spider.namespaces:
            node.register_namespace(prefix, uri)
        yield from [node] if is_streamed else node.xpath(f"//{spider.itertag}")


def _failure(page: SpiderPage, request: scrapy.Request) -> Failure:
    error: Exception
    if page.status >= 400:
        error = HttpError(Response(page.url, status=page.status, request=request), "Ignoring non-200 response")
    else:
        error = _error_class(page.reason)(page.reason)
    failure: Any = Failure(error)  # type: ignore[no-untyped-call]
    failure.request = request
    return failure  # type: ignore[no-any-return]


def _error_class(reason: str) -> type[Exception]:
    """One that is both the error of today's Scrapy and Twisted's, which older errbacks check for."""
    from scrapy import exceptions
    from twisted.internet import error

    if "robots.txt" in reason:
        return IgnoreRequest
    new, old = {
        "timeout": ("DownloadTimeoutError", error.TimeoutError),
        "host not found": ("CannotResolveHostError", error.DNSLookupError),
        "could not connect": ("DownloadConnectionRefusedError", error.ConnectionRefusedError),
    }.get(reason, ("DownloadFailedError", error.ConnectionLost))
    return type(new, (getattr(exceptions, new), old), {}) if hasattr(exceptions, new) else old
