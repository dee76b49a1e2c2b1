CREATE TABLE items (
    page_id BIGINT NOT NULL,        -- or the failed URL whose errback gave it
    crawl_id BIGINT NOT NULL,
    place INTEGER NOT NULL,         -- on its page
    fields TEXT NOT NULL,           -- JSON
    PRIMARY KEY (page_id, place)
);
CREATE INDEX items_by_crawl ON items (crawl_id, page_id, place);

-- What went wrong in a crawl's rules or its spider.
CREATE TABLE problems (
    page_id BIGINT NOT NULL,
    crawl_id BIGINT NOT NULL,
    problem {NAME} NOT NULL,
    example TEXT NOT NULL,
    PRIMARY KEY (page_id, problem)
);
CREATE INDEX problems_by_crawl ON problems (crawl_id, problem, page_id);

-- The optional part of a row of `urls`. Only a spider's crawl has any.
CREATE TABLE requests (
    url_id {ID},
    recipe INTEGER NOT NULL,        -- under which it was last asked for
    round INTEGER NOT NULL,
    purpose {BYTES} NOT NULL,
    meta TEXT NOT NULL,             -- JSON, or empty. It may hold what a page said, so `forget` must see it
    asked {BYTES} NOT NULL          -- the rest: see `Asked`
);

-- Requests for a URL that another request has, with another callback or meta.
CREATE TABLE dropped_requests (
    crawl_id BIGINT NOT NULL,
    url_id BIGINT NOT NULL,
    purpose {BYTES} NOT NULL,
    recipe INTEGER NOT NULL,
    asked_by TEXT NOT NULL,
    callback TEXT NOT NULL,
    PRIMARY KEY (crawl_id, url_id, purpose)
);

-- Requests that have an errback, and when it was last called.
CREATE TABLE errbacks (
    crawl_id BIGINT NOT NULL,
    url_id BIGINT NOT NULL,
    shard INTEGER NOT NULL,
    recipe INTEGER NOT NULL,
    round INTEGER NOT NULL,
    PRIMARY KEY (crawl_id, url_id)
) {CLUSTERED};
