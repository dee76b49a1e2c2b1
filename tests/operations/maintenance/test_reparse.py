import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crawler.errors import UsageError
from crawler.operations.maintenance import stored
from tests.support.command import FLAT_OUT
from tests.support.parts import wait_for
from tests.support.site import Answer, linking

WORDS = ["elk", "the", "New York", "消息队列", "ana@example.org", "<b>yak</b>"]
webs = st.lists(st.lists(st.sampled_from(WORDS), max_size=4), min_size=1, max_size=6)
options = st.fixed_dictionaries(
    {},
    optional={
        "keywords": st.lists(st.sampled_from(["elk", "new york", "队列"]), unique=True),
        "user_words": st.lists(st.sampled_from(["New York", "elk yak"]), unique=True),
        "stop_words": st.lists(st.sampled_from(["elk", "york"]), unique=True),
        "fields": st.sampled_from([{"bold": "css:b"}, {"bolds": "xpath:count(//b)"}]),
    },
)


def everything(rig, name):
    tables = {table: rig.rows(table, name) for table in ("urls", "pages", "links", "emails", "keywords", "words")}
    for page in tables["pages"]:
        del page["fetched_at"]
    return tables, rig.rows("sites", name), sorted(rig.found("elk", name))


@settings(max_examples=20)
@given(webs, options, options, st.booleans())
def test_a_crawl_and_a_reparse_equal_a_fresh_crawl(new_rig, pages, before, after, interrupted):
    rig, home = new_rig(), "http://a.example/"
    rig.web = {f"{home}{number}": "<p>" + " ".join(said) for number, said in enumerate(pages)}
    rig.web[home] = linking(*rig.web)
    rig.crawl(home, **before).found("elk")
    fetched = len(rig.fetched)
    reset = ["keyword", "dictionary", "stop-words", "field"]
    stored.start_reparse(rig.db, rig.settings, "default", after, reset)
    if interrupted:
        rig.work(steps=2, most_reparsed=1)
        assert stored.outdated_pages(rig.db, "default") == len(pages)
        stored.start_reparse(rig.db, rig.settings, "default", after, reset)
        assert stored.outdated_pages(rig.db, "default") == len(pages)
    rig.work()
    assert len(rig.fetched) == fetched
    assert everything(rig, "default") == everything(rig.crawl(home, name="fresh", **after), "fresh")


def test_a_reparse_keeps_the_texts_whose_words_it_leaves_alone(rig):
    rig.web = {"http://a.example/": linking("/elk") + "<p>yak", "http://a.example/elk": "<p>elk yak"}
    rig.crawl("http://a.example/")
    before = dict(rig.db.rows("SELECT text, id FROM texts"))
    stored.start_reparse(rig.db, rig.settings, "default", {"user_words": ["elk yak"]})
    rig.work()
    after = dict(rig.db.rows("SELECT text, id FROM texts"))
    assert after.keys() == before.keys()
    assert [text for text in after if after[text] != before[text]] == ["elk yak"]


def test_search_finds_a_title_that_a_reparse_changed(rig):
    rig.web = {"http://a.example/": "<title>Elk</title><p>text"}
    rig.crawl("http://a.example/")
    with rig.db.transaction():
        rig.db.run("UPDATE pages SET title = 'Misread'")
    assert rig.found("elk") == []
    stored.start_reparse(rig.db, rig.settings, "default", {})
    rig.work()
    assert rig.found("elk") == ["http://a.example/"]


def test_a_reparse_changes_nothing_but_extraction(rig):
    rig.web = {"http://a.example/": linking("/deep")}
    rig.crawl("http://a.example/", depth=0)
    stored.start_reparse(rig.db, rig.settings, "default", {"depth": 5})
    rig.work()
    assert rig.fetched == ["http://a.example/"]
    with pytest.raises(UsageError, match="--depth has no bearing"):
        stored.start_reparse(rig.db, rig.settings, "default", {}, ["depth"])


def test_the_commands_apply_a_new_plug_in_and_forget_with_no_fetch(cli, site):
    cli.run("crawl", site.grow(12).url, *FLAT_OUT)
    (cli.folder / "length.py").write_text(
        "from crawler.parse.plugins import ParserBase\n"
        "class Length(ParserBase):\n"
        "    name = 'length'\n"
        "    def parse(self, document): return len(document.title)\n"
    )
    cli.configure('plugins = ["length:Length"]')
    assert "desk3@example.org was on 1 page" in cli.run("forget", "Desk3@example.org").stderr
    assert "Parsed 12 pages" in cli.run("reparse").stderr
    assert {row["length"] for row in cli.rows("pages")} == {6, 7}
    assert (len(cli.rows("emails")), len(site.paths)) == (11, 12)
    assert "no crawl named 'other'" in cli.run("reparse", "--name", "other", expect=1).stderr


def test_a_running_crawl_is_reparsed_searched_and_exported(cli, site):
    site["/"] = linking("/slow", says="heron")
    site["/slow"] = Answer(delay_s=25)
    crawl = cli.start("crawl", site.url, *FLAT_OUT)
    wait_for(lambda: "/slow" in site.paths)
    cli.run("reparse", "--keyword", "heron")
    assert [row["count"] for row in cli.rows("keywords")] == [1]
    assert site.url in cli.run("search", "heron").stdout
    assert crawl.poll() is None


def test_a_slow_reparse_says_how_many_pages_are_left(cli, site):
    cli.run("crawl", site.grow(1).url, *FLAT_OUT)
    (cli.folder / "slow.py").write_text(
        "import time\n"
        "from crawler.parse.plugins import ParserBase\n"
        "class Slow(ParserBase):\n"
        "    name = 'slow'\n"
        "    def parse(self, document): time.sleep(4.5)\n"
    )
    cli.configure('plugins = ["slow:Slow"]')
    said = cli.run("reparse").stderr
    assert "Pages left to parse: 1" in said
    assert "fetched" not in said
