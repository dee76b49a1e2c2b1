import contextlib
import gzip

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crawler.web import sitemaps
from crawler.web.compression import Corrupt, TooLarge
from crawler.web.sitemaps import is_listing, read_listing
from crawler.web.urls import normalize
from tests.support.parts import shared_data

SITE = "http://site.example"


def urlset(*locs):
    return "<urlset>" + "".join(f"<url><loc>{loc}</loc></url>" for loc in locs) + "</urlset>"


def read(text):
    return read_listing(text.encode() if isinstance(text, str) else text, SITE + "/maps/map.xml")


def paths(text):
    return [url.removeprefix(SITE) for url in read(text).pages]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (urlset(f"\n {SITE}/a#x ", f"{SITE}/a", "/b", "", "mailto:a@b.example"), ["/a", "/b"]),
        (urlset("/?a&b=1&amp;c&#38;d&copy=2", "<![CDATA[/?e&f&amp;g]]>"), ["/?a&b=1&c&d&copy=2", "/?e&f&g"]),
        ("<b>Warning</b>: <!-- <feed> -->\n<?xml version='1.0'?>" + urlset("/a") + "<p>0.2 s</p>", ["/a"]),
        ("<URLSET><URL><LOC>/a</LOC></URL><url>/b</url><loc>/c</loc></URLSET>", ["/a", "/b", "/c"]),
        ("<urlset><url><loc>/a</loc><image:image><image:loc>/i</image:loc></image:image></url></urlset>", ["/a"]),
        ("<urlset xmlns:i='sitemap-image/1.1'><url><i:loc>/i</i:loc><loc>/a</loc></url></urlset>", ["/a"]),
        (urlset("/a") + "<meta", ["/a"]),
        ("<urlset><url><loc>/a</loc><t>\x0b1 < 2</t></url><url><loc>/?b&amp;c</loc></url></urlset>", ["/a", "/?b&c"]),
        ("<urlset><url><loc>/a</loc><t>x<br></t></url><url><loc>/b</loc></url></urlset>", ["/a", "/b"]),
        (f"# pages\r{SITE}/a\r\n\n  {SITE}/b c \nnot one", ["/a", "/b%20c"]),
        (urlset(), []),
        ("", []),
        (
            "<rss><channel><link>/home</link><image><url>/logo</url></image>"
            f"<item><guid>{SITE}/1</guid><link>/a</link><enclosure url='/sound'/></item>"
            f"<item><guid>{SITE}/b</guid></item><item><guid isPermaLink='false'>{SITE}/2</guid></item></channel></rss>",
            ["/a", "/b"],
        ),
        ("<rdf:RDF xmlns:rdf='r' xmlns='http://purl.org/rss/1.0/'><item><link>/a</link></item></rdf:RDF>", ["/a"]),
        (
            "<feed xml:base='/blog/'><link rel='self' href='feed'/>"
            "<entry><link href='a?b&amp;c'/><link rel='edit' href='x'/></entry></feed>",
            ["/blog/a?b&c"],
        ),
    ],
)
def test_pages(text, expected):
    assert paths(text) == paths(gzip.compress(text.encode())) == expected


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "gbk"])
def test_encodings(encoding):
    data = (f'<?xml version="1.0" encoding="{encoding}"?>' + urlset("/新")).encode(encoding)
    assert is_listing(data)
    assert paths(data) == ["/%E6%96%B0"]


def test_an_index_lists_sitemaps():
    listing = read("<sitemapindex><sitemap><loc>one.xml</loc><lastmod>2020</lastmod></sitemap></sitemapindex>")
    assert (listing.pages, listing.sitemaps, listing.note) == ([], [SITE + "/maps/one.xml"], "")


def test_a_cut_file_says_so_and_gives_no_half_url():
    listing = read(urlset("/a", "/bcd").partition("cd")[0])
    assert listing.pages == [SITE + "/a"]
    assert "in part" in listing.note


def test_entities_are_neither_loaded_nor_expanded(tmp_path):
    (tmp_path / "file").write_text("secret")
    doctype = f'<!DOCTYPE urlset [<!ENTITY file SYSTEM "{(tmp_path / "file").as_uri()}"><!ENTITY many "hahaha">]>'
    assert paths(doctype + urlset("/&file;", "/&many;", "/a")) == ["/&file;", "/&many;", "/a"]


def test_limits(monkeypatch):
    monkeypatch.setattr(sitemaps, "MAX_LISTED_URLS", 2)
    listing = read(urlset("/a", "/b", "/c"))
    assert len(listing.pages) == 2
    assert "in part" in listing.note
    monkeypatch.setattr(sitemaps, "MAX_SITEMAP_BYTES", 1000)
    for data in (b" " * 1001, gzip.compress(b" " * 1001)):
        with pytest.raises(TooLarge):
            read(data)


@pytest.mark.parametrize("data", [b"<html><p>Not found", b"Not found", gzip.compress(b"<urlset/>" * 9, mtime=0)[:15]])
def test_what_is_no_listing_is_corrupt(data):
    with pytest.raises(Corrupt):
        read(data)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("\ufeff\n<?xml version='1.0'?><!-- a --><urlset>", True),
        (f"{SITE}/some/page\r\n" * 1000, True),
        (f"{SITE}/\nis our site", False),
        (f"{SITE}/ is our site", False),
        ("<!DOCTYPE html><html><urlset>", False),
        ("<feedback>", False),
        ("", False),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_is_listing(text, expected):
    assert is_listing(text.encode()) == expected


MARKUP = b"<urlset> <url> </url> <loc> </loc> <feed> <entry> <link <item> href='/a' > & &#0; &#xD800; <![CDATA[ <!-- /a"


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.sampled_from([b" ", b"<urlset>", *MARKUP.split()]) | st.binary(max_size=4), max_size=30))
def test_any_bytes_give_normal_urls_or_our_errors(pieces):
    with contextlib.suppress(Corrupt):
        assert all(normalize(url) == url for url in read(b"".join(pieces)).pages)


@pytest.mark.parametrize(
    ("name", "pages", "children"),
    [
        ("atom.xml", 2, 0),
        ("sitemap-images.xml", 1, 0),
        ("sitemap-news.xml", 2, 0),
        ("sitemap-with-bom.txt", 2, 0),
        ("sitemap.badns.xml", 2, 0),
        ("sitemap.index.xml", 0, 15),
        ("sitemap.ns.xml", 2, 0),
        ("sitemap.txt", 2, 0),
        ("sitemap.txt.gz", 5, 0),
        ("xmlSitemap.gz", 5, 0),
    ],
)
def test_public_files(name, pages, children):
    data = (shared_data("sitemaps") / name).read_bytes()
    listing = read(data)
    assert is_listing(data)
    assert (len(listing.pages), len(listing.sitemaps), listing.note) == (pages, children, "")
