"""Word totals, with mergers that share the shards."""

from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crawler.messages import pack_words
from crawler.settings import Settings
from crawler.store import open_store
from crawler.store.queries import words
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


def test_each_text_counts_once_whoever_adds_removes_and_merges(db):
    @settings(derandomize=True, max_examples=150, deadline=None, database=None)
    @given(st.lists(steps, max_size=25))
    def check(script):
        texts, mergers = {}, [words.Merger(db, fair_share(desk, 2)) for desk in (0, 1)]
        with db.transaction():
            db.run("DELETE FROM texts")
            db.run("DELETE FROM words")
            for text_id, (action, desk, value) in enumerate(script):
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
                    mergers[desk].keep_up(0)
                elif action == "write":
                    mergers[desk].merge_all()
                elif action == "crash":
                    mergers[desk] = words.Merger(db, fair_share(desk, 2))
            for merger in mergers:
                merger.merge_all()
        counts = Counter(word for text in texts.values() for word in text)
        expected = [(word, count, sum(word in text for text in texts.values())) for word, count in counts.items()]
        assert sorted(db.rows("SELECT word, count, page_count FROM words")) == sorted(expected)
        assert words.is_merged(db, CRAWL)

    check()
