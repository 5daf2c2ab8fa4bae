// Tasks go on while their agent is killed, stopped or reloaded.
import assert from 'node:assert/strict';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { Cli } from '../support/cli.js';
import { startCluster, until } from '../support/cluster.js';
import {
  finished,
  isAlive,
  linesIn,
  perform,
  readLines,
  trigger,
  waitFor,
} from '../support/executors.js';

const leavesAtOnce = ['--drain-timeout', '1ms'];
const secrets = { env: { KEY: 'hunter2' } };
const connections = ({ output }) => output.split('connected to').length - 1;

/** Resolves once an agent has connected after `disturb`. */
async function afterReconnecting(executor, disturb) {
  const before = connections(executor);
  await disturb();
  await until('an agent has connected', () => connections(executor) > before);
}

/** A run that waits for the file `go`, with the ids of its shell and of its keeper. */
async function startWaiter(cluster, fields, then = '') {
  const file = cluster.path(`pids-${Math.random()}`);
  const command = `echo early; printf '%s\\n' $$ $PPID > ${file}; ${waitFor(cluster.path('go'))}; ${then}`;
  const id = await trigger(cluster, { command }, fields);
  const [pid, keeper] = (await linesIn(file, 2)).map(Number);
  return { id, pid, keeper };
}

describe('a task', { concurrency: 3 }, () => {
  test('counts to the end while its agent is killed, stopped and reloaded', async (t) => {
    const cluster = await startCluster(t);
    const executor = await cluster.startExecutor('a', { args: leavesAtOnce });
    const [counted, go] = [cluster.path('counted'), cluster.path('go')];
    const command = `until [ -e ${go} ] || [ ! -d ${cluster.folder} ]; do
      i=$((i + 1)); printf '%s hun' $i; sleep 0.005; echo ter2; echo $i >> ${counted}; done; exit 7`;
    const id = await trigger(cluster, { command }, { secrets });
    const countsOn = () => linesIn(counted, readLines(counted).length + 10);
    const restartAfter = (signal) => async () => {
      await executor.stop(signal);
      await countsOn();
      executor.start();
    };
    const reload = () => executor.signal('SIGHUP');
    for (const disturb of [restartAfter('SIGKILL'), restartAfter('SIGTERM'), reload, reload]) {
      await countsOn();
      await afterReconnecting(executor, disturb);
      assert.equal((await perform(cluster, { command: 'true' })).state, 'succeeded');
    }
    assert.equal((await cluster.api.get(`/runs/${id}`)).state, 'running');
    writeFileSync(go, '');
    const { state, exit_code, log } = await finished(cluster, id);
    assert.deepEqual([state, exit_code], ['failed', 7]);
    assert.equal(
      log,
      readLines(counted)
        .map((i) => `${i} ***\n`)
        .join(''),
    );
    await until(
      'only the present keeper is left',
      () => readdirSync(join(executor.data, 'keepers')).length === 1,
    );
  });

  test('ends or times out while no agent runs, and reports that', async (t) => {
    const cluster = await startCluster(t, ['a']);
    const [executor] = cluster.executors;
    const ending = await startWaiter(cluster, { secrets }, 'echo $KEY; echo 42 > "$ROTA_OUTPUT"');
    const timed = await startWaiter(cluster, { timeout: '3s' }, 'sleep 60');
    await executor.kill();
    writeFileSync(cluster.path('go'), '');
    await until('the keeper has ended', () => ![ending.pid, timed.pid, timed.keeper].some(isAlive));

    executor.start();
    const { state, log, output } = await finished(cluster, ending.id);
    assert.deepEqual([state, log, output], ['succeeded', 'early\n***\n', '42']);
    assert.equal((await finished(cluster, timed.id)).state, 'timed_out');
  });

  test('keeps its slot and its overlap once adopted, and can be cancelled', async (t) => {
    const cluster = await startCluster(t);
    const { api } = cluster;
    const executor = await cluster.startExecutor('a', { args: ['--slots', '1'] });
    const { id, pid } = await startWaiter(cluster);
    await executor.kill();
    await afterReconnecting(executor, () => executor.start());
    const again = await api.post(`/jobs/${(await api.get(`/runs/${id}`)).job}/trigger`);
    const other = await trigger(cluster, { command: 'true' });
    assert.equal((await perform(cluster, { handler: 'noop' })).state, 'succeeded');
    for (const waiting of [again.id, other]) {
      assert.equal((await api.get(`/runs/${waiting}`)).state, 'pending');
    }
    await api.post(`/runs/${again.id}/cancel`);
    await api.post(`/runs/${id}/cancel`);
    await api.runIn(other, 'succeeded');
    assert.ok(!isAlive(pid));
  });

  test('that was taken for lost is held again by its return, and can be cancelled', async (t) => {
    const cluster = await startCluster(t, ['a'], { args: ['--lost-after', '5s'] });
    const {
      api,
      executors: [executor],
    } = cluster;
    const { id, pid } = await startWaiter(cluster);
    await executor.kill();
    await api.runIn(id, 'lost');
    await api.post(`/runs/${id}/release`);
    executor.start();
    await until('it is held', async () => (await api.get(`/runs/${id}`)).held);
    await api.post(`/runs/${id}/cancel`);
    await until('it is not held', async () => !(await api.get(`/runs/${id}`)).held);
    assert.ok(!isAlive(pid));
  });

  test('is lost with a reboot, and whoever has its process id then is left alone', async (t) => {
    const cluster = await startCluster(t, ['a']);
    const [executor] = cluster.executors;
    const { id, pid, keeper } = await startWaiter(cluster);
    await executor.kill();
    process.kill(keeper, 'SIGKILL');
    const [folder] = readdirSync(join(executor.data, 'keepers'));
    const lock = join(executor.data, 'keepers', folder, 'executor.lock');
    const boot = readFileSync('/proc/sys/kernel/random/boot_id', 'utf8').trim();
    writeFileSync(lock, readFileSync(lock, 'utf8').replace(boot, 'an-earlier-boot'));
    executor.start();
    assert.equal((await cluster.api.runIn(id)).state, 'lost');
    assert.ok(isAlive(pid));
  });

  test('is stopped by a second signal', async (t) => {
    const cluster = await startCluster(t, ['a']);
    const [executor] = cluster.executors;
    const { id, pid } = await startWaiter(cluster);
    executor.signal('SIGTERM');
    await cluster.executorIn('a', 'draining');
    assert.equal(await executor.stop(), 0);
    assert.match((await cluster.api.runIn(id, 'failed')).message, /shutting down/);
    assert.ok(!isAlive(pid));
  });

  test('is awaited by `rota executor drain --wait`', async (t) => {
    const cluster = await startCluster(t, ['a']);
    const { id } = await startWaiter(cluster);
    const draining = new Cli(cluster).ok('executor drain a --wait');
    await cluster.executorIn('a', 'draining');
    writeFileSync(cluster.path('go'), '');
    assert.equal(await draining, 'a is drained\n');
    assert.equal((await cluster.api.get(`/runs/${id}`)).state, 'succeeded');
    assert.equal((await cluster.api.list('/executors?state=drained')).length, 1);
  });
});

test('SIGHUP takes up new settings, unless they are wrong, and loses no start', async (t) => {
  const cluster = await startCluster(t);
  const { api } = cluster;
  const config = cluster.path('executor.yaml');
  writeFileSync(config, 'slots: 3\n');
  const executor = await cluster.startExecutor('a', { args: ['--config', config] });
  writeFileSync(config, 'slots: 1000000\n');
  executor.signal('SIGHUP');
  await until('it has said why not', () => /slots[^]*not reloading/.test(executor.output));

  writeFileSync(config, 'slots: 4\n');
  const ran = cluster.path('ran');
  const task = { command: `echo $ROTA_RUN_ID >> ${ran}` };
  const job = await cluster.createJob('busy', { task, overlap: 'allow' });
  const ids = [];
  for (let round = 0; round < 5; round++) {
    const { items } = await api.post('/triggers', { triggers: Array(60).fill({ job: job.id }) });
    ids.push(...items.map(({ id }) => id));
    await afterReconnecting(executor, () => executor.signal('SIGHUP'));
  }
  for (const id of ids) assert.equal((await api.runIn(id)).state, 'succeeded');
  assert.deepEqual(readLines(ran).map(Number).sort(), ids.sort());
  assert.equal((await cluster.executorIn('a', 'online')).slots, 4);
  // It never left routing, so no broadcast passed it over.
  assert.equal((await api.get('/groups/main/membership')).items.length, 1);
});
