import gzip

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import etree

from crawler.parse import tree as markup_module
from crawler.parse.extractors.links import links_of
from crawler.parse.readers import read_document
from crawler.parse.text.visible import visible_text
from crawler.parse.tree import Text
from crawler.web.urls import normalize
from tests.support.parts import shared_data

URL = "http://site.example/a/b"
CHINESE = "本图书馆每天上午八点开放，欢迎各位读者前来借阅图书和查找资料。"


def read(markup, content_type="text/html"):
    return read_document(URL, markup.encode() if isinstance(markup, str) else markup, content_type)


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ("<title>t</title><style>p{}</style><p>a<script>1<2</script>b<!-- c --><template>d</template>", "ab"),
        ("<h1> One\n two </h1><div><div><p>th<b>r</b>ee<br><br>four</div></div>five", "One two\nthree\nfour\nfive"),
        ("<table><tr><th>a<td>b<tr><td>c</table><ul><li>d<li>e</ul>", "a b\nc\nd\ne"),
        ("<button>a</button><button>b</button><select><option>c<option>d</select>", "a b\nc\nd"),
        ("a\nb<pre>c  <b>d</b>\n\n e</pre>f\ng", "a b\nc d\ne\nf g"),
        ("a&nbsp; \u3000b&#13;c&shy;d\0\x01e&#xD800;<p>&nbsp;</p>f", "a b cde\ufffd\nf"),
        ("a<p hidden>b</p><i style='color:red; DISPLAY : none'>c</i><i style='visibility:hidden'>d</i>e", "ae"),
        ("<p style='border:none;overflow:hidden'>a<p hidden=until-found>b<dialog>c</dialog>", "a\nb"),
        ("<body style='display:none'>a<embed hidden>b", "ab"),
        ("<noscript>a</noscript><iframe>b</iframe><video>c</video><svg><title>d</title></svg>", "a"),
        ("<div><template shadowrootmode=open>a</template></div>", "a"),
        ("<title>t</title><main>a</main><my-part>b</my-part>", "a\nb"),
        ("<p>a</p></body>b</html><p>c", "a\nb\nc"),
        ("a</br>b</BR>c", "a\nb\nc"),
        ("<a href=x><h3>a</h3>b</a>c<span><p>d</p></span>e", "a\nbc\nd\ne"),
        ("<table><caption>a</caption><tr><td><p>b</p>c<td>d<tr hidden><td>e</table>f", "a\nb\nc d\nf"),
        ("<ol start=3><li>a<ul><li>b</ul></ol><blockquote>c</blockquote>", "a\nb\nc"),
        ("<pre>a<br>b<div>c</div>d<script>e</script></pre><textarea>f\ng</textarea>", "a\nb\nc\nd\nf\ng"),
        ("a<dialog open>b</dialog>c<form>d</form>e", "a\nb\nc\nd\ne"),
        ("<my-card><template shadowrootmode=open>a<p>b</p>c</template></my-card>d", "a\nb\ncd"),
        ("<b><template shadowrootmode=open></template></b><svg><template shadowrootmode=open>a</svg>b", "b"),
        ("", ""),
        ("a<META", "a"),
        ("<!-- nothing -->", ""),
    ],
)
def test_text_is_what_a_reader_sees(markup, text):
    document = read(markup)
    assert (document.text, document.note) == (text, "")


@pytest.mark.parametrize(
    ("data", "content_type", "text"),
    [
        ("<p>圖書館€".encode("gb18030"), "text/html; charset=gb2312", "圖書館€"),
        ("<p>Crème".encode("utf-8-sig"), "text/html; charset=iso-8859-1", "Crème"),
        ("<p>Crème".encode("utf-16"), "text/html; charset=utf-8", "Crème"),
        ("<meta charset=koi8-r><p>Да".encode("cp1251"), "text/html; charset=windows-1251", "Да"),
        ("<meta charset=koi8-r><p>Да".encode("koi8-r"), "text/html; charset=nonsense", "Да"),
        ("<meta charset=gbk><p>新闻".encode(), "text/html; charset=utf-8", "新闻"),
        (f"<p>{CHINESE}".encode("gbk"), "", CHINESE),
        (b"<p>\x93a\x94", "text/html; charset=latin1", "“a”"),
        (b"<p>a\xffb\xe6<b>\xc3\xa9", "text/html; charset=utf-8", "a\ufffdb\ufffdé"),
    ],
)
def test_encodings(data, content_type, text):
    assert read(data, content_type).text == text


def test_invalid_utf8_never_reaches_the_tree():
    document = read(b"<title>\xff</title><a href='\xed\xa0\x80' \xc3=1><b\xff>\xf0\x9f", "text/html; charset=utf-8")
    assert document.title == "\ufffd"
    assert set(document.hrefs[0]) == {"\ufffd"}
    assert "\ufffd" in etree.tostring(document.tree, encoding="unicode")


def test_xhtml():
    document = read(
        '<?xml version="1.0" encoding="ISO-8859-1"?><html xmlns="http://www.w3.org/1999/xhtml"><head><title/>'
        '<script src="s"/></head><body><p>Größe <![CDATA[1 < 2 & 3]]></p><a href="x"/></body></html>'.encode("latin-1"),
        "application/xhtml+xml",
    )
    assert (document.title, document.text, document.hrefs) == ("", "Größe 1 < 2 & 3", ["x"])


def test_plain_text_keeps_its_lines_and_has_no_markup():
    document = read_document(URL, " a  <a href=b>\r\n\r\n新\0闻\rc".encode("utf-16"), "text/plain", "text")
    assert (document.text, document.tree, links_of(document)) == ("a <a href=b>\n新闻\nc", None, [])


def test_the_title_is_the_first_outside_svg():
    assert read("<svg><title>icon</title></svg><title> A\n &amp; B </title><title>C</title>").title == "A & B"


def test_hrefs():
    document = read(
        "<link href=css><a name=top></a><a href=a></a><a href=a></a><img src=png><map><area href=b></map>"
        "<iframe src=c></iframe><template><a href=inert></a></template><!-- <a href=old> -->"
        "<p hidden><a href='mailto:x@y.example'></a></html><A HREF='?e&copy=1&amp;f'>"
    )
    assert document.hrefs == ["a", "b", "c", "mailto:x@y.example", "?e&copy=1&f"]
    assert read("<frameset><frame src=d><frame src=e></frameset>").hrefs == ["d", "e"]


@pytest.mark.parametrize(
    ("content", "hrefs"),
    [
        *[(content, ["/n"]) for content in ["0; URL=/n", "1.5,url = '/n'x", "0;/n", " 0 url=&quot;/n"]],
        *[(content, []) for content in ["30", "30; ", "0; url=", "", "soon"]],
    ],
)
def test_meta_refresh(content, hrefs):
    assert read(f'<meta http-equiv=Refresh content="{content}">').hrefs == hrefs


@pytest.mark.parametrize(
    ("markup", "base"),
    [
        ("<base target=_top><base href=docs/><base href=/late/>", "http://site.example/a/docs/"),
        ("<base href='javascript:;'>", URL),
        ("<base href='http://[broken'>", URL),
    ],
)
def test_base(markup, base):
    assert read(markup).base == base


@pytest.mark.parametrize(
    ("name", "content", "nofollow"),
    [
        ("ROBOTS", "index,NOFOLLOW", True),
        ("robots", "noindex nofollow", True),
        ("robots", "none", True),
        ("rabbit-crawler", "nofollow", True),
        ("robots", "noindex, max-image-preview: none", False),
        ("googlebot", "nofollow", False),
    ],
)
def test_robots_meta_tag(name, content, nofollow):
    assert read(f'<meta name="{name}" content="{content}"><meta name=robots content=all>').nofollow == nofollow


@pytest.mark.parametrize("depth", [250, 507, 508, 509, 510, 511, 512, 600, 20_000])
@pytest.mark.parametrize(("tag", "separator"), [("font", " "), ("div", "\n"), ("my-row", " ")])
def test_deep_markup_keeps_its_text_and_links(depth, tag, separator):
    middle = "<a href='/in?a&amp;amp;'>1&lt;2</a><script>a<b</script><i hidden>c</i>"
    document = read(f"<{tag}>row " * depth + middle + f"</{tag}>" * depth + "<p>end<a href=/after>")
    assert document.text == separator.join(["row"] * depth) + " 1<2\nend"
    assert document.hrefs == ["/in?a&amp;", "/after"]
    assert document.note.startswith("nested too deeply") == (depth >= 509)
    assert document.root.select_one("body p").text == "end"


@pytest.mark.parametrize(
    "strain",
    ["<div>" * 300_000 + "<li></li>" * 300_000, "<p>" + "<b><i><u><s><tt><em>" * 3 + "<p>x" * 3_000_000],
    ids=["quadratic", "copied formatting"],
)
def test_markup_that_strains_the_parser_is_read_in_part_and_says_so(strain, monkeypatch):
    monkeypatch.setattr(markup_module, "MAX_TREE_CPU_S", 0.05)
    document = read(f"<a href=first>start</a>{strain}<a href=last>")
    assert (document.text[:5], document.hrefs) == ("start", ["first"])
    assert "in part" in document.note


def test_a_long_page_of_many_tags_is_read_whole():
    document = read("<table>" + "<tr><td>a</td><td>b</td></tr>" * 20_000 + "</table><a href=last>")
    assert (document.text, document.hrefs, document.note) == ("\n".join(["a b"] * 20_000), ["last"], "")


def test_a_tag_with_endless_attributes_is_read():
    document = read("<a href=a " + " ".join(f"n{n}" for n in range(200_000)) + ">one</a> <a href=b>two")
    assert (document.text, document.hrefs, document.note) == ("one two", ["a", "b"], "")


def test_the_text_of_a_subtree_leaves_the_tree_as_it_was():
    root = read("a<section>b<p>c<o:p hidden style=display:none>d</o:p></p></section>e").root
    before = root.html
    assert visible_text(root.find("section")) == "b\nc"
    assert root.html == before
    assert "<o:p" in before


@settings(derandomize=True, max_examples=300, deadline=None)
@given(
    st.lists(
        st.sampled_from(
            [*["<b>", "</b>", "<i\thidden>", "<img>", "<br>", "<!--c-->", "x", "\xa0", "&shy;", "<sup>"], " ", "\n"]
        )
    )
)
def test_the_text_of_an_element_is_that_of_a_page_with_nothing_else(pieces):
    document = read("<body><a href=a>" + "".join(pieces))
    assert visible_text(document.root.find("a")) == document.text


def test_plug_ins_get_the_whole_page_as_an_lxml_tree():
    tree = read("<ul><li hidden>a<li>b<!-- -->c</ul><my-card><template shadowrootmode=open><li>d").tree
    assert tree.xpath("//li/text()") == ["a", "bc", "d"]


def seen(node):
    """The rules for the tags of `LAYOUT`, one node at a time."""
    if isinstance(node, Text):
        return node.data if node.parent.closest("pre") else node.data.replace("\n", " ")
    if node.tag in ("script", "video") or node.attr("hidden") is not None:
        return ""
    edge = " " if node.tag in ("td", "button") else "" if node.tag in ("a", "b", "span") else "\n"
    return edge + "".join(map(seen, node)) + edge


LAYOUT = "a b span div p h1 ul ol li blockquote table caption tr td pre br hr button form video"
PIECES = [f"<{slash}{tag}>" for tag in LAYOUT.split() for slash in ("", "/")]
PIECES += ["<span hidden>", "<p hidden>", "<td hidden>", "<script>s</script>", *["x", "y z", " ", "\n", "\xa0"] * 6]


@settings(derandomize=True, max_examples=1500, deadline=None)
@given(st.lists(st.sampled_from(PIECES), min_size=5, max_size=30))
def test_the_text_is_that_of_a_plain_walk(pieces):
    document = read("<body>" + "".join(pieces))
    lines = (" ".join(line.split()) for line in seen(document.root.find("body")).split("\n"))
    assert document.text == "\n".join(filter(None, lines))


MARKUP = (
    b"<a <p <pre> </pre> <base <meta <svg> <title> </title> <template> <script> </html> <body> <table> <{x} <a&b "
    b"href= hidden style=display:none http-equiv=refresh content=0; ' &#0; &#1; &#xD800; <!-- <![CDATA[ <?x "
    b"\0 \xff\xfe ? # //"
)


@settings(derandomize=True, max_examples=500, deadline=None)
@given(
    st.lists(st.sampled_from([b" ", b" ", b">", *MARKUP.split()]) | st.binary(max_size=4), max_size=40),
    st.sampled_from(["", "application/xhtml+xml", "a/b; charset=utf-8", "a/b; charset=utf-16", "a/b; charset=hz"]),
    st.booleans(),
    st.sampled_from([b"", b"<b>" * 2100]),
)
def test_any_bytes_give_clean_text_and_normal_links(pieces, content_type, is_html, deep):
    document = read_document(URL, deep + b"".join(pieces), content_type, "html" if is_html else "text")
    assert b"\0" not in (document.title + document.text).encode()
    assert all(line and line == " ".join(line.split()) for line in document.text.splitlines())
    assert all(normalize(link) == link for link in links_of(document))


def test_real_pages_are_read_whole():
    pages = sorted((shared_data("news-pages") / "html").glob("*.html.gz"))
    assert pages
    for page in pages:
        document = read(gzip.decompress(page.read_bytes()))
        assert document.text and links_of(document) and not document.note, page.name
