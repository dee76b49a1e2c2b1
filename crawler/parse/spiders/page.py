"""What a callback is given."""

import json
import re
from collections.abc import Mapping
from email.message import Message
from functools import cached_property
from typing import Any

import msgspec
from w3lib.encoding import html_to_unicode

from crawler.parse.document import Document
from crawler.parse.items.json_data import json_in_element, json_in_text
from crawler.parse.spiders.selector import Selector, SelectorList
from crawler.parse.spiders.spider import Callback, SpiderRequest
from crawler.parse.tree import Element, parse, parse_xml
from crawler.request import RequestDetails
from crawler.web.urls import absolute

_OPENS_AS_XML = re.compile(r"\s*<(?:\?xml|rss|feed|urlset|sitemapindex)\b")


class SpiderPage:
    """A response, with the `meta` of its request. For an errback there is none, and `reason` says why."""

    def __init__(
        self, document: Document, status: int, head: str, body: bytes, request: RequestDetails, reason: str = ""
    ) -> None:
        self.url = document.url
        self.status = status
        self.body = body
        self.reason = reason
        self.request = request
        self.document = document
        """As plug-ins see it: `title`, `text` and `hrefs`."""
        self._head = head

    @cached_property
    def meta(self) -> dict[str, Any]:
        return msgspec.json.decode(self.request.meta) if self.request.meta else {}

    @cached_property
    def headers(self) -> Message:
        """By name, in any case. Cookies are left out."""
        headers = Message()
        for name, value in self.header_lines():
            headers[name] = value
        return headers

    def header_lines(self) -> list[tuple[str, str]]:
        lines = (line.partition(":") for line in self._head.split("\r\n")[1:])
        return [(name, value.strip()) for name, colon, value in lines if colon]

    @cached_property
    def html(self) -> str:
        """The body as text, in the encoding that a browser would choose."""
        content_type = self.headers.get("content-type", "")
        declared = f"charset={self.document.encoding}" if self.document.markup is not None else content_type
        return html_to_unicode(declared, self.body, url=self.url)[1]

    def css(self, query: str) -> SelectorList:
        return self._selector.css(query)

    def xpath(self, query: str, **variables: Any) -> SelectorList:
        return self._selector.xpath(query, **variables)

    def json(self) -> Any:
        """The body as JSON, or the value in a JSONP call. The values of JSON lines come as a list."""
        try:
            return json.loads(self.body)
        except ValueError:
            if values := json_in_text(self.html):
                return values[0] if len(values) == 1 else values
            return json.loads(self.html)

    def embedded_json(self) -> list[Any]:
        """The JSON in the page's scripts, JSON-LD included."""
        root = self._selector.root
        return json_in_element(root) if isinstance(root, Element) else []

    def urljoin(self, href: str) -> str | None:
        return absolute(self.document.base, href, self.document.encoding)

    def follow(self, url: str | Selector, callback: Callback = None, **details: Any) -> SpiderRequest:
        """Yield it to have a link fetched: its target, or its element.

        `details` are `method`, `json`, `form`, `body`, `headers`, `meta`, `errback`, `statuses` and `repeat`.
        """
        href = (
            (url.attrib.get("href") if isinstance(url.root, Element) else url.get())
            if isinstance(url, Selector)
            else url
        )
        if not isinstance(href, str):
            raise ValueError(f"follow needs a URL or a link, and got {href!r:.60}")
        encoding = "utf-8" if self.document.encoding.startswith("utf") else self.document.encoding
        return SpiderRequest(self.urljoin(href) or href, callback, **{"encoding": encoding, **details})

    def submit(
        self, form: str | Selector, values: Mapping[str, Any] | None = None, callback: Callback = None, **details: Any
    ) -> SpiderRequest:
        """Send a form of the page, given by CSS or as its element, with `values` in place of those that it holds."""
        found = next(iter(self.css(form)), None) if isinstance(form, str) else form
        if found is None or not isinstance(element := found.root, Element) or element.tag != "form":
            raise ValueError(f"the page has no form {form!r}")
        values = values or {}
        fields = [*(each for each in element.form_data() if each[0] not in values), *values.items()]
        method = "POST" if (element.attr("method") or "").strip().lower() == "post" else "GET"
        action = (element.attr("action") or "").strip() or self.url
        action = action.partition("?")[0] or self.url.partition("?")[0] if method == "GET" else action
        return self.follow(action, callback, method=method, form=fields, **details)

    @cached_property
    def _selector(self) -> Selector:
        if self.document.markup is not None:
            return Selector(parse(self.document.markup))
        if _OPENS_AS_XML.match(self.html) or self.headers.get_content_subtype().endswith("xml"):
            return Selector(*parse_xml(self.html))
        return Selector(parse(self.html))
