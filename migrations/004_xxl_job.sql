-- The numbers by which XXL-JOB's management calls name imported groups.
CREATE TABLE xxl_job_groups (
  id BIGINT PRIMARY KEY,
  name TEXT NOT NULL,
  -- The zone of the cron expressions that those calls send.
  timezone TEXT NOT NULL
);
