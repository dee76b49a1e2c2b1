"""The tables `articles` and `trends`."""

import random

from crawler.parse.article.minhash import SAME_STORY, bands_of, similarity, sketch_of
from tests.support.news import FOOT, MENU, prose, story
from tests.support.site import linking

SITE = "http://post.example"
WALRUS = "<p>A walrus came to the pier this morning, and then a second walrus came too.</p>"


def crawl(rig, pages, **options):
    rig.web = {SITE + "/": MENU + linking(*pages) + FOOT} | {SITE + path: page for path, page in pages.items()}
    rig.crawl(SITE + "/", **options)
    return {row["url"].removeprefix(SITE): row for row in rig.rows("articles")}


def test_reprints_point_at_the_oldest_and_count_once(rig):
    rows = crawl(
        rig,
        {
            "/a": story("Ice is back", prose(1) + WALRUS + "<p>First printed in the Bay Times.", date="2023-04-01"),
            "/b": story("Ice returns", prose(1) + WALRUS, date="2023-03-02"),
            "/c": story("Walrus leaves", prose(2), date="2023-03-20"),
            "/d": story("Ice returns", prose(1) + WALRUS),
            "/e": story("Undated", prose(3) + WALRUS),
        },
        keywords=["walrus", "narwhal"],
    )
    original = SITE + "/b"
    assert {path: row["near_duplicate_of"] for path, row in rows.items()} == {
        "/a": original, "/b": None, "/c": None, "/d": original, "/e": None,
    }  # fmt: skip
    assert [tuple(row.values()) for row in rig.rows("trends")] == [("walrus", "2023-03", 3, 2), ("walrus", None, 2, 1)]


def test_a_paragraph_on_every_page_of_the_site_is_in_no_article(rig):
    rows = crawl(rig, {f"/{n}": story(f"Day {n}", prose(n) + WALRUS) for n in range(4)}, keywords=["walrus"])
    assert [row["text"].count("they said") for row in rows.values()] == [5] * 4
    assert rig.rows("trends") == []


def test_a_content_rule_needs_no_new_fetch(new_rig):
    rig = new_rig()
    assert crawl(rig, {"/a": story()})["/a"]["text"].startswith("The ")
    rig.fetched.clear()
    assert crawl(rig, {"/a": story()}, content="css:article ~ footer")["/a"]["text"].startswith("Copyright")
    assert rig.fetched == []


def test_a_page_that_cannot_be_read_keeps_all_its_text(new_rig, monkeypatch, caplog):
    monkeypatch.setattr("crawler.parse.article.page.Layout", None)
    assert "they said" in crawl(new_rig(), {"/a": story()})["/a"]["text"]
    assert f"main text of {SITE}/a was not found" in caplog.text


def test_sketches_tell_edits_from_other_texts_in_both_scripts():
    draw = random.Random(1)
    for words in [f"w{n} " for n in range(500)], [chr(0x4E00 + n) for n in range(500)]:
        for _ in range(20):
            text, other = draw.choices(words, k=400), draw.choices(words, k=400)
            first, edited, half = (
                sketch_of("".join(each)) for each in (text, text[20:] + other[:30], text[:200] + other[:200])
            )
            assert similarity(first, edited) >= SAME_STORY > similarity(first, half)
            assert set(bands_of(first)) & set(bands_of(edited))
