// ROTA_TEST_STALL_SECONDS=15 makes the held lock and the suspension longer.
import assert from 'node:assert/strict';
import { execFileSync, spawnSync } from 'node:child_process';
import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { describe, test } from 'node:test';
import { setTimeout as delay } from 'node:timers/promises';
import { Process, startCluster, until } from '../support/cluster.js';
import { gate, fire, runSql } from '../support/faults.js';
import { Ledger } from '../support/ledger.js';

const stallSeconds = Number(process.env.ROTA_TEST_STALL_SECONDS ?? 6);

async function startLedger(cluster) {
  const ledger = new Ledger(cluster);
  await ledger.addJobs(cluster.api, 3);
  await ledger.advancing();
  return ledger;
}

/** Starts the scheduler again, from a shell that has run `prelude`. */
async function restartAfter(scheduler, prelude, wrapper = []) {
  await scheduler.stop();
  const shell = ['sh', '-c', `${prelude} && exec "$@"`, 'sh', scheduler.file, ...scheduler.args];
  [scheduler.file, ...scheduler.args] = [...wrapper, ...shell];
  await scheduler.start().ready();
}

/** While `fill` is in force, writes must be refused and nothing may start. */
async function checkFullDisk(cluster, fill, free) {
  const { api } = cluster;
  const ledger = await startLedger(cluster);
  fill();
  const accepted = [];
  const refusal = await until('a write is refused', async () => {
    const job = { name: `big ${accepted.length}`, group: 'main', task: { handler: 'noop' } };
    const response = await api.call('POST', '/jobs', { ...job, params: 'x'.repeat(60_000) });
    return response.status === 201 ? !accepted.push(response.body.id) : response;
  });
  const refusedAt = Date.now();
  assert.equal(refusal.status, 503);
  assert.match(refusal.body.detail, /disk|full|space/i);
  assert.match((await api.get('/overview')).storage_failure, /disk|full|space/i);
  assert.equal((await fetch(`${cluster.scheduler.url}/readyz`, { method: 'HEAD' })).status, 503);
  await delay(1500);
  assert.deepEqual(
    ledger.entries().filter((entry) => entry.due > refusedAt),
    [],
  );

  free();
  assert.equal((await ledger.judge(api)).lost, 0);
  for (const id of accepted) await api.get(`/jobs/${id}`);
}

describe('stalls', { concurrency: true }, () => {
  test(`a write lock held for ${stallSeconds} s makes jobs late or skipped`, async (t) => {
    const cluster = await startCluster(t, ['a']);
    const ledger = await startLedger(cluster);
    const holder = await runSql(cluster, 'BEGIN IMMEDIATE', stallSeconds);
    const lockedAt = Date.now();
    await delay(1000);
    assert.equal((await cluster.api.list('/jobs')).length, 3);
    assert.deepEqual(
      ledger.entries().filter((entry) => entry.due > lockedAt),
      [],
    );

    await holder.exited;
    const totals = await ledger.judge(cluster.api);
    assert.ok(totals.skipped > 0 && totals.lost === 0, JSON.stringify(totals));
  });

  test('a suspended scheduler applies the misfire rules, and loses no run', async (t) => {
    const cluster = await startCluster(t, ['a'], { args: ['--lost-after', '5s'] });
    const { api, scheduler } = cluster;
    const ledger = await startLedger(cluster);
    const long = gate(cluster);
    const run = await fire(cluster, 'long', { task: { command: long.wait } });
    await api.runIn(run.id, 'running');

    scheduler.signal('SIGSTOP');
    await delay(stallSeconds * 1000);
    scheduler.signal('SIGCONT');
    assert.equal((await ledger.judge(api)).lost, 0);
    assert.ok((await api.list('/runs?state=skipped')).some((each) => each.reason === 'misfire'));
    assert.equal((await api.get(`/runs/${run.id}`)).state, 'running');
    long.open();
    await api.runIn(run.id, 'succeeded');
  });

  const namespace = ['unshare', '--map-root-user', '--mount'];
  const mayMount = spawnSync(namespace[0], [...namespace.slice(1), 'true']).status === 0;
  const skip = !mayMount && 'this user cannot make a mount namespace';
  test('a full disk refuses writes, and work resumes once it is freed', { skip }, async (t) => {
    const cluster = await startCluster(t);
    const { scheduler } = cluster;
    // The small file system is the scheduler's alone, and goes away with it.
    const mount = `mount -t tmpfs -o size=16m,mode=700 none ${scheduler.data}`;
    await restartAfter(scheduler, mount, namespace);
    await cluster.createGroup();
    await cluster.startExecutor('a');
    const filler = `/proc/${scheduler.child.pid}/root${scheduler.data}/filler`;
    await checkFullDisk(
      cluster,
      () => assert.throws(() => writeFileSync(filler, Buffer.alloc(17 << 20)), /ENOSPC/),
      () => rmSync(filler),
    );
  });

  test('a start on a full disk can delete, and meets a smaller budget', { skip }, async (t) => {
    const cluster = await startCluster(t, ['a']);
    const { api, scheduler } = cluster;
    // This process holds the small file system, so that it outlasts the scheduler.
    const mount = `mount -t tmpfs -o size=64m,mode=700 none ${scheduler.data}`;
    await scheduler.stop();
    const script = `cd ${scheduler.data} && ${mount} && cp rota.db* ${scheduler.data} && echo mounted && exec sleep 120`;
    const holder = cluster.own(
      new Process(namespace[0], [...namespace.slice(1), 'sh', '-c', script]),
    );
    await until('it is mounted', () => holder.output.includes('mounted'));
    const enter = [
      'nsenter',
      `--target=${holder.child.pid}`,
      '--user',
      '--mount',
      '--preserve-credentials',
    ];
    await restartAfter(scheduler, 'true', enter);

    const talker = await cluster.createJob('talker', { task: { command: 'seq 200000' } });
    const talk = async () =>
      api.runIn((await api.post(`/jobs/${talker.id}/trigger`)).id, 'succeeded');
    for (let i = 0; i < 8; i++) await talk();
    const filler = `/proc/${holder.child.pid}/root${scheduler.data}/filler`;
    assert.throws(() => writeFileSync(filler, Buffer.alloc(64 << 20)), /ENOSPC/);
    let count = 0;
    await until('a write is refused', async () => {
      const job = { name: `big ${count++}`, group: 'main', task: { handler: 'noop' } };
      return (
        (await api.call('POST', '/jobs', { ...job, params: 'x'.repeat(60_000) })).status === 503
      );
    });

    scheduler.args.push('--log-size', '1MB');
    await scheduler.restart();
    await api.delete(`/jobs/${(await cluster.createJob('unwanted')).id}`);
    // Together these are far more than the reserve.
    for (let i = 0; i < 16; i++) await talk();
  });

  test('a limit on the size of files is like a full disk', async (t) => {
    const cluster = await startCluster(t, ['a']);
    const limit = (size) =>
      execFileSync('prlimit', [`--pid=${cluster.scheduler.child.pid}`, `--fsize=${size}:`]);
    await checkFullDisk(
      cluster,
      () => limit(4096),
      () => limit('unlimited'),
    );
  });
});

test('an overload is skipped on record, in bounded memory, and the API answers', async (t) => {
  const cluster = await startCluster(t);
  const { api, scheduler } = cluster;
  await cluster.startExecutor('a', { args: ['--slots', '8'] });
  const ledger = await startLedger(cluster);
  // 5,000 fires a second are offered to an executor that can take 80.
  const jobs = Array.from({ length: 500 }, (_, i) => ({
    name: `load ${i}`,
    group: 'main',
    schedule: { every: '100ms' },
    task: { command: 'sleep 0.1' },
    misfire_grace: '500ms',
  }));
  await api.post('/jobs/apply', { jobs });

  const proc = (file) => readFileSync(`/proc/${scheduler.child.pid}/${file}`, 'utf8');
  const measureAfter = async (skips) => {
    const { pending } = await until(
      `${skips} fires are skipped`,
      async () => {
        const overview = await api.get('/overview');
        return overview.last_day.skipped >= skips && overview;
      },
      90_000,
    );
    return { pending, megabytes: /VmRSS:\s*(\d+)/.exec(proc('status'))[1] / 1024 };
  };
  const early = await measureAfter(5000);
  const late = await measureAfter(20_000);
  t.diagnostic(JSON.stringify({ early, late }));
  assert.ok(late.pending <= jobs.length * 8, `${late.pending} runs wait`);
  // Sanitizers keep freed memory.
  if (!/lib[at]san/.test(proc('maps'))) assert.ok(late.megabytes < early.megabytes + 16);

  await api.post('/jobs/apply', { jobs: jobs.map((job) => ({ ...job, paused: true })) });
  assert.equal((await ledger.judge(api)).lost, 0);
});
