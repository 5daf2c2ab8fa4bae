// Limits where no cgroup is delegated, usage, full disks and slow lines.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync, mkdirSync, readdirSync, rmSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { setTimeout as delay } from 'node:timers/promises';
import { Cli } from '../support/cli.js';
import { bin, groupToken, Process, startCluster, until } from '../support/cluster.js';
import { finished, isAlive, linesIn, perform, StandIn, trigger } from '../support/executors.js';

const holding = (mebibytes, seconds) =>
  `python3 -c 'import time; kept = b"x" * (${mebibytes} << 20); time.sleep(${seconds})'`;

/** A way to the scheduler on which all connections share these many bytes a second. */
async function slowLine(t, url, { up = Infinity, down = Infinity }) {
  const carrier = (rate) => {
    let freeAt = 0;
    return async (from, to) => {
      for await (const bytes of from) {
        for (let at = 0; at < bytes.length; at += 4096) {
          const packet = bytes.subarray(at, at + 4096);
          freeAt = Math.max(freeAt, Date.now()) + (1000 * packet.length) / rate;
          if (rate < Infinity) await delay(freeAt - Date.now());
          to.write(packet);
        }
      }
      to.end();
    };
  };
  const [carryUp, carryDown] = [carrier(up), carrier(down)];
  const server = createServer((near) => {
    const far = connect(new URL(url).port, '127.0.0.1');
    const hangUp = () => [near, far].forEach((socket) => socket.destroy());
    for (const socket of [near, far]) socket.on('error', hangUp);
    Promise.all([carryUp(near, far), carryDown(far, near)]).catch(hangUp);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.after(() => server.close());
  return `http://127.0.0.1:${server.address().port}`;
}

describe('an executor', { concurrency: 3 }, () => {
  test('holds the whole tree of a task to its limits', async (t) => {
    const cluster = await startCluster(t, ['a']);
    const limits = { memory: '100MiB', processes: 100 };
    const pids = cluster.path('pids');
    const eater = `(setsid sh -c "echo \\$\\$ >> ${pids}; exec $(cat <<'END'\n${holding(60, 60)}\nEND\n)" &)`;
    const greedy = await perform(cluster, { script: `${eater}\n${eater}\nsleep 60` }, { limits });
    assert.deepEqual(
      [greedy.state, greedy.message],
      ['failed', 'exceeded its memory limit of 100MiB'],
    );
    assert.ok(greedy.usage.peak_memory > 100 << 20);
    assert.deepEqual((await linesIn(pids, 2)).filter(isAlive), []);

    const command = 'for i in $(seq 12); do sleep 60 & done; wait';
    const prolific = await perform(cluster, { command }, { limits: { processes: 10 } });
    assert.equal(prolific.message, 'exceeded its limit of 10 processes');

    // Its children share its memory until they have started.
    const script =
      'import subprocess\nkept = b"x" * (60 << 20)\nfor _ in range(500): subprocess.run("true")';
    const modest = await perform(cluster, { script, interpreter: 'python3' }, { limits });
    assert.equal(modest.state, 'succeeded');
  });

  test('records what each process used, through a restart of the scheduler', async (t) => {
    const cluster = await startCluster(t, ['a']);
    const busy = `python3 -c 'import time\nkept = b"x" * (80 << 20)\nwhile time.process_time() < 1: pass'`;
    const { id, usage } = await perform(cluster, { command: busy });
    assert.match(usage.cpu_time, /^1s|^1\./);
    assert.ok(usage.peak_memory > 80 << 20 && usage.peak_memory < 160 << 20);
    assert.equal((await perform(cluster, { handler: 'noop' })).usage, null);
    await cluster.scheduler.restart();
    assert.deepEqual((await cluster.api.get(`/runs/${id}`)).usage, usage);
  });

  test('gets no job whose limits or options it cannot honour', async (t) => {
    const cluster = await startCluster(t, ['a']);
    const { api, scheduler } = cluster;
    await new StandIn(scheduler.url, { id: 'old', profile: { tasks: ['command', 'http'] } }).beat();
    const onOld = { executor_labels: { id: 'old' } };
    for (const [task, fields, named] of [
      [{ command: 'true' }, { limits: { cpus: 0.5 } }, /cpu_limit/],
      [{ handler: 'noop' }, { limits: { memory: '1GiB' } }, /memory_limit/],
      [{ command: 'true' }, { log_encoding: 'GBK', ...onOld }, /log_encoding/],
      [{ http: { url: scheduler.url, follow_redirects: true } }, onOld, /http_options/],
    ]) {
      const id = await trigger(cluster, task, fields);
      await until(`run ${id} says why it waits`, async () =>
        named.test((await api.get(`/runs/${id}`)).message),
      );
    }
  });

  const namespace = ['--user', '--map-root-user', '--mount'];
  const skip = spawnSync('unshare', [...namespace, 'true']).status !== 0 && 'needs user namespaces';
  test('leaves routing while its disk is full, and says why', { skip }, async (t) => {
    const cluster = await startCluster(t);
    const data = cluster.path('small');
    mkdirSync(data);
    const script = `mount -t tmpfs -o size=8m none ${data} && exec "$@"`;
    const flags = [
      '--scheduler',
      cluster.scheduler.url,
      '--group',
      'main',
      '--id',
      'a',
      '--data',
      data,
    ];
    const args = [...namespace, 'sh', '-c', script, 'sh', bin('rota-executor'), ...flags];
    const { child } = cluster.own(new Process('unshare', args, { ROTA_TOKEN: groupToken('main') }));
    await cluster.executorIn('a', 'online');
    assert.equal((await perform(cluster, { script: 'true' })).state, 'succeeded');

    const filler = `/proc/${child.pid}/root${data}/filler`;
    assert.throws(() => appendFileSync(filler, Buffer.alloc(8 << 20)), /ENOSPC/);
    const id = await trigger(cluster, { script: 'echo hi' });
    assert.match((await cluster.executorIn('a', 'draining')).problem, /disk .* is full/);
    rmSync(filler);
    const { state, attempt, log } = await finished(cluster, id);
    assert.deepEqual([state, attempt, log], ['succeeded', 1, 'hi\n']);
  });

  test('goes on when its folders are removed', async (t) => {
    const cluster = await startCluster(t, ['a']);
    const keepers = join(cluster.executors[0].data, 'keepers');
    await perform(cluster, { script: 'true' });
    rmSync(join(keepers, readdirSync(keepers)[0], 'scratch'), { recursive: true });
    assert.equal((await perform(cluster, { script: 'echo hi' })).log, 'hi\n');
    rmSync(keepers, { recursive: true });
    assert.ok((await perform(cluster, { script: 'seq 200000' })).log.includes('\n100000\n'));
  });

  test('stays online while a start takes longer to arrive than it may be silent', async (t) => {
    const cluster = await startCluster(t);
    const url = await slowLine(t, cluster.scheduler.url, { down: 150_000 });
    await cluster.startExecutor('a', { url });
    const run = await perform(cluster, { script: `echo hi\n#${'x'.repeat(900_000)}` });
    assert.deepEqual([run.state, run.log], ['succeeded', 'hi\n']);
    assert.equal((await cluster.api.get('/groups/main/membership')).items.length, 1);
  });

  test('sends results past a large log on a slow uplink', async (t) => {
    const cluster = await startCluster(t);
    const { api } = cluster;
    await cluster.startExecutor('a', {
      url: await slowLine(t, cluster.scheduler.url, { up: 125_000 }),
    });
    const flood = await trigger(cluster, { command: 'yes 123456789 | head -c 20000000' });
    const sent = async () => (await api.get(`/runs/${flood}`)).log_size;
    const before = await until('the log flows', sent);
    assert.equal((await perform(cluster, { command: 'echo hi' })).log, 'hi\n');
    assert.ok((await sent()) - before < 500_000);
  });
});

test('limits and the other fields are checked, and go through export and apply', async (t) => {
  const cluster = await startCluster(t);
  const { api } = cluster;
  const http = { url: 'http://127.0.0.1/', success_statuses: [200, 404], follow_redirects: true };
  for (const [fields, field] of [
    [{ limits: { memory: 512 } }, 'limits.memory'],
    [{ limits: { cpus: 0 } }, 'limits.cpus'],
    [{ limits: { cpu: 1 } }, 'limits.cpu'],
    [{ limits: { processes: 1 }, task: { http } }, 'limits'],
    [{ log_encoding: 'Klingon' }, 'log_encoding'],
    [{ task: { http: { ...http, success_statuses: [20] } } }, 'task.http.success_statuses[0]'],
  ]) {
    const job = { name: 'bad', group: 'main', task: { command: 'true' }, ...fields };
    const { status, body } = await api.call('POST', '/jobs', job);
    assert.deepEqual([status, body.field], [400, field]);
  }
  const limits = { memory: '512MiB', cpus: 1.5, processes: 200 };
  const { id } = await cluster.createJob('limited', { limits, log_encoding: 'Latin-1' });
  await cluster.createJob('calling', { task: { http } });
  const cli = new Cli(cluster);
  const applied = await cli.json(`apply -f ${cli.write('jobs.yaml', await cli.ok('export'))}`);
  assert.equal(applied.unchanged, 2);
  await cluster.scheduler.restart();
  assert.deepEqual((await api.get(`/jobs/${id}`)).limits, limits);
});
