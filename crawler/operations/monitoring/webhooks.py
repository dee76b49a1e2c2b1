"""Sending the outbox's events to crawls' webhooks. It runs beside or after a crawl, never within it."""

import asyncio
import hmac
import logging
import math
import threading
import time
from base64 import b64encode
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import partial
from itertools import islice
from typing import Any
from urllib.parse import unquote_to_bytes

import msgspec
from ada_url import URL

from crawler import __version__
from crawler.errors import CrawlerError
from crawler.inputs.proxy_variables import ProxyVariables
from crawler.inputs.webhooks import key_of
from crawler.messages import FetchRules
from crawler.operations.monitoring.status import status
from crawler.options import CrawlOptions
from crawler.reasons import Reason
from crawler.settings import Settings
from crawler.store import open_store
from crawler.store.database import Database, NoStore
from crawler.store.queries import webhooks as outbox
from crawler.store.queries.crawls import CrawlRecord, crawl_by_key
from crawler.store.queries.webhooks import WebhookEvent
from crawler.web.robots import PRODUCT_TOKEN

TIMEOUT_S = 10.0
MAX_WAIT_S = 3600.0
"""Between tries. The wait starts at a second, and doubles."""
MAX_TRIES = 84
"""Three days of them."""
MAX_LISTED_CHANGES = 100
MAX_DIFF_CHARS = 2000

_MAX_LIST_LENGTH = 20
_LINGER_S = 8.0
_POLL_S = 0.5

log = logging.getLogger(__name__)


def deliver(db: Database, name: str | None = None, *, now: float | None = None, timeout_s: float = TIMEOUT_S) -> None:
    """Make one try at each event that is due: of all crawls for the service, or of the one that a command runs.

    Like its crawl, only the command follows the proxy variables.
    """
    by_crawl: dict[int, list[WebhookEvent]] = {}
    for event in outbox.due_events(db, now or time.time(), name):
        by_crawl.setdefault(event.crawl_key, []).append(event)

    async def send_all() -> None:
        post = partial(_post, timeout_s=timeout_s, variables=ProxyVariables() if name else None)
        await asyncio.gather(*(_send_in_order(db, events, post) for events in by_crawl.values()))

    if by_crawl:
        asyncio.run(send_all())


def deliver_before_exit(db: Database, name: str, *, hurried: bool = False) -> None:
    """For a command that has run a crawl itself: keep trying for some seconds, and then say what is left."""
    give_up_at = time.monotonic() + (0 if hurried else _LINGER_S)
    # What waits from an earlier run goes too, since no later one may come.
    deliver(db, name, now=math.inf, timeout_s=1.0 if hurried else TIMEOUT_S)
    while outbox.due_events(db, math.inf, name):
        if time.monotonic() >= give_up_at:
            log.warning("the webhook's events are kept, and are sent when this crawl next runs")
            return
        time.sleep(_POLL_S / 5)
        deliver(db, name)


@contextmanager
def delivering(settings: Settings) -> Iterator[None]:
    """Beside a scheduler of the service, in a thread with a connection of its own."""
    done = threading.Event()

    def keep_delivering() -> None:
        while not done.wait(_POLL_S):
            try:
                with open_store(settings) as db:
                    while not done.wait(_POLL_S):
                        deliver(db)
            except NoStore:
                continue
            except Exception as error:
                log.error("webhooks wait: %s", error, exc_info=not isinstance(error, CrawlerError))
                done.wait(TIMEOUT_S)

    threading.Thread(target=keep_delivering, name="webhooks", daemon=True).start()
    try:
        yield
    finally:
        done.set()


async def _send_in_order(
    db: Database, events: list[WebhookEvent], post: Callable[[CrawlOptions, str, bytes], Awaitable[int | str]]
) -> None:
    """Once one has met no answer, the rest wait for their next try without being sent."""
    crawl, silence = crawl_by_key(db, events[0].crawl_key), None
    for event in events:
        if crawl is None or not crawl.options.webhook:
            outbox.remove(db, event)
            continue
        event.status = event.status or msgspec.json.encode(status(db, crawl.name)).decode()
        if not outbox.claim(db, event, event.status, time.time() + 2 * TIMEOUT_S):
            continue
        event_id = f"{crawl.key:x}-{event.event}-{round(event.happened_at * 1000)}"
        answer: int | str = silence or await post(crawl.options, event_id, _body(db, crawl, event))
        if isinstance(answer, int) and 200 <= answer < 300:
            outbox.remove(db, event)
            continue
        silence, cause = (None, Reason.HTTP.of(answer)) if isinstance(answer, int) else (answer, answer)
        if is_over := event.attempts + 1 >= MAX_TRIES:
            outbox.remove(db, event)
        else:
            outbox.postpone(db, event, time.time() + min(MAX_WAIT_S, 2 ** min(event.attempts, 20)))
        fate = "given up" if is_over else "to be tried again"
        log.warning("the webhook of %r did not take the event %r (%s): %s", crawl.name, event.event, cause, fate)


def _body(db: Database, crawl: CrawlRecord, event: WebhookEvent) -> bytes:
    body: dict[str, Any] = {
        "event": event.event,
        "crawl": crawl.name,
        "at": datetime.fromtimestamp(event.happened_at, UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
        "status": msgspec.Raw((event.status or "null").encode()),
    }
    if event.event == "changed":
        from crawler.results.changes import changes_of
        from crawler.store.queries.changes import count_changes, round_started_at
        from crawler.store.queries.source import Source

        then = msgspec.structs.replace(crawl, round=round_started_at(db, crawl, event.round_at))
        body["counts"] = count_changes(db, then)
        changes = map(msgspec.structs.asdict, islice(changes_of(Source(db, then), 0), MAX_LISTED_CHANGES))
        body["changes"] = [
            {key: value[:_MAX_LIST_LENGTH] if isinstance(value, list) else value for key, value in change.items()}
            | {"diff": change["diff"][:MAX_DIFF_CHARS]}
            for change in changes
        ]
    return msgspec.json.encode(body)


def signature(secret: str, event_id: str, timestamp: str, body: bytes) -> str:
    """As the Standard Webhooks scheme has it."""
    digest = hmac.digest(key_of(secret), f"{event_id}.{timestamp}.".encode() + body, "sha256")
    return f"v1,{b64encode(digest).decode()}"


async def _post(
    options: CrawlOptions, event_id: str, body: bytes, timeout_s: float, variables: ProxyVariables | None
) -> int | str:
    """The status, or the fault. A fault's details are dropped, as they may name the URL. No redirect is followed."""
    from crawler.download.curl.fetcher import CurlFetcher
    from crawler.download.fetcher import Failure, Request, Response

    headers = {"Content-Type": "application/json", "User-Agent": f"{PRODUCT_TOKEN}/{__version__}"}
    headers |= {"webhook-id": event_id, "webhook-timestamp": (timestamp := str(int(time.time())))}
    try:
        url = URL(options.webhook)
        if options.webhook_secret:
            headers["webhook-signature"] = signature(options.webhook_secret, event_id, timestamp, body)
    except ValueError:
        return "its URL or secret is not valid"
    if url.username or url.password:
        headers["Authorization"] = "Basic " + b64encode(unquote_to_bytes(f"{url.username}:{url.password}")).decode()
    rules = FetchRules(timeout_s, options.ca_pem, options.allow_network, options.typed_endpoints)
    target = url.origin + url.pathname + url.search
    request = Request(target, tuple(headers.items()), 0, rules, method="POST", body=body, head_only=True)
    if variables and (variable := variables.name_for(target)):
        request.proxy = variables.proxies[variable]
    fetcher = CurlFetcher(capacity=1)
    done: asyncio.Future[Response | Failure] = asyncio.get_running_loop().create_future()
    try:
        fetcher.start(request, lambda: None, done.set_result)
        answer = await done
    finally:
        fetcher.close()
    return answer.fault.value if isinstance(answer, Failure) else answer.status
