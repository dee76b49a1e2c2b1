"""What a parser reads: pages, the addresses in them, and sitemaps."""

from contextlib import suppress

import msgspec
from hypothesis import given
from hypothesis import strategies as st

from crawler.messages import MAX_ADDRESS_CHARS, Content, CrawlRef, ExtractionConfig, Listing, ResponseHead
from crawler.parse.extractors.pipeline import Extractor
from crawler.parse.readers import read_document
from crawler.parse.response import read_page
from crawler.parse.text.addresses import address_at, find_addresses
from crawler.web.compression import Corrupt
from crawler.web.sitemaps import read_listing
from crawler.web.urls import normalize
from tests.fuzz.inputs import bounded, damaged, soup

URL = "http://a.test/folder/page"
EXTRACTOR = Extractor(ExtractionConfig(keywords=("heron",), focus="contacts"))
TAGS = [
    "div",
    "p",
    "b",
    "pre",
    "table",
    "td",
    "br",
    "title",
    "script",
    "textarea",
    "svg",
    "html",
    "body",
    "a:b",
    "select",
]

markup = soup(
    *(f"<{slash}{tag}>" for tag in TAGS for slash in ("", "/")),
    *(
        "heron",
        " ",
        "ann@",
        "example.org",
        "&#0;",
        "&#1;",
        "&#xD800;",
        "&#xFFFE;",
        "&amp",
        "\0",
        "\x0b",
        "<!--",
        "-->",
        "<",
        ">",
        '"',
    ),
    *(
        '<a href="',
        '<a href="mailto:',
        "%00",
        "%ff",
        '<base href="',
        "<p hidden>",
        "<![CDATA[",
        "<meta charset=",
        "utf-16",
        "<meta",
    ),
    *(
        '<meta http-equiv=refresh content="0;url=',
        '<script type="application/ld+json">',
        '{"email":"',
        "\\u0000",
        "\\ud800",
        '"}',
        "<x\x01 {y}=1>",
    ),
)
content_types = st.sampled_from(
    [
        "text/html",
        "application/xhtml+xml",
        *(f"text/html; charset={name}" for name in ("gbk", "utf-7", "utf-16", "idna", "hex")),
    ]
)
SITEMAPS = [
    b'<?xml version="1.0"?><urlset xmlns="x"><url><loc>http://a.test/?a&amp;b&#38;c</loc></url><url><loc>/2</loc></url></urlset>',
    b"<!DOCTYPE s [<!ENTITY e 'x'>]><sitemapindex><sitemap><loc><![CDATA[http://a.test/s]]></loc></sitemap></sitemapindex>",
    b'<feed xml:base="/b/"><entry><link rel="alternate" href="1"/></entry><item><guid>http://a.test/</guid></item></feed>',
    b"http://a.test/1\r\nhttps://a.test/2\n",
]


@bounded
@given(markup, content_types, st.sampled_from(["html", "html", "text"]))
def test_any_page_gives_a_finding_that_both_stores_can_hold(text, content_type, kind):
    page = ResponseHead(CrawlRef("default", 1, 0, 0), URL, kind, 200, content_type, "", "", 2**20, 0)
    finding = read_page(page, b"<!doctype html>" + text.encode(), EXTRACTOR)
    assert msgspec.msgpack.decode(msgspec.msgpack.encode(finding), type=type(finding)) == finding
    if isinstance(finding, Content):
        assert not finding.note
        assert all(normalize(link) == link for link in finding.links.split())
        contexts = [cell for row in (*finding.emails, *finding.keywords) for cell in (row[0], row[-1])]
        assert "\0" not in "".join([finding.title, finding.text, *contexts])


@bounded
@given(
    soup(
        "heron",
        " ",
        "&lt;",
        "&amp;amp;",
        "<a href='/x?a&amp;b'>",
        "<br>",
        *(f"<{slash}{tag}>" for tag in ("div", "span", "blockquote", "script") for slash in ("", "/")),
    )
)
def test_deep_nesting_keeps_the_letters_and_the_links(text):
    def read(lead):
        found = read_document(URL, f"<body>{lead}{text}".encode(), "text/html; charset=utf-8")
        return "".join(found.text.split()), found.hrefs

    assert read("<div>" * 600) == read("<font>" * 508) == read("")


@bounded
@given(
    soup(
        "ann",
        "@",
        "@",
        "example",
        ".org",
        ".org",
        ".",
        "..",
        "-",
        "'",
        "’",
        " ",
        "://",
        ":",
        "Next",
        "İ",
        "ẞ",
        "x" * 60,
        "1",
        "%",
    )
)
def test_addresses_are_whole_and_never_overlap(text):
    done = 0
    for span in find_addresses(text):
        assert done <= span.start < span.at < span.end <= len(text)
        assert span.end - span.start <= MAX_ADDRESS_CHARS
        local, domain = address_at(text, span).split("@")
        assert all(local.split("."))
        assert "." in domain and all(domain.split("."))
        done = span.end


@bounded
@given(damaged(st.sampled_from(SITEMAPS)))
def test_a_damaged_sitemap_gives_normal_urls_or_is_refused(data):
    with suppress(Corrupt):
        listing = read_listing(data, URL)
        assert all(normalize(url) == url for url in listing.pages + listing.sitemaps)
        assert msgspec.msgpack.decode(msgspec.msgpack.encode(listing), type=Listing) == listing
        assert "\0" not in listing.note
