import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { startCluster, until } from '../support/cluster.js';
import { finishedRuns, fire, gate, letTimePass, startProxy } from '../support/faults.js';
import { Ledger } from '../support/ledger.js';

/** A cluster in which a run is going, and waits at a gate, on an executor behind a proxy. */
async function startLongRun(t, fields = {}, args = []) {
  const cluster = await startCluster(t, [], { args });
  const proxy = await startProxy(t, cluster.scheduler);
  await cluster.startExecutor('far', { url: proxy.url });
  const ledger = new Ledger(cluster);
  const long = gate(cluster);
  const job = await cluster.createJob('long', { ...ledger.task(long.wait), ...fields });
  const next = await cluster.createJob('next', { after: ['long'] });
  const run = await cluster.api.post(`/jobs/${job.id}/trigger`);
  await until('it has started', () => ledger.entries().length > 0);
  const finish = () => {
    long.open();
    return until('it has ended', () => ledger.entries().some((entry) => entry.step === 'end'));
  };
  return { cluster, api: cluster.api, proxy, ledger, run, next, finish };
}

const states = (runs) => runs.map((run) => run.state);

describe('interrupted heartbeats', { concurrency: true }, () => {
  for (const interrupt of ['cut', 'silence']) {
    test(`a run outlives a brief ${interrupt}, and its dependant fires once`, async (t) => {
      const { cluster, api, proxy, ledger, run, next, finish } = await startLongRun(t);
      proxy[interrupt]();
      await cluster.executorIn('far', 'offline');
      await finish();
      assert.equal((await api.get(`/runs/${run.id}`)).state, 'running');

      proxy.restore();
      await api.runIn(run.id, 'succeeded');
      assert.deepEqual(states(await finishedRuns(api, next.id, 1)), ['succeeded']);
      assert.equal(ledger.entries().length, 2);
    });
  }

  test('a lost run holds up the next, and its late result reopens no flow', async (t) => {
    const { cluster, api, proxy, ledger, run, next, finish } = await startLongRun(t, {}, [
      '--lost-after',
      '5s',
    ]);
    await cluster.startExecutor('near');
    proxy.cut();
    assert.equal((await api.runIn(run.id, 'lost')).held, true);
    const second = await api.post(`/jobs/${run.job}/trigger`);
    await letTimePass(cluster, 300);
    assert.equal((await api.get(`/runs/${second.id}`)).reason, 'overlap');

    await finish();
    proxy.restore();
    await api.runIn(run.id, 'succeeded');
    await api.runIn(second.id, 'succeeded');
    assert.deepEqual(
      ledger.entries().map((entry) => entry.run),
      [run.id, run.id, second.id, second.id],
    );
    assert.deepEqual(states(await finishedRuns(api, next.id, 2)), ['skipped', 'succeeded']);
    assert.equal((await api.get(`/flows/${run.id}`)).state, 'failed');
  });

  test('a cancelled run stays cancelled when its result comes late', async (t) => {
    const { cluster, api, proxy, run, finish } = await startLongRun(t, { retry: { max: 3 } });
    proxy.cut();
    await cluster.executorIn('far', 'offline');
    assert.equal((await api.post(`/runs/${run.id}/cancel`)).held, true);
    await finish();
    proxy.restore();
    await until('the end is confirmed', async () => !(await api.get(`/runs/${run.id}`)).held);
    assert.deepEqual(states(await api.list(`/runs?job=${run.job}`)), ['cancelled']);
  });

  test('connections that keep breaking lose no start and repeat none', async (t) => {
    const cluster = await startCluster(t);
    const proxy = await startProxy(t, cluster.scheduler);
    await cluster.startExecutor('far', { url: proxy.url });
    const ledger = new Ledger(cluster);
    await ledger.addJobs(cluster.api, 6, { everyMs: 100 });
    for (let round = 0; round < 3; round++) {
      await ledger.advancing();
      proxy.silence();
      await until('a start is swallowed', async () => {
        const started = new Set(ledger.entries().map((entry) => entry.run));
        const running = await cluster.api.list('/runs?state=running');
        return running.some((run) => !started.has(run.id));
      });
      proxy.restore();
    }
    assert.equal((await ledger.judge(cluster.api)).lost, 0);
  });

  test('a run that is cancelled in any state stays so, and is not retried', async (t) => {
    const cluster = await startCluster(t);
    const { api } = cluster;
    await cluster.startExecutor('a', { args: ['--slots', '1'] });
    const ledger = new Ledger(cluster);
    const retry = { max: 3, backoff: '1h' };
    const failed = await fire(cluster, 'failing', { task: { command: 'false' }, retry });
    await api.runIn(failed.id, 'failed');
    const [backoff] = await api.list(`/runs?job=${failed.job}`);
    const running = await fire(cluster, 'long', { ...ledger.task(gate(cluster).wait), retry });
    await until('it has started', () => ledger.entries().length > 0);
    const waiting = {
      backoff,
      overlap: await api.post(`/jobs/${running.job}/trigger`),
      no_slot: await fire(cluster, 'crowded', { ...ledger.task(), retry }),
      no_executor: await fire(cluster, 'picky', { executor_labels: { gpu: 'yes' }, retry }),
    };
    for (const [reason, { id }] of Object.entries(waiting)) {
      const run = await api.get(`/runs/${id}`);
      assert.deepEqual([run.state, run.reason], ['pending', reason]);
      assert.notEqual(run.message, '');
    }

    const cancelled = [...Object.values(waiting), running];
    for (const { id } of cancelled) {
      assert.equal((await api.post(`/runs/${id}/cancel`)).state, 'cancelled');
    }
    await until('the stop is confirmed', async () => !(await api.get(`/runs/${running.id}`)).held);
    await cluster.scheduler.restart();
    assert.deepEqual(states(await api.list('/runs')).sort(), [
      ...cancelled.map(() => 'cancelled'),
      'failed',
    ]);
    for (const { id } of [failed, running]) {
      assert.equal((await api.call('POST', `/runs/${id}/cancel`)).status, 409);
    }
    await letTimePass(cluster, 200);
    assert.equal(ledger.entries().length, 1);
  });
});
