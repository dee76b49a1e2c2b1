"""One module and one line give a new kind of file."""

import gzip
import sys
from types import SimpleNamespace

import pytest

from crawler.messages import CrawlRef, ExtractionConfig, NoContent, ResponseHead
from crawler.options import CrawlOptions
from crawler.parse.document import Document
from crawler.parse.extractors.pipeline import Extractor
from crawler.parse.readers import reader_for
from crawler.parse.response import read_page
from crawler.web import kinds
from crawler.web.traps import is_media

URL = "https://example.org/a.epub"
ON, OFF = CrawlOptions(sitemaps=True), CrawlOptions()


def read_toy(url, data, content_type):
    return Document(url, "utf-8", text=data[4:].decode(), base=url) if data[4:] else NoContent(detail="empty")


@pytest.fixture
def toy(monkeypatch):
    kind = kinds.FileKind("toy", lambda options: options.sitemaps, rb"\0TOY", r".*\+toy", "epub")
    monkeypatch.setitem(kinds.KINDS, "toy", kind)
    monkeypatch.setitem(sys.modules, "crawler.parse.readers.toy", SimpleNamespace(read=read_toy))


@pytest.mark.parametrize("name", kinds.KINDS)
def test_each_kind_has_a_reader(name):
    assert callable(reader_for(name))


@pytest.mark.parametrize(
    ("content_type", "body", "on", "off"),
    [
        ("text/html", b"\0TOY", "toy", "html"),
        ("application/x+toy", b"words", "toy", "other"),
        ("application/x+toy", b"<html>Sign in", "html", "html"),
        ("text/plain", b"words", "text", "text"),
    ],
)
def test_an_option_switches_a_kind_on(toy, content_type, body, on, off):
    found = [kinds.kind_of(content_type, gzip.compress(body), "gzip", kinds.kinds_switched_on(o)) for o in (ON, OFF)]
    assert found == [on, off]


def test_links_to_it_are_then_no_media(toy):
    assert [is_media(URL, kinds.endings_read(options)) for options in (ON, OFF)] == [False, True]


def test_every_extractor_takes_its_document(toy):
    page = ResponseHead(CrawlRef("c", 1, 0, 0), URL, "toy", 200, "", "", "HTTP/1.1 200 OK", 2**20, 0)
    extractor = Extractor(ExtractionConfig(keywords=("owl",), focus="contacts", fields={"head": "css:h1"}))
    content = read_page(page, b"\0TOYowl jo@example.org", extractor)
    assert (content.emails[0][0], content.keywords[0][:2], content.note) == ("jo@example.org", ("owl", 1), "")
    assert read_page(page, b"\0TOY", extractor) == NoContent(detail="empty")
