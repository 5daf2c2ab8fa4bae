// One group's backlog, larger than all that the core keeps in memory, is no other group's concern.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { backfill, dayMs } from '../support/application.js';
import { startCluster } from '../support/cluster.js';
import { Ledger } from '../support/ledger.js';

test('a week of 51 every-minute jobs without an executor stops no other group', async (t) => {
  const cluster = await startCluster(t, ['a']);
  const { api } = cluster;
  await cluster.createGroup('unstaffed');
  const ledger = new Ledger(cluster);
  await ledger.addJob(api, 'bystander', { overlap: 'allow', misfire: 'run_all' });
  for (let i = 0; i < 51; i++) {
    const schedule = { cron: '* * * * *' };
    const job = await cluster.createJob(`minutely-${i}`, { group: 'unstaffed', schedule });
    assert.equal((await backfill(api, job, 7 * dayMs)).length, 10_080);
  }
  await ledger.advancing();
  await cluster.scheduler.restart();

  const { skipped, lost } = await ledger.judge(api);
  assert.deepEqual([skipped, lost], [0, 0]);
  assert.equal((await api.get('/groups/unstaffed')).status.waiting, 51 * 10_080);
});
