// Very many fires at once, and very large ones.
import assert from 'node:assert/strict';

import { applyJobs, startCounters } from '../load.js';
import { eventually, instantAfterTenTimes, largestParams, range } from './stage.js';

async function oneJob({ cluster }, fields = {}) {
  await applyJobs(cluster, 1, () => ({ overlap: 'allow', ...fields }));
  await startCounters(cluster);
}

export const jobsDue = {
  title: '# jobs due at one instant',
  full: 100_000,
  quick: 5000,
  async prepare(stage, size) {
    const { cluster } = stage;
    await startCounters(cluster);
    const at = await instantAfterTenTimes(() => applyJobs(cluster, size / 10, () => ({})));
    const schedule = { at: new Date(at).toISOString() };
    await applyJobs(cluster, size, () => ({ schedule }));
    return { at, work: () => stage.successes(size) };
  },
};

export const firesDue = {
  title: '# fires due at one instant',
  full: 1_000_000,
  quick: 20_000,
  async prepare(stage, size) {
    await oneJob(stage);
    const jobs = range(size, () => 1);
    const at = await instantAfterTenTimes(() =>
      stage.trigger(jobs.slice(0, size / 10), { delay: '1d' }),
    );
    await stage.trigger(jobs, { at: new Date(at).toISOString() });
    return { at, work: () => stage.successes(size) };
  },
};

export const batch = {
  title: 'a batch of # triggers of 390 bytes, and one of 63 of 64 KiB',
  full: 10_000,
  quick: 1000,
  async prepare(stage, size) {
    await oneJob(stage);
    // Either fills the 4 MiB of a batch.
    const bodies = [
      range(size, () => ({ job: 1, params: 'p'.repeat(390) })),
      range(63, () => ({ job: 1, params: largestParams })),
    ].map((triggers) => JSON.stringify({ triggers }));
    const work = async () => {
      for (const body of bodies) await stage.api.post('/triggers', body);
      await stage.successes(size + 63);
    };
    return { work };
  },
};

export const bulkRetry = {
  title: 'a bulk retry of # runs with 64 KiB of parameters',
  full: 1000,
  quick: 100,
  async prepare(stage, size) {
    await oneJob(stage);
    const triggers = range(50, () => ({ job: 1, params: largestParams }));
    const runs = [];
    while (runs.length < size) {
      runs.push(...(await stage.api.post('/triggers', { triggers })).items.map(({ id }) => id));
    }
    await stage.successes(size);
    const work = async () => {
      await stage.bulk('runs', 'retry', runs);
      await stage.successes(2 * size);
    };
    return { work };
  },
};

export const backfill = {
  title: 'a backfill of # fires',
  full: 20_000,
  quick: 2000,
  async prepare(stage, size) {
    await oneJob(stage, { schedule: { cron: '* * * * *' }, paused: true });
    const to = Math.floor(Date.now() / 60_000) * 60_000;
    const span = { from: new Date(to - (size - 1) * 60_000), to: new Date(to) };
    const work = async () => {
      assert.equal((await stage.api.post('/jobs/1/backfill', span)).items.length, size);
      await stage.successes(size);
    };
    return { work };
  },
};

export const concurrency = {
  title: '# runs of a job on an executor, with `overlap_scope: executor`',
  full: 10_000,
  quick: 500,
  async prepare(stage, size) {
    await applyJobs(stage.cluster, 1, () => ({ overlap_scope: 'executor', concurrency: size }));
    const executor = await stage.executor({ profile: { slots: size }, perform: () => undefined });
    const work = async () => {
      await stage.trigger(range(size, () => 1));
      await eventually('all are running', () => executor.holding.size === size);
      for (const run of executor.holding) executor.finish(run);
      await stage.successes(size);
    };
    return { work };
  },
};
