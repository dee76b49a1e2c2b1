from hypothesis import given, settings
from hypothesis import strategies as st

from crawler.schedule.sharding.messages import LoopFound
from crawler.schedule.sharding.router import ShardRouter
from crawler.settings import Settings
from crawler.store import open_store
from crawler.store.queries import inbox
from crawler.store.shards import fair_share


def test_each_shard_s_letters_arrive_once_and_in_order(tmp_path):
    @settings(derandomize=True, max_examples=50, deadline=None)
    @given(st.lists(st.tuples(st.sampled_from([1, 3]), st.integers(0, 2), st.sampled_from([1, 2, 150]))))
    def check(runs):
        sender, owner = ShardRouter(db, fair_share(0, 2)), ShardRouter(db, fair_share(1, 2))
        sent = {1: [], 3: []}
        for shard, crawl_key, count in runs:
            for _ in range(count):
                sent[shard].append(LoopFound(crawl_key, f"{shard}/{len(sent[shard])}"))
                sender.send(shard, sent[shard][-1])
        sender.flush()
        while inbox.has_messages(db, owner.shards):
            owner.collect()
        assert {shard: [each for each in owner.arrived if each.url[0] == str(shard)] for shard in sent} == sent

    with open_store(Settings(data=str(tmp_path)), create=True) as db:
        check()
