-- A large apply on its way in. Each row is a JSON array of changes, and its id counts them up to its
-- last. Once the apply is accepted there is a row 0, which names who made it.
CREATE TABLE staged_changes (
  id INTEGER PRIMARY KEY,
  content TEXT NOT NULL
);
-- postgres: ALTER TABLE staged_changes ALTER COLUMN content SET STORAGE EXTERNAL;
