// Changes to very many jobs, to very large ones and to damaged ones.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';

import { applyJobs, startCounters } from '../load.js';
import { applyBody, ids } from './stage.js';

const yearly = (hour) => (i) => ({
  schedule: { cron: `${i % 60} ${hour} 1 1 *` },
  description: `Job ${i}, at ${hour} o'clock`,
});

/** `body` must have this effect on every job. All but "created" find the jobs there. */
const applying = (title, effect, body) => ({
  title,
  full: 100_000,
  quick: 5000,
  async prepare({ api, cluster }, size) {
    if (effect !== 'created') await applyJobs(cluster, size, yearly(3));
    const text = body(size);
    const work = async () => assert.equal((await api.post('/jobs/apply', text))[effect], size);
    return { work };
  },
});

export const apply = applying('an apply of # jobs', 'created', (size) =>
  applyBody(size, yearly(3)),
);
export const applyChanges = applying('an apply that changes # jobs', 'updated', (size) =>
  applyBody(size, yearly(4)),
);
export const applyPrune = applying('an apply that prunes # jobs', 'deleted', () =>
  JSON.stringify({ jobs: [], prune: ['main'] }),
);

export const pauseChain = {
  title: 'bulk pauses of both ends of a chain of # jobs',
  full: 50_000,
  quick: 5000,
  async prepare(stage, size) {
    await applyJobs(stage.cluster, size, (i) => ({ after: i === 0 ? [] : [`job-${i - 1}`] }));
    const work = async () => {
      await stage.bulk('jobs', 'pause', ids(1000));
      await stage.bulk('jobs', 'pause', ids(1000, size - 999));
      assert.equal((await stage.api.get('/jobs/counts')).paused, 2000);
    };
    return { work };
  },
};

export const editChain = {
  title: '64 clients hang jobs on the end of a chain of #',
  full: 100_000,
  quick: 5000,
  async prepare({ api, cluster }, size) {
    await applyJobs(cluster, size, (i) => ({ after: i === 0 ? [] : [`job-${i - 1}`] }));
    const jobs = await Promise.all(ids(64).map((i) => cluster.createJob(`leaf-${i}`)));
    const work = () =>
      Promise.all(jobs.map((job) => api.put(`/jobs/${job.id}`, { ...job, after: [size] })));
    return { work };
  },
};

const onLargestJobs = (action, check) => ({
  title: `a bulk ${action} of # jobs with 1 MiB scripts`,
  full: 1000,
  quick: 20,
  async prepare(stage, size) {
    await stage.largestJobs(size);
    await stage.executor({ profile: { slots: size } });
    const work = async () => {
      await stage.bulk('jobs', action, ids(size));
      await check(stage, size);
    };
    return { work };
  },
});

export const bulkTrigger = onLargestJobs('trigger', (stage, size) => stage.successes(size));
export const bulkPause = onLargestJobs('pause', async ({ api }, size) =>
  assert.equal((await api.get(`/jobs/${size}`)).paused, true),
);
export const bulkDelete = onLargestJobs('delete', async ({ api }) =>
  assert.deepEqual(await api.list('/jobs?group=main'), []),
);

export const broken = {
  title: '# broken every-second jobs, triggered and then repaired',
  full: 1000,
  quick: 100,
  async prepare(stage, size) {
    const { api, cluster } = stage;
    const { scheduler, postgres } = cluster;
    const start = new Date(Date.now() + 2000);
    await applyJobs(cluster, size, () => ({ schedule: { every: '1s', start } }));
    await scheduler.stop();
    const garble = `UPDATE jobs SET definition = '{"name": '`;
    if (postgres) await postgres.sql(garble);
    else execFileSync('sqlite3', [join(scheduler.data, 'rota.db'), garble]);
    await scheduler.start().ready();
    await startCounters(cluster);
    const repair = applyBody(size, () => ({}));
    const work = async () => {
      assert.equal((await api.list('/jobs?broken=true')).length, size);
      await stage.trigger(ids(size));
      await api.post('/jobs/apply', repair);
      await stage.successes(size);
    };
    return { work };
  },
};

export const applyLarge = {
  title: 'an apply of # jobs with 1 MiB scripts',
  full: 127,
  quick: 10,
  prepare({ api }, size) {
    const task = { script: 'x'.repeat(1 << 20) };
    const body = applyBody(size, () => ({ task }));
    const work = async () => assert.equal((await api.post('/jobs/apply', body)).created, size);
    return { work };
  },
};

export const applyEdges = {
  title: 'an apply of # jobs that each wait for 10,000',
  full: 100,
  quick: 10,
  async prepare({ api, cluster }, size) {
    await applyJobs(cluster, 10_000, () => ({}));
    const after = ids(10_000);
    const body = applyBody(size, () => ({ after }), { first: 10_000 });
    const work = async () => assert.equal((await api.post('/jobs/apply', body)).created, size);
    return { work };
  },
};
