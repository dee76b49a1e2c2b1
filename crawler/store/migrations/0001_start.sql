-- Words in braces are the types in which the engines differ: see `Database.types`.

CREATE TABLE meta (key {NAME} PRIMARY KEY, value TEXT NOT NULL);
INSERT INTO meta VALUES ('version', '0'), ('next_id', '1');

CREATE TABLE commands (id {SERIAL}, crawl {NAME}, body {BYTES} NOT NULL);
-- From one scheduler to the owner of a shard.
CREATE TABLE letters (id {SERIAL}, shard INTEGER NOT NULL, crawl_key BIGINT NOT NULL, body {BYTES} NOT NULL);
CREATE INDEX letters_by_shard ON letters (shard, id);
CREATE INDEX letters_by_crawl ON letters (crawl_key);
CREATE TABLE receipts (receipt {NAME} PRIMARY KEY);

CREATE TABLE crawls (
    id {ID},
    name {NAME} NOT NULL UNIQUE,
    key BIGINT NOT NULL,
    round INTEGER NOT NULL,         -- recrawls so far
    state TEXT NOT NULL,            -- running, paused, cancelled or deleted
    options TEXT NOT NULL,          -- JSON
    recipe INTEGER NOT NULL,        -- grows when stored pages must be parsed again
    started_at DOUBLE PRECISION NOT NULL,
    finished_at DOUBLE PRECISION,
    recrawl TEXT,                   -- what the recrawl under way visits: all, due or failed
    round_at DOUBLE PRECISION NOT NULL,
    every_s DOUBLE PRECISION
);

-- How far each shard has got with judging a crawl's URLs again.
CREATE TABLE reviews (
    crawl_id BIGINT NOT NULL,
    shard INTEGER NOT NULL,
    after_url TEXT NOT NULL,
    PRIMARY KEY (crawl_id, shard)
);

CREATE TABLE seeds (
    id {ID},
    crawl_id BIGINT NOT NULL,
    digest {BYTES} NOT NULL,
    seed TEXT NOT NULL,
    url TEXT,
    columns TEXT,                   -- JSON: the line's other cells
    problem TEXT,
    UNIQUE (crawl_id, digest)
);

CREATE TABLE scopes (
    crawl_id BIGINT NOT NULL,
    site {NAME} NOT NULL,
    kind TEXT NOT NULL,             -- seed, domain or moved
    folder {NAME} NOT NULL,
    PRIMARY KEY (crawl_id, site, kind, folder)
) {CLUSTERED};

CREATE TABLE urls (
    id {ID},
    crawl_id BIGINT NOT NULL,
    url {NAME} NOT NULL,
    host {NAME} NOT NULL,
    depth INTEGER NOT NULL,
    hops INTEGER NOT NULL,                  -- redirects since the last link
    found_on TEXT NOT NULL,                 -- empty for a seed
    role TEXT NOT NULL,
    priority INTEGER NOT NULL,
    state TEXT NOT NULL DEFAULT 'pending',  -- `outside` the scope is kept, but is not in the books
    status INTEGER,
    reason TEXT,
    detail TEXT,
    redirect TEXT,
    attempts INTEGER NOT NULL DEFAULT 0,
    revisits INTEGER NOT NULL DEFAULT 0,
    due_at DOUBLE PRECISION NOT NULL DEFAULT 0,
    is_page INTEGER NOT NULL DEFAULT 0,
    round INTEGER NOT NULL DEFAULT 0,       -- the last in which it was due for a visit
    calm INTEGER NOT NULL DEFAULT 0,        -- visits in a row that found no change
    outside_key {NAME}                      -- the host reversed, to find outside URLs when the scope grows
);
CREATE UNIQUE INDEX urls_by_url ON urls (crawl_id, url);
CREATE INDEX urls_pending ON urls (crawl_id, host, due_at, priority, depth, id) WHERE state = 'pending';
CREATE INDEX urls_outside ON urls (crawl_id, outside_key) WHERE outside_key IS NOT NULL;
CREATE INDEX urls_by_reason ON urls (crawl_id, reason, id) WHERE reason IS NOT NULL;

-- Counts of `urls` by state and reason, and of `pages` under the state `page`. Each scheduler adds to rows of its own.
CREATE TABLE tallies (
    crawl_id BIGINT NOT NULL,
    state TEXT NOT NULL,
    reason TEXT NOT NULL,
    desk INTEGER NOT NULL,
    count BIGINT NOT NULL,
    PRIMARY KEY (crawl_id, state, reason, desk)
) {CLUSTERED};

CREATE TABLE hosts (
    crawl_id BIGINT NOT NULL,
    host {NAME} NOT NULL,
    shard INTEGER NOT NULL,
    pending BIGINT NOT NULL,
    pages BIGINT NOT NULL,
    PRIMARY KEY (crawl_id, host)
) {CLUSTERED};

CREATE TABLE rests (host {NAME} PRIMARY KEY, until DOUBLE PRECISION NOT NULL);

CREATE TABLE robots (
    crawl_id BIGINT NOT NULL,
    origin {NAME} NOT NULL,
    fetched_at DOUBLE PRECISION NOT NULL,
    body {BYTES} NOT NULL,
    PRIMARY KEY (crawl_id, origin)
);

CREATE TABLE cookies (
    crawl_id BIGINT NOT NULL,
    site {NAME} NOT NULL,
    saved_at DOUBLE PRECISION NOT NULL,
    jar TEXT NOT NULL,
    PRIMARY KEY (crawl_id, site)
);

CREATE TABLE pages (
    url_id {ID},
    crawl_id BIGINT NOT NULL,
    text_id BIGINT NOT NULL,
    recipe INTEGER NOT NULL,
    shard INTEGER NOT NULL,
    http_status INTEGER NOT NULL,
    is_shell INTEGER NOT NULL,
    fetched_at DOUBLE PRECISION NOT NULL,
    title TEXT NOT NULL,
    fields TEXT,                    -- JSON
    note TEXT
);
CREATE INDEX pages_by_text ON pages (text_id);
CREATE INDEX pages_by_recipe ON pages (crawl_id, recipe, url_id);
CREATE INDEX pages_that_are_shells ON pages (crawl_id) WHERE is_shell = 1;

-- What a recrawl found, with the page as it was before.
CREATE TABLE changes (
    crawl_id BIGINT NOT NULL,
    round INTEGER NOT NULL,
    url_id BIGINT NOT NULL,
    change TEXT NOT NULL,           -- new, changed or gone
    old_findings TEXT NOT NULL,     -- JSON: text, addresses and keyword counts
    PRIMARY KEY (crawl_id, url_id, round)
);

-- Pages with the same text share one row, whose words count once.
CREATE TABLE texts (
    id {ID},
    crawl_id BIGINT NOT NULL,
    recipe INTEGER NOT NULL,
    digest {BYTES} NOT NULL,
    words {BYTES} NOT NULL,         -- see `pack_words`
    text TEXT NOT NULL,
    UNIQUE (crawl_id, recipe, digest)
);

-- Large rows have an id of their own, so that they are appended in the order they come.
CREATE TABLE bodies (
    id {SERIAL},
    url_id BIGINT NOT NULL UNIQUE,
    kind TEXT NOT NULL,
    content_type TEXT NOT NULL,
    encoding TEXT NOT NULL,
    head TEXT NOT NULL,
    body {BYTES} NOT NULL
);

CREATE TABLE links (
    id {SERIAL},
    url_id BIGINT NOT NULL,
    kind TEXT NOT NULL,             -- followed or nofollow on a page; listed or sitemaps in a sitemap
    targets TEXT NOT NULL,          -- one URL a line
    UNIQUE (url_id, kind)
);

CREATE TABLE emails (
    url_id BIGINT NOT NULL,
    email {NAME} NOT NULL,
    crawl_id BIGINT NOT NULL,
    context TEXT NOT NULL,
    PRIMARY KEY (url_id, email)
) {CLUSTERED};
CREATE INDEX emails_by_email ON emails (crawl_id, email);

CREATE TABLE forgotten (email {NAME} PRIMARY KEY);

CREATE TABLE keywords (
    url_id BIGINT NOT NULL,
    keyword {NAME} NOT NULL,
    crawl_id BIGINT NOT NULL,
    count INTEGER NOT NULL,
    context TEXT NOT NULL,
    PRIMARY KEY (url_id, keyword)
) {CLUSTERED};
CREATE INDEX keywords_by_keyword ON keywords (crawl_id, keyword, url_id);

CREATE TABLE words (
    crawl_id BIGINT NOT NULL,
    word {NAME} NOT NULL,
    count BIGINT NOT NULL,
    page_count BIGINT NOT NULL,
    PRIMARY KEY (crawl_id, word)
) {CLUSTERED};

-- Texts whose words have yet to be added to `words` (sign 1), or taken from it (sign -1).
CREATE TABLE word_journal (
    id {SERIAL},
    crawl_id BIGINT NOT NULL,
    shard INTEGER NOT NULL,         -- whose owner merges it
    sign INTEGER NOT NULL,
    text_id BIGINT,
    words {BYTES}                   -- once the text is gone
);
CREATE INDEX word_journal_by_text ON word_journal (text_id);

-- The scheduler asks for these in each step, however many crawls the store holds.
CREATE INDEX crawls_by_key ON crawls (key);
CREATE INDEX crawls_unfinished ON crawls (id) WHERE finished_at IS NULL;
CREATE INDEX crawls_deleted ON crawls (id) WHERE state = 'deleted';
