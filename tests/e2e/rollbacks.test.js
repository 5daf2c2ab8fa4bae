// A database that is put back without a mark, as from a disk snapshot or an asynchronous standby.
import assert from 'node:assert/strict';
import { cpSync, rmSync } from 'node:fs';
import { describe, test } from 'node:test';
import { Api, groupToken, startCluster, until } from '../support/cluster.js';
import { fire, gate, letTimePass } from '../support/faults.js';
import { Ledger } from '../support/ledger.js';
import { Postgres } from '../support/postgres.js';

/** A cluster, and ways to copy its database and to put the copy back while it is stopped. */
async function setUp(t, database) {
  const postgres = database === 'PostgreSQL' ? await Postgres.start() : undefined;
  t.after(() => postgres?.stop());
  const cluster = await startCluster(t, ['a'], {
    args: postgres ? ['--database', postgres.url] : [],
  });
  const { scheduler } = cluster;
  const forEachTable = (statement) =>
    postgres.sql(`DO $$ DECLARE name text; BEGIN
      FOR name IN SELECT tablename FROM pg_tables WHERE schemaname = 'public' LOOP
        EXECUTE format('${statement}', name);
      END LOOP; END $$`);
  const whileStopped = (work) => async () => {
    await scheduler.stop();
    await work();
    await scheduler.start().ready();
  };
  const takeCopy = whileStopped(async () => {
    if (!postgres) return cpSync(scheduler.data, cluster.path('copy'), { recursive: true });
    await postgres.sql('CREATE SCHEMA copy');
    await forEachTable('CREATE TABLE copy.%1$I AS TABLE %1$I');
  });
  const putBack = whileStopped(async () => {
    if (postgres) return forEachTable('DELETE FROM %1$I; INSERT INTO %1$I TABLE copy.%1$I');
    rmSync(scheduler.data, { recursive: true });
    cpSync(cluster.path('copy'), scheduler.data, { recursive: true });
  });
  return { cluster, api: cluster.api, scheduler, takeCopy, putBack };
}

describe('rollbacks', { concurrency: 3 }, () => {
  for (const database of ['SQLite', 'PostgreSQL']) {
    test(`a copy that is put back repeats no run and reuses no id, on ${database}`, async (t) => {
      const { cluster, api, scheduler, takeCopy, putBack } = await setUp(t, database);
      const ledger = new Ledger(cluster);
      const job = await ledger.addJob(api, 'often', { misfire: 'run_all' });
      await cluster.createGroup('idle');
      const waiting = await fire(cluster, 'waiting', { group: 'idle' });
      await ledger.advancing();
      await takeCopy();
      const later = await cluster.createJob('after-the-copy');
      await ledger.advancing();
      await ledger.advancing();
      await putBack();
      await ledger.advancing();

      const starts = ledger.entries().filter((entry) => entry.step === 'start');
      assert.equal(new Set(starts.map((entry) => entry.due)).size, starts.length);
      assert.equal(new Set(starts.map((entry) => entry.run)).size, starts.length);
      const skipped = await api.list(`/runs?job=${job.id}&state=skipped`);
      assert.ok(skipped.some((run) => run.reason === 'restored'));
      // One group's executor has proof, which holds for every group.
      assert.equal((await api.get(`/runs/${waiting.id}`)).reason, 'restored');
      assert.ok((await cluster.createJob('after-the-restore')).id > later.id);
      assert.match(scheduler.output, /put back to an earlier state, as executor a of group main/);
    });
  }

  test('a new run with a used id has its own result, though the agent has restarted', async (t) => {
    const { cluster, api, scheduler, takeCopy, putBack } = await setUp(t);
    const [executor] = cluster.executors;
    const long = gate(cluster);
    const first = await cluster.createJob('first', {
      task: { command: `${long.wait}; echo first` },
    });
    const second = await cluster.createJob('second', { task: { command: 'echo second; exit 3' } });
    await takeCopy();
    const { id } = await api.post(`/jobs/${first.id}/trigger`);
    await letTimePass(cluster, 1200);
    await executor.kill();
    await putBack();
    assert.equal((await api.post(`/jobs/${second.id}/trigger`)).id, id);
    executor.start();
    await until(
      'it waits',
      async () => (await api.get(`/runs/${id}`)).message_code === 'waits_for_namesake',
    );
    long.open();
    assert.equal((await api.runIn(id)).exit_code, 3);
    assert.equal(await api.get(`/runs/${id}/log`), 'second\n');
    assert.match(scheduler.output, /put back to an earlier state/);
  });

  test('a run that began after the copy still counts for overlap', async (t) => {
    const { cluster, api, takeCopy, putBack } = await setUp(t);
    const long = gate(cluster);
    const job = await cluster.createJob('long', { task: { command: long.wait } });
    await takeCopy();
    await api.runIn((await api.post(`/jobs/${job.id}/trigger`)).id, 'running');
    await letTimePass(cluster, 1200);
    await putBack();
    const second = await api.post(`/jobs/${job.id}/trigger`);
    await letTimePass(cluster, 1500);
    await letTimePass(cluster, 100);
    const waiting = await api.get(`/runs/${second.id}`);
    assert.deepEqual([waiting.state, waiting.reason], ['pending', 'overlap']);
    long.open();
    await api.runIn(second.id, 'succeeded');
  });

  test('what an executor only claims writes off no other group', async (t) => {
    const { cluster, api, scheduler } = await setUp(t);
    await cluster.createGroup('idle');
    await cluster.createGroup('other');
    const bystander = await fire(cluster, 'waiting', { group: 'idle' });
    const own = await fire(cluster, 'own', { group: 'other' });
    await scheduler.restart();
    const executor = new Api(scheduler.url, groupToken('other'));
    const huge = Number.MAX_SAFE_INTEGER;
    await executor.post('/executor/heartbeat', {
      group: 'other',
      id: 'x',
      incarnation: '1',
      installation: (await api.get('/cluster')).installation,
      epoch: huge,
      sequence: huge,
      watermark: `1.${huge}.${huge}.${huge}.${'0'.repeat(32)}`,
    });
    await until('its own is skipped', async () => (await api.runIn(own.id)).reason === 'restored');
    assert.equal((await api.get(`/runs/${bystander.id}`)).state, 'pending');
    const next = await fire(cluster, 'next');
    assert.equal(next.job, own.job + 1);
    await api.runIn(next.id, 'succeeded');
  });
});
