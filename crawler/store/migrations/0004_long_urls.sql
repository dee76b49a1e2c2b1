-- A row of a B-tree index holds 2,704 bytes in PostgreSQL, and a URL may be longer. See `Database.indexed`.
-- postgres only
DROP INDEX urls_by_url;
-- postgres only
CREATE UNIQUE INDEX urls_by_url ON urls (
    crawl_id, left(url, 2400), (CASE WHEN octet_length(url) > 2400 THEN md5(url) ELSE '' END)
);
-- postgres only
ALTER TABLE scopes DROP CONSTRAINT scopes_pkey;
-- postgres only
CREATE UNIQUE INDEX scopes_by_site ON scopes (crawl_id, site, kind, md5(folder));
