import html
import json
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawler.parse.text.addresses import address_at, find_addresses
from crawler.web.redaction import MARK, Redactor, fingerprints

ANA = "ana.li@example.org"


def redactor(*values):
    return Redactor(each for value in values or (ANA, "+442079460958") for each in fingerprints(value))


@pytest.mark.parametrize(
    ("before", "written", "after"),
    [
        ("请写给", "Ana.Li@EXAMPLE.org", "。"),
        ("", "ａｎａ．ｌｉ＠ｅｘａｍｐｌｅ．ｏｒｇ", ""),
        ("?a=1&to=%20", "ana.li%40example.org", "&b"),
        ("?next=", "ana.li%2540example.org", ""),
        ("&lt;", "&#97;na.li&commat;example.or&#x67;", "&gt;"),
        ('"hi\\n', "ana.li\\u0040example.org", '"'),
        ("see...", "ana.\u200bli@example.org", ".Next"),
        ("'", ANA, "Phone"),
        ("tel:", "+442079460958", '"'),
        ("call ", "(020) 7946-0958", " 020 7946 0959"),
        ("2026 ", "+44 (0)20 7946 0958", ""),
        ("", "００４４ ２０ ７９４６ ０９５８", ""),
        ("", "020&nbsp;7946&nbsp;0958", ""),
    ],
)
def test_spellings(before, written, after):
    assert redactor().text(before + written + after) == before + MARK + after


@pytest.mark.parametrize(
    "text", ["diana.li@example.org", "x.ana.li@example.org", f"{ANA}.uk", "92079460958", "http://2079460958.test/"]
)
def test_other_values_stay(text):
    assert redactor().text(text) == text


def test_tags_within_a_value_stay():
    markup = f'<p>ana.<a href="mailto:{ANA}">li</a><!-- x -->@<b>example.org</b></p>'
    blanked = f'<p>{MARK}<a href="mailto:{MARK}"></a><!-- x --><b></b></p>'
    assert redactor().text(markup, across_tags=True) == blanked


def test_an_excerpt_that_cuts_a_value():
    one = redactor()
    one.text(f"ask {ANA}")
    assert one.excerpt("li@example.org is a banana, ask ana.l") == f"{MARK} is a banana, ask {MARK}"
    assert one.excerpt("a banana") == "a banana"


pieces = st.sampled_from([*"ab.-_+&' \n中A1@", "@example.org", "@b.co.uk", "ana", "..", ".Next", "Phone"])


@given(st.lists(pieces, max_size=12).map("".join), st.sampled_from([str, html.escape, quote, json.dumps]))
def test_whatever_the_parser_reads_as_an_address_is_recognised(text, escaped):
    for address in {address_at(text, span) for span in find_addresses(text)}:
        assert MARK in redactor(address).text(escaped(text))
        blanked = redactor(address).text(text)
        assert address not in {address_at(blanked, span) for span in find_addresses(blanked)}
