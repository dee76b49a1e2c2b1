-- The clues of pages that were crawled with no focus on contacts, kept by a reader as `main_texts` are.
CREATE TABLE late_clues (
    url_id {ID},
    stamp BIGINT NOT NULL,
    clues TEXT NOT NULL             -- JSON
);
