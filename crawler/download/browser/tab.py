"""One page in the browser, from its markup to the document that its scripts leave.

It speaks the DevTools protocol itself. Playwright's own routing would not show us the steps of a redirect, and would
let any page read any other origin's responses.
"""

import asyncio
from base64 import b64decode, b64encode
from contextlib import suppress
from typing import Any, NamedTuple

from playwright.async_api import CDPSession, Error

from crawler.download.browser.page_requests import STATIC_TYPES, BrowserRequest, PageRequests, Resource

PAGE_CLOCK_MS = 5000
"""So much time passes for the page's timers, as fast as they can run. It stands still while a request is open."""

_ROUND_S = 0.1
_MAX_ROUNDS = 20
_DATA_TYPES = frozenset({"XHR", "Fetch", "Other"})
_NO_CONTENT = Resource(204, [])

_FINGERPRINT = "document.readyState == 'complete' ? document.documentElement?.outerHTML.length ?? 0 : Math.random()"
_HAS_TEXT = "!!document.body?.innerText.trim()"
_SERIALISE = """(url, maxLength) => {
  const root = document.documentElement;
  if (!root) return "";
  // What a script wrote into a frame is at no address that the crawl could follow.
  for (const frame of root.querySelectorAll("iframe")) {
    const body = frame.checkVisibility() ? frame.contentDocument?.body : null;
    if (!body?.innerText.trim()) continue;
    frame.insertAdjacentElement("afterend", document.createElement("div")).append(...body.childNodes);
  }
  for (const notice of root.querySelectorAll("noscript")) notice.remove();
  // Links are relative to the address that a script has moved to.
  const base = document.querySelector("base[href]") ?? document.createElement("base");
  if (document.baseURI.split("#")[0] != url) {
    base.setAttribute("href", document.baseURI);
    (document.head ?? root).prepend(base);
  }
  const scopes = [root];
  for (const scope of scopes) {
    for (const element of scope.querySelectorAll("*")) if (element.shadowRoot) scopes.push(element.shadowRoot);
  }
  const opening = root.cloneNode(false).outerHTML.replace(/<\\/html>$/, "");
  const markup = `<!DOCTYPE html>${opening}${root.getHTML({shadowRoots: scopes.slice(1)})}</html>`;
  return markup.slice(0, maxLength).toWellFormed();
}"""


class Moved(NamedTuple):
    """The page sent the browser elsewhere."""

    url: str


class Tab:
    """Runs one page's scripts, and answers each request that they make."""

    def __init__(self, session: CDPSession, url: str, document: Resource, requests: PageRequests) -> None:
        self._session = session
        self._url, _, self._route = url.partition("#")
        self._document: Resource | None = document
        self._requests = requests
        self._main_frame = ""
        self._world = 0
        self._answering: set[asyncio.Task[None]] = set()
        self._requests_seen = 0
        self._moved_to: str | None = None
        self._clock_stopped = asyncio.Event()

    async def render(self, settle_s: float, max_bytes: int) -> bytes | Moved:
        """A page that is still busy after `settle_s` is taken as it is, or if it has no text yet, times out."""
        self._session.on("Fetch.requestPaused", self._on_request)
        self._session.on("Emulation.virtualTimeBudgetExpired", lambda _: self._clock_stopped.set())
        try:
            try:
                async with asyncio.timeout(settle_s):
                    await self._load()
                    await self._settle()
            except TimeoutError:
                if not (self._moved_to or (self._world and await self._evaluate(_HAS_TEXT))):
                    raise
            if self._moved_to:
                return Moved(self._moved_to)
            arguments = [{"value": self._url}, {"value": max_bytes + 1}]
            call = {"functionDeclaration": _SERIALISE, "executionContextId": self._world, "arguments": arguments}
            return str(_value(await self._session.send("Runtime.callFunctionOn", call))).encode()
        finally:
            self._session.remove_listener("Fetch.requestPaused", self._on_request)
            for task in self._answering:
                task.cancel()

    async def _load(self) -> None:
        await self._session.send("Fetch.enable")
        loaded = await self._session.send(
            "Page.navigate", {"url": f"{self._url}#{self._route}" if self._route else self._url}
        )
        if loaded.get("errorText"):
            raise Error(loaded["errorText"])
        # Our own scripts run in a world whose built-ins the page cannot change.
        world = await self._session.send("Page.createIsolatedWorld", {"frameId": loaded["frameId"]})
        self._world = world["executionContextId"]

    async def _settle(self) -> None:
        """Animation frames and workers keep real time, so short rounds follow until one changes nothing."""
        last_seen = None
        for number in range(_MAX_ROUNDS):
            await self._run_clock(_ROUND_S * 1000 if number else PAGE_CLOCK_MS)
            if self._answering:
                await asyncio.wait(self._answering)
            seen = await self._evaluate(_FINGERPRINT), self._requests_seen
            if self._moved_to or seen == last_seen:
                return
            last_seen = seen
            await asyncio.sleep(_ROUND_S)

    async def _run_clock(self, budget_ms: float) -> None:
        if not self._moved_to:
            self._clock_stopped.clear()
            policy = {"policy": "pauseIfNetworkFetchesPending", "maxVirtualTimeTaskStarvationCount": 1000}
            await self._session.send("Emulation.setVirtualTimePolicy", policy | {"budget": budget_ms})
            await self._clock_stopped.wait()

    async def _evaluate(self, expression: str) -> Any:
        return _value(
            await self._session.send("Runtime.evaluate", {"expression": expression, "contextId": self._world})
        )

    def _on_request(self, event: dict[str, Any]) -> None:
        self._requests_seen += 1
        task = asyncio.create_task(self._answer(event))
        self._answering.add(task)
        task.add_done_callback(self._answering.discard)

    async def _resource_for(self, event: dict[str, Any]) -> Resource | None:
        request, kind = event["request"], event["resourceType"]
        headers = {name.title(): value for name, value in request["headers"].items()}
        if kind == "Document":
            return self._on_navigation(event["frameId"], request["method"], request["url"])
        if request["method"] == "OPTIONS" and headers.get("Access-Control-Request-Method") == "GET":
            return _permission(headers)
        is_data = kind in _DATA_TYPES and not headers.get("Accept", "").startswith("image/")
        method = request["method"]
        # Apps read by POST too, as with GraphQL. The server answers the preflight for that itself.
        if (headers.get("Access-Control-Request-Method") if method == "OPTIONS" else method) == "POST":
            is_wanted = kind in ("XHR", "Fetch") or method == "OPTIONS"
        else:
            is_wanted = method == "GET" and (is_data or kind in STATIC_TYPES)
        pieces = request.get("postDataEntries", ())
        # A body that holds a file is not shown to us whole.
        if not is_wanted or self._moved_to or not all("bytes" in piece for piece in pieces):
            return None
        body = b"".join(b64decode(piece["bytes"]) for piece in pieces)
        return await self._requests.get(BrowserRequest(request["url"], headers, kind, method, body))

    def _on_navigation(self, frame: str, method: str, url: str) -> Resource:
        """After the first, 204 keeps the page in place. A frame's address is a link, which the crawl follows."""
        if document := self._document:
            self._document, self._main_frame = None, frame
            return document
        if frame == self._main_frame and method == "GET" and url != self._url and not self._moved_to:
            self._moved_to = url
            self._clock_stopped.set()
        return _NO_CONTENT

    async def _answer(self, event: dict[str, Any]) -> None:
        request_id = event["requestId"]
        # An error says that the page no longer waits, or that the browser will not take these headers.
        if resource := await self._resource_for(event):
            with suppress(Error):
                await self._session.send("Fetch.fulfillRequest", {"requestId": request_id, **_fulfilment(resource)})
                return
        with suppress(Error):
            await self._session.send("Fetch.failRequest", {"requestId": request_id, "errorReason": "Failed"})


def _value(answer: dict[str, Any]) -> Any:
    if "exceptionDetails" in answer:
        raise Error("the page's document could not be read")
    return answer["result"].get("value")


def _permission(headers: dict[str, str]) -> Resource:
    """A preflight for a GET is answered here, to spare the server. The real response must still allow the origin."""
    allowed = {
        "Origin": headers.get("Origin", "*"),
        "Headers": headers.get("Access-Control-Request-Headers", "*"),
        "Credentials": "true",
    }
    return Resource(204, [(f"Access-Control-Allow-{name}", value) for name, value in allowed.items()])


def _fulfilment(resource: Resource) -> dict[str, Any]:
    head = "\0".join(f"{name}: {value}".replace("\0", "") for name, value in resource.headers).encode("latin-1")
    return {
        "responseCode": resource.status,
        "responsePhrase": "OK",
        "binaryResponseHeaders": b64encode(head).decode(),
        "body": b64encode(resource.body).decode(),
    }
