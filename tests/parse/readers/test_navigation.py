import pytest

from crawler.messages import CrawlRef, ExtractionConfig, ResponseHead
from crawler.parse.extractors.pipeline import Extractor
from crawler.parse.response import read_page

SITE = "http://site.example"
EXTRACTOR = Extractor(ExtractionConfig())


def read(markup, *headers):
    head = "\r\n".join(["HTTP/1.1 200 OK", *headers, ""])
    page = ResponseHead(CrawlRef("c", 1, 0, 0), SITE + "/", "html", 200, "text/html", "", head, 2**20, 0)
    content = read_page(page, markup.encode(), EXTRACTOR)
    return content.links.replace(SITE, "").split(), content.moves_to and content.moves_to.removeprefix(SITE)


@pytest.mark.parametrize(
    ("markup", "links", "move"),
    [
        ('<script>window.location.href = "/a";</script>', ["/a"], "/a"),
        ("<script>top.location='a'</script>", ["/a"], "/a"),
        (r'<script>document.location.replace("\/a")</script>', ["/a"], "/a"),
        ("""<script>setTimeout("location.href='/a'", 3000)</script>""", ["/a"], "/a"),
        ("<script><!--\nif (zh) location='/cn/'; else location='/en/'\n//--></script>", ["/cn/", "/en/"], "/en/"),
        ("<script>function go() { location='/a' }</script><body onload='go()'>", ["/a"], "/a"),
        ("""<body onload="location.assign('/a')">""", ["/a"], "/a"),
        ("<script>function go() { location='/a' }</script><b onclick='go()'>", ["/a"], None),
        ("<script>b.onclick = () => location = '/a'</script>", ["/a"], None),
        ("<script>window.open('/a', 'ad')</script>", ["/a"], None),
        ("<script>location='/a'</script><p>" + "A long page. " * 50, ["/a"], None),
        ("""<p onclick="location.href='/a'"><a href="JavaScript:window.open(%27/b%27)">""", ["/a", "/b"], None),
        ("<noscript><meta http-equiv=refresh content='0;/a'></noscript>", ["/a"], None),
        ("<meta http-equiv=refresh content='0;/'>", ["/"], None),
        (
            "<link rel='Next' href=/a><link rel=alternate hreflang=de href=/b><link rel=alternate href=/c>",
            ["/a", "/b"],
            None,
        ),
    ],
)
def test_plain_navigation(markup, links, move):
    assert read(markup) == (links, move)


@pytest.mark.parametrize(
    "script",
    [
        'location.href = "/item/" + id',
        "location.href = `/item/${id}`",
        'var location = "Paris"; shop.location = "Leeds"; geolocation = "on"',
        'if (location.href == "/a") load("/b")',
        '// location = "/old"\n/* window.open("/older") */',
        'xhr.open("GET", "/api"); location.hash = "top"',
        'location = "/in-a-library";' + " " * 10_000,
    ],
)
def test_no_other_string_is_guessed_at(script):
    assert read(f"<script>{script}</script><script type=text/template>location='/a'</script>") == ([], None)


@pytest.mark.parametrize(
    ("select", "links"),
    [
        ('onchange="location = this.value"', ["/a.html", "/1/2", "/b"]),
        ('onchange="window.open(this.options[this.selectedIndex].value)"', ["/a.html", "/1/2", "/b"]),
        ("""onchange="location.href='/c?v=' + this.value\"""", ["/c?v=0", "/c?v=a.html", "/c?v=1/2", "/c?v=/b"]),
        ("""name=menu onchange="MM_jumpMenu('parent', this, 0)\"""", ["/a.html", "/b"]),
        ("id=friends", ["/a.html", "/b"]),
        ("name=size", []),
    ],
)
def test_drop_down_menus(select, links):
    options = "".join(f'<option value="{value}">x' for value in ["", "0", "a.html", "1/2", "/b"])
    assert read(f"<select {select}>{options}</select>")[0] == links


def test_headers():
    link = 'Link: </a,b>; title="x, y"; rel="prev next", </font>; rel=preload, </de>; rel=alternate; hreflang=de'
    assert read("<base href=/x/>", link, "link: <c>;rel=next", "Refresh: 0; url=d") == (
        ["/d", "/a,b", "/de", "/c"],
        "/d",
    )
