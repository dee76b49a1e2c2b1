import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crawler.parse.document import Document
from crawler.parse.extractors.keywords import KeywordParser
from crawler.parse.text.visible import plain_text


def hits(keywords, text):
    return KeywordParser(keywords).parse(Document("https://example.org/", "utf-8", text=plain_text(text)))


def counts(keywords, text):
    return {keyword: count for keyword, count, _ in hits(keywords, text)}


@pytest.mark.parametrize(
    "keyword, text, count",
    [
        ("Cat", "cat CAT cat's cat-flap cats bobcat cat9 cat_food", 4),
        ("cat", "用cat命令", 1),
        ("dead  letter", "Dead\nletter, dead\u00a0\u3000letter, dead, letter", 2),
        ("队列", "消息队列和队列a", 2),
        ("ข้าว", "กินข้าวแล้ว", 1),
        ("서울", "서울에서", 1),
        ("кот", "Кот, котлета", 1),
        ("कम", "कम कमी", 1),
        ("straße", "STRASSE", 1),
        ("café", "CAFE\u0301 cafe cafés", 1),
        ("cafe", "cafe\u0301", 0),
        ("istanbul", "İSTANBUL", 1),
        ("don't", "Don’t", 1),
        ("abc", "ＡＢＣ", 1),
        ("acme", "Acme™", 1),
        ("C++", "C++, c++11, abc++, C", 2),
        (".NET", ".net, .network", 1),
        ("a.*", "a.* abc", 1),
        ("哈哈", "哈哈哈", 1),
        ("no no", "no no no no", 2),
        (" ", "a b", 0),
    ],
)
def test_what_counts_as_a_hit(keyword, text, count):
    assert counts([keyword], text).get(keyword, 0) == count


def test_keywords_may_overlap_and_each_spelling_is_reported():
    keywords = ["new york", "York", "york", "york", "york times"]
    assert hits(keywords, "New York Times") == [(word, 1, "New York Times") for word in dict.fromkeys(keywords)]


@pytest.mark.parametrize("lead", ["word ", "Größe ", "e\u0301te\u0301 ", "ß e\u0301 ", "ﬃ\u200e ", "消息"])
def test_context_is_the_first_hit_as_written(lead):
    ((_, count, context),) = hits(["walrus"], lead * 200 + " one WALRUS two " + "x " * 200 + "walrus")
    assert count == 2
    assert "one WALRUS two" in context
    assert 40 <= context.index("WALRUS") <= 60


STRETCHES = st.text("abA 中+\n", max_size=12) | st.integers(0, 25).map(lambda length: "中 " * length)


@settings(derandomize=True, max_examples=500, deadline=None)
@given(st.lists(st.text("ab 中+", min_size=1, max_size=4), max_size=6), st.lists(STRETCHES, max_size=10).map("".join))
def test_counts_agree_with_a_regex_for_each_keyword(keywords, text):
    def count(keyword):
        phrase = " ".join(keyword.split())
        pattern = "(?<![ab])" * (phrase[0] in "ab") + re.escape(phrase) + "(?![ab])" * (phrase[-1] in "ab")
        return len(re.findall(pattern, " ".join(text.lower().split())))

    assert counts(keywords, text) == {word: count(word) for word in keywords if word.strip() and count(word)}


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.text("ab +", min_size=1, max_size=5), max_size=4), st.lists(STRETCHES, max_size=10).map("".join))
def test_a_long_list_finds_what_a_short_one_does(keywords, text):
    assert hits(keywords, text) == hits([*keywords, *(f"x{number}" for number in range(501))], text)


def test_a_long_text_is_searched_in_pieces_with_the_same_result(monkeypatch):
    document = Document("http://a.example/", "utf-8", text="A new york cat 猫猫猫 in New York, category a b. " * 40)
    parser = KeywordParser(["new york", "cat", "猫猫", "a b"])
    whole = parser.parse(document)
    for module in ("letters", "phrases"):
        monkeypatch.setattr(f"crawler.parse.text.{module}.PIECE_CHARS", 23)
    assert parser.parse(document) == whole and len(whole) == 4
