"""The optional part of a request, which only a spider gives, and the key that a request is known by.

A plain GET's key is its URL. Any other request's is its URL with a tag, as in `https://example.org/stock#POST-1f…`.
No normalised URL has a fragment, so the frontier, leases and reports carry keys wherever they carry URLs.
"""

import hashlib
import re

from msgspec import Struct
from msgspec.structs import replace

MAX_META_BYTES = 32 * 2**10
"""Of `meta` as JSON, with the headers. They travel with the page, in one AMQP frame."""
MAX_BODY_BYTES = 2**20
MAX_ECHOED_BODY_BYTES = 8 * 2**10
"""A longer body is sent, but not shown to the callback."""

OWN_HEADERS = frozenset(
    {"host", "content-length", "transfer-encoding", "connection", "accept-encoding", "expect", "upgrade", "te"}
    | {"keep-alive", "proxy-authorization", "proxy-connection"}
)
"""The downloader writes these itself."""

_METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS")
_is_header_name = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII).fullmatch
_breaks_header = re.compile(r"[\0-\x08\n-\x1f\x7f]").search
_JOINED_WITH = {"user-agent": " ", "cookie": "; "}
_TAG = re.compile(r"#[A-Z]+-[0-9a-f]{24}\Z")
_BODY_HEADERS = frozenset({"content-type", "content-encoding", "content-language", "content-location"})
_HARMLESS_HEADERS = _BODY_HEADERS | {"accept", "accept-language", "cache-control", "dnt", "referer", "user-agent"}

Headers = tuple[tuple[str, str], ...]


class RequestDetails(Struct, frozen=True, omit_defaults=True, gc=False):
    """How a spider wants a URL asked for, and what is to be done with the answer. It names code and holds none."""

    method: str = "GET"
    body: bytes = b""
    headers: Headers = ()
    callback: str = ""
    """A method of the spider; empty for its default one."""
    meta: bytes = b""
    """A JSON object, or nothing."""
    errback: str = ""
    statuses: tuple[int, ...] = ()
    """Besides 2xx, those whose responses go to the callback."""
    repeat: bool = False
    """The callback and `meta` are part of the key."""
    link_text: str = ""
    redirected_from: tuple[str, ...] = ()
    """The first URL asked for, if redirects led here."""
    depth: int = 0
    """Filled in by the scheduler, on the way to the callback."""
    idle: bool = False
    """The same: since the crawl's last reparse no page has asked for this, so its callback is not called."""

    @property
    def purpose(self) -> bytes:
        """Two requests that differ in this would give different records from one response."""
        return hashlib.sha256(self.callback.encode() + b"\0" + self.meta).digest()[:12]

    def same_purpose(self, other: "RequestDetails") -> bool:
        return self.callback == other.callback and self.meta == other.meta and self.idle == other.idle

    @property
    def size(self) -> int:
        """In bytes, but for the body."""
        return len(self.meta) + sum(len(name) + len(value.encode()) + 8 for name, value in self.headers)


PLAIN = RequestDetails()
"""What a seed of a spider's crawl is."""


def checked(details: RequestDetails) -> RequestDetails:
    """Raise a ValueError that says what is wrong, if it could not travel or be sent."""
    if details.method not in _METHODS:
        raise ValueError(f"the method {details.method[:20]!r} is not one of {', '.join(_METHODS)}")
    if details.body and details.method == "HEAD":
        raise ValueError("a HEAD request has no body")
    if len(details.body) > MAX_BODY_BYTES:
        raise ValueError(f"a request's body is over {MAX_BODY_BYTES // 2**20} MiB")
    if details.size > MAX_META_BYTES:
        raise ValueError(f"a request's meta and headers are over {MAX_META_BYTES // 2**10} KiB")
    if len(details.statuses) > 500 or not all(100 <= status < 600 for status in details.statuses):
        raise ValueError("statuses must be HTTP statuses")
    if max(map(len, (details.callback, details.errback, details.link_text))) > 500 or "\0" in details.callback:
        raise ValueError("a callback's name is too long")
    for name, value in details.headers:
        if not _is_header_name(name) or _breaks_header(value):
            raise ValueError(f"the header {name[:40]!r} has a character that no header may hold")
        if name.lower() in OWN_HEADERS:
            raise ValueError(f"the header {name} is the crawler's own to write")
    return details


def key_of(url: str, details: RequestDetails) -> str:
    if details.method == "GET" and not details.body and not details.repeat:
        return url
    digest = hashlib.sha256((details.purpose if details.repeat else bytes(12)) + details.body)
    return f"{url}#{details.method}-{digest.hexdigest()[:24]}"


def url_of(key: str) -> str:
    return _TAG.sub("", key) if "#" in key else key


def redirected_key(key: str, target: str, status: int) -> str:
    """The tag stays, since the page that a form leads to may differ with what was posted."""
    if (tag := _TAG.search(key)) is None:
        return target
    method, _, digest = tag[0][1:].partition("-")
    return f"{target}#{_method_after(method, status)}-{digest}"


def redirected(details: RequestDetails, url: str, status: int, *, same_origin: bool) -> RequestDetails:
    """What is asked of a redirect's target, by the Fetch standard. Headers that may be secrets stay at their origin."""
    method, body, headers = _method_after(details.method, status), details.body, details.headers
    if method != details.method:
        body, headers = b"", tuple(each for each in headers if each[0].lower() not in _BODY_HEADERS)
    if not same_origin:
        headers = tuple(each for each in headers if each[0].lower() in _HARMLESS_HEADERS)
    first = details.redirected_from or (url,)
    return replace(details, method=method, body=body, headers=headers, redirected_from=first)


def merged_headers(ours: Headers, details: RequestDetails) -> Headers:
    """The spider's replace ours, but the crawler still names itself, and keeps the site's cookies."""
    if not details.headers:
        return ours
    given = {name.lower() for name, _ in details.headers}
    joined = {name.lower(): value for name, value in ours if name.lower() in _JOINED_WITH}
    theirs = (
        (name, f"{value}{_JOINED_WITH[name.lower()]}{joined[name.lower()]}" if name.lower() in joined else value)
        for name, value in details.headers
    )
    return (*(each for each in ours if each[0].lower() not in given), *theirs)


def echoed(details: RequestDetails) -> RequestDetails:
    """As it travels with its page."""
    return details if len(details.body) <= MAX_ECHOED_BODY_BYTES else replace(details, body=b"")


def _method_after(method: str, status: int) -> str:
    return "GET" if (status in (301, 302) and method == "POST") or (status == 303 and method != "HEAD") else method
