"""The extractor as a whole, with focus, fields, plug-ins and main text."""

import hashlib
import sys

import msgspec
import pytest

from crawler.errors import UsageError
from crawler.messages import Content, ExtractionConfig
from crawler.parse.extractors.main_text import main_text_finder
from crawler.parse.extractors.pipeline import Extractor
from crawler.parse.items.scraper import check_rules
from crawler.parse.plugins import ParserBase, load_plugins
from crawler.parse.readers import read_document
from crawler.store.queries.words import decode_counts


def page(markup, is_html=True):
    return read_document(
        "https://contact.example.org/", markup.encode(), "text/html; charset=utf-8", "html" if is_html else "text"
    )


def extract(markup, *plugins, **recipe):
    return Extractor(ExtractionConfig(**recipe), plugins).extract(page(markup))


def test_every_part_of_the_content():
    markup = "<title>Owls</title><meta name=robots content=nofollow><p>Owl: a@example.org <a href=/owl>more</a>"
    content = extract(markup, keywords=("OWL",), focus="keywords", fields={"link": "css:a"})
    text = "Owl: a@example.org more"
    assert decode_counts(content.words) == {"owl": 1, "example": 1, "org": 1}
    assert msgspec.msgpack.decode(msgspec.msgpack.encode(content), type=Content) == Content(
        title="Owls",
        text=text,
        digest=hashlib.sha256(text.encode()).digest(),
        links="https://contact.example.org/owl",
        follow=False,
        preferred=["https://contact.example.org/owl"],
        emails=[("a@example.org", text)],
        keywords=[("OWL", 1, text)],
        words=content.words,
        fields={"link": "more"},
    )


@pytest.mark.parametrize("is_html", [True, False])
def test_an_empty_page_gives_nothing_and_no_note(is_html):
    recipe = ExtractionConfig(keywords=("owl",), text="main", focus="contacts", fields={"head": "css:h1"})
    content = Extractor(recipe).extract(page("", is_html))
    assert (content.words, content.keywords, content.fields, content.note) == (b"", [], {"head": None}, "")


# Focus


@pytest.mark.parametrize(
    "href, label, wanted",
    [
        ("/en/Contact-Us.html", "x", True),
        ("/about/", "x", True),
        ("/index.php?page=impressum", "x", True),
        ("/联系我们", "x", True),
        ("/lxwm.htm", "x", True),
        ("/7", "CONTACT", True),
        ("/7", "About Acme", True),
        ("/7", "Über uns", True),
        ("/7", "İletişim", True),
        ("/7", "<b>聯絡</b>我們", True),
        ("/7", "<img alt='Contact us'>", True),
        ("/7", "Products", False),
        ("/7", "Contactless cards", False),
        ("/7", "All about owls", False),
        ("/7", "关于进一步加强图书馆管理工作的通知", False),
        ("/news/first-contact-with-a-comet-is-made", "First contact with a comet is made", False),
        ("mailto:a@example.org", "Contact", False),
    ],
)
def test_focus_on_contacts(href, label, wanted):
    content = extract(f"<a href='{href}'>{label}</a>", focus="contacts")
    assert content.preferred == ([content.links] if wanted else [])


def test_focus_on_keywords_reads_labels_and_urls():
    markup = "<a href=/Dead_Letter-queues>a</a><a href=/2#x>Dead letter</a><a href=/队列>c</a><a href=/dead>letter</a>"
    content = extract(markup, focus="keywords", keywords=("dead letter", "队列", "example"))
    assert content.preferred == content.links.split()[:3]


@pytest.mark.parametrize("focus", [None, "keywords"])
def test_nothing_is_preferred_without_something_to_focus_on(focus):
    assert extract("<a href=/contact>Contact</a>", focus=focus).preferred == []


# Fields

SHOP = "<title>Shop</title><meta name=sku content=A1><h1> Big <b>owl</b><script>x()</script></h1><li>a<li>b"


@pytest.mark.parametrize(
    "rule, value",
    [
        ("css:H1", "Big owl"),
        ("css:h1::text", "Big"),
        ("css:li", "a\nb"),
        ("css:li:last-child, h1 b", "owl\nb"),
        ("css:meta[name=sku]::attr(content)", "A1"),
        ("css:title", "Shop"),
        ("css:script", "x()"),
        ("css:.price", None),
        ("xpath://meta/@content", "A1"),
        ("xpath:(//li)[1]", "a"),
        ("xpath://li[re:test(., '^b')]", "b"),
        ("xpath:string(//b)", "owl"),
        ("xpath:count(//li)", 2),
        ("xpath:count(//li) div 4", 0.5),
        ("xpath:number(//b)", None),
        ("xpath:boolean(//table)", False),
    ],
)
def test_a_rule_makes_a_column(rule, value):
    content = extract(SHOP, fields={"own": rule})
    assert (content.fields, type(content.fields["own"]), content.note) == ({"own": value}, type(value), "")


@pytest.mark.parametrize(
    "markup, rule, value",
    [
        ("<p>$<!-- -->12<!-- -->.99", "css:p::text", "$12.99"),
        ("<i style='display:none'>9<b hidden>8</b></i>", "css:i", "9"),
        ("<table><tr><td>a", "xpath://table/tbody/tr/td", "a"),
        ("<p>a<script>b</script>", "xpath:/", "a"),
        ("<p>$a(", "xpath://p[contains(., '$a(') and (text() or not(node()))]", "$a("),
        ("<dl>" + "<dt>a<dd>b<dd>c" * 6000, "css:dt + dd", "\n".join("b" * 6000)),
    ],
    ids=lambda each: each[:20],
)
def test_rules_on_awkward_markup(markup, rule, value):
    content = extract(markup, fields={"own": rule})
    assert (content.fields, content.note) == ({"own": value}, "")


def test_comments_inside_an_address_make_no_difference():
    content = extract("<span>Email</span><span>bo<!-- -->@<!-- -->example.com</span><span>Phone</span>")
    assert [address for address, _ in content.emails] == ["bo@example.com"]


@pytest.mark.parametrize(
    "rule",
    [
        "h1",
        "css:",
        "css:h1[",
        "css:a::before",
        "css:a:shiny",
        "xpath:",
        "xpath://a[",
        "xpath:nope()",
        "xpath:\x00",
        "xpath://a[nope()]",
        "xpath://a[re:match(., 'a')]",
        "xpath://a[@id = $wanted]",
    ],
)
def test_a_bad_rule_is_named(rule):
    with pytest.raises(UsageError, match="field 'price'"):
        check_rules({"good": "css:h1", "price": rule})


@pytest.mark.parametrize(
    "names, message", [(["Title"], "already has"), ([" "], "cannot be"), (["a\nb"], "cannot be"), (["a", "A"], "two")]
)
def test_a_bad_column_name_is_refused(names, message):
    with pytest.raises(UsageError, match=message):
        check_rules(dict.fromkeys(names, "css:h1"))


# Plug-ins


class Calling(ParserBase):
    name = "own"

    def __init__(self, function):
        self.function = function

    def parse(self, document):
        return self.function(document)


def test_a_plugin_value_travels_as_json():
    assert extract(SHOP, Calling(lambda document: {1: (document.title,)})).fields == {"own": {"1": ["Shop"]}}


@pytest.mark.parametrize(
    "function",
    [
        lambda _: 1 / 0,
        lambda _: sys.exit("stop\ud800\0"),
        lambda document: document.tree,
        lambda _: float("nan"),
        lambda _: 2**70,
        lambda _: "\ud800",
        lambda _: "x" * 2**21,
    ],
)
def test_a_failing_plugin_spoils_only_its_own_field(function):
    content = extract(SHOP, Calling(function), fields={"head": "css:h1"})
    assert content.fields == {"own": None, "head": "Big owl"}
    assert content.note.startswith("own failed: ")
    assert content.words == extract(SHOP).words
    assert msgspec.msgpack.encode(content)


PLUGIN_SOURCE = """
from crawler.parse.plugins import ParserBase

class Nameless(ParserBase):
    def parse(self, document):
        return len(document.text)

class Length(Nameless):
    name = "length"

class Declared(Nameless):
    name = "declared"

class Clashing(Nameless):
    name = "url"

class Unfinished(ParserBase):
    name = "unfinished"
"""


@pytest.fixture
def installed(tmp_path, monkeypatch):
    (tmp_path / "own_parsers.py").write_text(PLUGIN_SOURCE)
    (info := tmp_path / "own_parsers-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: own-parsers\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[rabbit_crawler.parsers]\ndeclared = own_parsers:Declared\n")
    monkeypatch.syspath_prepend(tmp_path)


def test_plugins_come_from_settings_and_entry_points_once_each(installed):
    assert [plugin.name for plugin in load_plugins([])] == ["declared"]
    plugins = load_plugins(["own_parsers:Length", "own_parsers:Declared"])
    assert [plugin.name for plugin in plugins] == ["length", "declared"]
    assert extract("owl", *plugins).fields == {"length": 3, "declared": 3}


@pytest.mark.parametrize(
    "name, message",
    [
        ("own_parsers", "module:Class"),
        ("no_such_module:Length", "No module named 'no_such_module'"),
        ("own_parsers:Missing", "no attribute 'Missing'"),
        ("pathlib:Path", "not a subclass"),
        ("own_parsers:Nameless", "needs a `name`"),
        ("own_parsers:Unfinished", "could not be made"),
        ("own_parsers:Clashing", "already has a column 'url'"),
    ],
)
def test_a_bad_plugin_is_named(installed, name, message):
    with pytest.raises(UsageError, match=message):
        load_plugins([name])


# Main text

STORY = "The walrus rests on the ice, and dives for clams when the tide turns in the evening. "
ARTICLE = (
    "<nav><a href=/>Home</a> <a href=/shop>Giftshop</a></nav><article><h2>Arctic life</h2>"
    f"<p>{STORY * 4}<p>See <a href=/map>the <b>café</b> map</a>. {STORY * 4}</article>"
    "<footer>Giftshop: shop@example.org</footer>"
)


def test_main_text_narrows_words_and_keywords_only():
    content = extract(ARTICLE, text="main", keywords=("walrus", "giftshop"))
    words = decode_counts(content.words)
    assert (words["walrus"], words["café"], "giftshop" in words) == (8, 1, False)
    assert [hit[:2] for hit in content.keywords] == [("walrus", 8)]
    assert "Giftshop" in content.text
    assert content.emails[0][0] == "shop@example.org"


def test_plain_text_is_all_main_text():
    assert main_text_finder()(page("<b>owl", is_html=False)) == "<b>owl"


def test_a_content_rule_says_where_words_are_counted():
    content = extract(ARTICLE, text="main", content="css:footer", keywords=("walrus", "giftshop"))
    assert [hit[:2] for hit in content.keywords] == [("giftshop", 1)]
