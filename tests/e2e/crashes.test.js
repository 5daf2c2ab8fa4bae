// ROTA_TEST_KILLS=200 node --test tests/e2e/crashes.test.js runs the long version.
import assert from 'node:assert/strict';
import { randomInt } from 'node:crypto';
import { describe, test } from 'node:test';
import { setTimeout as delay } from 'node:timers/promises';
import { Requester } from '../support/application.js';
import { startCluster } from '../support/cluster.js';
import { Ledger } from '../support/ledger.js';

const kills = Number(process.env.ROTA_TEST_KILLS ?? 16);

/** Kills `count` processes that `pick(cluster, index)` chooses, and has the history judged. */
async function killUnderLoad(t, count, pick) {
  const cluster = await startCluster(t, ['a', 'b', 'c']);
  const { api, scheduler } = cluster;
  const ledger = new Ledger(cluster);
  await ledger.addJobs(api, 12);
  await ledger.addJobs(api, 6, { everyMs: 100, work: 'sleep 0.3', misfire_grace: '500ms' });
  const requester = await Requester.start(t, ledger, [api]);
  await ledger.advancing();

  for (let kill = 0; kill < count; kill++) {
    // Nothing waits for a start to succeed, so some kills land in the middle of a recovery.
    await delay(randomInt(900));
    const victim = pick(cluster, kill);
    assert.equal(await victim.kill(), 'SIGKILL', `it ended by itself:\n${victim.output}`);
    if (randomInt(4) === 0) await delay(randomInt(1500));
    victim.start();
    if (kill % 20 === 19) await ledger.advancing();
  }

  await scheduler.ready();
  const totals = await ledger.judge(api);
  const requested = await requester.judge(api);
  t.diagnostic(`due times: ${JSON.stringify(totals)}; requests: ${JSON.stringify(requested)}`);
  for (const each of cluster.processes) assert.ok(each.running, each.output);
  return { lost: totals.lost + requested.lost };
}

describe('kill -9 under load', { concurrency: true }, () => {
  test(`${kills} kills of scheduler and executors drop no due time or request, and repeat no run`, (t) =>
    killUnderLoad(t, kills, ({ scheduler, executors }, index) =>
      index % 2 === 0 ? scheduler : executors[randomInt(executors.length)],
    ));

  test(`${kills / 2} kills of the scheduler alone do not even make a run lost`, async (t) => {
    const { lost } = await killUnderLoad(t, kills / 2, ({ scheduler }) => scheduler);
    assert.equal(lost, 0);
  });
});
