"""Finding the images, style sheets and scripts of a page, and the files that a style sheet names."""

import pytest

from crawler.parse.extractors.assets import embedded_in
from crawler.parse.readers import css, read_document
from crawler.web.css import urls_in

SITE = "https://a.example/"


@pytest.mark.parametrize(
    ("markup", "names"),
    [
        ("<img src=a data-src=b srcset='c 1x,d,e 2x, f, g'>", "a b c d,e f g"),
        ("<picture><source srcset='a 100w'></picture><video src=no poster=b><source src=no></video>", "a b"),
        ("<link rel='Alternate StyleSheet' href=a><link rel='shortcut icon' href=b><link rel=next href=no>", "a b"),
        ("<script src=a></script><script>load('no')</script><iframe src=no></iframe><a href=no>", "a"),
        ("<style>@import 'a';</style><body background=b><p style='background: url(c)'>", "a b c"),
        ("<svg><use xlink:href='a#icon'/><use href=#own /><image href=b /></svg>", "a b"),
        ("<base href=/x/><noscript><img src=a></noscript><img src=''><img src=data:,no>", "x/a"),
    ],
)
def test_what_a_page_embeds(markup, names):
    found = embedded_in(read_document(SITE, markup.encode(), "text/html"))
    assert list(found) == [SITE + name for name in names.split()]


@pytest.mark.parametrize(
    ("sheet", "urls"),
    [
        ("a { b: URL( a.png ), url('b).png'), url(\"c d.png\") }", ["a.png", "b).png", "c d.png"]),
        ('@import"a.css"; @import url(b.css) print;', ["a.css", "b.css"]),
        ("/* url(no) */ a { content: 'url(no)'; fill: url(#own); b: myurl(no) } @namespace url(no);", []),
        (r"a { b: url(a\).png), url('\62 .png') }", ["a).png", "b.png"]),
        ("a { b: image-set('a.png' 1x, 'b.png' 2x) }", ["a.png", "b.png"]),
    ],
)
def test_urls_in_css(sheet, urls):
    assert urls_in(sheet) == urls


def test_a_style_sheet_is_read_in_its_own_encoding_and_from_its_own_place():
    sheet = '@charset "gbk"; a { b: url(../图.png) }'.encode("gbk")
    assert css.read(SITE + "css/a.css", sheet, "text/css").assets == SITE + "%E5%9B%BE.png"
