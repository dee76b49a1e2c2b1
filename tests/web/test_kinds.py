import gzip
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crawler.web.compression import for_travel
from crawler.web.kinds import kind_of, looks_binary

PAGE = b"\xef\xbb\xbf\n<!DOCTYPE html><title>Hello</title>"
URLSET = b'<?xml version="1.0"?><?xml-stylesheet href="a.xsl"?><!-- <html> --><s:urlset xmlns:s="x"></s:urlset>'
PNG = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"


@pytest.mark.parametrize(
    ("content_type", "body", "kind"),
    [
        ("Text/HTML; charset=gbk", PNG, "html"),
        ("application/xhtml+xml", b"", "html"),
        *[(wrong, PAGE, "html") for wrong in ["", "text/plain", "application/octet-stream", "image/jpeg", "html"]],
        ("", b"<p>Hello", "html"),
        ("", b"<!-- " + b"licence " * 1000, "html"),
        ("", "<html>é".encode("utf-16"), "html"),
        ("text/xml", b'<?xml version="1.0"?><html xmlns="http://www.w3.org/1999/xhtml">', "html"),
        ("", b"Hello", "text"),
        ("text/plain", b"<b> makes text bold", "text"),
        ("text/markdown", "# 新闻".encode("gbk"), "text"),
        ("text/plain", b"http://site.example/\n", "text"),
        ("application/octet-stream", b"http://site.example/\n", "sitemap"),
        *[(any_type, URLSET, "sitemap") for any_type in ["", "text/xml", "text/plain", "application/octet-stream"]],
        ("application/xml", b"<rss version='2.0'>", "sitemap"),
        ("application/atom+xml", b"Warning: <feed>", "sitemap"),
        ("application/gzip", gzip.compress(URLSET, mtime=0), "sitemap"),
        ("application/gzip", gzip.compress(PAGE, mtime=0), "other"),
        ("application/xml", b"<project>", "other"),
        ("application/rdf+xml", b"<rdf:RDF>", "other"),
        ("", b"<svg>", "other"),
        ("text/plain", PNG, "other"),
        ("", b"%PDF-1.7\n", "other"),
        ("text/css", b"p {}", "other"),
        ("application/json", b"{}", "other"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_kinds(content_type, body, kind):
    assert kind_of(content_type, body, "") == kind
    assert kind_of(content_type, *for_travel(body, "", 2**20)) == kind


@pytest.mark.parametrize("data", [PNG, b"%PDF-1.4\n1 0 obj", b"\0\0\0 ftypisom\0\0", random.Random(0).randbytes(2000)])
def test_binary(data):
    assert looks_binary(data)


@pytest.mark.parametrize(
    "data",
    [b"", b"<p>a\0\0\0b", b"a\0b", "新闻 a".encode("utf-16"), "<?xml ".encode("utf-16-be"), "表".encode("iso2022_jp")],
)
def test_not_binary(data):
    assert not looks_binary(data)


@settings(derandomize=True, deadline=None)
@given(st.text(), st.binary(), st.sampled_from(["", "gzip", "deflate", "br", "zstd"]))
def test_every_response_has_a_kind(content_type, body, encoding):
    assert kind_of(content_type, body, encoding) in ("html", "text", "sitemap", "other")
