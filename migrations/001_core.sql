-- Migrations are written for SQLite, with INTEGER, TEXT and BLOB columns only. For PostgreSQL these
-- words, in capitals, are replaced:
--
--   INTEGER PRIMARY KEY AUTOINCREMENT   a BIGINT identity column
--   INTEGER                             BIGINT
--   TEXT                                the same, ordered by bytes
--   BLOB                                BYTEA
--   WITHOUT ROWID                       nothing
--
-- A line that begins with `-- postgres:` or `-- sqlite:` is for that database alone.
--
-- Times are epoch milliseconds. There are no foreign keys, so tables can be copied in any order.

-- One row. Every commit updates it, on the condition that the epoch is still its own.
CREATE TABLE installation (
  id INTEGER PRIMARY KEY,
  name TEXT NOT NULL,
  -- Proves to the leader that a call was passed on by another scheduler.
  peer_secret TEXT NOT NULL,
  created_at INTEGER NOT NULL,
  epoch INTEGER NOT NULL DEFAULT 0,
  batch INTEGER NOT NULL DEFAULT 0,
  next_job INTEGER NOT NULL DEFAULT 1,
  next_run INTEGER NOT NULL DEFAULT 1,
  next_sequence INTEGER NOT NULL DEFAULT 1,
  clock INTEGER NOT NULL DEFAULT 0,
  -- Set in a backup, and cleared by the first commit after it is restored.
  backed_up_at INTEGER,
  history_bytes INTEGER NOT NULL DEFAULT 0,
  log_bytes INTEGER NOT NULL DEFAULT 0,
  -- Retention has passed every run up to this id.
  pruned_to INTEGER NOT NULL DEFAULT 0,
  -- The time that retention believes in. It follows the wall clock, but cannot leap.
  retention_clock INTEGER NOT NULL
);

-- At most one row, and only on PostgreSQL.
CREATE TABLE lease (
  id INTEGER PRIMARY KEY,
  holder TEXT NOT NULL,
  url TEXT NOT NULL,
  expires_at INTEGER NOT NULL
);

CREATE TABLE groups (
  name TEXT PRIMARY KEY,
  token TEXT NOT NULL,
  previous_token TEXT NOT NULL,
  previous_token_until INTEGER NOT NULL,
  created_at INTEGER NOT NULL,
  definition TEXT NOT NULL
);

-- `paused`, `route`, `labels` and `words` repeat parts of the definition, for lists.
CREATE TABLE jobs (
  id INTEGER PRIMARY KEY,
  group_name TEXT NOT NULL,
  name TEXT NOT NULL,
  paused INTEGER NOT NULL,
  route INTEGER NOT NULL,
  revision INTEGER NOT NULL,
  created_at INTEGER NOT NULL,
  updated_at INTEGER NOT NULL,
  labels TEXT NOT NULL,
  words TEXT NOT NULL,
  definition TEXT NOT NULL
);
CREATE INDEX jobs_by_name ON jobs (name, id);

CREATE TABLE job_statuses (
  job INTEGER PRIMARY KEY,
  next_due INTEGER,
  last_run INTEGER NOT NULL,
  run_count INTEGER NOT NULL,
  recent INTEGER NOT NULL,
  last_success_at INTEGER,
  succeeded INTEGER NOT NULL,
  failed INTEGER NOT NULL,
  timed_out INTEGER NOT NULL,
  cancelled INTEGER NOT NULL,
  lost INTEGER NOT NULL,
  skipped INTEGER NOT NULL,
  trouble TEXT
);
-- With room on its page, a row's new version needs neither the index nor a vacuum.
-- postgres: ALTER TABLE job_statuses SET (fillfactor = 30);

CREATE TABLE deleted_jobs (
  id INTEGER PRIMARY KEY,
  name TEXT NOT NULL,
  last_run INTEGER NOT NULL
);

CREATE TABLE revisions (
  job INTEGER NOT NULL,
  revision INTEGER NOT NULL,
  at INTEGER NOT NULL,
  actor TEXT NOT NULL,
  definition TEXT NOT NULL,
  PRIMARY KEY (job, revision)
) WITHOUT ROWID;

CREATE TABLE executors (
  group_name TEXT NOT NULL,
  id TEXT NOT NULL,
  protocol INTEGER NOT NULL,
  incarnation TEXT NOT NULL,
  state INTEGER NOT NULL,
  drained INTEGER NOT NULL,
  address TEXT NOT NULL,
  joined_at INTEGER NOT NULL,
  last_heartbeat_at INTEGER NOT NULL,
  profile TEXT NOT NULL,
  PRIMARY KEY (group_name, id)
);

CREATE TABLE membership_changes (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  at INTEGER NOT NULL,
  group_name TEXT NOT NULL,
  executor TEXT NOT NULL,
  joined INTEGER NOT NULL,
  cause TEXT NOT NULL
);

-- An index that leads with the job would dirty a page for each run, so the usual run is in none:
-- it is found along `previous`, or through `run_blocks`.
CREATE TABLE runs (
  id INTEGER PRIMARY KEY,
  job INTEGER NOT NULL,
  previous INTEGER NOT NULL,
  number INTEGER NOT NULL,
  -- Null when it is the run's own id.
  fire INTEGER,
  flow INTEGER,
  attempt INTEGER NOT NULL,
  group_name TEXT NOT NULL,
  state INTEGER NOT NULL,
  -- 'open' or null. The word keeps room for the result, so that storing that splits no page.
  open TEXT,
  executor TEXT NOT NULL,
  scheduled_at INTEGER NOT NULL,
  -- Milliseconds after `scheduled_at`.
  started_after INTEGER,
  finished_after INTEGER,
  -- Four bits each, from the lowest: route, trigger, choice. The reason is above them.
  codes INTEGER NOT NULL,
  revision INTEGER NOT NULL,
  sequence INTEGER NOT NULL,
  shard_index INTEGER NOT NULL,
  shard_total INTEGER NOT NULL,
  exit_code INTEGER,
  log_size INTEGER NOT NULL,
  message TEXT,
  details TEXT
);
CREATE INDEX runs_open ON runs (id) WHERE open IS NOT NULL;
CREATE INDEX runs_unsuccessful ON runs (state, id) WHERE state > 2;
CREATE INDEX runs_unsuccessful_by_job ON runs (job, state, id) WHERE state > 2;
-- Ways into the middle of a job's chain.
CREATE INDEX runs_landmarks ON runs (job, id) WHERE (number + job) % 128 = 0;
CREATE INDEX runs_by_fire ON runs (fire, id) WHERE fire IS NOT NULL;
CREATE INDEX runs_by_flow ON runs (flow, id) WHERE flow IS NOT NULL;
-- postgres: ALTER TABLE runs SET (autovacuum_vacuum_scale_factor = 0.02);

-- For each block of 8,192 run ids: where and when an executor has runs, and a bit for each state
-- that they have been in.
CREATE TABLE run_blocks (
  block INTEGER NOT NULL,
  group_name TEXT NOT NULL,
  executor TEXT NOT NULL,
  first_run INTEGER NOT NULL,
  last_run INTEGER NOT NULL,
  earliest INTEGER NOT NULL,
  latest INTEGER NOT NULL,
  states INTEGER NOT NULL,
  PRIMARY KEY (block, group_name, executor)
) WITHOUT ROWID;

CREATE TABLE logs (
  run INTEGER NOT NULL,
  start INTEGER NOT NULL,
  content BLOB NOT NULL,
  PRIMARY KEY (run, start)
);

CREATE TABLE flows (
  id INTEGER PRIMARY KEY,
  job INTEGER NOT NULL,
  group_name TEXT NOT NULL,
  name TEXT NOT NULL,
  state INTEGER NOT NULL,
  step_count INTEGER NOT NULL,
  scheduled_at INTEGER NOT NULL,
  started_at INTEGER NOT NULL,
  finished_at INTEGER
);
CREATE INDEX flows_by_job ON flows (job, id);
CREATE INDEX flows_unsuccessful ON flows (state, id) WHERE state <> 2;

CREATE TABLE flow_steps (
  flow INTEGER NOT NULL,
  position INTEGER NOT NULL,
  job INTEGER NOT NULL,
  group_name TEXT NOT NULL,
  name TEXT NOT NULL,
  state INTEGER NOT NULL,
  fire INTEGER NOT NULL,
  message TEXT NOT NULL,
  output TEXT NOT NULL,
  edges TEXT NOT NULL,
  PRIMARY KEY (flow, position)
) WITHOUT ROWID;

CREATE TABLE idempotency_keys (
  run INTEGER PRIMARY KEY,
  job INTEGER NOT NULL,
  at INTEGER NOT NULL,
  name TEXT NOT NULL
);

-- One row for each channel that an alert goes to. Retention removes old ones that are not pending.
CREATE TABLE alerts (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  channel TEXT NOT NULL,
  -- The event's name, such as 'timed_out'.
  event TEXT NOT NULL,
  at INTEGER NOT NULL,
  group_name TEXT NOT NULL,
  -- Zero or empty where they do not apply.
  job INTEGER NOT NULL,
  job_name TEXT NOT NULL,
  run INTEGER NOT NULL,
  executor TEXT NOT NULL,
  cause TEXT NOT NULL,
  repeats INTEGER NOT NULL,
  -- 'pending', 'delivered' or 'failed'.
  state TEXT NOT NULL DEFAULT 'pending',
  attempts INTEGER NOT NULL DEFAULT 0,
  next_attempt_at INTEGER NOT NULL DEFAULT 0,
  last_error TEXT NOT NULL DEFAULT '',
  delivered_at INTEGER
);
CREATE INDEX alerts_pending ON alerts (channel, id) WHERE state = 'pending';

-- Chart counters. `span` is a minute or an hour, in milliseconds.
CREATE TABLE tallies (
  span INTEGER NOT NULL,
  at INTEGER NOT NULL,
  group_name TEXT NOT NULL,
  succeeded INTEGER NOT NULL,
  failed INTEGER NOT NULL,
  timed_out INTEGER NOT NULL,
  cancelled INTEGER NOT NULL,
  lost INTEGER NOT NULL,
  skipped INTEGER NOT NULL,
  started INTEGER NOT NULL,
  lateness_sum INTEGER NOT NULL,
  lateness_max INTEGER NOT NULL,
  PRIMARY KEY (span, at, group_name)
) WITHOUT ROWID;
