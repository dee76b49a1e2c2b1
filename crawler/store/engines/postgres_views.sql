-- The results as people query them. The tables behind these views may change from one release to the next.
-- Each table of findings gets its view without being named here.

CREATE OR REPLACE VIEW crawl_urls AS
SELECT crawls.name AS crawl, url, urls.state, status, reason, depth, nullif(found_on, '') AS found_on
FROM urls JOIN crawls ON crawls.id = crawl_id WHERE urls.state != 'outside' AND crawls.state != 'deleted';

CREATE OR REPLACE VIEW crawl_pages AS
SELECT name AS crawl, url, http_status AS status, title, text, to_timestamp(fetched_at) AS fetched_at,
    nullif((
        SELECT first.url FROM pages copy JOIN urls first ON first.id = copy.url_id
        WHERE copy.text_id = pages.text_id ORDER BY first.depth, first.url LIMIT 1
    ), url) AS duplicate_of,
    fields::json AS fields
FROM pages JOIN urls ON urls.id = url_id JOIN texts ON texts.id = text_id JOIN crawls ON crawls.id = pages.crawl_id
WHERE crawls.state != 'deleted';

CREATE OR REPLACE VIEW crawl_links AS
SELECT name AS crawl, url, string_to_table(targets, chr(10)) AS target
FROM links JOIN urls ON urls.id = url_id JOIN crawls ON crawls.id = crawl_id
WHERE kind IN ('followed', 'nofollow') AND crawls.state != 'deleted';

-- Copies of a page add no hits.
CREATE OR REPLACE VIEW crawl_keywords AS
SELECT name AS crawl, keyword, url, count, context FROM keywords JOIN (
    SELECT DISTINCT ON (text_id) url_id, url FROM pages JOIN urls ON urls.id = url_id ORDER BY text_id, depth, url
) originals ON url_id = page_id JOIN crawls ON crawls.id = crawl_id WHERE state != 'deleted';

CREATE OR REPLACE VIEW crawl_words AS
SELECT name AS crawl, word, count, page_count FROM words JOIN crawls ON crawls.id = crawl_id WHERE state != 'deleted';
