-- Values that have yet to be cleared from the stored pages, which the first release left as they were.
CREATE TABLE forgetting (value {NAME} PRIMARY KEY);
INSERT INTO forgetting SELECT email FROM forgotten;
DROP TABLE forgotten;

-- See `Fingerprint`.
CREATE TABLE forgotten (digest {BYTES} PRIMARY KEY, kind TEXT NOT NULL, ending TEXT NOT NULL);
