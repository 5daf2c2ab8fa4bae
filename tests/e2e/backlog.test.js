// Work that was accepted is run, however much of it waits and whatever goes on beside it.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { setTimeout as delay } from 'node:timers/promises';
import { Application, backfill, dayMs, keysOf, orders } from '../support/application.js';
import { startCluster, until } from '../support/cluster.js';
import { gate } from '../support/faults.js';
import { Ledger, untilDrained } from '../support/ledger.js';
import { clusterStarters, PostgresCluster } from '../support/postgres.js';
import { startXxlJobExecutor } from '../support/xxl-job.js';

async function startWithLedger(t, start = startCluster) {
  const cluster = await start(t);
  const ledger = new Ledger(cluster);
  await ledger.startExecutor('a');
  return { cluster, api: cluster.api, ledger };
}

const dueTimesOf = (runs) => runs.map((run) => Date.parse(run.scheduled_at));

describe('with the default settings', { concurrency: true }, () => {
  test('500 triggers of a 20 ms job all run, in order, and a repeated one runs once', async (t) => {
    const { cluster, api, ledger } = await startWithLedger(t);
    const job = await cluster.createJob('short', ledger.handler({ ms: 20 }));
    const trigger = (i) =>
      api.post(`/jobs/${job.id}/trigger`, { params: `${i}` }, { 'idempotency-key': `call-${i}` });
    const requests = new Map();
    for (let i = 0; i < 500; i++) {
      const due = Date.now();
      requests.set((await trigger(i)).id, { params: `${i}`, due });
    }
    const ids = [...requests.keys()];
    assert.equal((await trigger(499)).id, ids[499]);

    assert.deepEqual(await ledger.judgeRequests(api, job, requests), []);
    assert.deepEqual(
      ledger.starts().map((entry) => entry.run),
      ids,
    );
    const { id, state } = await trigger(300);
    assert.deepEqual([id, state], [ids[300], 'succeeded']);
  });

  test('a backfill of 365 days runs a slower step for each of them', async (t) => {
    const { cluster, api, ledger } = await startWithLedger(t);
    const schedule = { every: '24h', start: new Date(Date.now() - 400.5 * dayMs) };
    const extract = await cluster.createJob('extract', { schedule, ...ledger.handler() });
    const slow = gate(cluster);
    const load = await cluster.createJob('load', {
      after: ['extract'],
      ...ledger.handler({ gate: slow }),
    });
    const days = dueTimesOf(await backfill(api, extract, 365 * dayMs));
    assert.equal(days.length, 365);

    await untilDrained(api, extract);
    slow.open();
    await untilDrained(api, load);
    assert.deepEqual(
      ledger.starts(load.id).map((entry) => entry.due),
      days,
    );
    assert.equal((await api.list('/flows?state=succeeded')).length, 365);
  });

  test('scheduled fires of a job with `overlap: replace` spare its backfill', async (t) => {
    const { cluster, api, ledger } = await startWithLedger(t);
    const job = await cluster.createJob('replacing', {
      schedule: { every: '200ms', start: new Date(Date.now() - dayMs) },
      overlap: 'replace',
      ...ledger.handler({ ms: 50 }),
    });
    const runs = await backfill(api, job, 30 * 200);
    assert.equal(runs.length, 30);
    for (const { id } of runs) assert.equal((await api.runIn(id)).state, 'succeeded');

    const started = ledger.starts().map((entry) => entry.run);
    const meanwhile = started.slice(started.indexOf(runs[0].id), started.indexOf(runs[29].id) + 1);
    const ids = runs.map((run) => run.id);
    assert.deepEqual(
      meanwhile.filter((id) => ids.includes(id)),
      ids,
    );
    assert.ok(meanwhile.length > 30, 'no scheduled fire had a turn');
  });
});

for (const [database, start] of Object.entries(clusterStarters)) {
  test(`cancels and moves that race with the start have one winner, on ${database}`, async (t) => {
    const { cluster, api, ledger } = await startWithLedger(t, start);
    await api.post('/pools', { name: 'few', slots: 3 });
    const policies = {
      free: { overlap: 'allow' },
      queued: { concurrency: 4 },
      pooled: { overlap: 'allow', pools: ['few'] },
    };
    for (const [name, fields] of Object.entries(policies)) {
      const job = await cluster.createJob(name, { ...ledger.handler(), ...fields });
      const application = new Application(job, api);
      const seen = new Set();
      for (let round = 0; round < 4 || seen.size < 4; round++) {
        assert.ok(round < 50, `${name}: the races only ended as ${[...seen]}`);
        const now = Date.now();
        const racing = orders(`${round}`, 120, (i) => ({ due: now + Math.floor(i ** 2 / 100) }));
        await application.trigger(racing);
        await delay(Math.random() * 50);
        const moves = racing
          .filter((_, i) => i % 2 === 0)
          .map(({ key }) => ({ key, params: `${key}-moved`, due: now + 150 }));
        const [moved, cancelled] = await Promise.all([
          application.trigger(moves),
          application.cancel(keysOf(racing.filter((_, i) => i % 2 === 1))),
        ]);
        for (const { replaced } of moved) seen.add(`replaced: ${replaced}`);
        for (const outcome of cancelled) seen.add(`cancelled: ${outcome}`);
        await untilDrained(api, job);
      }
      assert.deepEqual(await ledger.judgeRequests(api, job, application.requests), []);
    }
  });
}

test('an XXL-JOB executor works off a backlog in order, one run at a time', async (t) => {
  const cluster = await startCluster(t);
  const { api } = cluster;
  const job = await cluster.createJob('legacy', { task: { handler: 'ok' }, concurrency: 5 });
  const application = new Application(job, api);
  const usual = orders('usual', 300);
  await application.trigger(usual);
  await application.trigger([{ params: 'urgent', priority: 1 }]);
  assert.deepEqual(await application.cancel(['usual-0', 'usual-200']), [true, true]);
  const [delayed] = await application.trigger([{ key: 'usual-100', due: Date.now() + dayMs }]);
  await cluster.scheduler.restart();

  // It refuses a second start of a job, which would fail that run.
  const executor = await startXxlJobExecutor(cluster);
  const expected = ['urgent', ...keysOf(usual.filter((_, i) => i % 100 !== 0))];
  await until('all that is due has succeeded', async () => {
    return (await api.get(`/jobs/${job.id}`)).status.outcomes.succeeded === expected.length;
  });
  assert.deepEqual(
    executor.starts.map((start) => start.executorParams),
    expected,
  );
  assert.equal((await api.get(`/runs/${delayed.id}`)).reason, 'delayed');

  await application.trigger([{ key: 'usual-100', params: 'moved', due: Date.now() + 100 }]);
  assert.equal((await executor.started(delayed)).executorParams, 'moved');
  await api.runIn(delayed.id, 'succeeded');
});

test('a follower passes on the calls about a backlog, and their refusals', async (t) => {
  const cluster = await PostgresCluster.start(t, 2);
  const [leader, { api }] = [await cluster.leader(), await cluster.follower()];
  await api.put('/groups/main', { name: 'main', max_waiting: 10_000 });
  const job = await cluster.createJob('later');
  const batch = (prefix, count) => ({
    triggers: orders(prefix, count, () => ({ job: 'main/later', delay: '1h' })),
  });
  const keyed = (key) => ({ 'idempotency-key': key });

  const lost = leader.link.loseCommitAnswer();
  const accepted = await api.post('/triggers', batch('order', 10_000), keyed('first'));
  await lost;
  assert.deepEqual(
    await leader.api.post('/triggers', batch('order', 10_000), keyed('first')),
    accepted,
  );
  assert.equal((await api.get(`/jobs/${job.id}/backlog`)).waiting, 10_000);
  const [found] = await api.list(`/runs?job=${job.id}&key=order-17`);
  assert.deepEqual([found.id, found.reason], [accepted.items[17].id, 'delayed']);

  const bad = await api.call('POST', '/triggers', { triggers: [{ job: job.id, delay: 'soon' }] });
  assert.deepEqual([bad.status, bad.body.field], [400, 'triggers[0].delay']);
  const full = await api.call('POST', '/triggers', batch('extra', 1), keyed('second'));
  assert.equal(full.status, 429);
  assert.ok(Number(full.headers.get('retry-after')) > 0);

  const triggers = ['order-17', 'extra-0'].map((key) => ({ job: job.id, key }));
  const { items } = await api.post('/triggers/cancel', { triggers });
  assert.deepEqual(items, [{ cancelled: true }, { cancelled: false }]);
  await api.post('/triggers', batch('extra', 1), keyed('second'));
  assert.deepEqual(await api.delete(`/jobs/${job.id}/backlog`), { cancelled: 10_000 });
  assert.deepEqual(await api.list(`/runs?job=${job.id}&state=pending`), []);
});
