-- Set before an alert is first sent, so that every try carries the same alerts under the same id.
ALTER TABLE alerts ADD COLUMN message_id TEXT NOT NULL DEFAULT '';
-- When someone last had it sent again after it failed, or zero.
ALTER TABLE alerts ADD COLUMN resent_at INTEGER NOT NULL DEFAULT 0;
