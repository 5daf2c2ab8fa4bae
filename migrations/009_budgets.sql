-- A line that begins with `-- sqlite:` is for SQLite alone.

-- What each group has in the two budgets. A row outlasts its group while any of that is left.
CREATE TABLE group_usage (
  group_name TEXT PRIMARY KEY,
  history_bytes INTEGER NOT NULL,
  -- The part of `history_bytes` that is in `old_revisions`.
  revision_bytes INTEGER NOT NULL,
  log_bytes INTEGER NOT NULL,
  -- Retention by size has passed the group's runs up to this id. That of `installation` is by age.
  pruned_to INTEGER NOT NULL
) WITHOUT ROWID;
-- postgres: ALTER TABLE group_usage SET (fillfactor = 30);

-- The revisions before each job's latest five, which retention may remove.
CREATE TABLE old_revisions (
  job INTEGER NOT NULL,
  revision INTEGER NOT NULL,
  group_name TEXT NOT NULL,
  at INTEGER NOT NULL,
  bytes INTEGER NOT NULL,
  PRIMARY KEY (job, revision)
) WITHOUT ROWID;
CREATE INDEX old_revisions_by_age ON old_revisions (group_name, at, job, revision);

-- What the flow added to its group's history when it last ended.
ALTER TABLE flows ADD COLUMN counted_bytes INTEGER NOT NULL DEFAULT 0;

-- The rest counts what is already stored, as scheduler/store/usage.cpp would have.
CREATE TABLE overhead (of_row INTEGER NOT NULL, of_chunk INTEGER NOT NULL);
-- sqlite: INSERT INTO overhead VALUES (60, 40);
-- postgres: INSERT INTO overhead VALUES (256, 80);

INSERT INTO old_revisions (job, revision, group_name, at, bytes)
  SELECT job, revisions.revision, group_name, at,
    (SELECT of_row FROM overhead) + octet_length(actor) + octet_length(revisions.definition)
  FROM jobs JOIN revisions ON job = id AND revisions.revision <= jobs.revision - 5;

UPDATE flows SET counted_bytes = (SELECT of_row FROM overhead) * (1 + step_count) + text_bytes
  WHERE finished_at IS NOT NULL;

CREATE VIEW counted (group_name, history, revision, log) AS
  SELECT group_name, (SELECT of_row FROM overhead) + octet_length(group_name) +
      octet_length(executor) + COALESCE(octet_length(message), 0) +
      COALESCE(octet_length(details), 0) + COALESCE(octet_length(trigger_key), 0), 0, 0
    FROM runs WHERE open IS NULL AND lane IS NULL
  UNION ALL SELECT group_name, counted_bytes, 0, 0 FROM flows
  UNION ALL SELECT group_name, bytes, bytes, 0 FROM old_revisions
  UNION ALL SELECT COALESCE((SELECT group_name FROM runs WHERE id = run), ''), 0, 0,
      (SELECT of_chunk FROM overhead) + length(content)
    FROM logs;

-- For a GROUP BY, SQLite would sort the whole history in memory.
-- sqlite: INSERT INTO group_usage SELECT group_name, history, revision, log, 0 FROM counted WHERE TRUE
-- sqlite:   ON CONFLICT (group_name) DO UPDATE SET history_bytes = history_bytes + excluded.history_bytes,
-- sqlite:     revision_bytes = revision_bytes + excluded.revision_bytes,
-- sqlite:     log_bytes = log_bytes + excluded.log_bytes;
-- postgres: INSERT INTO group_usage
-- postgres:   SELECT group_name, SUM(history), SUM(revision), SUM(log), 0 FROM counted GROUP BY group_name;

DROP VIEW counted;
DROP TABLE overhead;
ALTER TABLE installation DROP COLUMN history_bytes;
ALTER TABLE installation DROP COLUMN log_bytes;
