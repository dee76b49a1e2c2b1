"""Word totals, with mergers that share the shards."""

from collections import Counter
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crawler.messages import pack_words
from crawler.settings import Settings
from crawler.store import open_store, word_sums
from crawler.store.queries import words
from crawler.store.queries.source import Source
from crawler.store.queries.word_totals import word_totals
from crawler.store.shards import fair_share

CRAWL = 1
desks = st.integers(0, 1)
steps = st.one_of(
    st.tuples(st.just("add"), desks, st.lists(st.sampled_from(["elk", "yak", "麋鹿"]), max_size=4)),
    st.tuples(st.just("remove"), desks, st.integers(0, 9)),
    st.tuples(st.sampled_from(["read", "write", "crash"]), desks, st.none()),
)


@pytest.fixture
def db(store_url, tmp_path):
    with open_store(Settings(data=str(tmp_path), store=store_url), create=True) as opened:
        yield opened


@pytest.mark.parametrize(("schedulers", "held_words"), [(1, 2), (1, 100), (2, 2)])
def test_each_text_counts_once_whoever_adds_removes_and_merges(db, monkeypatch, schedulers, held_words):
    monkeypatch.setattr(word_sums, "MAX_HELD_WORDS", held_words)

    def new_merger(desk):
        return words.Merger(db, fair_share(desk, schedulers))

    @settings(derandomize=True, max_examples=60, deadline=None, database=None)
    @given(st.lists(steps, max_size=25))
    def check(script):
        texts, mergers = {}, list(map(new_merger, range(schedulers)))
        with db.transaction():
            db.run("DELETE FROM texts")
            db.run("DELETE FROM words")
            for text_id, (action, desk, value) in enumerate(script):
                desk %= schedulers
                if action == "add":
                    texts[text_id] = value
                    row = text_id, CRAWL, 0, bytes([text_id]), pack_words(Counter(map(str.encode, value))), ""
                    db.insert("texts", "id, crawl_id, recipe, digest, words, text", [row])
                    words.journal_added(db, CRAWL, desk, [text_id])
                elif action == "remove" and texts:
                    del texts[gone := list(texts)[value % len(texts)]]
                    words.journal_removed(db, desk, [gone])
                    db.run("DELETE FROM texts WHERE id = ?", gone)
                elif action == "read":
                    mergers[desk].keep_up(text_id)
                elif action == "write":
                    mergers[desk].merge_all()
                elif action == "crash":
                    mergers[desk] = new_merger(desk)
                assert not db.row("SELECT 1 FROM words WHERE page_count <= 0")
        counts = Counter(word for text in texts.values() for word in text)
        expected = [(word, count, sum(word in text for text in texts.values())) for word, count in counts.items()]
        assert sorted(word_totals(Source(db, SimpleNamespace(id=CRAWL)))) == sorted(expected)
        with db.transaction():
            while not words.is_merged(db, CRAWL):
                for merger in mergers:
                    merger.merge_all()
        assert sorted(db.rows("SELECT word, count, page_count FROM words")) == sorted(expected)

    check()


@given(st.lists(st.dictionaries(st.text("aé麋 ", min_size=1, max_size=2).map(str.encode), st.integers(1, 2**40))))
def test_both_adders_give_the_same_sums(texts):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(word_sums, "_COUNTS_PER_PART", 3)
        patch.setattr(word_sums, "MAX_HELD_WORDS", 4)
        for adder in (word_sums.WordAdder(), word_sums.ArrowWordAdder()):
            for text in texts:
                adder.add(pack_words(text))
            assert sorted(zip(*adder.sums(), strict=True)) == [
                (word, sum(text.get(word, 0) for text in texts), sum(word in text for text in texts))
                for word in sorted(set().union(*texts))
            ]


def test_schedulers_write_their_totals_at_the_same_time(postgres_url):
    """Both have the same words, and each writes while the other's transaction is open."""
    counts = pack_words({f"word{number}".encode(): 1 for number in range(200)})
    with open_store(Settings(store=postgres_url), create=True) as one, open_store(Settings(store=postgres_url)) as two:
        for rank, db in enumerate((one, two)):
            db.run("SET lock_timeout = '20s'")
            db.insert(
                "texts", "id, crawl_id, recipe, digest, words, text", [(rank, CRAWL, 0, bytes([rank]), counts, "")]
            )
            words.journal_added(db, CRAWL, rank, [rank])
        for _ in range(2):
            with one.transaction(), two.transaction():
                for rank, db in enumerate((one, two)):
                    words.Merger(db, fair_share(rank, 2)).merge_all()
        assert one.rows("SELECT count(*), min(count), max(page_count) FROM words") == [(200, 2, 2)]
