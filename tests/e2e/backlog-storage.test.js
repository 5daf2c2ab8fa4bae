// Waiting work through a restore, a move to PostgreSQL, and retention.
import assert from 'node:assert/strict';
import { copyFileSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { Application, dayMs, keysOf, orders } from '../support/application.js';
import { succeed } from '../support/cli.js';
import { bin, startCluster, until } from '../support/cluster.js';
import { Ledger, untilDrained } from '../support/ledger.js';
import { clusterStarters, Postgres } from '../support/postgres.js';

const tomorrow = () => ({ due: Date.now() + dayMs });

/** A job without an executor, with thousands of fires that are due and thousands for tomorrow. */
async function fillBacklog(cluster, fields) {
  const ledger = new Ledger(cluster);
  const job = await cluster.createJob('orders', {
    ...ledger.handler(),
    overlap: 'allow',
    ...fields,
  });
  const application = new Application(job, cluster.api);
  const [due, future] = [orders('due', 3000), orders('future', 3000, tomorrow)];
  const [dueIds, futureIds] = [
    await application.trigger(due),
    await application.trigger(future),
  ].map((items) => items.map((item) => item.id));
  /** Makes the future ones due now, which works only if each is still waiting under its key. */
  const bringForward = async () => {
    const items = await application.trigger(keysOf(future).map((key) => ({ key, params: key })));
    assert.deepEqual(
      items,
      futureIds.map((id) => ({ id, replaced: true })),
    );
  };
  return { ledger, job, application, dueIds, futureIds, bringForward };
}

const idsOf = (runs) => runs.map((run) => run.id).sort((a, b) => a - b);

describe('a backlog', { concurrency: 3 }, () => {
  for (const [database, start] of Object.entries(clusterStarters)) {
    test(`from a backup of ${database} repeats nothing, and keeps the future`, async (t) => {
      const cluster = await start(t);
      const { api, scheduler } = cluster;
      const { ledger, job, application, dueIds, futureIds, bringForward } =
        await fillBacklog(cluster);
      const soon = await application.trigger([{ params: 'soon', due: Date.now() + 1500 }]);
      const backup = cluster.path('backup.db');
      const named = scheduler.args.indexOf('--database');
      const source = named < 0 ? ['--data', scheduler.data] : scheduler.args.splice(named, 2);
      await succeed(bin('rota'), ['backup', ...source, backup]);

      await ledger.startExecutor('a');
      await ledger.started(dueIds.length + 1);
      await scheduler.kill();
      mkdirSync(scheduler.data, { recursive: true });
      copyFileSync(backup, join(scheduler.data, 'rota.db'));
      await scheduler.start().ready();

      await bringForward();
      await untilDrained(api, job);
      const skipped = await api.list(`/runs?job=${job.id}&state=skipped`);
      assert.deepEqual(idsOf(skipped), [...dueIds, soon[0].id]);
      assert.ok(skipped.every((run) => run.reason === 'restored'));
      const ran = ledger.starts().map((entry) => ({ id: entry.run }));
      assert.deepEqual(idsOf(ran), [...dueIds, ...futureIds, soon[0].id]);
    });

    const limits = { size: ['--history-size', '20KB'], age: ['--history-age', '1s'] };
    for (const [limit, args] of Object.entries(limits)) {
      test(`outlasts retention by ${limit} on ${database}, until it has run`, async (t) => {
        const cluster = await start(t, [], { args });
        const { api } = cluster;
        const { ledger, job, dueIds, futureIds, bringForward } = await fillBacklog(cluster);
        await cluster.createGroup('other');
        await cluster.startExecutor('a', { group: 'other' });
        const busy = await cluster.createJob('busy', { group: 'other', overlap: 'allow' });
        await new Application(busy, api).trigger(orders('busy', 1000));
        const shrinks = (each) =>
          until(
            `the history of ${each.name} has shrunk`,
            async () => {
              return (await api.get(`/runs?job=${each.id}&limit=500`)).items.length < 500;
            },
            90_000,
          );
        await shrinks(busy);
        await cluster.scheduler.restart();

        const all = [...dueIds, ...futureIds];
        assert.deepEqual(idsOf(await api.list(`/runs?job=${job.id}&state=pending`)), all);
        await bringForward();
        await ledger.startExecutor('b');
        await untilDrained(api, job);
        assert.deepEqual(idsOf(ledger.starts().map((entry) => ({ id: entry.run }))), all);
        await shrinks(job);
      });
    }
  }

  test('moves to PostgreSQL with its keys, its calls, its cancels and its pool', async (t) => {
    const postgres = await Postgres.start();
    t.after(() => postgres.stop());
    const cluster = await startCluster(t);
    const { api, scheduler } = cluster;
    await api.post('/pools', { name: 'db', slots: 100 });
    const { ledger, job, application, bringForward } = await fillBacklog(cluster, {
      pools: ['db'],
    });
    assert.deepEqual(await application.cancel(['due-7', 'due-2900']), [true, true]);
    const emptied = await cluster.createJob('emptied', ledger.handler());
    const batch = { triggers: orders('dropped', 3000, () => ({ job: emptied.id })) };
    const call = () => api.post('/triggers', batch, { 'idempotency-key': 'once' });
    const answer = await call();
    await api.delete(`/jobs/${emptied.id}/backlog`);

    await scheduler.kill();
    await succeed(bin('rota'), ['move', '--data', scheduler.data, '--database', postgres.url]);
    scheduler.args.push('--database', postgres.url);
    await scheduler.start().ready();

    assert.equal((await api.get('/cluster')).database, 'postgresql');
    assert.equal((await api.get('/pools/db')).slots, 100);
    assert.deepEqual(await call(), answer);
    await bringForward();
    await ledger.startExecutor('a');
    assert.deepEqual(await ledger.judgeRequests(api, job, application.requests), []);
    assert.equal((await api.list(`/runs?job=${emptied.id}&state=cancelled`)).length, 3000);
    assert.deepEqual(ledger.starts(emptied.id), []);
  });
});
