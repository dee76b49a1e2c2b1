-- What a link check keeps of a page beside its links. Each text has one value a line.
CREATE TABLE anchors (
    page_id {ID},
    crawl_id BIGINT NOT NULL,
    names TEXT,                     -- that a fragment may lead to; null if the page was read only in part
    fragment_links TEXT NOT NULL,   -- but for those to one of its own names
    bad_links TEXT NOT NULL,        -- that are no URL, as written
    has_links INTEGER NOT NULL      -- without its scripts; if so, it is judged even if it looks like a script shell
);

CREATE INDEX urls_redirected ON urls (crawl_id) WHERE redirect IS NOT NULL;
