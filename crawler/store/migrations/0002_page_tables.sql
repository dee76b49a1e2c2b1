-- A table with a `page_id` holds findings: its rows go whenever their page is replaced.
ALTER TABLE emails RENAME COLUMN url_id TO page_id;
ALTER TABLE keywords RENAME COLUMN url_id TO page_id;

ALTER TABLE tallies RENAME COLUMN desk TO scheduler_id;
ALTER TABLE letters RENAME TO shard_messages;
