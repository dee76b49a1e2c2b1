import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawler.errors import UsageError
from crawler.inputs.options import parse_options
from crawler.messages import ExtractionConfig
from crawler.options import CrawlOptions
from crawler.parse.extractors.pipeline import Extractor
from crawler.parse.items import gathering
from crawler.parse.items.fields import text_of
from crawler.parse.items.scraper import check_rules
from crawler.parse.readers import read_document
from crawler.parse.text.visible import visible_text
from crawler.parse.tree import parse

URL = "https://shop.example/tea/"
CARDS = """<html lang="de"><h1>Tees</h1>
<div class=card data-id=1><h2><a href="sencha#top">Sen<b>cha</b></a></h2><b class=price>1.200 €</b>
  <i>grün</i><i>lose</i><time datetime="2026-03-04">gestern</time></div>
<div class=card data-id=2><h2><a href="//cdn.example/x">Assam</a></h2></div>
<div class=card data-id=3><h2>Oolong</h2><b class=price>auf Anfrage</b><time>03/04/2026</time></div>"""


def scraped(body, item, *fields, kind="html", head=""):
    config = ExtractionConfig(item=item, fields=parse_options({"field": fields}).get("fields", {}))
    return Extractor(config).extract(read_document(URL, body.encode(), "charset=utf-8", kind), head)


def rows(*words, **more):
    return [json.loads(fields) for _, fields in scraped(*words, **more).findings.get("items", [])]


def column(body, item, field, **more):
    return [value for row in rows(body, item, field, **more) for value in row.values()]


@pytest.mark.parametrize(
    ("field", "values"),
    [
        ("x=css:h2", ["Sencha", "Assam", "Oolong"]),
        ("x=css:i", ["grün\nlose", None, None]),
        ("x:list=css:i", [["grün", "lose"], None, None]),
        ("x:number=css:.price", [1200, None, None]),
        ("x:number=css:::attr(data-id)", [1, 2, 3]),
        ("x=css:.card::attr(data-id)", ["1", "2", "3"]),
        ("x:url=css:a::attr(href)", [URL + "sencha#top", "https://cdn.example/x", None]),
        ("x:url=css:h2", [URL + "sencha#top", "https://cdn.example/x", None]),
        ("x:date=css:time", ["2026-03-04", None, "2026-04-03"]),
        ("x=xpath://b[@class='price']", ["1.200 €", None, "auf Anfrage"]),
        ("x=xpath:count(//i)", [2, 0, 0]),
        ("x:text=xpath:count(.//i)", ["2", "0", "0"]),
        ("x=xpath:concat(@data-id, ', //')", ["1, //", "2, //", "3, //"]),
        ("x=xpath:/html//h1", ["Tees"] * 3),
    ],
)
def test_a_field_is_read_inside_its_own_item(field, values):
    assert column(CARDS, "css:.card", field) == values


def test_text_that_is_not_of_its_type_is_named():
    content = scraped(CARDS, "css:.card", "price:number=css:.price")
    assert content.findings["problems"] == [("the field 'price' matched text that is no number", "auf Anfrage")]
    assert "auf Anfrage" in content.note


def test_the_language_may_come_from_a_header():
    head = "HTTP/1.1 200 OK\r\nContent-Language: de-DE\r\n\r\n"
    assert column("<p>1.200", "css:p", "x:number=css:p", head=head) == [1200]


def test_typed_fields_without_an_item_rule_are_columns_of_the_page():
    content = scraped(CARDS, "", "price:number=css:.price", "names:list=css:h2")
    assert content.fields == {"price": 1200, "names": ["Sencha", "Assam", "Oolong"]}
    assert not content.findings


def test_an_item_with_no_fields_is_kept_whole():
    assert rows(CARDS, "css:i") == [{"text": "grün"}, {"text": "lose"}]
    assert rows('[{"a": 1}, {"b": [2]}]', "json:@", kind="json") == [{"a": 1}, {"b": [2]}]


TEAS = '{"teas": [{"name": "龙井", "cost": "4.50", "tags": ["a", 1], "ok": false}, {"name": "Assam", "cost": 0}]}'


@pytest.mark.parametrize(
    ("body", "kind"),
    [
        (TEAS, "json"),
        ("\ufeff" + TEAS, "json"),
        (TEAS, "html"),
        (f"callback_1({TEAS});", "text"),
        (f")]}}',\n{TEAS}", "json"),
        (f'<script type="application/json" id="__NEXT_DATA__">{TEAS}</script>', "html"),
        (f"<script>var a = {{b: 1}}; window.__STATE__ = {TEAS};go()</script>", "html"),
        (f"<script>start({TEAS})</script>", "html"),
        (f"<script>x = JSON.parse({json.dumps(TEAS)})</script>", "html"),
        (f"<script>x = JSON.parse('{TEAS}')</script>", "html"),
    ],
)
def test_json_wherever_it_is(body, kind):
    fields = "name=json:name", "cost:number=json:cost", "tags=json:tags", "ok=json:ok"
    assert rows(body, "json:teas", *fields, kind=kind) == [
        {"name": "龙井", "cost": 4.5, "tags": ["a", 1], "ok": False},
        {"name": "Assam", "cost": 0, "tags": None, "ok": None},
    ]


def ld(value):
    return f'<script type="application/ld+json">{json.dumps(value)}</script>'


A, B = ({"@type": "Product", "name": name, "offers": {"price": "1.200"}} for name in "AB")
SITE = {"@type": "WebSite", "name": "Shop"}


@pytest.mark.parametrize("body", [ld(SITE) + ld(A) + ld(B), ld([A, SITE, B]), ld({"@graph": [SITE, A]}) + ld(B)])
def test_json_ld_in_each_of_its_shapes(body):
    body = "<html lang=de>" + body
    assert column(body, """json:[?"@type"=='Product']""", "x=json:name") == ["A", "B"]
    assert column(body, "json:offers", "x:number=json:price") == [1.2, 1.2]


def test_markup_and_json_inside_each_other():
    assert column("""<p data-x='{"n": 1}'><p data-x='{"n": 2}'>""", "css:p::attr(data-x)", "x=json:n") == [1, 2]
    assert column(f"<p>{ld(A)}</p><p>{ld(B)}</p><p>", "css:p", "x=json:name") == ["A", "B", None]
    assert column('{"cards": ["<b>1</b>", "<i>2</i>"]}', "json:cards", "x=css:b", kind="json") == ["1", None]
    assert column('{"n": 1}\n{"n": NaN}\n', "json:@", "x=json:n", kind="json") == [1, None]


def test_a_function_that_meets_a_missing_value_leaves_a_gap():
    assert column(TEAS, "json:teas", "x=json:length(tags)", kind="json") == [2, None]


def test_a_page_that_gives_too_much_says_so(monkeypatch):
    monkeypatch.setattr(gathering, "MAX_SCRAPED_BYTES", 1000)
    content = scraped("<p>x" * 100, "css:p")
    assert 0 < len(content.findings["items"]) < 100 and "the rest is left out" in content.note


@pytest.mark.parametrize(
    ("item", "field", "words"),
    [
        (".card", "a=css:b", "must start with css:, xpath: or json:"),
        ("css:>>", "a=css:b", "--item: the rule"),
        ("json:a[", "a=css:b", "is not valid"),
        ("css:p", "a=json:lenght(b)", "unknown function 'lenght'"),
        ("css:p", "a:nubmer=css:b", "did you mean 'number'"),
        ("css:p", "a:int=css:b", "did you mean 'number'"),
        ("", "title=css:b", "already has a column"),
    ],
)
def test_mistakes_are_refused(item, field, words):
    with pytest.raises(UsageError, match=words):
        check_rules(parse_options({"field": field})["fields"], item)


def test_a_name_given_again_replaces_its_rule_and_its_type():
    first = CrawlOptions().changed(parse_options({"fields": {"price:number": "css:b", "og:title": "css:i"}}))
    assert first.changed(parse_options({"field": "price=css:u"})).fields == {"price": "css:u", "og:title": "css:i"}


def test_half_an_emoji_does_not_cost_the_item():
    assert column('[{"a": "tea \\ud83c"}]', "json:@", "x=json:a", kind="json") == ["tea ?"]


@given(st.sampled_from(["b", "p", "li", "h1"]), st.text(" a龙\t\n\xa0\xad\u3000\u200b\x01\u2028", max_size=8))
def test_the_short_way_to_a_leafs_text_gives_the_same(tag, text):
    (element,) = parse(f"<{tag}>{text}</{tag}>").iter_elements(tag)
    assert text_of(element) == visible_text(element)
