"""A page without what has been forgotten. The same rules serve for one that arrives and one that is stored."""

import hashlib
import html
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from typing import Any, NamedTuple

from msgspec.structs import replace
from w3lib.encoding import html_to_unicode

from crawler.messages import Content, Report, Result, Results, pack_words
from crawler.store.queries.words import decode_counts
from crawler.web.compression import Corrupt, TooLarge, for_travel, unpack
from crawler.web.redaction import MARK, Redactor
from crawler.web.sitemaps import MAX_SITEMAP_BYTES

_WORD = re.compile(r"\w+(?:'\w+)*")
_HTML = "text/html; charset=utf-8"


class PackedBody(NamedTuple):
    """Columns of `bodies`."""

    kind: str
    content_type: str
    encoding: str
    head: str
    body: bytes


class StandIn(NamedTuple):
    """What was read from a body."""

    title: str
    text: str
    links: str

    def markup(self) -> str:
        """A page from which a reparse reads the same."""
        lines = "".join(f"<p>{html.escape(line)}</p>" for line in self.text.split("\n"))
        links = "".join(f'<a href="{html.escape(url)}"></a>' for url in self.links.split())
        return f"<title>{html.escape(self.title)}</title>{lines}{links}"


def redacted_text(redactor: Redactor, text: str, words: bytes, *, fresh: bool) -> tuple[str, bytes, bytes]:
    """Text, digest and words. Call it first for a page. In `fresh` words a parser may have counted our own marks."""
    redactor.start_page()
    blanked = redactor.text(text)
    if gone := " ".join(redactor.pieces + [MARK] * (text.count(MARK) if fresh else 0)):
        gone = unicodedata.normalize("NFKC", gone).casefold().replace("’", "'")
        counts = Counter(decode_counts(words)) - Counter(_WORD.findall(gone))
        words = pack_words({word.encode(): count for word, count in counts.items()})
    return blanked, hashlib.sha256(blanked.encode()).digest(), words


def redacted_body(redactor: Redactor, packed: PackedBody, stand_in: StandIn | None) -> PackedBody:
    """The stand-in takes the place of a body that holds a value and cannot be edited, such as a PDF."""
    is_held = bool(redactor.pieces)
    with suppress(UnicodeError, Corrupt, TooLarge):
        data = unpack(packed.body, packed.encoding, MAX_SITEMAP_BYTES)
        charset = html_to_unicode(packed.content_type, data[:4096])[0]
        source = data.decode(charset, "surrogateescape")
        blanked = redactor.text(source, across_tags=is_held)
        if blanked == source and not is_held:
            return packed
        if blanked != source and "\0" not in source and "%PDF-" not in source[:1024]:
            return _with_body(packed, blanked.encode(charset, "surrogateescape"))
    if stand_in is None or not redactor.pieces:
        return packed
    head = f"HTTP/1.1 200 OK\r\nContent-Type: {_HTML}\r\n\r\n"
    return _with_body(PackedBody("html", _HTML, "", head, b""), redactor.text(stand_in.markup()).encode())


def _with_body(packed: PackedBody, data: bytes) -> PackedBody:
    body, encoding = for_travel(data, "", len(data))
    return packed._replace(body=body, encoding=encoding)


def redact_messages(redactor: Redactor, messages: Iterable[object]) -> None:
    """Change in place what the workers have sent."""
    for message in messages:
        for result in message.results if isinstance(message, Results) else ():
            _redact_result(redactor, result)
        for each in message.outcomes if isinstance(message, Report) else ():
            redactor.start_page()
            each.location, each.robots, each.detail = redactor.data((each.location, each.robots, each.detail))


def _redact_result(redactor: Redactor, result: Result) -> None:
    page, finding, stand_in = result.page, result.finding, None
    if isinstance(finding, Content):
        text, digest, words = redacted_text(redactor, finding.text, finding.words, fresh=True)
        content: Content = redactor.data(replace(finding, text="", digest=b"", words=b""))
        content.text, content.digest, content.words = text, digest, words
        content.links = "\n".join(dict.fromkeys(content.links.split()))
        content.emails = [(email, redactor.excerpt(context)) for email, context in _kept(content.emails)]
        content.keywords = [
            (word, count, redactor.excerpt(context)) for word, count, context in _kept(content.keywords)
        ]
        content.findings = {table: _kept(rows) for table, rows in content.findings.items()}
        result.finding, stand_in = content, StandIn(content.title, text, content.links)
    else:
        redactor.start_page()
        result.finding = redactor.data(finding)
    if result.body:
        before = PackedBody(page.kind, page.content_type, page.encoding, page.head, result.body)
        kind, page.content_type, page.encoding, head, result.body = redacted_body(redactor, before, stand_in)
        page.kind, page.head = kind, redactor.text(head)


def _kept(rows: Iterable[Any]) -> list[Any]:
    """A row whose first value is forgotten goes. Two others may have become one."""
    return list(dict.fromkeys(row for row in rows if row[0] != MARK))
