-- What happened to each crawl, for people to read.
CREATE TABLE crawl_events (
    id {SERIAL},
    crawl_id BIGINT NOT NULL,
    at DOUBLE PRECISION NOT NULL,
    kind TEXT NOT NULL,
    detail TEXT NOT NULL,
    actor TEXT NOT NULL             -- who asked for it, if anyone did
);
CREATE INDEX crawl_events_by_crawl ON crawl_events (crawl_id, id);
ALTER TABLE commands ADD COLUMN actor TEXT NOT NULL DEFAULT '';

ALTER TABLE crawls ADD COLUMN paused_by TEXT;
ALTER TABLE crawls ADD COLUMN deadline_at DOUBLE PRECISION;
