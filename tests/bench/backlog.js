// The rows that are about requested work, which waits on disk. Each is measured on both databases.
import assert from 'node:assert/strict';
import { randomInt, randomUUID } from 'node:crypto';
import { setTimeout as delay } from 'node:timers/promises';

import { until } from '../support/cluster.js';
import {
  applyJobs,
  collectArrivals,
  committedSuccesses,
  metric,
  startCounters,
  startNeighbour,
  withClusterOn,
} from './load.js';
import { mb, millisecondsOf, ms, peakMb, residentMb, seconds, sum, whole } from './measure.js';

const perCall = 1000;
const clients = 4;
const job = 'main/job-0';

const rate = (count, milliseconds) => `${whole((count * 1000) / milliseconds)}/s`;

/**
 * Makes a benchmark of `measure`, which gets the settings, `report`, and `withJobs(work, count)`:
 * a withCluster on a new database that has that many jobs.
 */
const onEachDatabase = (measure) => async (settings, report) => {
  for (const name of settings.databases) {
    const withJobs = (work, jobs = 1) =>
      withClusterOn(name, async (cluster) => {
        await applyJobs(cluster, jobs, () => ({ overlap: 'allow' }));
        return work(cluster);
      });
    const named = (work, rota) => report(work.startsWith('…') ? work : `${name}: ${work}`, rota);
    await measure(settings, named, withJobs);
  }
};

/** The bodies of the calls for `count` items. Spread them first to keep that out of a timing. */
function* bodies(count, item) {
  for (let first = 0; first < count; first += perCall) {
    const length = Math.min(perCall, count - first);
    yield JSON.stringify({ triggers: Array.from({ length }, (_, i) => item(first + i)) });
  }
}

/** Posts every body, and resolves to the time taken. Each item of each answer must be `expected`. */
function postAll(cluster, path, all, expected, atOnce = clients) {
  const remaining = all[Symbol.iterator]();
  const client = async () => {
    for (const body of remaining) {
      assert.ok((await cluster.api.post(path, body)).items.every(expected));
    }
  };
  return millisecondsOf(() => Promise.all(Array.from({ length: atOnce }, client)));
}

const add = (cluster, all, atOnce) =>
  postAll(cluster, '/triggers', all, (item) => item.replaced === false, atOnce);
const cancel = (cluster, all) =>
  postAll(cluster, '/triggers/cancel', all, (item) => item.cancelled);

const order = (i) => ({ job, key: `order-${i}`, params: `${i}`, delay: '1h' });

/** Due between an hour and a month from now. */
const scattered = (key) => ({ job, key, params: '17', delay: `${randomInt(3600, 2_592_000)}s` });

export const adding = onEachDatabase(async ({ quick, size }, report, withJobs) => {
  const count = size ?? (quick ? 100_000 : 1_000_000);
  const all = [...bodies(count, order)];
  const from = async (atOnce) =>
    rate(count, await withJobs((cluster) => add(cluster, all, atOnce)));
  report(
    `adding ${whole(count)} keyed triggers, 1,000 a call: one client; ${clients}`,
    `${await from(1)}; ${await from(clients)}`,
  );
});

export const cancelling = onEachDatabase(({ quick, size }, report, withJobs) => {
  const count = size ?? (quick ? 100_000 : 1_000_000);
  return withJobs(async (cluster) => {
    await add(cluster, bodies(count, order));
    // A stride that is a large prime visits every order once, far from the one before.
    const keys = [...bodies(count, (i) => ({ job, key: `order-${(i * 15_485_863) % count}` }))];
    report(
      `cancelling ${whole(count)} by key, out of order, 1,000 a call`,
      rate(count, await cancel(cluster, keys)),
    );
  });
});

const workingOff = (how, { jobs = 1, pool }) =>
  onEachDatabase(async ({ quick, size }, report, withJobs) => {
    const count = size ?? (quick ? 100_000 : 1_000_000);
    const dueAt = (at) => (i) => ({
      ...order(i),
      job: `main/job-${i % jobs}`,
      delay: undefined,
      at,
    });
    // The instant has to be named before the adding begins, so a trial shows how long that takes.
    const trial = bodies(count / 10, dueAt(new Date(Date.now() + 3_600_000).toISOString()));
    const lead = 2000 + 17 * (await withJobs((cluster) => add(cluster, trial), jobs));

    await withJobs(async (cluster) => {
      if (pool) {
        await cluster.api.post('/pools', pool);
        await applyJobs(cluster, jobs, () => ({ overlap: 'allow', pools: [pool.name] }));
      }
      const counters = await startCounters(cluster);
      const neighbour = await startNeighbour(cluster, { overlap: 'allow', misfire: 'run_all' });
      const at = Math.ceil((Date.now() + lead) / 1000) * 1000;
      await add(cluster, bodies(count, dueAt(new Date(at).toISOString())));
      if (Date.now() > at) throw new Error('adding the triggers took longer than planned');

      await delay(at - Date.now());
      const commits = () => metric(cluster, 'rota_commit_duration_seconds_count');
      const commitsBefore = await commits();
      while ((await committedSuccesses(cluster, 'main')) < count) {
        if (Date.now() > at + 600_000) throw new Error('the backlog was not worked off');
        await delay(20);
      }
      const took = Date.now() - at;
      const used = `${whole((await commits()) - commitsBefore)}; ${mb(peakMb(cluster.scheduler))}`;
      assert.equal((await collectArrivals(counters)).between().count, count);

      const beside = await neighbour.arrivalsUntil(at + took);
      report(`working off ${whole(count)} due at one instant${how}`, rate(count, took));
      report('… commits; peak memory', used);
      report(
        "… worst lateness of another group's every-second jobs: while adding; working off",
        `${ms(beside.between(0, at).worst)}; ${ms(beside.between(at, at + took).worst)}`,
      );
    }, jobs);
  });

export const workOff = workingOff('', {});
export const workOffPool = workingOff(', through a pool of 10,000 slots', {
  pool: { name: 'shared', slots: 10_000 },
});
export const workOffJobs = workingOff(', in 1,000 jobs', { jobs: 1000 });

export const delayed = onEachDatabase(({ seconds: length }, report, withJobs) =>
  withJobs(async (cluster) => {
    const counters = await startCounters(cluster);
    // Every 10 ms, twenty are added that are due a second later, two in each millisecond.
    const start = Date.now();
    const calls = [];
    for (let tick = 0; tick < length * 100; tick++) {
      await delay(start + tick * 10 - Date.now());
      const triggers = Array.from({ length: 20 }, (_, i) => ({
        job,
        key: `order-${tick * 20 + i}`,
        at: new Date(start + 1000 + tick * 10 + Math.floor(i / 2)),
      }));
      calls.push(cluster.api.post('/triggers', { triggers }));
    }
    const count = sum((await Promise.all(calls)).map(({ items }) => items.length));
    await until('all have run', async () => (await committedSuccesses(cluster)) >= count);
    const arrived = (await collectArrivals(counters)).between();
    assert.equal(arrived.count, count);
    report(
      'delayed triggers at 2,000/s: p50; p99; worst lateness',
      [arrived.p50, arrived.p99, arrived.worst].map(ms).join('; '),
    );
  }),
);

/** From the start of a killed scheduler to the start of a waiting fire that came due meanwhile. */
async function restartToFirstRun({ api, scheduler }) {
  const { items } = await api.post('/triggers', { triggers: [{ job, delay: '1s' }] });
  await scheduler.kill();
  await delay(1000);
  const startedAt = Date.now();
  await scheduler.start().ready();
  return Date.parse((await api.runIn(items[0].id, 'succeeded')).started_at) - startedAt;
}

export const manyWaiting = onEachDatabase(({ quick, size }, report, withJobs) => {
  const count = size ?? (quick ? 200_000 : 10_000_000);
  const more = Math.ceil(count / 10);
  return withJobs(async (cluster) => {
    const { api, scheduler } = cluster;
    await api.put('/groups/main', { name: 'main', max_waiting: 2 * count });
    await startCounters(cluster);
    const filling = await add(
      cluster,
      bodies(count, () => scattered(randomUUID())),
    );
    report(`adding ${whole(count)} with random keys and times`, rate(count, filling));

    const keys = Array.from({ length: more }, () => randomUUID());
    const added = await add(cluster, [...bodies(more, (i) => scattered(keys[i]))]);
    report(`… adding ${whole(more)} more onto them`, rate(more, added));
    const cancelled = await cancel(cluster, [...bodies(more, (i) => ({ job, key: keys[i] }))]);
    report('… cancelling those by key', rate(more, cancelled));

    const memory = [peakMb(scheduler), residentMb(scheduler)];
    const restart = await restartToFirstRun(cluster);
    report(
      `… ${whole(count)} waiting: memory at its peak; at the end; after a restart`,
      [...memory, residentMb(scheduler)].map(mb).join('; '),
    );
    report('… restart to first run', seconds(restart));

    const [{ id }] = await api.list('/jobs');
    const cancelAll = async () =>
      assert.equal((await api.delete(`/jobs/${id}/backlog`)).cancelled, count);
    report('… cancelling them all', ms(await millisecondsOf(cancelAll)));
  });
});
