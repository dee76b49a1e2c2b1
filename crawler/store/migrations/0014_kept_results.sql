-- What readers have worked out from the stored pages, so that the next need not. Any row may be deleted at any time.
CREATE TABLE main_texts (
    url_id {ID},
    stamp BIGINT NOT NULL,          -- a digest of all that `parts` rest on
    asked {BYTES} NOT NULL,         -- see `Furniture`
    parts TEXT NOT NULL             -- JSON
);

CREATE TABLE summaries (
    crawl_id BIGINT NOT NULL,
    name {NAME} NOT NULL,
    stamp BIGINT NOT NULL,
    value TEXT NOT NULL,            -- JSON
    PRIMARY KEY (crawl_id, name)
);
