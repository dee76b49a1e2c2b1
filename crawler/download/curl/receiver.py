"""Reads a response as a browser would: its head, its framing and its size. It does no I/O."""

import re

from crawler.download.curl.body import SpooledBody
from crawler.download.curl.route import Route
from crawler.download.fetcher import Request, Response
from crawler.download.transfer import FetchError
from crawler.messages import REDIRECT_STATUSES
from crawler.reasons import Fault

MAX_HEAD_BYTES = 300 * 2**10
"""libcurl's own limit."""

_MAX_CHUNK_LINE_BYTES = 16 * 2**10
_SHORT_REDIRECT_BYTES = 4096
_SHORT_BODY_BYTES = 32 * 2**10
_CONTENT_TYPE = re.compile(rb"\ncontent-type:([^\r]*)")
_STATUS = re.compile(rb"HTTP/\d(?:\.\d)?[ \t]+([1-9]\d\d)", re.IGNORECASE)
_TIDY_HEAD = re.compile(rb"[^\n]*+(?<=\r)\n(?:[!-9;-~]++:[^\n]*+(?<=\r)\n)*+\r\n")
_FRAMING = re.compile(rb"\n(content-length|transfer-encoding):([^\r]*)")
_CHUNK_SIZE = re.compile(rb"[ \t]*([0-9a-fA-F]+)[ \t]*(?:;.*)?")


def status_of(head: bytes) -> int:
    found = _STATUS.match(head)
    if not found:
        raise FetchError(Fault.BAD_RESPONSE, "no status line")
    return int(found[1])


def tidy(head: bytes) -> bytes:
    """End lines with CRLF, join folded ones, trim names, and drop lines that are no header."""
    status_line, *lines = re.sub(rb"\r?\n[ \t]+", b" ", head).split(b"\n")
    fields = (line.rstrip(b"\r").partition(b":") for line in lines)
    kept = [name.rstrip() + colon + value for name, colon, value in fields if name and colon]
    return b"\r\n".join([status_line.rstrip(b"\r"), *kept, b"", b""])


def _has_type(lowered_head: bytes, types: bytes) -> bool:
    declared = _CONTENT_TYPE.findall(lowered_head)
    return re.search(types, declared[-1].strip() if declared else b"") is not None


class Receiver:
    """Takes a head, then the bytes after it. Each step raises `FetchError` if the response is of no use."""

    __slots__ = (
        "_chunks",
        "_left",
        "_max_bytes",
        "_redirects",
        "_truncate",
        "body",
        "done",
        "head",
        "regular",
        "status",
    )

    def __init__(self, head: bytes, route: Route, request: Request) -> None:
        max_bytes, truncate = request.max_bytes, request.truncate
        self.status = status = status_of(head)
        self.regular = True
        """Any HTTP library would see the response end where we do, so the connection can serve again."""
        if not _TIDY_HEAD.fullmatch(head):
            head, self.regular = tidy(head), False
        self.head = head
        self.body = SpooledBody()
        self._max_bytes = max_bytes
        self._truncate = truncate
        self._chunks: Dechunker | None = None
        self._left: int | None = None
        lowered = head.lower()
        # tinyproxy answers a wrong password with 401.
        if route.forwarded and (status == 407 or (status == 401 and b"\nserver: tinyproxy" in lowered)):
            raise route.unreachable(Fault.CONNECT, f"the proxy answered {status}")
        if status in (204, 304) or request.method == "HEAD":
            self._left = 0
        elif request.head_only:
            self._left, self.regular = 0, False
        else:
            self._read_framing(lowered)
            # A short body is read only to keep the connection.
            is_long = self._left is None or self._left > min(max_bytes, _SHORT_BODY_BYTES)
            if request.body_types is not None and is_long and not _has_type(lowered, request.body_types):
                self._left, self._chunks, self.regular = 0, None, False
        self._redirects = status in REDIRECT_STATUSES and b"\nlocation:" in lowered
        if self._redirects:
            # Nobody reads a redirect's body. A short one is waited for only to keep the connection.
            self._truncate = True
            if self._left is None or self._left > _SHORT_REDIRECT_BYTES:
                self._left, self._chunks, self.regular = 0, None, False
        elif self._left is not None and self._left > max_bytes and not truncate:
            raise FetchError(Fault.TOO_LARGE, f"{self._left} bytes announced, and the limit is {max_bytes}")
        self.done = self._left == 0

    def feed(self, data: bytes) -> None:
        if self._left is not None:
            if len(data) > self._left:
                data, self.regular = data[: self._left], False
            self._left -= len(data)
            self.done = not self._left
        elif self._chunks:
            data = self._chunks.feed(data)
            self.done = self._chunks.done
        room = self._max_bytes - self.body.size
        if len(data) > room:
            if not self._truncate:
                raise FetchError(Fault.TOO_LARGE, f"more than {self._max_bytes} bytes")
            data, self.done, self.regular = data[:room], True, False
        try:
            self.body.write(data)
        except OSError as error:
            raise FetchError(Fault.CUT_BODY, f"no room for it in the temporary folder: {error.strerror}") from error

    def response(self, broken_by: str = "") -> Response:
        """Call it when no more bytes will come, with the error that stopped them if there was one."""
        whole = self.done or (self._chunks.saw_last if self._chunks else self._left is None and not broken_by)
        if not whole and not self._redirects:
            raise FetchError(Fault.CUT_BODY, broken_by or f"the connection closed after {self.body.size} bytes")
        return Response(self.status, self.head, self.body)

    def _read_framing(self, lowered_head: bytes) -> None:
        fields = _FRAMING.findall(lowered_head)
        if len(fields) == 1 and fields[0][0] == b"content-length":
            value = fields[0][1].strip()
            if value.isdigit() and len(value) < 20:
                self._left = int(value)
                return
        values = [(name, item.strip()) for name, value in fields for item in value.split(b",")]
        codings = [item for name, item in values if name == b"transfer-encoding"]
        if codings and codings != [b"chunked"]:
            self.regular = False
        if b"chunked" in codings:
            self._chunks = Dechunker()
            return
        lengths = {int(item[:40]) for name, item in values if name == b"content-length" and item.isdigit()}
        if len(lengths) > 1:
            raise FetchError(Fault.BAD_RESPONSE, "Content-Length headers disagree")
        if lengths:
            self._left = lengths.pop()


class Dechunker:
    """Undoes chunking. libcurl can, but then it refuses any `Transfer-Encoding` that browsers ignore."""

    def __init__(self) -> None:
        self.saw_last = False
        self.done = False
        self._data_left = 0
        self._line = b""

    def feed(self, data: bytes) -> bytes:
        parts = []
        at = 0
        while at < len(data) and not self.done:
            if self._data_left:
                parts.append(data[at : at + self._data_left])
                at += len(parts[-1])
                self._data_left -= len(parts[-1])
                continue
            end = data.find(b"\n", at) + 1 or len(data)
            self._line += data[at:end]
            at = end
            if len(self._line) > _MAX_CHUNK_LINE_BYTES:
                raise FetchError(Fault.CUT_BODY, "broken chunking")
            if self._line.endswith(b"\n"):
                self._read_line(self._line.rstrip())
                self._line = b""
        return b"".join(parts)

    def _read_line(self, line: bytes) -> None:
        if self.saw_last:
            self.done = not line
        elif line:
            size = _CHUNK_SIZE.fullmatch(line)
            if not size:
                raise FetchError(Fault.CUT_BODY, "broken chunking")
            self._data_left = int(size[1], 16)
            self.saw_last = not self._data_left
