from types import SimpleNamespace

from crawler.download.fetcher import Response
from crawler.download.responses import MAX_KEPT_HEAD_CHARS, read_response
from crawler.messages import CrawlRef, FetchRules, Lease, Task

TASK = Task("http://example.org/", 1000)
LEASE = Lease(1, CrawlRef("", 0, 0, 0), "example.org", [TASK], 0, 0, 1, FetchRules(), 1000)


def read(status, *lines):
    head = "\r\n".join([f"HTTP/1.1 {status} X", *lines, "", ""]).encode("latin-1")
    outcome, (page, _) = read_response(LEASE, TASK, Response(status, head, SimpleNamespace(take=lambda: b"<p>x")))
    return outcome, page


def test_cookies_and_logins_go_to_the_scheduler_and_not_to_listeners():
    outcome, page = read(302, "SET-COOKIE: id=s3cret", "Location: http://me:s3cret@example.org/\xe9", "Server: x")
    assert (outcome.set_cookies, outcome.location) == (("id=s3cret",), b"http://me:s3cret@example.org/\xe9")
    assert "s3cret" not in page.head
    assert "Server: x" in page.head


def test_an_ordinary_page_sets_cookies_too():
    assert read(200, "Set-Cookie: visitor=1")[0].set_cookies == ("visitor=1",)


def test_a_huge_head_keeps_the_lines_that_say_how_to_read_the_page():
    _, page = read(200, "Content-Security-Policy: " + "a" * 100_000, "X-Robots-Tag: nofollow")
    assert len(page.head) <= MAX_KEPT_HEAD_CHARS
    assert "X-Robots-Tag: nofollow" in page.head
