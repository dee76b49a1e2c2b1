import io
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crawler.errors import CrawlerError, UsageError
from crawler.operations.maintenance import stored
from crawler.operations.maintenance.forgetting import forget
from crawler.operations.results import reading
from crawler.operations.results.browse import browse
from crawler.parse.plugins import BUILT_IN_COLUMNS
from crawler.results import TABLES
from crawler.results.pages import PAGE_COLUMNS
from crawler.store import word_sums
from tests.support.site import linking

A, B = "http://a.example", "http://b.example"


def test_no_field_can_take_the_name_of_a_column():
    assert {*PAGE_COLUMNS, *reading.EXTRA_COLUMNS} == BUILT_IN_COLUMNS


def test_an_address_lists_its_pages_nearest_first(rig):
    rig.web = {f"{A}/z": linking("/b", "/a", says="Ask ana@example.org")}
    rig.web |= dict.fromkeys([f"{A}/a", f"{A}/b"], "<p>Or ana@example.org")
    (row,) = rig.crawl(f"{A}/z").rows("emails")
    assert (row["url"], row["page_count"], row["pages"]) == (f"{A}/z", 3, [f"{A}/z", f"{A}/a", f"{A}/b"])
    assert row["context"].startswith("Ask")


def test_a_host_is_its_twin_and_ports_and_no_other_name(rig):
    own = [f"{A}/", f"{A}:8080/x", "http://www.a.example/", "https://a.example/"]
    others = [f"{A}.org/", f"{A}-x.org/", f"{A}s/", "http://sub.a.example/", "http://[::1]/"]
    rig.web = dict.fromkeys(own + others, "<p>hello")
    rig.crawl(*rig.web)
    for written in ("a.example", "WWW.A.example", "https://a.example/page"):
        assert [row["url"] for row in rig.rows("pages", host=written)] == own
    assert [row["url"] for row in rig.rows("urls", host="::1")] == ["http://[::1]/"]
    with pytest.raises(CrawlerError, match=r"no URL on the host c\.example"):
        rig.rows("words", host="c.example")


@settings(max_examples=15)
@given(st.lists(st.tuples(st.sampled_from([A, B]), st.lists(st.sampled_from(["elk", "ému", "yak"]))), min_size=1))
def test_words_count_each_text_once_for_a_crawl_and_for_a_host(new_rig, pages):
    rig = new_rig()
    rig.web = {f"{host}/{number}": "<p>" + " ".join(said) for number, (host, said) in enumerate(pages)}
    rig.crawl(*rig.web)
    for host in (None, pages[0][0]):
        texts = {tuple(said) for on, said in pages if host in (None, on)}
        counts = Counter(word for text in texts for word in text)
        expected = [(word, count, sum(word in text for text in texts)) for word, count in sorted(counts.items())]
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(word_sums, "MAX_HELD_WORDS", 1)
            found = [tuple(row.values()) for row in rig.rows("words", host=host)]
        assert found == sorted(expected, key=lambda row: -row[1])


def test_an_interrupted_crawl_has_the_words_of_its_pages(rig):
    rig.web = {f"{A}/": linking("/next", says="elk elk")}
    rig.crawl(A, steps=2)
    assert rig.rows("words") == [{"word": "elk", "count": 2, "page_count": 1}]


def test_top_words_are_frequent_here_and_rare_elsewhere(rig):
    rig.web = {f"{A}/{number}": f"<p>menu menu menu other{number}" for number in range(5)}
    rig.web[f"{A}/"] = "<p>menu menu menu yak elk elk other1"
    rig.web[f"{A}/z"] = "<p>" + " ".join(f"w{number:02}" for number in reversed(range(30)))
    rows = rig.crawl(*rig.web).rows("pages")
    assert rows[0]["top_words"] == ["elk", "yak", "other1", "menu"]
    assert rows[-1]["top_words"] == [f"w{number:02}" for number in range(10)]


def test_a_rule_that_gives_a_number_goes_into_parquet(rig):
    from pyarrow import parquet

    rig.web = {f"{A}/": "<h1>Elk</h1><img><img>"}
    rig.crawl(A, fields={"images": "xpath:count(//img)", "heading": "css:h1"})
    reading.export(rig.db, "default", "pages", "parquet", out := io.BytesIO())
    (row,) = parquet.read_table(out).to_pylist()
    assert (float(row["images"]), row["heading"]) == (2, "Elk")


def test_a_half_read_table_holds_no_transaction(rig):
    rig.web = {f"{A}/": linking("/gone", says="elk ana@example.org")}
    rig.crawl(A, keywords=["elk"])
    for name in ("urls", "pages", "links", "broken", "emails", "sites", "keywords", "words"):
        rows = reading.table(rig.db, "default", name).rows
        assert next(rows)
        with rig.db.transaction():
            assert name in TABLES


@pytest.mark.parametrize(
    ("table", "format", "columns", "message"),
    [
        ("email", "csv", (), "did you mean 'emails'"),
        ("pages", "doc", (), "unknown format.*warc"),
        ("urls", "warc", (), "only pages"),
        ("urls", "csv", ["markdown"], "--with"),
        ("pages", "csv", ["main"], "did you mean 'main_text'"),
    ],
)
def test_a_bad_export_is_refused_by_name(table, format, columns, message):
    with pytest.raises(UsageError, match=message):
        reading.check_export(table, format, columns)


def test_a_forgotten_address_leaves_the_contexts_of_others_for_good(rig):
    cut = "x" * 40 + "-bo@example.org " + "y" * 35
    says = f"Staff: ANA@example.org, diana@example.org, 请写给ana@example.org。<p>{cut} cy@example.org"
    rig.web = {f"{A}/": f"<p>{says}", f"{B}/": "<p>ana@example.org"}
    rig.crawl(A, keywords=["staff"])
    written = ["Ana <Ana@Example.ORG>", f"mailto:{'x' * 40}-bo%40example.org"]
    assert list(forget(rig.db, rig.settings, written).values()) == [1, 1]
    stored.start_reparse(rig.db, rig.settings, "default", {})
    rig.crawl(B)
    cy, diana = rig.rows("emails")
    assert diana["context"].startswith("Staff: [forgotten], diana@example.org, 请写给[forgotten]。")
    assert cy["context"] == f"[forgotten] {'y' * 35} cy@example.org"
    assert rig.rows("keywords")[0]["context"].startswith("Staff: [forgotten], diana@example.org")
    assert [row["emails"] for row in rig.rows("sites")] == [["cy@example.org", "diana@example.org"], []]


@pytest.mark.parametrize("written", ["ana", "@example.org", "a@example.org b@example.org", "\udcff"])
def test_only_an_address_can_be_forgotten(new_rig, written):
    rig = new_rig()
    with pytest.raises(UsageError, match="not one email address"):
        forget(rig.db, rig.settings, [written])


def test_copies_add_no_keyword_hits_in_a_crawl_or_a_host(rig):
    same = '<p>walrus walrus</p><a href="/index.html"></a><a href="http://b.test/deep"></a>'
    rig.web = dict.fromkeys(["http://a.test/", "http://a.test/index.html", "http://b.test/deep"], same)
    rig.crawl("http://a.test/", keywords=["walrus"], scope="any", depth=1)
    assert len(rig.rows("pages")) == 3
    hits = [("http://a.test/", 2)]
    assert [(row["url"], row["count"]) for row in rig.rows("keywords")] == hits
    assert [(row["url"], row["count"]) for row in browse(rig.db, "default", "keywords").rows] == hits
    assert [row["url"] for row in rig.rows("keywords", host="b.test")] == ["http://b.test/deep"]
    assert rig.rows("words")[0]["count"] == 2
    if rig.db.engine == "postgres":
        assert rig.db.rows("SELECT url, count FROM crawl_keywords") == hits
