-- The graphs that flows share. A row has the nodes from `position` on, a line each: the job, its
-- group, a position and a Condition for each edge, a semicolon and the job's name.
CREATE TABLE flow_shapes (
  id INTEGER NOT NULL,
  position INTEGER NOT NULL,
  nodes TEXT NOT NULL,
  PRIMARY KEY (id, position)
);

-- Each earlier flow gets a shape of its own, with an id that no later one will have.
INSERT INTO flow_shapes (id, position, nodes)
  SELECT -flow, position, job || ' ' || group_name || ' ' || edges || ';' || name FROM flow_steps;
ALTER TABLE flows ADD COLUMN shape INTEGER NOT NULL DEFAULT 0;
ALTER TABLE flows ADD COLUMN cancelled_by TEXT;
ALTER TABLE flows ADD COLUMN reruns INTEGER NOT NULL DEFAULT 0;
-- About how much text its steps have, with its graph if it was the first to have that.
ALTER TABLE flows ADD COLUMN text_bytes INTEGER NOT NULL DEFAULT 0;
UPDATE flows SET shape = -id, text_bytes = COALESCE(
  (SELECT SUM(octet_length(step.name) + octet_length(message) + octet_length(output) + octet_length(edges))
   FROM flow_steps AS step WHERE flow = flows.id), 0);
CREATE INDEX flows_by_shape ON flows (shape);

-- A step that has no row is pending.
CREATE TABLE steps (
  flow INTEGER NOT NULL,
  position INTEGER NOT NULL,
  state INTEGER NOT NULL,
  fire INTEGER NOT NULL,
  message TEXT NOT NULL,
  output TEXT NOT NULL,
  -- The flow's, when the row was written.
  reruns INTEGER NOT NULL,
  PRIMARY KEY (flow, position)
) WITHOUT ROWID;
INSERT INTO steps SELECT flow, position, state, fire, message, output, 0 FROM flow_steps;
DROP TABLE flow_steps;
ALTER TABLE steps RENAME TO flow_steps;

-- A flow's latest rerun. `pending` has a character for each step: with a 1, a row from before the
-- rerun counts as pending.
CREATE TABLE flow_resets (
  flow INTEGER PRIMARY KEY,
  pending TEXT NOT NULL
);

-- Reruns of a flow's steps, which read its outputs without belonging to it.
CREATE TABLE flow_readers (
  flow INTEGER NOT NULL,
  fire INTEGER NOT NULL,
  PRIMARY KEY (flow, fire)
) WITHOUT ROWID;
CREATE INDEX flow_readers_by_fire ON flow_readers (fire);

-- Large flows that retention has removed, and whose steps it has yet to.
CREATE TABLE leftover_flows (flow INTEGER PRIMARY KEY);
