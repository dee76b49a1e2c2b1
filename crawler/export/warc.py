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
from typing import BinaryIO

from zlib_ng import zlib_ng

from crawler import __version__
from crawler.export.cells import iso_time
from crawler.store.queries.bodies import StoredPage

_GZIP_LEVEL = 4
_GZIP_WRAPPER = 16 + zlib_ng.MAX_WBITS
_STATUS_LINE = re.compile(r"(?:(HTTP/1\.[01])|\S+) +\d+ *(.*)")
_FRAMING = ("content-encoding", "transfer-encoding", "content-length")


def write_warc(pages: Iterable[StoredPage], out: BinaryIO, *, compress: bool) -> int:
    """Return the number of pages. Compressed, each record is a gzip member, so that readers can seek to it."""

    def write(kind: str, date: float, fields: dict[str, str], block: bytes) -> str:
        record_id = f"<urn:uuid:{uuid.uuid4()}>"
        fields = {"WARC-Type": kind, "WARC-Record-ID": record_id, "WARC-Date": iso_time(date)} | fields
        fields |= {"WARC-Block-Digest": _digest(block), "Content-Length": str(len(block))}
        record = b"".join([b"WARC/1.1\r\n", _lines(fields), b"\r\n", block, b"\r\n\r\n"])
        out.write(zlib_ng.compress(record, _GZIP_LEVEL, wbits=_GZIP_WRAPPER) if compress else record)
        return record_id

    about = {"software": f"rabbit-crawler/{__version__}", "format": "WARC File Format 1.1"}
    info_id = write("warcinfo", time.time(), {"Content-Type": "application/warc-fields"}, _lines(about))
    count = 0
    for page in pages:
        body = page.body()
        fields = {
            "WARC-Target-URI": page.url,
            "WARC-Warcinfo-ID": info_id,
            "WARC-Payload-Digest": _digest(body),
            "Content-Type": "application/http; msgtype=response",
        }
        write("response", page.fetched_at, fields, _head(page, len(body)) + body)
        count += 1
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
