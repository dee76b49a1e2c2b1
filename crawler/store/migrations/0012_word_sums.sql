-- Sums of many texts' words on their way into `words`. Words fall into shards as hosts do, and only a shard's owner
-- writes its words' totals, so no scheduler waits for another.
CREATE TABLE word_sums (
    id {SERIAL},
    crawl_id BIGINT NOT NULL,
    shard INTEGER NOT NULL,
    sums {BYTES} NOT NULL           -- see `WordSums`
);
CREATE INDEX word_sums_by_shard ON word_sums (crawl_id, shard, id);
