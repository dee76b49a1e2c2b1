import pytest

from crawler.parse.extractors.emails import EmailParser
from crawler.parse.readers import read_document

STORY = "The colony grew again, the wardens said. " * 8
SCRIPT = "<script src=a.js></script>"


def read(markup):
    return read_document("http://site.example/", markup.encode(), "text/html; charset=utf-8")


@pytest.mark.parametrize(
    "markup",
    [
        '<div hidden id="S:0">walrus</div>',
        '<table hidden><tbody id="S:1"><tr><td>walrus</table>',
        f"<div style='visibility: hidden'><p>{STORY} walrus</div>{SCRIPT}",
        f"<p>Menu<div hidden><div hidden><p>{STORY} walrus</div></div>{SCRIPT}",
        f"<div style='display:none'>{'海象的数量又增加了，' * 8} walrus</div>{SCRIPT}",
        "<span role=tabpanel hidden>walrus</span>",
        "<div class='tab-pane' style='display:none'>walrus</div>",
        "<button aria-controls=x>More</button><p>a</p><div id=x hidden>walrus</div>",
        """<p onclick="toggle('x')">More</p><div id=x hidden>walrus</div>""",
        "<div id=con_one_1>a</div><div id=con_one_2 style='display:none'>walrus</div>",
        "<ul class='news on'><li>a</ul><ul class=news style='display:none'><li>walrus</ul>",
        f"<h3>Why?</h3> <div style='display:none'>walrus</div>{SCRIPT}",
    ],
)
def test_hidden_text_that_a_reader_gets_to_see(markup):
    assert "walrus" in read(markup).text


@pytest.mark.parametrize(
    "markup",
    [
        f"<div hidden>walrus</div>{SCRIPT}",
        f"<div hidden>{STORY} walrus</div>",
        f"<p>{'Other words. ' * 99}</p><div hidden>{STORY} walrus</div>{SCRIPT}",
        f"<p>{STORY}</p><div hidden>{STORY} walrus</div>{SCRIPT}",
        f"<div hidden class=cookie-notice>{STORY} walrus</div>{SCRIPT}",
        f"<div hidden><a href=a>{STORY}</a> walrus</div>{SCRIPT}",
        f'<div hidden>{{"text": "{STORY} walrus"}}</div>{SCRIPT}',
        "<template hidden>walrus</template><svg style=display:none><text>walrus</text></svg>",
        "<div hidden class=table-note>walrus</div>",
        "<span class=a>jo</span><span class=a style='display:none'>walrus</span>@example.org",
    ],
)
def test_hidden_text_that_stays_out(markup):
    assert "walrus" not in read(markup).text


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ("<a href=a>Home</a><a href=b>Prices</a><button>Go</button>", "Home Prices Go"),
        ("<span><a href=a><b>home</b></a></span><!-- --><img><span><a href=b>prices</a></span>", "home prices"),
        ("当前位置：<a href=a>首页</a><a href=b>新闻</a><a href=c>联系</a>", "当前位置：首页 新闻 联系"),
        ("他住在<a href=a>中国</a><a href=b>北京</a>。", "他住在中国北京。"),
        ("<a id=top />它不同于<a href=a>RT-11</a>", "它不同于RT-11"),
        ("un<a href=a>believ</a>able <a href=b>cat</a>s", "unbelievable cats"),
        ("<a href=/a>wal</a><a href=/a>rus</a><a href=/b>Next</a>", "walrus Next"),
        ("<a href=#>One</a><a href=#>Two</a>", "One Two"),
        ("<a href=a>[1]</a><a href=b>[2]</a> 1<sup>st</sup>", "[1][2] 1st"),
        ("<ruby>图<rt>tú</rt></ruby><ruby>书<rp>(</rp><rt>shū</rt><rp>)</rp></ruby>馆", "图书馆"),
    ],
)
def test_words_side_by_side(markup, text):
    assert read(markup).text == text


@pytest.mark.parametrize(
    "markup",
    [
        *[
            f"Write to jo@example.co<sup>{mark}</sup>."
            for mark in ["1", "m", "1,2", "*", "†", "[3]", "<a href=#n>a</a>"]
        ],
        "Write to jo@example.co¹",
        "Write to jo@example.co<a href=#map>map</a>",
        "Authors: <sup>a</sup>jo@example.co",
        "Write to jo@<a href=/>example.co</a>",
    ],
)
def test_an_address_beside_a_mark_or_a_link(markup):
    assert [address for address, _ in EmailParser().parse(read(markup))] == ["jo@example.co"]
