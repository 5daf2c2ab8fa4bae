// Three schedulers under load go through faults, and the tasks' own ledger judges the outcome.
// Each kind of fault comes once. For more, in a random order:
//
//   ROTA_TEST_FAULTS=100 node tests/e2e/failover.test.js
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setTimeout as delay } from 'node:timers/promises';
import { Requester } from '../support/application.js';
import { until } from '../support/cluster.js';
import { Ledger } from '../support/ledger.js';
import { PostgresCluster } from '../support/postgres.js';

/** Each does its harm, awaits `resumed` wherever work should go on, and then undoes the harm. */
const faults = {
  async 'kill -9 of the leader'({ leader, resumed }) {
    await leader.kill();
    await resumed();
    await leader.start().ready();
  },
  async 'clean stop of the leader'({ leader, resumed }) {
    await Promise.all([leader.stop(), resumed()]);
    await leader.start().ready();
  },
  async 'leader frozen past its lease'({ leader, resumed }) {
    leader.signal('SIGSTOP');
    await resumed();
    leader.signal('SIGCONT');
  },
  async 'leader cut off in silence'({ leader, resumed }) {
    leader.link.silent = true;
    await resumed();
    leader.link.cut();
  },
  async 'connections closed'({ cluster, resumed }) {
    for (const link of cluster.links) link.cut();
    await resumed();
  },
  async "a commit's answer lost"({ leader, resumed }) {
    await Promise.race([leader.link.loseCommitAnswer(), delay(2000)]);
    await resumed();
  },
  async 'database crash'({ cluster, resumed }) {
    await cluster.postgres.restart();
    await resumed();
  },
  async 'lease row deleted'({ cluster, resumed }) {
    await cluster.postgres.sql('DELETE FROM lease');
    await resumed();
  },
};

function chooseFaults() {
  const kinds = Object.keys(faults);
  const count = Number(process.env.ROTA_TEST_FAULTS ?? kinds.length);
  const anyKind = () => kinds[Math.floor(Math.random() * kinds.length)];
  return Array.from({ length: count }, (_, i) => kinds[i] ?? anyKind());
}

test('no due time or request is lost or run twice through faults of schedulers and database', async (t) => {
  const cluster = await PostgresCluster.start(t, 3, ['e1', 'e2']);
  const ledger = new Ledger(cluster);
  await ledger.addJobs(cluster.api, 12);
  const apis = cluster.schedulers.map((each) => each.api);
  const requester = await Requester.start(t, ledger, apis);
  await ledger.advancing();

  const pauses = {};
  for (const kind of chooseFaults()) {
    await delay(Math.random() * 200);
    const leader = await cluster.leader();
    const began = Date.now();
    // What was due just after the fault may have been sent just before it took hold.
    const resumed = async () => {
      const since = Date.now() + 100;
      await until(`runs start after: ${kind}`, () => ledger.entries().at(-1).due > since, 60_000);
      (pauses[kind] ??= []).push(Date.now() - began);
    };
    await faults[kind]({ cluster, leader, resumed });
    await ledger.advancing();
  }

  const { api } = await cluster.leader();
  const totals = await ledger.judge(api);
  const requested = await requester.judge(api);
  t.diagnostic(`due times: ${JSON.stringify(totals)}; requests: ${JSON.stringify(requested)}`);
  for (const [kind, times] of Object.entries(pauses)) {
    t.diagnostic(`${kind}: ${times.length} times, runs resumed within ${Math.max(...times)} ms`);
  }
  assert.deepEqual([totals.lost, requested.lost], [0, 0]);
  assert.ok(cluster.schedulers.every((each) => each.running));
});
