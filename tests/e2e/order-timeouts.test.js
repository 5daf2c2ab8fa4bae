// "Close this order unless it is paid", through crashes, judged by the tasks' own ledger. At size:
//
//   ROTA_TEST_ORDERS=1000000 node tests/e2e/order-timeouts.test.js
import assert from 'node:assert/strict';
import { randomInt } from 'node:crypto';
import { statSync } from 'node:fs';
import { test } from 'node:test';
import { setTimeout as delay } from 'node:timers/promises';
import { Application, dayMs, keysOf, orders } from '../support/application.js';
import { until } from '../support/cluster.js';
import { Ledger } from '../support/ledger.js';
import { clusterStarters } from '../support/postgres.js';

const count = Number(process.env.ROTA_TEST_ORDERS ?? 6000);
const perCall = Math.min(1000, Math.ceil(count / 30));
const spreadMs = 3000 + Math.ceil(count / 25);
const dueSoon = () => ({ due: Date.now() + randomInt(spreadMs) });

/** Calls `send` with each batch of `all`, and kills the scheduler during the middle call. */
async function sendThroughCrash(scheduler, all, send) {
  const middle = Math.floor(all.length / perCall / 2) * perCall;
  for (let first = 0, took = 0; first < all.length; first += perCall) {
    const began = Date.now();
    const crash = first === middle && delay(Math.random() * took).then(() => scheduler.restart());
    await Promise.all([send(all.slice(first, first + perCall)), crash]);
    took = Date.now() - began;
  }
}

/** Kills it while it has runs, and starts it again. Returns the ids of those that it had. */
async function killWithRuns(cluster, executor, whileFrozen) {
  const running = () => cluster.api.list(`/runs?state=running&executor=${executor.id}`);
  executor.signal('SIGSTOP');
  await whileFrozen();
  await until('the executor has runs', async () => (await running()).length > 0);
  await executor.kill();
  await cluster.executorIn(executor.id, 'offline');
  // Once a later change is answered, all that was sent to it has been committed.
  await cluster.createJob('later');
  const had = new Set((await running()).map((run) => run.id));
  executor.start();
  return had;
}

for (const [database, startCluster] of Object.entries(clusterStarters)) {
  test(`exactly the right ones of ${count} orders are closed, on ${database}`, async (t) => {
    const cluster = await startCluster(t);
    const { api, scheduler } = cluster;
    const ledger = new Ledger(cluster);
    const job = await cluster.createJob('close-order', {
      ...ledger.handler(),
      overlap: 'allow',
      route: 'round_robin',
    });
    const shop = new Application(job, api);
    const placed = orders('order', count);
    const [paid, extended] = [0, 1].map((third) => placed.filter((_, i) => i % 3 === third));

    // The executors come later, so that every cancel and move is in time on any machine. Many
    // orders are overdue by then, so one that was not cancelled or moved would run at once.
    await sendThroughCrash(scheduler, placed, async (some) => {
      const items = await shop.trigger(some.map((order) => ({ ...order, ...dueSoon() })));
      assert.ok(items.every((item) => item.replaced === false));
    });
    await sendThroughCrash(scheduler, keysOf(paid), async (keys) => {
      assert.ok((await shop.cancel(keys)).every(Boolean));
    });
    const extend = async (some) => {
      const moves = some.map(({ key }) => ({ key, params: `${key}-extended`, ...dueSoon() }));
      assert.ok((await shop.trigger(moves)).every((item) => item.replaced));
    };
    await sendThroughCrash(scheduler, extended, extend);
    // These wait until they are needed: for the executor to be killed with, and for the last crash.
    const late = extended.slice(0, 20).map(({ key }) => ({ key, params: `${key}-extended` }));
    await shop.trigger(late.map((order) => ({ ...order, due: Date.now() + dayMs })));

    const [victim] = await Promise.all(['victim', 'other'].map((id) => ledger.startExecutor(id)));
    await until('orders are being closed', () => statSync(ledger.file).size > count * 10, 300_000);
    const had = await killWithRuns(cluster, victim, () => shop.trigger(late.slice(0, 10)));
    await shop.trigger(late.slice(10));
    await scheduler.restart();

    const lost = await ledger.judgeRequests(api, job, shop.requests);
    t.diagnostic(`the killed executor had ${had.size} runs, and ${lost.length} are lost`);
    assert.equal(shop.requests.size, count);
    assert.notEqual(lost.length, 0);
    assert.deepEqual(
      lost.filter((run) => !had.has(run.id)),
      [],
    );

    const unaccounted = new Set(placed.filter((_, i) => i % 3 === 2).map((order) => order.params));
    for (const { key } of extended) unaccounted.add(`${key}-extended`);
    for (const { params } of ledger.starts()) assert.ok(unaccounted.delete(params), params);
    for (const { id } of lost) unaccounted.delete(shop.requests.get(id).params);
    assert.deepEqual([...unaccounted], []);
  });
}
