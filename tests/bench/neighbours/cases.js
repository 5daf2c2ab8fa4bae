// A case has a `title`, in which # stands for its size; its `full` and `quick` sizes; and
// `prepare(stage, size)`, which is not measured. That resolves to the heavy `work`, which throws if
// its result is wrong, and perhaps to the instant `at` which the work begins.
import * as callers from './callers.js';
import * as executors from './executors.js';
import * as fires from './fires.js';
import * as flows from './flows.js';
import * as jobs from './jobs.js';

export const cases = { ...flows, ...jobs, ...fires, ...executors, ...callers };
