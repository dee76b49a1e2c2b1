"""What readers keep of their work on stored pages: it saves time, and never changes an answer."""

import io
import random

import pytest

from crawler.commands import Delete, Recrawl
from crawler.operations.maintenance.forgetting import forget
from crawler.operations.results import reading
from crawler.results import main_texts
from crawler.store.database import StoreError
from crawler.store.queries import kept
from tests.results.test_articles import SITE, WALRUS, crawl
from tests.support.news import prose, sentence, story

ADDRESS = "ana.reed@post.example"


@pytest.fixture
def read(monkeypatch):
    """The paths of the pages that have been read as articles."""
    paths, read_tree = [], main_texts.read_tree

    def noting(url, *rest):
        paths.append(url.removeprefix(SITE))
        return read_tree(url, *rest)

    monkeypatch.setattr(main_texts, "read_tree", noting)
    return paths


def answers(rig):
    reading.export(rig.db, "default", "pages", "markdown", markdown := io.BytesIO())
    return rig.rows("articles"), rig.rows("trends"), markdown.getvalue()


def kept_rows(rig):
    return [row for table in kept.TABLES for row in rig.db.rows(f"SELECT * FROM {table}")]


def stories(count):
    return {f"/{number}": story(f"Day {number}", date="2023-03-02") for number in range(count)}


def test_a_crawl_that_never_asks_keeps_nothing(new_rig):
    (rig := new_rig()).web = {SITE + "/": story()}
    assert kept_rows(rig.crawl(SITE + "/", keywords=["ice"])) == []


def test_no_page_is_read_twice_for_the_same_answer_nor_for_a_new_keyword(rig, read):
    crawl(rig, stories(25), keywords=["ice"])
    assert sorted(read) == sorted(["/", *stories(25)])
    first = answers(rig)
    read.clear()
    assert answers(rig) == first
    rig.crawl(keywords=["gull"])
    assert "gull" in {row["keyword"] for row in rig.rows("trends")}
    assert read == []


def test_of_a_site_that_grows_only_what_could_differ_is_read_again(new_rig, read):
    rig, note = new_rig(), {f"/note{n}": story(f"Note {n}", prose(f"note {n}") + WALRUS) for n in range(10)}
    assert "walrus" in crawl(rig, stories(8) | {"/first": story("First", prose("a") + WALRUS)})["/first"]["text"]
    read.clear()
    rig.web |= {SITE + path: page for path, page in note.items()}
    rig.crawl(*(SITE + path for path in note))
    assert not any("walrus" in row["text"] for row in rig.rows("articles"))
    assert sorted(read) == sorted(["/first", *note])


@pytest.mark.parametrize("seed", range(4))
def test_after_any_changes_the_answers_are_those_of_a_fresh_reading(new_rig, seed):
    rig, draw = new_rig(), random.Random(seed)
    for _ in range(4):
        notice = f"<p>{sentence(draw.randrange(2))}"
        for number in draw.sample(range(9), 5):
            body = prose(draw.randrange(12)) + notice * (draw.random() < 0.8)
            page = story(f"Day {number}", body, date=f"2023-0{draw.randint(1, 3)}-02")
            rig.web[f"{SITE}/{number}"] = page if draw.random() < 0.9 else 404
        rig.crawl(*rig.web, depth=0, keywords=[draw.choice(["ice", "gull"])], content=draw.choice(["", "", "css:body"]))
        rig.send(Recrawl("default"))
        rig.work()
        with_kept = answers(rig)
        kept.drop_all(rig.db)
        assert answers(rig) == with_kept


def test_forget_reaches_what_is_kept_and_a_reader_that_is_under_way(rig):
    crawl(rig, {f"/{n}": story(f"Day {n}", prose(n) + f"<p>{sentence(n)} Write to {ADDRESS}.") for n in range(3)})
    assert ADDRESS in str(kept_rows(rig))
    with rig.db.transaction():
        rig.db.run("UPDATE main_texts SET stamp = 0")
    under_way = reading.table(rig.db, "default", "articles").rows
    assert ADDRESS in str(next(under_way))
    forget(rig.db, rig.settings, [ADDRESS])
    list(under_way)
    assert kept_rows(rig) == []
    assert ADDRESS not in str(answers(rig))


def test_what_is_kept_goes_with_its_crawl(rig):
    crawl(rig, stories(2))
    rig.send(Delete("default"))
    assert kept_rows(rig) == []


def test_a_store_that_cannot_be_written_gives_the_same_rows(new_rig, monkeypatch):
    def refuse(*_):
        raise StoreError("the disk is full")

    rows = crawl(rig := new_rig(), stories(3))
    kept.drop_all(rig.db)
    monkeypatch.setattr(rig.db, "run_many", refuse)
    assert rig.rows("articles") == list(rows.values())
    assert kept_rows(rig) == []


def test_clues_that_were_read_late_are_kept_until_their_page_changes(rig, monkeypatch):
    rig.web = {SITE + "/": "<p>Phone: +44 20 7946 0958"}
    first = rig.crawl(SITE + "/").rows("sites")
    assert first[0]["phones"] == ["+442079460958"]
    with monkeypatch.context() as patch:
        patch.setattr("crawler.parse.readers.read_document", None)
        assert rig.rows("sites") == first
    rig.web = {SITE + "/": "<p>Phone: +44 20 7946 0111"}
    rig.send(Recrawl("default"))
    rig.work()
    assert rig.rows("sites")[0]["phones"] == ["+442079460111"]
    forget(rig.db, rig.settings, ["+442079460111"])
    assert rig.rows("sites")[0]["phones"] == []
