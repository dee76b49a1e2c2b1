"""One suite for both engines."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawler.settings import Settings
from crawler.store import open_store
from crawler.store.database import NoStore, StoreError
from crawler.store.shards import ALL_SHARDS, SHARDS, fair_share, shard_of
from tests.support.command import FLAT_OUT
from tests.support.parts import wait_for
from tests.support.site import linking


@pytest.fixture
def settings(cli, store_url):
    return Settings(data=str(cli.data), store=store_url)


@pytest.fixture
def db(settings):
    with open_store(settings, create=True) as db:
        yield db


def test_reading_makes_no_store(settings):
    with pytest.raises(NoStore):
        open_store(settings)


def test_bulk_writes_keep_every_value(db):
    with db.transaction():
        db.insert(
            "robots", "crawl_id, origin, fetched_at, body", [(2**40, "茶 ?%s'", 0.5, b"\0\xff"), (1, "b", 2.0, b"")]
        )
        db.insert("rests", "host, until", [("a", 1.0), ("b", 2.0)])
        db.insert("rests", "host, until", [("b", 3.0), ("c", 4.0)], "ON CONFLICT (host) DO UPDATE SET until = 9")
        db.update("rests", "until, host", [(7.0, "a")])
    assert db.rows("SELECT * FROM robots ORDER BY 1") == [(1, "b", 2.0, b""), (2**40, "茶 ?%s'", 0.5, b"\0\xff")]
    assert db.rows("SELECT * FROM rests ORDER BY 1") == [("a", 7.0), ("b", 9.0), ("c", 4.0)]


@pytest.mark.parametrize("count", [0, 1, 3, 1500])
def test_a_list_of_any_length_is_looked_up(db, count):
    with db.transaction():
        db.insert("rests", "host, until", [(f"h{n}", 1.0) for n in range(2000)])
    names = [f"h{n}" for n in range(count)]
    assert sorted(db.rows_among("SELECT host FROM rests WHERE until = ? AND host IN", 1.0, among=names)) == sorted(
        (name,) for name in names
    )


def test_names_sort_by_code_point(db):
    names = ["Z", "a", "a-b", "a/b", "ab", "é"]
    with db.transaction():
        db.insert("rests", "host, until", [(name, 0.0) for name in reversed(names)])
    assert db.column("SELECT host FROM rests ORDER BY host") == names


def test_a_failed_transaction_leaves_nothing(db):
    with pytest.raises(StoreError), db.transaction():
        db.run("INSERT INTO rests VALUES ('a', 1)")
        db.run("INSERT INTO rests VALUES ('a', 2)")
    assert db.rows("SELECT * FROM rests") == []


def test_ids_are_never_given_twice(db, settings):
    with open_store(settings) as other:
        ids = []
        for each in (db, other, db):
            with each.transaction():
                ids += [each.new_id() for _ in range(15_000)]
    assert len(set(ids)) == len(ids)


def test_the_lock_has_one_holder_and_ends_with_it(db, settings):
    with open_store(settings) as other:
        assert other.try_lock()
        assert not db.try_lock()
    wait_for(db.try_lock)


def test_a_newer_store_is_refused_and_left_alone(db, cli):
    with db.transaction():
        db.set_meta("version", "99")
    assert "upgrade" in cli.run("crawl", "http://127.0.0.1:9/", expect=1).stderr
    assert db.rows("SELECT * FROM commands") == []


def test_long_urls_do_no_harm(cli, store_url, site):
    noise = "".join(f"{n * 7919 % 10007:x}" for n in range(3000))
    site["/"] = linking(f"/{noise[:2000]}", f"/{noise[:5000]}", f"/{noise}", f"http://{noise[:3000]}.example.org/")
    cli.run("crawl", site.url, *FLAT_OUT)
    assert f"/{noise[:2000]}" in site.paths
    assert "too long" in cli.run("why", f"{site.url}/{noise}").stdout


def test_both_engines_give_the_same_tables(cli, postgres_url, site):
    site.grow(40)
    site["/p3"] = site["/p4"] = linking("/missing", says="同一个图书馆 heron")
    tables = {}
    for store in (postgres_url, f"sqlite:///{cli.folder}/other.db"):
        cli.env["CRAWLER_STORE"] = store
        cli.run("crawl", site.url, "--keyword", "heron", *FLAT_OUT)
        names = ("urls", "pages", "links", "broken", "emails", "sites", "keywords", "words")
        tables[store] = {name: [row | {"fetched_at": 0} for row in cli.rows(name)] for name in names}
        assert all(tables[store].values())
        assert "/p3" in cli.run("search", "图书馆").stdout
    assert tables[postgres_url] == tables[cli.env["CRAWLER_STORE"]]


def test_the_views_answer_in_sql(cli, postgres_url, site):
    site["/"] = site["/copy"] = linking("/copy", says="heron desk@example.org")
    cli.run("crawl", site.url, "--keyword", "heron", *FLAT_OUT)
    with open_store(Settings(store=postgres_url)) as db:
        assert db.rows("SELECT url, duplicate_of FROM crawl_pages ORDER BY 1") == [
            (site.url + "/", None),
            (site.url + "/copy", site.url + "/"),
        ]
        assert db.rows("SELECT DISTINCT crawl, target FROM crawl_links") == [("default", site.url + "/copy")]
        assert db.value("SELECT count FROM crawl_words WHERE word = 'heron'") == 1
        assert [db.value(f"SELECT count(*) FROM crawl_{name}") for name in ("urls", "emails", "keywords")] == [2, 2, 1]


def test_a_stores_password_is_never_shown(cli):
    done = cli.run("status", "--store", "postgresql://me:hush-hush@127.0.0.1:9/none", expect=1)
    assert "hush" not in done.stderr
    assert "127.0.0.1" in done.stderr


def test_shards_never_move():
    hosts = ["example.org", "www.example.org", "a.b.example.co.uk", "example.co.uk", "127.0.0.1", "::1", "localhost"]
    assert [shard_of(host) for host in hosts] == [15, 15, 9, 9, 8, 7, 3]


@given(st.integers(1, 20))
def test_every_shard_has_one_owner(schedulers):
    shares = [fair_share(rank, schedulers) for rank in range(schedulers)]
    sizes = [share.bit_count() for share in shares]
    assert (sum(shares), sum(sizes)) == (ALL_SHARDS, SHARDS)
    assert max(sizes) - min(sizes) <= 1


def test_no_id_is_given_out_twice_after_a_rollback(db, settings):
    with pytest.raises(ZeroDivisionError), db.transaction():
        db.new_id() / 0
    with db.transaction():
        ours = {db.new_id() for _ in range(3)}
    with open_store(settings) as other, other.transaction():
        assert not ours & {other.new_id() for _ in range(9)}


def test_nul_stops_no_statement(db):
    with db.transaction():
        db.insert("meta", "key, value", [("a\0", "b\0")])
        db.insert("meta", "key, value", [("c\0", "d")], "ON CONFLICT DO NOTHING")
        db.update("meta", "value, key", [("e\0", "c\0")])
        db.set_meta("f\0", "g\0")
        assert [db.meta(key)[0] for key in ("a\0", "c\0", "f\0")] == ["b", "e", "g"]
        assert len(db.rows_among("SELECT 1 FROM meta WHERE key IN", among=["a\0"])) == 1


def test_any_text_survives_the_bulk_statements(db):
    @given(st.lists(st.sampled_from(["", " a ", "null", "NULL", "{1,2}", '"', "\\", "\n", "é中", "%s?"]), unique=True))
    def check(keys):
        with db.transaction():
            db.run("DELETE FROM rests")
            db.insert("rests", "host, until", [(key, 0.0) for key in keys], "ON CONFLICT DO NOTHING")
            db.update("rests", "until, host", [(1e-7 + at, key) for at, key in enumerate(keys)])
            found = db.rows_among("SELECT until, host FROM rests WHERE host IN", among=keys)
        assert sorted(found) == [(1e-7 + at, key) for at, key in enumerate(keys)]

    check()
