-- The cause as a program or a translation reads it. Both are empty in earlier rows.
ALTER TABLE membership_changes ADD COLUMN cause_code TEXT NOT NULL DEFAULT '';
-- A JSON object of strings, or empty.
ALTER TABLE membership_changes ADD COLUMN cause_arguments TEXT NOT NULL DEFAULT '';
