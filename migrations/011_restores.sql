-- Executors are told the epoch plus this, which a restore raises past all that they can have seen.
ALTER TABLE installation ADD COLUMN epoch_jump INTEGER NOT NULL DEFAULT 0;
-- A hash of the time zones' rules, by which the jobs' next due times were worked out.
ALTER TABLE installation ADD COLUMN zone_rules INTEGER NOT NULL DEFAULT 0;
-- With `restored_at`: the lane's runs below this id come from the restored copy.
ALTER TABLE lanes ADD COLUMN restored_below INTEGER;
