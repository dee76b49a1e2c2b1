-- A crawl's stopwatch: the seconds it has worked since round `timed_round` began, and since when it works again.
ALTER TABLE crawls ADD COLUMN worked_s DOUBLE PRECISION NOT NULL DEFAULT 0;
ALTER TABLE crawls ADD COLUMN working_since DOUBLE PRECISION;
ALTER TABLE crawls ADD COLUMN timed_round INTEGER NOT NULL DEFAULT 0;
UPDATE crawls SET timed_round = round;
UPDATE crawls SET worked_s = finished_at - round_at WHERE finished_at IS NOT NULL;
UPDATE crawls SET working_since = round_at WHERE finished_at IS NULL;
