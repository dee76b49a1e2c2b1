import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crawler.errors import UsageError
from crawler.operations.maintenance import stored
from crawler.operations.results import search
from crawler.operations.results.terms import respell, snippet
from crawler.store.queries import search as index
from crawler.store.queries.crawls import get_crawl
from tests.support.command import FLAT_OUT

A = "http://a.example/"
PAGES = {
    "letter": "<title>Queues</title><p>A Dead\n<b>letter</b> queue at the Café, in der Straße. Run pg_dump.",
    "apart": "<p>The letter said that the category is dead, or not.",
    "simplified": "<p>北京大学的图书馆很大，用Python写的。",
    "traditional": "<p>這座圖書館的開放時間很長。",
    "broken": "<p>看地图。书馆在东边",
    "korean": "<p>도서관에서 만나요",
    "titled": "<title>Narwhal</title>",
    "long": "<p>" + "filler words " * 12_000 + "late phrase " + "x" * 3000,
}


@pytest.fixture
def library(rig):
    rig.web = {A + name: html for name, html in PAGES.items()}
    return rig.crawl(*rig.web)


def marked(pieces):
    return "".join(f"[{piece.text}]" if piece.matched else piece.text for piece in pieces)


def test_what_a_query_finds(library):
    expected = {
        "dead LETTER": "apart letter",
        '"dead letter"': "letter",
        "“dead letter” queues": "letter",
        '"letter dead': "",
        '"queues a dead"': "",
        "cat": "",
        "cafe STRASSE": "letter",
        "pg_dump": "letter",
        "dump": "letter",
        "narwhal": "titled",
        "OR NOT": "apart",
        '"late phrase"': "long",
        '"phrase late"': "",
        "x" * 900: "",
        "图书馆": "simplified traditional",
        "圖書館": "simplified traditional",
        "学的图": "simplified",
        "馆": "broken simplified traditional",
        "ｐｙｔｈｏｎ": "simplified",
        "用python写": "simplified",
        "图书馆开放时间": "traditional",
        '"图书馆开放时间"': "",
        "도서관": "korean",
        "*": "",
        "": "",
    }
    found = {query: " ".join(sorted(url.removeprefix(A) for url in library.found(query))) for query in expected}
    assert found == expected


def test_no_query_is_an_error(library):
    syntax = [
        '"',
        "'",
        "*",
        "^",
        "-",
        "(",
        ":",
        "\\",
        "%",
        "?",
        "&",
        "!",
        " ",
        "NEAR",
        "title",
        "dead",
        "图",
        "\0",
        "\ud800",
    ]

    @settings(max_examples=150)
    @given(st.lists(st.sampled_from(syntax) | st.text(max_size=3)).map("".join))
    def check(query):
        found = search.search(library.db, "default", query)
        assert found.total == len(found.results)

    check()
    with pytest.raises(UsageError, match="at most 1,000 characters"):
        library.found("a " * 501)


@settings(max_examples=25)
@given(st.text("图圖书馆乾隆的。 aé1ガ", min_size=1, max_size=30), st.data())
def test_any_run_of_chinese_in_a_page_is_found_and_marked(new_rig, around, data):
    run = data.draw(st.text("图圖书館乾隆的", min_size=1, max_size=5))
    at, rig = data.draw(st.integers(0, len(around))), new_rig()
    rig.web = {A: f"<p>{around[:at]}{run}{around[at:]}"}
    (result,) = search.search(rig.crawl(A).db, "default", run).results
    assert any(respell(run) in respell(piece.text) for piece in result.snippet if piece.matched)


@given(st.text(), st.text())
def test_a_text_is_respelled_piece_by_piece(first, second):
    assert respell(first + second) == respell(first) + respell(second)


def test_a_snippet_is_where_the_words_meet_and_as_the_page_wrote_them():
    text = "Elk. " + "Maß filler " * 900 + "\nan ELK in the Straße, <b>cafe\u0301</b> 圖書館 elks " + "more " * 90
    shown = marked(snippet(text, ["elk", "strasse", "café", "书馆"]))
    assert "an [ELK] in the [Straße], <b>[cafe\u0301]</b> 圖[書館] elks" in shown
    assert shown.startswith(("…Maß", "…filler"))
    assert shown.endswith("more…")
    assert marked(snippet("No hit", ["elk"])) == "No hit"


def test_ranking_paging_and_copies(rig, monkeypatch):
    filler = "one two three four five six"
    rig.web = {f"{A}other{number}": f"<p>{filler} {number}" for number in range(9)}
    rig.web |= {
        f"{A}once": f"<p>elk {filler}",
        f"{A}often": f"<p>elk elk elk {filler}",
        f"{A}often-copy": f"<p>elk elk elk {filler}",
    }
    rig.crawl(*rig.web).found("elk")
    rig.web[f"{A}title"] = f"<title>Elk</title><p>{filler}"
    ranked = [f"{A}title", f"{A}often", f"{A}once"]
    assert rig.crawl(f"{A}title").found("elk") == ranked
    assert rig.found("elk", limit=1, offset=1) == ranked[1:2]
    assert rig.found("elk", limit=10**30, offset=10**30) == []
    monkeypatch.setattr(index, "MAX_RANKED", 1)
    found = search.search(rig.db, "default", "elk")
    assert (found.total, len(found.results), found.results[0].url) == (3, 2, ranked[0])


def test_the_index_follows_the_pages(rig):
    rig.web = {f"{A}{number}": f"<p>elk n{number % 3}" for number in range(4)}
    db = rig.crawl(*rig.web).db
    rig.crawl(f"{A}1", name="other")
    ids = dict(db.rows("SELECT url, id FROM urls WHERE crawl_id = ?", get_crawl(db, "default").id))
    late = db.row("SELECT * FROM pages WHERE url_id = ?", ids[f"{A}1"])
    with db.transaction():
        db.run("DELETE FROM pages WHERE url_id = ?", late[0])
    assert sorted(rig.found("elk")) == [f"{A}0", f"{A}2"]
    with db.transaction():
        # A low id that is committed late, a title that a new fetch changed, and an original that is gone.
        db.run(f"INSERT INTO pages VALUES ({', '.join('?' * len(late))})", *late)
        db.run("UPDATE pages SET title = 'Yak', fetched_at = fetched_at + 9 WHERE url_id = ?", ids[f"{A}2"])
        db.run("DELETE FROM pages WHERE url_id = ?", ids[f"{A}0"])
    assert (sorted(rig.found("elk")), rig.found("yak")) == ([f"{A}1", f"{A}2", f"{A}3"], [f"{A}2"])
    stored.start_reparse(db, rig.settings, "default", {})
    rig.work()
    assert (rig.found("yak"), search.search(db, "default", "elk").total) == ([], 3)
    assert rig.found("elk", "other") == [f"{A}1"]


def test_the_index_of_a_crawl_that_is_gone_is_dropped(library):
    db, table = library.db, f"search_{get_crawl(library.db, 'default').id}_entries"
    library.found("elk")
    assert db.has_table(table)
    library.crawl(A, name="other")
    with db.transaction():
        db.run("DELETE FROM crawls WHERE name = 'default'")
    library.found("elk", "other")
    assert not db.has_table(table)


def test_indexing_goes_on_where_it_stopped(library, monkeypatch):
    monkeypatch.setattr(index, "_BATCH_PAGES", 3)
    monkeypatch.setattr(search, "_CATCH_UP_S", 0)
    assert search.search(library.db, "default", "elk").unindexed == 5
    assert search.search(library.db, "default", "elk").unindexed == 2
    assert search.search(library.db, "default", "elk").unindexed == 0


def test_the_command(cli, site):
    site["/"] = "<title>Herons \x9b2J</title><p>A grey heron stood."
    cli.run("crawl", site.url, *FLAT_OUT)
    done = cli.run("search", "heron", "GREY")
    assert done.stdout.splitlines()[1:3] == [f"{site.url}/", "A grey heron stood."]
    assert "\x9b" not in done.stdout
    assert "1 page matches" in done.stderr
    (result,) = json.loads(cli.run("search", "heron", "--json").stdout)["results"]
    assert result["snippet"][1] == {"text": "heron", "matched": True}
