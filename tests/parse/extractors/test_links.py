import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crawler.parse.document import Document
from crawler.parse.extractors import links
from crawler.parse.extractors.links import header_forbids_following, links_of
from crawler.parse.readers import read_document
from crawler.web.urls import resolve

SITE = "http://site.example"


def test_links_are_distinct_normal_and_in_page_order():
    hrefs = ["z", "/a#top", "http://[broken", "tel:1", " /a?utm_source=x\n", "//other.example", "é?é"]
    markup = "<base href=/docs/>" + "".join(f'<a href="{href}">x</a>' for href in hrefs)
    document = read_document(SITE + "/", markup.encode("cp1252"), "text/html; charset=latin1")
    assert links_of(document) == [SITE + "/docs/z", SITE + "/a", "http://other.example/", SITE + "/docs/%C3%A9?%E9"]


@settings(derandomize=True, max_examples=2000, deadline=None)
@given(st.lists(st.sampled_from([*"//\\?# \t\0.aaA1_~-é:;", "..", "http:", "https://", "//"]), max_size=8).map("".join))
def test_the_cache_changes_no_link(href):
    for base in (SITE + "/a/b?c/d", SITE + "/a/e", SITE + "/", "https://other.example:8/a/"):
        for encoding in ("utf-8", "cp1252"):
            link = resolve(base, href, encoding)
            assert links_of(Document(base, encoding, hrefs=[href], base=base)) == ([link] if link else [])


def test_a_page_with_too_many_links_says_so(monkeypatch):
    monkeypatch.setattr(links, "MAX_LINK_CHARS", 50)
    document = Document(SITE + "/", "utf-8", hrefs=["a", "b", "c"], base=SITE + "/")
    assert links_of(document) == [SITE + "/a", SITE + "/b"]
    assert "in part" in document.note


@pytest.mark.parametrize(
    ("headers", "forbids"),
    [
        (["X-Robots-Tag: noindex, NoFollow"], True),
        (["x-robots-tag:none"], True),
        (["X-Robots-Tag: Rabbit-Crawler: noindex, nofollow"], True),
        (["X-Robots-Tag: otherbot: noindex", "X-Robots-Tag: nofollow"], True),
        (["X-Robots-Tag: otherbot: noindex, rabbit-crawler: nofollow"], True),
        (["X-Robots-Tag: unavailable_after: Fri, 25 Jun 2010 15:00:00 GMT, nofollow"], True),
        (["X-Robots-Tag: max-snippet: 20, nofollow"], True),
        (["X-Robots-Tag: otherbot: noindex, nofollow"], False),
        (["X-Robots-Tag: noindex, max-image-preview: none"], False),
        (["X-Note: x-robots-tag: nofollow"], False),
        ([], False),
    ],
)
def test_robots_header(headers, forbids):
    assert header_forbids_following("\r\n".join(["HTTP/1.1 200 OK", *headers, ""])) == forbids
