"""Our selectors beside parsel's."""

import parsel
import pytest

from crawler.parse.spiders.selector import Selector
from crawler.parse.tree import parse, parse_xml

PAGE = """<html><head><title>Teas</title></head><body>
<div class="card new" id="a" data-n="1">Lead <h2><a href="/a?x=1&amp;y=2">Tea <!-- c -->&amp; <b>milk</b></a></h2>
<p class="Price">$1.50</p><p>龙井 12g</p></div>
<div class="card"><h2><a href="/b" rel="">Assam</a></h2><p class="price">$3</p></div></body></html>"""

CSS = """
    h2; .card; .price; #a p; div > p::text; a::text; a ::text; h2 *::text; ::text; a::attr(href); div ::attr(href);
    div::attr(class); a::attr(rel); p + p; h2 ~ p; p:nth-child(2)::text; title, b; b::text, title::text; A::attr(href);
    p:contains("龙井"); div:not(.new) a; div:has(> .price); [data-n="1"] b; body a; nothing; *::attr(id)
"""
XPATH = """
    //p; .//p/text(); ./h2; ..; @class; string(.); normalize-space(h2); count(.//p); boolean(.//b); //comment();
    .//a/@href; (//p)[last()]; following-sibling::div//a; .//p[re:test(., "\\d+g")]; //*[has-class("card", "new")]/@id
"""


def both():
    return Selector(parse(PAGE)), parsel.Selector(PAGE)


@pytest.mark.parametrize(
    ("kind", "query"),
    [(kind, each.strip()) for kind, all_ in (("css", CSS), ("xpath", XPATH)) for each in all_.split(";")],
)
def test_a_query_gives_what_parsel_gives(kind, query):
    ours, theirs = (
        [getattr(each, kind)(query).getall() for each in (root.css("body"), root.css(".card"), root.css(".card")[1])]
        for root in both()
    )
    assert ours == theirs


@pytest.mark.parametrize(
    "ask",
    [
        lambda root: root.css("p::text").re(r"\d+"),
        lambda root: root.css("p::text").re(r"(\d)\.(\d+)"),
        lambda root: root.css("p").re(r"(x)?\$(?P<extract>\d)"),
        lambda root: root.css("a").re(r'href="(.*?)"'),
        lambda root: root.css("p::text").re_first(r"(\d+)g"),
        lambda root: root.css("p::text").re_first("none", "default"),
        lambda root: root.css("nothing").get(),
        lambda root: root.css("nothing").get(default=""),
        lambda root: root.css("div").attrib,
        lambda root: root.css("nothing").attrib,
        lambda root: root.css("a")[1].attrib,
        lambda root: root.css("p")[1:].css("::text").getall(),
        lambda root: root.css("a::text").css("b").getall(),
        lambda root: [bool(each) for each in root.css("a::attr(rel), b")],
        lambda root: root.xpath("//a[@href=$to]/text()", to="/b").getall(),
    ],
)
def test_an_answer_is_parsels(ask):
    ours, theirs = map(ask, both())
    assert ours == theirs


def test_text_is_what_a_reader_sees():
    assert both()[0].css("h2").text == "Tea & milk\nAssam"


def test_xml_keeps_its_case_its_prefixes_and_its_cdata_and_may_be_broken():
    feed = """<?xml version="1.0" encoding="gbk"?><rss xmlns="urn:a" xmlns:m="urn:m">
    <item><link>/a</link><pubDate><![CDATA[<龙>]]></pubDate><m:n>1</m:n></item>"""
    root = Selector(*parse_xml(feed))
    assert [root.css("link::text").get(), root.css("pubDate::text").get()] == ["/a", "<龙>"]
    assert root.xpath("//item").xpath("m:n/text()").get() == "1"
    assert Selector(*parse_xml("")).css("item") == []
