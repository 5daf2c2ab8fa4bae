-- `roles` is a JSON object from group names, or "*", to roles.
CREATE TABLE users (
  name TEXT PRIMARY KEY,
  password_hash TEXT NOT NULL,
  roles TEXT NOT NULL,
  created_at INTEGER NOT NULL
);

CREATE TABLE tokens (
  name TEXT PRIMARY KEY,
  hash TEXT NOT NULL,
  roles TEXT NOT NULL,
  created_at INTEGER NOT NULL,
  created_by TEXT NOT NULL,
  expires_at INTEGER
);

-- `credential` is a digest of the token or password hash that opened the session, so the session
-- ends when that is revoked or changed.
CREATE TABLE sessions (
  hash TEXT PRIMARY KEY,
  credential TEXT NOT NULL,
  expires_at INTEGER NOT NULL
);

-- It has no other index, so that a trigger's entry is a plain append.
CREATE TABLE audit (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  at INTEGER NOT NULL,
  actor TEXT NOT NULL,
  address TEXT NOT NULL,
  action TEXT NOT NULL,
  -- Empty or zero where they do not apply.
  group_name TEXT NOT NULL,
  job INTEGER NOT NULL,
  target TEXT NOT NULL,
  detail TEXT NOT NULL
);
