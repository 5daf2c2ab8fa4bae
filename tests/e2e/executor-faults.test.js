// Process trees, floods of output, outages and shutdown.
import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { describe, test } from 'node:test';
import { startCluster, until } from '../support/cluster.js';
import {
  finished,
  isAlive,
  keeperOf,
  launchExecutor,
  linesIn,
  perform,
  trigger,
  waitFor,
} from '../support/executors.js';

/** A command with descendants that hide in different ways. Each writes its id to the file. */
function family(file) {
  const member = `sh -c 'echo $$ >> ${file}; exec sleep 60'`;
  return `${member} &
    (setsid ${member} &)
    (env -i ${member} &)
    env -i setsid ${member} &
    (trap '' TERM; exec ${member}) &
    echo $$ >> ${file}; wait`;
}
const familySize = 6;

const peakMegabytes = (pid) =>
  readFileSync(`/proc/${pid}/status`, 'utf8').match(/VmHWM:\s*(\d+)/)[1] / 1024;

/** Returns what tells by how much the agent and its keeper have grown together. */
async function watchMemory(cluster) {
  const pids = [cluster.executors[0].child.pid, await keeperOf(cluster)];
  const peak = () => peakMegabytes(pids[0]) + peakMegabytes(pids[1]);
  const before = peak();
  return () => peak() - before;
}

// A sanitizer keeps freed memory aside.
const isSanitized = ({ file }) => /__[at]san_init/.test(readFileSync(file, 'latin1'));

describe('the executor', { concurrency: 3 }, () => {
  test('cuts a gigabyte of binary output, while other results flow', async (t) => {
    const cluster = await startCluster(t, ['a']);
    const [executor] = cluster.executors;
    const growth = await watchMemory(cluster);
    const id = await trigger(cluster, {
      command: `printf 'head \\0\\377\\n'; yes ${'x'.repeat(999)} | head -c 70000000
        head -c 1000000000 /dev/zero; ${waitFor(cluster.path('go'))}; echo tail`,
    });
    await cluster.api.runIn(id, 'running');
    const other = await perform(cluster, { command: `touch ${cluster.path('go')}` });
    assert.equal(other.state, 'succeeded');

    const ended = async () => (await cluster.api.get(`/runs/${id}`)).state !== 'running';
    await until('the flood has ended', ended, 180_000);
    const { state, log } = await finished(cluster, id);
    assert.equal(state, 'succeeded');
    assert.ok(log.startsWith('head \\x00\\xff\nxxx') && log.endsWith('\\x00tail\n'));
    assert.ok(/\n\[rota: about 100\d{7} bytes were cut here: the log reached its limit]/.test(log));
    assert.ok(Buffer.byteLength(log) <= 64 << 20);
    assert.ok(isSanitized(executor) || growth() < 30);
  });

  test('leaves no descendant after a cancel or a timeout', async (t) => {
    const cluster = await startCluster(t);
    await cluster.startExecutor('a', { args: ['--kill-timeout', '300ms'] });
    const [one, two] = [cluster.path('cancelled'), cluster.path('timed-out')];
    const cancelled = await trigger(cluster, { command: family(one) });
    const timedOut = await trigger(
      cluster,
      { command: `trap 'echo cleaning up; exit' TERM; ${family(two)}` },
      { timeout: '4s' },
    );
    const cancelledPids = await linesIn(one, familySize);
    await cluster.api.post(`/runs/${cancelled}/cancel`, {});
    await until('the cancelled processes are gone', () => !cancelledPids.some(isAlive));
    assert.equal((await cluster.api.runIn(cancelled)).state, 'cancelled');

    const run = await finished(cluster, timedOut);
    assert.deepEqual([run.state, run.log], ['timed_out', 'cleaning up\n']);
    assert.deepEqual((await linesIn(two, familySize)).filter(isAlive), []);
  });

  test('clears what a killed keeper has left, and nothing else', async (t) => {
    const cluster = await startCluster(t);
    const args = ['--kill-timeout', '300ms'];
    await cluster.startExecutor('a', { args });
    await cluster.startExecutor('b');
    const on = (id) => ({ executor_labels: { id } });
    const linger = `sh -c 'echo $$ >> ${cluster.path('others')}; ${waitFor(cluster.path('go'))}'`;
    assert.equal((await perform(cluster, { command: `${linger} &` }, on('a'))).state, 'succeeded');
    await trigger(cluster, { command: linger }, on('b'));
    const id = await trigger(cluster, { command: family(cluster.path('pids')) }, on('a'));
    const pids = await linesIn(cluster.path('pids'), familySize);
    const others = await linesIn(cluster.path('others'), 2);

    process.kill(await keeperOf(cluster, on('a')), 'SIGKILL');
    assert.equal((await cluster.api.runIn(id)).state, 'lost');
    assert.deepEqual(pids.filter(isAlive), []);
    assert.ok(others.every(isAlive));
  });

  test('keeps results and logs through an outage and its own restart', async (t) => {
    const cluster = await startCluster(t, ['a']);
    const [executor] = cluster.executors;
    const command = `echo >> ${cluster.path('began')}; echo early; ${waitFor(cluster.path('go'))}
      yes ${'x'.repeat(999)} | head -n 3000; echo late; echo >> ${cluster.path('ended')}; exit 3`;
    const ids = [];
    while (ids.length < 12) ids.push(await trigger(cluster, { command }));
    await linesIn(cluster.path('began'), ids.length);
    const growth = await watchMemory(cluster);

    await cluster.scheduler.kill();
    writeFileSync(cluster.path('go'), '');
    await linesIn(cluster.path('ended'), ids.length);
    assert.ok(isSanitized(executor) || growth() < 24);
    assert.equal(await executor.stop(), 0);
    executor.start();
    await cluster.scheduler.start().ready();

    for (const id of ids) {
      const { state, exit_code, log } = await finished(cluster, id);
      assert.deepEqual([state, exit_code], ['failed', 3]);
      assert.ok(log === `early\n${`${'x'.repeat(999)}\n`.repeat(3000)}late\n`, `log of run ${id}`);
    }
  });

  test('drains on SIGTERM, and leaves what outlasts the grace period', async (t) => {
    const cluster = await startCluster(t);
    const executor = await cluster.startExecutor('a', { args: ['--drain-timeout', '5s'] });
    const began = `echo $$ >> ${cluster.path('pids')}`;
    const quick = await trigger(cluster, { command: `${began}; ${waitFor(cluster.path('go'))}` });
    const slow = await trigger(cluster, { command: `${began}; ${waitFor(cluster.path('never'))}` });
    const pids = await linesIn(cluster.path('pids'), 2);

    executor.signal('SIGTERM');
    await cluster.executorIn('a', 'draining');
    writeFileSync(cluster.path('go'), '');
    const next = await trigger(cluster, { command: 'true' });
    assert.equal(await executor.exited, 0);

    const run = (id) => cluster.api.get(`/runs/${id}`);
    assert.equal((await run(quick)).state, 'succeeded');
    assert.equal((await run(slow)).state, 'running');
    assert.equal((await run(next)).state, 'pending');
    assert.equal(pids.filter(isAlive).length, 1);
    await cluster.executorIn('a', 'offline');
  });

  test('says that its token is wrong', async (t) => {
    const cluster = await startCluster(t);
    const executor = launchExecutor(cluster, cluster.scheduler.url, { env: { ROTA_TOKEN: 'x' } });
    assert.equal(await executor.exited, 1);
    await until('it has said why', () => /token of group main/.test(executor.output));
  });
});
