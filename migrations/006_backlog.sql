-- A requested fire that waits is a row of `runs` with a `lane`. Its `open` is null, so a start does
-- not load it. Pending runs from before this migration are open, and the first commit files them.
ALTER TABLE runs ADD COLUMN lane INTEGER;
ALTER TABLE runs ADD COLUMN accepted_at INTEGER;
ALTER TABLE runs ADD COLUMN trigger_key TEXT;
-- 1 on every run of a fire that has been rerun, and otherwise null.
ALTER TABLE runs ADD COLUMN was_rerun INTEGER;
CREATE INDEX runs_waiting ON runs (id) WHERE lane IS NOT NULL;

CREATE TABLE lanes (
  id INTEGER PRIMARY KEY,
  job INTEGER NOT NULL,
  kind INTEGER NOT NULL,
  priority INTEGER,
  group_name TEXT NOT NULL,
  despite_pause INTEGER NOT NULL,
  reason INTEGER NOT NULL,
  fire_count INTEGER NOT NULL,
  bytes INTEGER NOT NULL,
  head_at INTEGER NOT NULL,
  head_run INTEGER NOT NULL,
  first_expiry INTEGER,
  restored_at INTEGER,
  -- Once these are set its runs count as cancelled, and their rows are changed a step at a time.
  cancelled_at INTEGER,
  cancelled_by TEXT
);
CREATE INDEX lanes_by_job ON lanes (job, id);
CREATE INDEX lanes_cancelled ON lanes (id) WHERE cancelled_at IS NOT NULL;
-- postgres: ALTER TABLE lanes SET (fillfactor = 30);

-- The ids between which a job has had runs in lanes. It bounds the searches for them.
CREATE TABLE backlog_extents (
  job INTEGER PRIMARY KEY,
  first_run INTEGER NOT NULL,
  last_run INTEGER NOT NULL
);

-- Runs by lane and time, runs by key, and calls by idempotency key. Changes are appended to the
-- log, and reach the index in sorted sweeps. See scheduler/store/deferred_index.hpp.
CREATE TABLE deferred_index (
  owner INTEGER NOT NULL,
  sort INTEGER NOT NULL,
  id INTEGER NOT NULL,
  PRIMARY KEY (owner, sort, id)
) WITHOUT ROWID;
CREATE TABLE deferred_index_log (
  id INTEGER PRIMARY KEY,
  changes BLOB NOT NULL
);
-- postgres: ALTER TABLE deferred_index_log ALTER COLUMN changes SET STORAGE EXTERNAL;
-- Keys are indexed by a hash with this seed. The first leader draws it, and indexes the calls below.
ALTER TABLE installation ADD COLUMN key_seed INTEGER;

CREATE TABLE idempotent_calls (
  id INTEGER PRIMARY KEY,
  job INTEGER NOT NULL,
  name TEXT NOT NULL,
  at INTEGER NOT NULL,
  fingerprint INTEGER NOT NULL,
  -- For each, with spaces between: twice its id's difference from the one before, plus 1 if replaced.
  runs TEXT NOT NULL
);
-- These ids are below all that will come.
INSERT INTO idempotent_calls (id, job, name, at, fingerprint, runs)
  SELECT run - 4611686018427387904, job, name, at, 0, (2 * run) || '' FROM idempotency_keys;
DROP TABLE idempotency_keys;

CREATE TABLE pools (
  name TEXT PRIMARY KEY,
  definition TEXT NOT NULL,
  -- The starts that count against its rate: a time and a count, over and over, with spaces between.
  starts TEXT NOT NULL
);

-- A FireKind. A running flow takes it from the trigger of its first run: 0 is a schedule, and 1 a call.
ALTER TABLE flows ADD COLUMN kind INTEGER NOT NULL DEFAULT 0;
UPDATE flows SET kind = COALESCE((SELECT CASE (codes >> 4) & 15 WHEN 0 THEN 0 WHEN 1 THEN 1 ELSE 2 END
                                  FROM runs WHERE runs.id = flows.id), 0)
  WHERE state = 1 AND state <> 2;
