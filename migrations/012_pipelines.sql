-- JSON, and null for most rows. See JobMarks, FlowDetails and StepDetails.
ALTER TABLE job_statuses ADD COLUMN marks TEXT;
ALTER TABLE flows ADD COLUMN details TEXT;
ALTER TABLE flow_steps ADD COLUMN details TEXT;

-- A job is failing if nothing has succeeded since its latest failure.
UPDATE job_statuses SET marks = (
  SELECT '{"failures":[' || scheduled_at || ',' || id || ']}' FROM runs
  WHERE runs.job = job_statuses.job AND state > 2 AND state IN (3, 4, 6)
    AND ((recent & 15) IN (3, 4, 6)
         OR scheduled_at + COALESCE(finished_after, 0) > COALESCE(last_success_at, 0))
  ORDER BY id DESC LIMIT 1)
WHERE failed + timed_out + lost > 0 AND (recent & 15) <> 2;

-- Its last edit may have been a resume, from which `no_success_within` counts.
UPDATE job_statuses
SET marks = '{"resumed_at":' || (SELECT updated_at FROM jobs WHERE id = job)
            || COALESCE(',' || substr(marks, 2), '}')
WHERE (SELECT updated_at FROM jobs WHERE id = job AND revision > 1) > COALESCE(last_success_at, 0);

ALTER TABLE groups ADD COLUMN maintenance_until INTEGER;
ALTER TABLE alerts ADD COLUMN scheduled_at INTEGER;
ALTER TABLE alerts ADD COLUMN scheduled_date TEXT NOT NULL DEFAULT '';

-- Compressing a run's parameters at each of its changes took longer than all else in a commit.
-- postgres: ALTER TABLE runs SET (toast_tuple_target = 8160);
-- postgres: ALTER TABLE runs ALTER COLUMN details SET STORAGE EXTERNAL;

CREATE TABLE calendars (
  name TEXT PRIMARY KEY,
  definition TEXT NOT NULL,
  -- In days since 1970: the end of which an alert has told.
  reported_end INTEGER
);

-- A step's rerun belongs to its flow.
DROP TABLE flow_readers;
ALTER TABLE flows ADD COLUMN params TEXT;

-- An edge in `flow_shapes` now adds 4 to its Condition if it lists items, and 8 times its step's
-- Join. A 2 in `flow_resets` is like a 1, but keeps the step's fan-out.

-- The pieces of outputs that are too large for a step's row.
CREATE TABLE outputs (
  flow INTEGER NOT NULL,
  run INTEGER NOT NULL,
  start INTEGER NOT NULL,
  content BLOB NOT NULL,
  PRIMARY KEY (flow, run, start)
);
-- postgres: ALTER TABLE outputs ALTER COLUMN content SET STORAGE EXTERNAL;

-- How the items of fan-outs ended. One that succeeded at once and passes nothing on has no row.
CREATE TABLE item_results (
  flow INTEGER NOT NULL,
  fan_out INTEGER NOT NULL,
  position INTEGER NOT NULL,
  state INTEGER NOT NULL,
  run INTEGER NOT NULL,
  -- Unless it is zero, the output is in `outputs`.
  output_size INTEGER NOT NULL,
  item TEXT NOT NULL,
  message TEXT NOT NULL,
  output TEXT NOT NULL,
  PRIMARY KEY (flow, fan_out, position)
) WITHOUT ROWID;
CREATE INDEX item_results_unsuccessful ON item_results (flow, fan_out, position) WHERE state > 2;

CREATE TABLE backfills (
  id INTEGER PRIMARY KEY,
  concurrency INTEGER NOT NULL,
  job INTEGER NOT NULL,
  group_name TEXT NOT NULL,
  name TEXT NOT NULL,
  from_at INTEGER NOT NULL,
  to_at INTEGER NOT NULL,
  timezone TEXT NOT NULL,
  actor TEXT NOT NULL,
  created_at INTEGER NOT NULL,
  total INTEGER NOT NULL,
  -- The due times without a fire, each as its difference from the one before, with spaces between.
  unmade TEXT NOT NULL
);
CREATE INDEX backfills_by_job ON backfills (job, id);

-- Each due time's latest fire, and how that stands with its flow.
CREATE TABLE backfill_dates (
  backfill INTEGER NOT NULL,
  due INTEGER NOT NULL,
  fire INTEGER NOT NULL,
  has_flow INTEGER NOT NULL,
  state INTEGER NOT NULL,
  PRIMARY KEY (backfill, due)
) WITHOUT ROWID;

ALTER TABLE flows ADD COLUMN backfill INTEGER;
CREATE INDEX flows_by_backfill ON flows (backfill, id) WHERE backfill IS NOT NULL;
ALTER TABLE lanes ADD COLUMN backfill INTEGER NOT NULL DEFAULT 0;
ALTER TABLE lanes ADD COLUMN backfill_concurrency INTEGER NOT NULL DEFAULT 0;
