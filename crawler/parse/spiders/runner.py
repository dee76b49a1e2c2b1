"""Calling a spider, and turning what it yields into items and requests that can travel."""

import dataclasses
import inspect
import os
import traceback
from collections.abc import AsyncIterator, Awaitable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from crawler.messages import Content, ResponseHead
from crawler.parse.document import Document
from crawler.parse.items.gathering import Gatherer, TooMuch
from crawler.parse.spiders.page import SpiderPage
from crawler.parse.spiders.spider import Callback, SpiderRequest
from crawler.parse.spiders.state import attributes_changed, kept_state, snapshot
from crawler.request import PLAIN, RequestDetails
from crawler.web.urls import normalize

_LIBRARIES = (f"{os.sep}site-packages{os.sep}", str(Path(__file__).parents[2]) + os.sep)
_STANDARD_LIBRARY = os.path.dirname(os.__file__) + os.sep


class SpiderRunner:
    """Runs one of our own spiders. The adapter for Scrapy's overrides the methods that differ."""

    def __init__(self, spider: Any) -> None:
        self.spider = spider
        self._kept = kept_state(type(spider))
        if self._kept.by_start:
            # Callbacks expect what `start` leaves on the spider, and here it would not run otherwise.
            for _ in self._start():
                pass
        self._state = snapshot(spider)

    def options(self) -> dict[str, Any]:
        """What the spider says of its crawl, as changes to `CrawlOptions`. The user's own come after."""
        return {}

    def notices(self) -> list[str]:
        """What will not work as its author may expect."""
        return [_state_notice(self._kept.by_callbacks)] if self._kept.by_callbacks else []

    def start(self) -> Iterator[tuple[str, RequestDetails]]:
        for output in self._start():
            if (request := self._as_request(output, None, [])) is None:
                raise TypeError(f"start may yield only requests, not {type(output).__name__}")
            yield request

    def add_to(self, content: Content, page: ResponseHead, document: Document, body: bytes) -> None:
        """Put what the page's callback yields in its content. Nothing else on the page is followed."""
        given = SpiderPage(document, page.status, page.head, body, page.request or PLAIN, page.failure)
        if not given.request.idle:
            self.scrape(given, Gatherer(content))
        content.follow = False

    def scrape(self, page: SpiderPage, found: Gatherer) -> None:
        """Never raises. What a callback yielded before it raised is kept."""
        outputs: Any = None
        try:
            outputs = self._call(page)
            for output in each_output(outputs):
                try:
                    self._take(output, page, found)
                except (TypeError, ValueError, OverflowError, RecursionError) as error:
                    found.error(_place_of(outputs), error)
        except TooMuch as error:
            found.problem(str(error))
        except (Exception, SystemExit) as error:
            found.error(place_of_error(error), error)
        if changed := attributes_changed(self.spider, self._state):
            self._state = snapshot(self.spider)
            found.problem(_state_notice(changed))

    def _take(self, output: Any, page: SpiderPage, found: Gatherer) -> None:
        notes: list[str] = []
        if (request := self._as_request(output, page, notes)) is None:
            found.item(self._as_item(output))
        elif url := normalize(request[0]):
            found.request(url, request[1])
        else:
            found.problem("a request was not made, as its URL is not http or https", request[0])
        for note in notes:
            found.problem(note)

    def _start(self) -> Iterator[Any]:
        return each_output(self.spider.start())

    def _call(self, page: SpiderPage) -> Any:
        return self._method(page.request.errback if page.reason else page.request.callback or "parse")(page)

    def _as_request(self, output: Any, page: SpiderPage | None, notes: list[str]) -> tuple[str, RequestDetails] | None:
        if not isinstance(output, SpiderRequest):
            return None
        callback, errback = self._name_of(output.callback), self._name_of(output.errback)
        return output.url, replace(output.details, callback="" if callback == "parse" else callback, errback=errback)

    def _as_item(self, output: Any) -> Mapping[str, Any]:
        if isinstance(output, Mapping):
            return output
        if dataclasses.is_dataclass(output) or isinstance(output, msgspec.Struct):
            fields: dict[str, Any] = msgspec.to_builtins(output)
            return fields
        raise TypeError(f"a callback may yield dictionaries and requests, not {type(output).__name__}")

    def _name_of(self, callback: Callback) -> str:
        if callback is None:
            return ""
        name = callback if isinstance(callback, str) else getattr(callback, "__name__", "")
        if (method := getattr(self.spider, name, None)) is not None and (
            isinstance(callback, str) or method == callback
        ):
            return name
        # A decorator may have hidden its name.
        for name in dir(type(self.spider)):
            if inspect.isfunction(getattr(type(self.spider), name)) and getattr(self.spider, name) == callback:
                return name
        raise TypeError(f"a callback must be a method of the spider, and {callback!r:.60} is not: pass values in meta")

    def _method(self, name: str) -> Any:
        if name.startswith("__") or not callable(method := getattr(self.spider, name, None)):
            raise AttributeError(f"the spider has no callback {name!r}")
        return method


def each_output(outputs: Any) -> Iterator[Any]:
    """A callback may yield, or return one thing or several, and may be `async`."""
    if inspect.iscoroutine(outputs):  # Not anything awaitable: a Scrapy request is that too.
        outputs = _result_of(outputs)
    if isinstance(outputs, AsyncIterator):
        outputs = _drained(outputs)
    is_one = hasattr(outputs, "keys") or isinstance(outputs, str | bytes) or not isinstance(outputs, Iterable)
    return (each for each in ([outputs] if is_one else outputs) if each is not None)


def place_of_error(error: BaseException) -> str:
    """The last line of the user's own code that it passed through."""
    for frame, line in reversed(list(traceback.walk_tb(error.__traceback__))):
        path = frame.f_code.co_filename
        if not path.startswith((_STANDARD_LIBRARY, "<frozen")) and not any(each in path for each in _LIBRARIES):
            return f"{os.path.basename(path)}, line {line}, in {frame.f_code.co_name}: "
    return ""


def _place_of(outputs: Any) -> str:
    frame = getattr(outputs, "gi_frame", None) or getattr(outputs, "ag_frame", None)
    if frame is None:
        return ""
    return f"{os.path.basename(frame.f_code.co_filename)}, line {frame.f_lineno}, in {frame.f_code.co_name}: "


def _state_notice(names: Iterable[str]) -> str:
    kept = ", ".join(f"self.{name}" for name in sorted(names))
    return f"the spider keeps {kept} between pages, but each parser has its own copy, which a restart resets"


def _drained(outputs: AsyncIterator[Any]) -> Iterator[Any]:
    while True:
        try:
            yield _result_of(anext(outputs))
        except StopAsyncIteration:
            return


def _result_of(awaitable: Awaitable[Any]) -> Any:
    steps = awaitable.__await__()
    try:
        while steps.send(None) is None:
            pass
        steps.throw(RuntimeError("a callback cannot wait for anything: yield a request instead"))
    except StopIteration as end:
        return end.value
    raise RuntimeError("a callback cannot wait for anything: yield a request instead")
