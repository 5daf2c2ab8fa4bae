// Executors and schedulers of the release and of this version, in every mix. `./dev mixed-versions`
// runs it.
import assert from 'node:assert/strict';
import { resolve } from 'node:path';
import { describe, test } from 'node:test';
import { bin, Cluster, until } from '../support/cluster.js';
import { finished, isAlive, linesIn, perform, serve, trigger } from '../support/executors.js';
import { gate } from '../support/faults.js';
import { Ledger } from '../support/ledger.js';

const programs = {
  released: (name) => resolve(process.env.ROTA_TEST_RELEASED_BIN, name),
  new: bin,
};

async function startMix(t, scheduler, executors) {
  const cluster = new Cluster(t);
  await cluster.startScheduler({ file: programs[scheduler]('rota') });
  await cluster.createGroup();
  const start = (id) => cluster.startExecutor(id, { file: programs[id]('rota-executor') });
  cluster.executors = await Promise.all(executors.map(start));
  return cluster;
}

async function assertEveryTaskRuns(t, cluster) {
  const command = await perform(
    cluster,
    { command: 'echo "$ROTA_PARAMS $MODE $KEY"; printf out > "$ROTA_OUTPUT"; exit 3' },
    { params: '你好', env: { MODE: 'full' }, secrets: { env: { KEY: 'a-secret' } } },
  );
  assert.deepEqual([command.state, command.exit_code], ['failed', 3]);
  assert.equal(command.log, '你好 full ***\n');
  assert.equal(
    (await perform(cluster, { script: 'echo $((6 * 7))', interpreter: 'sh' })).log,
    '42\n',
  );
  assert.equal((await perform(cluster, { handler: 'noop' })).state, 'succeeded');
  const url = await serve(t, (request, response, body) => response.end(`${body} back`));
  const call = await perform(cluster, { http: { url, method: 'POST', body: 'there and' } });
  assert.equal(call.output, 'there and back');
}

async function assertRunsStop(cluster) {
  const { wait } = gate(cluster);
  assert.equal(
    (await perform(cluster, { command: wait }, { timeout: '200ms' })).state,
    'timed_out',
  );
  const id = await trigger(cluster, { command: `echo $$ > ${cluster.path('pid')}; ${wait}` });
  const [pid] = await linesIn(cluster.path('pid'));
  await cluster.api.post(`/runs/${id}/cancel`);
  await cluster.api.runIn(id, 'cancelled');
  await until('its process has ended', () => !isAlive(pid));
}

async function assertFlowPassesOutput(cluster) {
  const first = await cluster.createJob('first', {
    task: { command: 'printf 1 > "$ROTA_OUTPUT"' },
  });
  const task = { command: 'echo "$ROTA_INPUTS"' };
  const second = await cluster.createJob('second', { task, after: ['first'] });
  await cluster.api.post(`/jobs/${first.id}/trigger`);
  const run = await until(
    'it fires',
    async () => (await cluster.api.list(`/runs?job=${second.id}`))[0],
  );
  assert.deepEqual(JSON.parse((await finished(cluster, run.id)).log), { first: '1' });
}

for (const scheduler of Object.keys(programs)) {
  describe(`a ${scheduler} scheduler`, () => {
    for (const executor of Object.keys(programs)) {
      test(`runs and stops tasks on a ${executor} executor`, async (t) => {
        const cluster = await startMix(t, scheduler, [executor]);
        await assertEveryTaskRuns(t, cluster);
        await assertRunsStop(cluster);
        await assertFlowPassesOutput(cluster);
      });
    }

    test("has a new executor take over a killed one's folder, and end its tasks", async (t) => {
      const cluster = await startMix(t, scheduler, ['released']);
      const [executor] = cluster.executors;
      const command = `echo $$ > ${cluster.path('pid')}; ${gate(cluster).wait}`;
      const id = await trigger(cluster, { command });
      const [pid] = await linesIn(cluster.path('pid'));
      await executor.kill();
      assert.ok(isAlive(pid));
      executor.file = programs.new('rota-executor');
      executor.start();
      assert.equal((await cluster.api.runIn(id)).state, 'lost');
      assert.ok(!isAlive(pid));
    });
  });
}

test('an upgrade under load, with executors of both versions, loses no run', async (t) => {
  const cluster = await startMix(t, 'released', ['released', 'new']);
  const { api, scheduler } = cluster;
  const ledger = new Ledger(cluster);
  await ledger.addJobs(api, 8);
  await ledger.advancing();
  scheduler.file = programs.new('rota');
  await scheduler.restart('SIGTERM');
  await ledger.advancing();

  const [executor] = cluster.executors;
  assert.equal(await executor.stop(), 0);
  executor.file = programs.new('rota-executor');
  executor.start();
  await cluster.executorIn(executor.id, 'online');
  assert.equal((await ledger.judge(api)).lost, 0);
});
