CREATE TABLE channels (
  name TEXT PRIMARY KEY,
  -- The email channel whose SMTP server it borrows, or empty.
  via TEXT NOT NULL,
  -- JSON, secrets included.
  settings TEXT NOT NULL
);
