"""What a user subclasses, and what its callbacks yield to have a URL fetched."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any
from urllib.parse import urlencode

import msgspec

from crawler.request import RequestDetails, checked

if TYPE_CHECKING:
    from crawler.parse.spiders.page import SpiderPage

Callback = Callable[..., Any] | str | None


class Spider:
    """Says what is followed and what is kept. Callbacks yield dictionaries, which become items, and requests.

    Each parser process has its own copy, and a page may be given to its callback more than once. So keep nothing on
    `self` between pages: pass it on in `meta`.
    """

    start_urls: Sequence[str] = ()
    """Seeds, besides those that the crawl is given."""

    def __init__(self, **arguments: Any) -> None:
        """Each `-a name=value` becomes an attribute."""
        vars(self).update(arguments)

    def start(self) -> Iterable["SpiderRequest"]:
        """The first requests. It runs where the crawl is started, each time the spider is named."""
        urls = [self.start_urls] if isinstance(self.start_urls, str) else self.start_urls
        return map(self.request, urls)

    def request(self, url: str, callback: Callback = None, **details: Any) -> "SpiderRequest":
        """As `page.follow`, for an absolute URL."""
        return SpiderRequest(url, callback, **details)

    def parse(self, page: "SpiderPage") -> Any:
        """Each seed comes here, and each request that names no callback."""
        raise NotImplementedError(f"{type(self).__name__} needs a method parse(self, page)")


class SpiderRequest:
    """A URL to fetch, how to ask for it, and which method of the spider gets the answer."""

    def __init__(
        self,
        url: str,
        callback: Callback = None,
        *,
        method: str | None = None,
        json: Any = None,
        form: Mapping[str, Any] | Sequence[tuple[str, Any]] | None = None,
        body: bytes | str | None = None,
        headers: Mapping[str, str] | None = None,
        meta: Mapping[str, Any] | None = None,
        errback: Callback = None,
        statuses: Iterable[int] = (),
        repeat: bool = False,
        encoding: str = "utf-8",
    ) -> None:
        given = [each for each in (json, form, body) if each is not None]
        if len(given) > 1:
            raise ValueError("give only one of json, form and body")
        self.url, self.callback, self.errback = url, callback, errback
        method, content_type = (method or ("POST" if given else "GET")).upper(), None
        if json is not None:
            body, content_type = msgspec.json.encode(json), "application/json"
        elif form is not None:
            pairs = form.items() if isinstance(form, Mapping) else form
            filled = [(name, value) for name, value in pairs if value is not None]
            query = urlencode(filled, doseq=True, encoding=encoding, errors="xmlcharrefreplace")
            if method == "GET":
                page = url.partition("#")[0]
                self.url = f"{page}{'&' if '?' in page else '?'}{query}" if query else page
            else:
                body, content_type = query, "application/x-www-form-urlencoded"
        fields = [(name, str(value)) for name, value in (headers or {}).items()]
        if content_type and not any(name.lower() == "content-type" for name, _ in fields):
            fields.append(("Content-Type", content_type))
        if meta is not None and not isinstance(meta, Mapping):
            raise TypeError(f"meta must be a dictionary, not {type(meta).__name__}")
        self.details = checked(
            RequestDetails(
                method,
                body.encode() if isinstance(body, str) else bytes(body or b""),
                tuple(fields),
                meta=encode_meta(dict(meta)) if meta else b"",
                statuses=tuple(map(int, statuses)),
                repeat=bool(repeat),
            )
        )

    def __repr__(self) -> str:
        return f"<{self.details.method} {self.url}>"


def encode_meta(meta: dict[str, Any]) -> bytes:
    try:
        return msgspec.json.encode(meta)
    except TypeError as error:
        raise TypeError(f"meta must be JSON: {error}") from None
