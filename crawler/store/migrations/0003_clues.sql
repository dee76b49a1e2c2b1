-- What a page gives to its site's row of the contact sheet, besides e-mail addresses: see `ClueKind`.
CREATE TABLE clues (
    page_id BIGINT NOT NULL,
    crawl_id BIGINT NOT NULL,
    value {NAME} NOT NULL,
    kind {NAME} NOT NULL,
    weight INTEGER NOT NULL,
    PRIMARY KEY (page_id, kind, value)
) {CLUSTERED};
CREATE INDEX clues_by_value ON clues (crawl_id, kind, value);
