-- Images, style sheets, scripts and fonts, which are kept for an archive and are no pages.
CREATE TABLE assets (
    id {SERIAL},
    url_id BIGINT NOT NULL UNIQUE,
    http_status INTEGER NOT NULL,
    fetched_at DOUBLE PRECISION NOT NULL,
    kind TEXT NOT NULL,
    content_type TEXT NOT NULL,
    encoding TEXT NOT NULL,
    head TEXT NOT NULL,
    body {BYTES} NOT NULL
);
