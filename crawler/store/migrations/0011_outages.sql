-- Sites that worked and then stopped. A row goes when its site works again.
CREATE TABLE outages (
    crawl_id BIGINT NOT NULL,
    origin {NAME} NOT NULL,
    host {NAME} NOT NULL,
    kind TEXT NOT NULL,             -- away or blocked
    cause TEXT NOT NULL,
    since DOUBLE PRECISION NOT NULL,
    probe_at DOUBLE PRECISION NOT NULL,
    PRIMARY KEY (crawl_id, origin)
);
