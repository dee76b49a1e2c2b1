"""A response, as news for the scheduler and as a page for everyone else."""

import hashlib
import re
import time

from crawler.download.fetcher import Response
from crawler.messages import MAX_MESSAGE_BYTES, REDIRECT_STATUSES, Lease, Outcome, ResponseHead, Task
from crawler.reasons import Fault
from crawler.request import echoed
from crawler.web.compression import Corrupt, TooLarge, for_travel, peek
from crawler.web.kinds import DOCUMENT_PASSED_OVER, KINDS, is_document, kind_of
from crawler.web.sitemaps import MAX_SITEMAP_BYTES

MAX_KEPT_HEAD_CHARS = 16_000
"""A page's headers travel in one AMQP frame, which holds 128 KiB, and may grow sixfold as JSON.
A spider's page keeps a third, to leave room for its request."""

_MAX_COOKIE_CHARS = 4096
_MAX_COOKIES_CHARS = 16_384
_DOCUMENT_SNIFF_BYTES = 2**16
_MAX_LOCATION_CHARS = 16_384
_NEEDED = re.compile(
    r"\n(content-type|content-encoding|location|retry-after|set-cookie|cf-mitigated|x-amzn-waf-action):"
    r"[ \t]*([^\r\n]*)"
)
_PRIVATE = re.compile(r"\r\n(?:set-cookie2?|cookie|(?:proxy-)?(?:authorization|authentication-info)):[^\r\n]*", re.I)
_CREDENTIALS = re.compile(r"(?<=://)[^/\s@]*@")


def read_response(lease: Lease, task: Task, response: Response) -> tuple[Outcome, tuple[ResponseHead, bytes] | None]:
    head, status = response.head.decode("latin-1"), response.status
    lowered = response.head.lower().decode("latin-1")
    fields: dict[str, list[str]] = {}
    for match in _NEEDED.finditer(lowered):
        fields.setdefault(match[1], []).append(head[match.start(2) : match.end(2)].rstrip(" \t"))
    outcome = _outcome(task, status, fields)
    outcome.only_status = task.expects == "status"
    if challenge := fields.get("cf-mitigated") or fields.get("x-amzn-waf-action"):
        outcome.fault, outcome.detail = Fault.BLOCKED, f"a {challenge[0][:20].lower()}, with status {status}"
    if challenge or outcome.only_status:
        return outcome, None
    request = task.request
    succeeded = 200 <= status < 300 or (request is not None and status >= 400 and status in request.statuses)
    if request and request.method == "HEAD":
        fields.pop("content-encoding", None)
    content_type = fields["content-type"][-1][:1000].replace("\0", "") if "content-type" in fields else ""
    try:
        body, encoding = for_travel(response.body.take(), ",".join(fields.get("content-encoding", ())), task.max_bytes)
        kind = "robots" if task.expects == "robots" else kind_of(content_type, body, encoding, lease.kinds)
        if len(body) > (MAX_MESSAGE_BYTES if kind != "html" else lease.max_page_bytes + 2**16):
            raise TooLarge("it is too large for a message")
    except (TooLarge, Corrupt) as error:
        if succeeded:
            fault = Fault.TOO_LARGE if isinstance(error, TooLarge) else Fault.BAD_RESPONSE
            return Outcome(task.url, status, fault=fault, detail=str(error)), None
        return outcome, None
    if succeeded and task.stored_digest and task.stored_digest == hashlib.sha256(body).digest():
        outcome.unchanged = True
        return outcome, None
    if succeeded and kind == "robots":
        outcome.robots = peek(body, encoding, task.max_bytes)
    if request and succeeded and kind in ("other", "css", "asset"):
        kind = "data"
    outcome.parsing = succeeded and kind in KINDS
    if succeeded and kind == "other" and is_document(peek(body, encoding, _DOCUMENT_SNIFF_BYTES) if encoding else body):
        outcome.detail = DOCUMENT_PASSED_OVER
    max_bytes = MAX_SITEMAP_BYTES if kind == "sitemap" else lease.max_page_bytes
    head = _public(head, lowered, MAX_KEPT_HEAD_CHARS // 3 if request else MAX_KEPT_HEAD_CHARS)
    page = ResponseHead(lease.crawl, task.url, kind, status, content_type, encoding, head, max_bytes, time.time())
    if request:
        page.request = echoed(request)
    return outcome, (page, body)


def _outcome(task: Task, status: int, fields: dict[str, list[str]]) -> Outcome:
    outcome = Outcome(task.url, status)
    redirects = status in REDIRECT_STATUSES
    if redirects and "location" in fields:
        outcome.location = fields["location"][0][:_MAX_LOCATION_CHARS].encode("latin-1")
    if "retry-after" in fields:
        outcome.retry_after = fields["retry-after"][0][:100]
    if "set-cookie" in fields:
        room, kept = _MAX_COOKIES_CHARS, []
        for cookie in fields["set-cookie"]:
            if len(cookie) <= min(room, _MAX_COOKIE_CHARS):
                kept.append(cookie)
                room -= len(cookie)
        outcome.set_cookies = tuple(kept)
    return outcome


def _public(head: str, lowered: str, room: int) -> str:
    if "cookie" in lowered or "auth" in lowered:
        head = _PRIVATE.sub("", head)
    if "@" in head:
        head = _CREDENTIALS.sub("", head)
    if len(head) > room:
        # The longest lines go, such as a security policy; the short ones say how to read the page.
        lines = head.split("\r\n")
        kept = {
            index
            for index in sorted(range(len(lines)), key=lambda i: len(lines[i]))
            if (room := room - len(lines[index]) - 2) >= 0
        }
        head = "\r\n".join(
            line if index else line[:100] for index, line in enumerate(lines) if index in kept or not index
        )
    return head.replace("\0", "")
