// Pools keep their bounds through faults. The tasks' own ledger says how many went at once.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { Application, orders } from '../support/application.js';
import { startCluster, until } from '../support/cluster.js';
import { gate, letTimePass, startProxy } from '../support/faults.js';
import { Ledger, mostAtOnce } from '../support/ledger.js';
import { PostgresCluster } from '../support/postgres.js';
import { startXxlJobExecutor } from '../support/xxl-job.js';

/** Two jobs that share the pool, with `count` fires each. Resolves to a function that judges them. */
async function fillPool(cluster, ledger, pool, count, task) {
  await cluster.api.post('/pools', pool);
  const applications = [];
  for (const name of ['one', 'two']) {
    const job = await cluster.createJob(`${pool.name}-${name}`, {
      ...ledger.handler(task),
      overlap: 'allow',
      route: 'round_robin',
      pools: [pool.name],
    });
    applications.push(new Application(job, cluster.api));
    await applications.at(-1).trigger(orders(name, count));
  }
  return async () => {
    const lost = [];
    for (const { job, requests } of applications) {
      lost.push(...(await ledger.judgeRequests(cluster.api, job, requests)));
    }
    return lost;
  };
}

/** Asserts that no more tasks start, though the executors have just been given other work. */
async function assertStaysAt(cluster, ledger, count) {
  await ledger.started(count);
  await letTimePass(cluster, 300);
  assert.equal(ledger.starts().length, count);
}

/** Each resolves to a cluster with two executors, a ledger, and a way to kill the leader. */
const installations = {
  async 'kill -9'(t) {
    const cluster = await startCluster(t);
    const ledger = new Ledger(cluster);
    await Promise.all(['a', 'b'].map((id) => ledger.startExecutor(id)));
    return { cluster, ledger, crash: () => cluster.scheduler.restart() };
  },
  async failover(t) {
    const cluster = await PostgresCluster.start(t, 2);
    const ledger = new Ledger(cluster);
    const url = cluster.schedulers.map((each) => each.url).join(',');
    await Promise.all(['a', 'b'].map((id) => ledger.startExecutor(id, { url })));
    const crash = async () => {
      const leader = await cluster.leader();
      await leader.kill();
      await cluster.leader(leader);
      await leader.start().ready();
    };
    return { cluster, ledger, crash };
  },
};

describe('pools', { concurrency: true }, () => {
  for (const [fault, install] of Object.entries(installations)) {
    test(`slots hold through ${fault}, when they are full and when they change hands`, async (t) => {
      const { cluster, ledger, crash } = await install(t);
      const held = gate(cluster);
      const judge = await fillPool(cluster, ledger, { name: 'db', slots: 3 }, 150, {
        gate: held,
        ms: 10,
      });
      await ledger.started(3);
      await crash();
      await assertStaysAt(cluster, ledger, 3);

      held.open();
      for (const count of [50, 150]) {
        await ledger.started(count);
        await crash();
      }
      assert.deepEqual(await judge(), []);
      assert.equal(mostAtOnce(ledger.entries()), 3);
    });

    test(`a rate holds through ${fault} and edits`, async (t) => {
      const { cluster, ledger, crash } = await install(t);
      const pool = (count, per) => ({ name: 'mail', rate: { count, per } });
      const judge = await fillPool(cluster, ledger, pool(5, '1h'), 24);
      await ledger.started(5);
      await crash();
      await assertStaysAt(cluster, ledger, 5);

      await cluster.api.put('/pools/mail', pool(8, '1h'));
      await ledger.started(8);
      await crash();
      await assertStaysAt(cluster, ledger, 8);

      const editedAt = Date.now();
      await cluster.api.put('/pools/mail', pool(10, '300ms'));
      assert.deepEqual(await judge(), []);
      // A start may be held up on its way, so only the earliest time of each is certain.
      for (const [i, { at }] of ledger.starts().slice(8).entries()) {
        assert.ok(at >= editedAt + Math.floor(i / 10) * 300, `start ${i} came too soon`);
      }
    });
  }

  test('the runs of a lost executor keep their slots while they may be going', async (t) => {
    const cluster = await startCluster(t, [], { args: ['--lost-after', '5s'] });
    const ledger = new Ledger(cluster);
    const proxy = await startProxy(t, cluster.scheduler);
    await ledger.startExecutor('far', { url: proxy.url });
    const held = gate(cluster);
    const judge = await fillPool(cluster, ledger, { name: 'db', slots: 2 }, 10, { gate: held });
    await ledger.started(2);
    await ledger.startExecutor('near');

    proxy.cut();
    for (const { run } of ledger.starts()) await cluster.api.runIn(run, 'lost');
    await assertStaysAt(cluster, ledger, 2);
    await cluster.scheduler.restart();
    await assertStaysAt(cluster, ledger, 2);

    held.open();
    proxy.restore();
    await ledger.started(20);
    assert.deepEqual(await judge(), []);
    assert.equal(mostAtOnce(ledger.entries()), 2);
  });

  test('the slots of a killed executor come free when it is back', async (t) => {
    const { cluster, ledger } = await installations['kill -9'](t);
    const victim = cluster.processes.find((each) => each.id === 'a');
    const held = gate(cluster);
    const judge = await fillPool(cluster, ledger, { name: 'db', slots: 4 }, 10, { gate: held });
    await ledger.started(4);
    const had = (await cluster.api.list('/runs?state=running&executor=a')).map((run) => run.id);
    assert.notEqual(had.length, 0);

    await victim.kill();
    await assertStaysAt(cluster, ledger, 4);
    victim.start();
    await assertStaysAt(cluster, ledger, 4 + had.length);
    held.open();
    assert.deepEqual(new Set((await judge()).map((run) => run.id)), new Set(had));
    assert.equal(mostAtOnce(ledger.entries().filter((entry) => !had.includes(entry.run))), 4);
  });

  test('a slot is shared across XXL-JOB executors, through kill -9', async (t) => {
    const cluster = await startCluster(t);
    const { api } = cluster;
    const executors = [await startXxlJobExecutor(cluster), await startXxlJobExecutor(cluster)];
    await api.post('/pools', { name: 'db', slots: 1 });
    const runs = [];
    for (const [i, executor] of executors.entries()) {
      const job = await cluster.createJob(`legacy-${i}`, {
        task: { handler: 'hold' },
        pools: ['db'],
      });
      runs.push(await api.post(`/jobs/${job.id}/trigger`, { executors: [executor.id] }));
    }
    await executors[0].started(runs[0]);
    await cluster.scheduler.restart();
    await Promise.all(executors.map((each) => each.register()));
    await until('the second waits for the pool', async () => {
      return (await api.get(`/runs/${runs[1].id}`)).reason === 'pool';
    });
    assert.deepEqual(executors[1].starts, []);
    await executors[0].finish(runs[0].job);
    await executors[1].started(runs[1]);
  });
});
