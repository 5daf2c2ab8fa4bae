import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { setTimeout as delay } from 'node:timers/promises';
import { startCluster, until } from '../support/cluster.js';
import { finishedRuns, gate, letTimePass, runSql } from '../support/faults.js';
import { findFaults, Ledger } from '../support/ledger.js';

const dueOf = (run) => Date.parse(run.last_scheduled_at ?? run.scheduled_at);

describe('edits and restarts', { concurrency: true }, () => {
  test('a one-off job that fired just before a crash runs once', async (t) => {
    const cluster = await startCluster(t, ['a']);
    const ledger = new Ledger(cluster);
    const schedule = { at: new Date(Date.now() + 300).toISOString() };
    const job = await cluster.createJob('once', { schedule, ...ledger.task() });
    await until('it has started', () => ledger.entries().length > 0);
    await cluster.scheduler.restart();
    await letTimePass(cluster, 300);

    const runs = await finishedRuns(cluster.api, job.id, 1);
    assert.deepEqual(
      runs.map((run) => run.state),
      ['succeeded'],
    );
    assert.equal(ledger.entries().length, 2);
    assert.equal((await cluster.api.get(`/jobs/${job.id}`)).next_fire_at, null);
  });

  test('nothing fires from a schedule after the answer to its change', async (t) => {
    const cluster = await startCluster(t, ['a']);
    const { api } = cluster;
    const leads = [500, 100, 20, 10, 5, 2, 1, 0];
    const changes = leads.map(async (lead) => {
      const job = await cluster.createJob(`lead ${lead}`, { schedule: { every: '1s' } });
      await delay(Date.parse(job.next_fire_at) - lead - Date.now());
      return api.put(`/jobs/${job.id}`, { ...job, schedule: { every: '30d' } });
    });
    const changed = await Promise.all(changes);
    await letTimePass(cluster, 1200);
    for (const job of changed) {
      for (const run of await api.list(`/runs?job=${job.id}`)) {
        assert.ok(dueOf(run) <= Date.parse(job.updated_at), JSON.stringify({ job, run }));
      }
    }
  });

  test('jobs that are paused or deleted as they fire do not come back', async (t) => {
    const cluster = await startCluster(t, ['a']);
    const { api } = cluster;
    const ledger = new Ledger(cluster);
    await ledger.addJobs(api, 8, { everyMs: 100 });
    await ledger.advancing();
    const [paused, deleted] = [ledger.jobs.slice(0, 4), ledger.jobs.slice(4)];
    await Promise.all([
      ...paused.map((job) => api.post(`/jobs/${job.id}/pause`)),
      ...deleted.map((job) => api.delete(`/jobs/${job.id}`)),
    ]);
    const answered = Date.now();
    await cluster.scheduler.restart();

    assert.deepEqual(
      (await api.list('/jobs')).map((job) => [job.id, job.paused, job.next_fire_at]),
      paused.map((job) => [job.id, true, null]),
    );
    await letTimePass(cluster, 500);
    await until(
      'nothing is open',
      async () => !(await api.get('/runs?state=pending,running')).items[0],
    );
    assert.deepEqual(
      ledger.entries().filter((entry) => entry.due > answered),
      [],
    );
  });

  for (const signal of ['SIGKILL', 'SIGTERM']) {
    test(`a long run that must not overlap stays alone across ${signal}`, async (t) => {
      const cluster = await startCluster(t, ['a', 'b']);
      const ledger = new Ledger(cluster);
      const long = gate(cluster);
      await ledger.addJob(cluster.api, 'long', { work: long.wait, route: 'round_robin' });
      const first = await until('it has started', () => ledger.entries()[0]);
      await cluster.scheduler.restart(signal);
      await letTimePass(cluster, 1000);
      assert.deepEqual(ledger.entries(), [first]);

      long.open();
      await cluster.api.runIn(first.run, 'succeeded');
      assert.equal((await ledger.judge(cluster.api)).lost, 0);
    });
  }

  test('100,000 missed due times make one record and a bounded catch-up', async (t) => {
    const cluster = await startCluster(t, ['a']);
    const ledger = new Ledger(cluster);
    const catchUps = { skip: 0, run_once: 1, run_all: 20 };
    for (const misfire of Object.keys(catchUps)) {
      const fields = { misfire, misfire_grace: '5s', max_queued: 20, overlap: 'allow' };
      await ledger.addJob(cluster.api, misfire, { everyMs: 60_000, ...fields });
    }
    await cluster.scheduler.stop();
    // As if it had been down for ten weeks, and came back half way between two due times.
    const shift = 100_000 * 60_000 + 30_000;
    await runSql(cluster, `UPDATE job_statuses SET next_due = next_due - ${shift}`);
    await cluster.scheduler.start().ready();

    for (const job of ledger.jobs) {
      const caughtUp = catchUps[job.misfire];
      const [skipped, ...ran] = await finishedRuns(cluster.api, job.id, 1 + caughtUp);
      assert.deepEqual([skipped.reason, skipped.count], ['misfire', 100_000 - caughtUp]);
      assert.equal(ran.length, caughtUp);
      const moved = { ...job, firstDue: job.firstDue - shift };
      assert.deepEqual(findFaults(moved, [skipped, ...ran], ledger.entries(job.id)), []);
      const { next_fire_at } = await cluster.api.get(`/jobs/${job.id}`);
      assert.equal(Date.parse(next_fire_at), job.firstDue - 30_000);
    }
  });

  test('a schedule of every 30 days keeps its exact next time', async (t) => {
    const cluster = await startCluster(t);
    const job = await cluster.createJob('monthly', { schedule: { every: '30d' } });
    assert.equal(Date.parse(job.next_fire_at) - Date.parse(job.created_at), 30 * 86_400_000);
    await cluster.scheduler.restart();
    assert.equal((await cluster.api.get(`/jobs/${job.id}`)).next_fire_at, job.next_fire_at);
  });
});
