import type { Job, JobDefinition } from '../api/types';

const SET_BY_THE_SCHEDULER = [
  'id',
  'revision',
  'created_at',
  'updated_at',
  'next_fire_at',
  'status',
];

/** The part of a job that its author writes. */
export const definitionOf = (job: Job) =>
  Object.fromEntries(
    Object.entries(job).filter(([field]) => !SET_BY_THE_SCHEDULER.includes(field)),
  ) as JobDefinition;
