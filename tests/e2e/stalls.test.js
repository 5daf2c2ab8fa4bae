// ROTA_TEST_STALL_SECONDS=15 makes the held lock and the suspension longer.
import assert from 'node:assert/strict';
import { execFileSync, spawnSync } from 'node:child_process';
import { appendFileSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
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

  /** A cluster whose data folder is a disk of 64 MiB, with a job that logs 1.3 MB a run. */
  async function startOnSmallDisk(t, args = []) {
    const cluster = await startCluster(t, ['a'], { args });
    const { api, scheduler } = cluster;
    // This process holds the small file system, so that it outlasts the scheduler.
    const mount = `mount -t tmpfs -o size=64m,mode=700 none ${scheduler.data}`;
    await scheduler.stop();
    const script = `cd ${scheduler.data} && ${mount} && cp rota.db* ${scheduler.data} && echo mounted && exec sleep 300`;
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
    const filler = `/proc/${holder.child.pid}/root${scheduler.data}/filler`;
    let count = 0;
    const bigJob = () => ({
      name: `big ${count++}`,
      group: 'main',
      task: { handler: 'noop' },
      params: 'x'.repeat(60_000),
    });
    return {
      cluster,
      bigJob,
      async talk(times) {
        for (let i = 0; i < times; i++)
          await api.runIn((await api.post(`/jobs/${talker.id}/trigger`)).id, 'succeeded');
      },
      fill: () => assert.throws(() => appendFileSync(filler, Buffer.alloc(64 << 20)), /ENOSPC/),
      /** Returns the ids of the jobs that were accepted. */
      async addJobsUntilRefused() {
        for (const ids = []; ; ) {
          const { status, body } = await api.call('POST', '/jobs', bigJob());
          if (status === 503) return ids;
          assert.equal(status, 201);
          ids.push(body.id);
        }
      },
    };
  }

  test('a start on a full disk can delete, and meets a smaller budget', { skip }, async (t) => {
    const { cluster, talk, fill, addJobsUntilRefused } = await startOnSmallDisk(t);
    const { api, scheduler } = cluster;
    await talk(8);
    fill();
    await addJobsUntilRefused();

    scheduler.args.push('--log-size', '1MB');
    await scheduler.restart();
    await api.delete(`/jobs/${(await cluster.createJob('unwanted')).id}`);
    // Together these are far more than the reserve.
    await talk(32);
  });

  test(
    'retention keeps work going on a disk that something else has filled',
    { skip },
    async (t) => {
      const { talk, fill } = await startOnSmallDisk(t, ['--log-size', '4MB']);
      await talk(8);
      for (let i = 0; i < 4; i++) {
        fill();
        await talk(4);
      }
    },
  );

  test('deleting works on a full disk, and lets work resume', { skip }, async (t) => {
    const { cluster, talk, fill, addJobsUntilRefused } = await startOnSmallDisk(t);
    const { api, scheduler } = cluster;
    const waiter = await cluster.createJob('waiter');
    const kept = [];
    for (let round = 0; round < 3; round++) {
      await api.post(`/jobs/${waiter.id}/trigger`, { delay: '1h' });
      if (round > 0) fill();
      const ids = await addJobsUntilRefused();
      fill();
      assert.equal((await fetch(`${scheduler.url}/readyz`, { method: 'HEAD' })).status, 503);
      assert.equal((await api.call('POST', `/jobs/${waiter.id}/trigger`)).status, 503);

      assert.equal((await api.delete(`/jobs/${waiter.id}/backlog`)).cancelled, 1);
      kept.push(ids.pop());
      await api.delete(`/jobs/${ids.pop()}`);
      await api.post('/jobs/bulk', { ids, action: 'delete' });
      await scheduler.ready();
      await talk(1);
    }
    await scheduler.restart();
    for (const id of kept) await api.get(`/jobs/${id}`);
  });

  test(
    'a change that is larger than the disk does not hold up smaller ones',
    { skip },
    async (t) => {
      const { cluster, talk, bigJob } = await startOnSmallDisk(t);
      const { api, scheduler } = cluster;
      const apply = (length) =>
        api.call('POST', '/jobs/apply', { jobs: Array.from({ length }, bigJob) });
      // Its stored copy would fit, but not the jobs as well.
      const { status, body } = await apply(450);
      assert.deepEqual([status, body.code], [503, 'no_room_for_apply']);
      await scheduler.ready();
      await talk(2);
      assert.equal((await api.list('/jobs')).length, 1);
      assert.equal((await apply(100)).status, 200);
      await talk(1);
    },
  );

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
