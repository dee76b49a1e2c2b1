"""Pages as WARC 1.1 (ISO 28500:2017).

The store keeps a body in whatever coding it travelled in, and never its chunks. So each is written unpacked, under a
head that is true of it. The headers that said otherwise are kept under other names.
"""

import base64
import hashlib
import re
import time
import uuid
from collections.abc import Iterable
from http import HTTPStatus
from typing import BinaryIO

from zlib_ng import zlib_ng

from crawler import __version__
from crawler.export.cells import iso_time
from crawler.store.queries.assets import StoredRedirect, stored_assets, stored_redirects
from crawler.store.queries.bodies import StoredPage
from crawler.store.queries.source import Source

_GZIP_LEVEL = 4
_GZIP_WRAPPER = 16 + zlib_ng.MAX_WBITS
_STATUS_LINE = re.compile(r"(?:(HTTP/1\.[01])|\S+) +\d+ *(.*)")
_FRAMING = ("content-encoding", "transfer-encoding", "content-length")


class WarcWriter:
    """Writes a `warcinfo` record, and then responses. Compressed, each record is a gzip member, for seeking."""

    def __init__(self, out: BinaryIO, *, compress: bool, with_requests: bool) -> None:
        self._out, self._compress, self._with_requests = out, compress, with_requests
        about = {"software": f"rabbit-crawler/{__version__}", "format": "WARC File Format 1.1"}
        if with_requests:
            about["description"] = "Requests and redirects are rebuilt from the crawl's records, with few headers"
        self._info_id = self._record(
            "warcinfo", time.time(), {"Content-Type": "application/warc-fields"}, _lines(about)
        )

    def add(self, page: StoredPage) -> None:
        body = page.body()
        self._exchange(page.url, page.fetched_at, _head(page, len(body)), body)

    def add_redirect(self, redirect: StoredRedirect, date: float) -> None:
        head = f"HTTP/1.1 {redirect.status} {HTTPStatus(redirect.status).phrase}\r\n".encode()
        self._exchange(
            redirect.url, date, head + _lines({"Location": redirect.target, "Content-Length": "0"}) + b"\r\n", b""
        )

    def _exchange(self, url: str, date: float, head: bytes, body: bytes) -> None:
        about = {"WARC-Target-URI": url, "WARC-Warcinfo-ID": self._info_id}
        fields = about | {"WARC-Payload-Digest": _digest(body), "Content-Type": "application/http; msgtype=response"}
        response_id = self._record("response", date, fields, head + body)
        if self._with_requests:
            host, _, target = url.partition("://")[2].partition("/")
            fields = about | {"WARC-Concurrent-To": response_id, "Content-Type": "application/http; msgtype=request"}
            self._record("request", date, fields, f"GET /{target} HTTP/1.1\r\nHost: {host}\r\n\r\n".encode())

    def _record(self, kind: str, date: float, fields: dict[str, str], block: bytes) -> str:
        record_id = f"<urn:uuid:{uuid.uuid4()}>"
        fields = {"WARC-Type": kind, "WARC-Record-ID": record_id, "WARC-Date": iso_time(date)} | fields
        fields |= {"WARC-Block-Digest": _digest(block), "Content-Length": str(len(block))}
        record = b"".join([b"WARC/1.1\r\n", _lines(fields), b"\r\n", block, b"\r\n\r\n"])
        self._out.write(zlib_ng.compress(record, _GZIP_LEVEL, wbits=_GZIP_WRAPPER) if self._compress else record)
        return record_id


def write_warc(source: Source, pages: Iterable[StoredPage], out: BinaryIO, *, compress: bool) -> int:
    """Return the number of pages. A crawl that keeps assets gets all that a replay needs, whatever their host."""
    is_archive, count = source.crawl.options.assets, 0
    writer = WarcWriter(out, compress=compress, with_requests=is_archive)
    for page in pages:
        writer.add(page)
        count += 1
    if is_archive:
        for asset in stored_assets(source.of_all_hosts()):
            writer.add(asset)
        for redirect in stored_redirects(source.of_all_hosts()):
            writer.add_redirect(redirect, source.crawl.round_at)
    out.flush()
    return count


def _head(page: StoredPage, body_bytes: int) -> bytes:
    first, *headers = re.split(r"[\r\n]+", page.head)
    # Readers know only HTTP/1's spelling of a response.
    version, phrase = found.groups() if (found := _STATUS_LINE.match(first)) else (None, "")
    lines, has_type = [f"{version or 'HTTP/1.1'} {page.status} {phrase or 'OK'}"], False
    for line in filter(str.strip, headers):
        name, _, value = line.partition(":")
        name = name.rstrip().lower()
        # The type that the page was read by is the last one sent, or a browser's for a rendered page.
        stale_type = name == "content-type" and value.strip() != page.content_type
        has_type |= name == "content-type" and not stale_type
        lines.append(f"X-Crawler-{line}" if name in _FRAMING or stale_type else line)
    if page.content_type and not has_type:
        lines.append(f"Content-Type: {page.content_type}")
    return "\r\n".join([*lines, f"Content-Length: {body_bytes}", "", ""]).encode("latin-1", "replace")


def _lines(fields: dict[str, str]) -> bytes:
    return "".join(f"{name}: {value}\r\n" for name, value in fields.items()).encode()


def _digest(data: bytes) -> str:
    return "sha1:" + base64.b32encode(hashlib.sha1(data, usedforsecurity=False).digest()).decode()
