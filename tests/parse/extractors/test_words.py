import subprocess
import sys
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crawler.parse.document import Document
from crawler.parse.extractors.words import WordParser
from crawler.parse.text.words import WordSplitter, split_words


def counted(text, **options):
    counts = WordParser(**options).parse(Document("https://example.org/", "utf-8", text=text))
    return {word.decode(): count for word, count in counts.items()}


@pytest.mark.parametrize(
    "text, words",
    [
        ("“Don’t” re-run 'pg_dump' __init__ 404", "don't re run pg_dump init 404"),
        ("Straße STRASSE İzmir ΟΔΟΣ οδος", "strasse strasse izmir οδοσ οδοσ"),
        ("cafe\u0301 CAFÉ ｃａｆé", "café café café"),
        ("हिन्दी भाषा। مُحَمَّد", "हिन्दी भाषा مُحَمَّد"),
        ("می\u200cروم", "می\u200cروم"),
        ("co\u00adoperate a\u200bb Acme™ ❤\ufe0fyou", "cooperate a b acme you"),
        ("서울에서 만나요", "서울에서 만나요"),
        ("コーヒーとｹｰｷ", "コーヒー と ケーキ"),
        ("我们用Python3分析数据。", "我们 用 python3 分析 数据"),
        ("圖書館購買了電腦軟體", "圖書館 購買 了 電腦 軟體"),
        ("𠮷圖書館", "𠮷 圖書館"),
    ],
)
def test_what_a_word_is(text, words):
    assert split_words(text) == words.split()


def test_stop_words_numbers_and_encoded_data_are_not_counted():
    assert counted(f"The 3 owls, 1,000 1_000 ٣ ½ and 2nd owls 的 我們 {'ab' * 33}") == {"owls": 2, "2nd": 1}


def test_a_pile_of_marks_is_cut_short_and_is_no_word():
    text = "owl x" + "\u0301\u0316" * 500_000
    assert len(split_words(text)[1]) == 101
    assert counted(text) == {"owl": 1}


def test_stop_words_can_be_replaced_or_switched_off():
    assert counted("the Über owl’s nest", stop_words=["ÜBER", " Owl's "]) == {"the": 1, "nest": 1}
    assert counted("the owl", stop_words=[]) == {"the": 1, "owl": 1}


def test_a_dictionary_serves_both_scripts_and_only_its_own_crawl():
    own, other = WordSplitter(["雲原生架構"]), WordSplitter(["原生架构"])
    assert own.split("云原生架构，雲原生架構") == ["云原生架构", "雲原生架構"]
    assert other.split("云原生架构") == ["云", "原生架构"]
    assert split_words("云原生架构") == ["云", "原生", "架构"]


def test_a_dictionary_may_hold_any_phrase():
    user_words = ["C++", "卡拉OK", "New York", "new york times", "ข้าว", "", "owl"]
    words = counted("C++ 唱卡拉ok New\nYork, New York Times, newer york กินข้าว owls", user_words=user_words)
    assert words == dict.fromkeys(
        ["c++", "唱", "卡拉ok", "new york", "new york times", "newer", "york", "กิน", "ข้าว", "owls"], 1
    )


TRICKY = [*"aZ9 _'’“—…-.=<\n\u00a0\u00ad\u200c\u200d\u0301\u0307\u0338\u2000İßéЖ²٣Ａ中国圖書ーカก\u0e49한", "don't"]


@settings(max_examples=500)
@given(st.lists(st.sampled_from(TRICKY) | st.characters(), max_size=30).map("".join))
def test_counting_agrees_with_splitting(text):
    words = [word.encode() for word in split_words(text) if any(map(str.isalpha, word))]
    assert WordSplitter().count(text) == Counter(words)


@given(st.text("图书馆圖書館乾隆後頭髮的了𠮷々", max_size=30))
def test_chinese_keeps_every_character_as_written(text):
    assert "".join(split_words(text)) == text


def test_the_chinese_dictionary_is_not_loaded_for_other_text():
    script = "import sys, crawler.parse.text.words as w; w.split_words('“été” кот'); print('rjieba' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"


def test_a_long_text_is_counted_in_pieces_with_the_same_result(monkeypatch):
    text = "The café’s 图书馆每天开放，欢迎读者。 naïve 東京タワー x86 2024\n" * 50
    whole = WordSplitter().count(text)
    monkeypatch.setattr("crawler.parse.text.letters.PIECE_CHARS", 37)
    assert WordSplitter().count(text) == whole


def test_lone_chinese_characters_need_no_dictionary():
    script = (
        "import sys, crawler.parse.text.words as w; print(len(w.split_words('by 李 and 王')), 'rjieba' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["4", "False"]
