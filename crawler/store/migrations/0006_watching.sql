ALTER TABLE crawls ADD COLUMN cron TEXT;            -- if set, `every_s` is the time from `round_at` to its next match
ALTER TABLE crawls ADD COLUMN repeat_visit TEXT NOT NULL DEFAULT 'due';

ALTER TABLE changes ADD COLUMN round_at DOUBLE PRECISION;
ALTER TABLE changes ADD COLUMN old_fetched_at DOUBLE PRECISION;
UPDATE changes SET round_at = (SELECT round_at FROM crawls WHERE crawls.id = changes.crawl_id);
CREATE INDEX changes_by_round ON changes (crawl_id, round, url_id);

-- What a sitemap says of when each of its pages last changed.
CREATE TABLE lastmods (
    url_id BIGINT NOT NULL,
    sitemap_id BIGINT NOT NULL,
    lastmod TEXT NOT NULL,          -- empty once the sitemap no longer says
    first_round INTEGER NOT NULL,
    moved_round INTEGER NOT NULL,   -- when the present value was first seen
    moved_at DOUBLE PRECISION NOT NULL,
    PRIMARY KEY (url_id, sitemap_id)
) {CLUSTERED};
CREATE INDEX lastmods_by_sitemap ON lastmods (sitemap_id);

-- Sitemaps whose dates have been seen beside a real change.
CREATE TABLE tested_sitemaps (
    crawl_id BIGINT NOT NULL,
    sitemap_id BIGINT NOT NULL,
    failed_round INTEGER,           -- in which a page changed and its date did not
    PRIMARY KEY (crawl_id, sitemap_id)
);

-- Events that a crawl's webhook has yet to accept.
CREATE TABLE webhook_events (
    id {SERIAL},
    crawl_id BIGINT NOT NULL,
    event TEXT NOT NULL,
    happened_at DOUBLE PRECISION NOT NULL,
    round_at DOUBLE PRECISION NOT NULL,
    status TEXT,                    -- JSON, from the first try on
    attempts INTEGER NOT NULL,
    due_at DOUBLE PRECISION NOT NULL
);
