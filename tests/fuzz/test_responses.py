"""The bytes of a response: its head, its chunks and its content coding."""

import gzip
import zlib
from contextlib import suppress

import brotli
import zstandard
from hypothesis import given
from hypothesis import strategies as st

from crawler.bus.codec import open_page, routing_key, seal, seal_page
from crawler.bus.rules import check_sendable
from crawler.download.curl.receiver import Receiver
from crawler.download.curl.route import Hop, Route
from crawler.download.fetcher import Request
from crawler.download.responses import read_response
from crawler.download.transfer import FetchError
from crawler.messages import CrawlRef, FetchRules, Lease, Report, Task
from crawler.web.compression import Corrupt, TooLarge, peek, unpack
from tests.fuzz.inputs import bounded, damaged, soup

LIMIT = 40
SITE = Hop("a.test", 80, False, ())
ROUTE = Route("http://a.test", SITE, None, SITE, False)
TASK = Task("http://a.test/", LIMIT)
LEASE = Lease(1, CrawlRef("default", 1, 0, 0), SITE.host, [TASK], 0, 0, 1, FetchRules(), LIMIT)
PACKERS = {
    "gzip": lambda data: gzip.compress(data, mtime=0),
    "deflate": zlib.compress,
    "br": brotli.compress,
    "zstd": zstandard.compress,
}

names = st.sampled_from(
    [
        "Content-Length",
        "Transfer-Encoding",
        "Content-Encoding",
        "Content-Type",
        "Location",
        "Set-Cookie",
        "Retry-After",
        "X",
    ]
)
values = st.sampled_from(["chunked", "5", "secret"]) | soup(
    "",
    "5",
    "0",
    "9" * 5000,
    ",",
    " ",
    "chunked",
    "gzip",
    "br",
    "text/html",
    ";charset=",
    "\r",
    "\0",
    "²",
    "http://u:p@a/",
)
fields = st.tuples(
    names, st.sampled_from([": ", ":", " : ", ":\r\n ", ""]), values, st.sampled_from(["\r\n", "\n", "\r\r\n"])
)
heads = st.builds(
    lambda status, lines: f"HTTP/1.1 {status}\r\n{''.join(map(''.join, lines))}\r\n".encode(),
    st.sampled_from(["200 OK", "200", "204", "302 Found", "429", "999", "20"]),
    st.lists(fields, max_size=4),
)
bodies = damaged(st.just(b"5;a=b\r\nheron\r\n1A\r\n" + b"x" * 26 + b"\r\n0\r\nTrailer: 1\r\n\r\n"))


def receive(head, body, step, truncate=False):
    receiver = Receiver(head, ROUTE, Request("", (), LIMIT, FetchRules(), truncate=truncate))
    for at in range(0, len(body), step):
        if not receiver.done:
            receiver.feed(body[at : at + step])
    return receiver.response()


@bounded
@given(heads | st.just(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"), bodies, st.integers(1, 9))
def test_a_response_reads_the_same_however_its_bytes_arrive(head, body, step):
    def result(step):
        with suppress(FetchError):
            return receive(head, body, step).body.take()

    assert result(step) == result(len(body) + 1)
    assert len(result(step) or b"") <= LIMIT


@bounded
@given(heads, bodies, st.booleans())
def test_whatever_is_received_can_travel_and_holds_no_cookie(head, body, truncate):
    with suppress(FetchError):
        outcome, published = read_response(LEASE, TASK, receive(head, body, 100, truncate))
        check_sendable(seal(Report(1, [outcome], [], None)))
        if published:
            page, envelope = published[0], seal_page(*published)
            check_sendable(envelope, routing_key(page, SITE.host))
            assert open_page(envelope) == page
            assert "\nset-cookie:" not in page.head.lower()
            assert "\0" not in page.head + page.content_type


@bounded
@given(st.data(), st.sampled_from(sorted(PACKERS)), st.binary(max_size=20), st.integers(0, 9), st.integers(1, 3))
def test_damaged_codings_keep_to_the_limit_and_agree_with_a_peek(data, coding, word, times, members):
    body = data.draw(damaged(st.just(PACKERS[coding](word * times) * members)))
    start = peek(body, coding, LIMIT)
    assert len(start) <= LIMIT
    with suppress(Corrupt, TooLarge):
        assert unpack(body, coding, LIMIT) == start
