// The data folder as an operator meets it: backups, retention, refusals, and moving to PostgreSQL.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { copyFileSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { Cluster, Process, bin, startCluster, until } from '../support/cluster.js';
import { gate } from '../support/faults.js';
import { Ledger } from '../support/ledger.js';
import { Postgres } from '../support/postgres.js';

async function rota(cluster, ...args) {
  const command = cluster.own(new Process(bin('rota'), args));
  const [code] = await once(command.child, 'close');
  return { code, output: command.output };
}

test('a restored backup repeats no run and reuses no id', async (t) => {
  const cluster = await startCluster(t, ['e1']);
  const { api, scheduler } = cluster;
  const ledger = new Ledger(cluster);
  const job = await ledger.addJob(api, 'often', { misfire: 'run_all' });
  await ledger.advancing();
  const backup = cluster.path('backup.db');
  const taken = await rota(cluster, 'backup', '--data', scheduler.data, backup);
  assert.equal(taken.code, 0, taken.output);
  assert.equal(statSync(backup).mode & 0o077, 0);

  const later = await cluster.createJob('after-the-backup');
  await ledger.advancing();
  await ledger.advancing();
  await scheduler.kill();
  copyFileSync(backup, join(scheduler.data, 'rota.db'));
  await scheduler.start().ready();
  await ledger.advancing();

  const starts = ledger.entries().filter((entry) => entry.step === 'start');
  assert.equal(new Set(starts.map((entry) => entry.due)).size, starts.length);
  assert.equal(new Set(starts.map((entry) => entry.run)).size, starts.length);
  const skipped = await api.list(`/runs?job=${job.id}&state=skipped`);
  assert.ok(skipped.some((run) => run.reason === 'restored'));
  assert.equal((await api.call('GET', `/jobs/${later.id}`)).status, 404);
  assert.ok((await cluster.createJob('after-the-restore')).id > later.id);
});

test('retention bounds a busy job, and spares a long run and a quiet job', async (t) => {
  const args = ['--history-size', '20KB', '--log-size', '10KB'];
  const cluster = await startCluster(t, ['e1'], { args });
  const { api } = cluster;
  const quiet = await cluster.createJob('quiet', { task: { command: 'seq 10000' } });
  const quietRun = await api.runIn((await api.post(`/jobs/${quiet.id}/trigger`)).id);
  const gate = cluster.path('gate');
  const command = `echo waiting; until [ -e ${gate} ]; do sleep 0.05; done`;
  const long = await cluster.createJob('long', { task: { command } });
  const longRun = await api.runIn((await api.post(`/jobs/${long.id}/trigger`)).id, 'running');

  const busy = await cluster.createJob('busy', { overlap: 'allow' });
  const trigger = () => api.post(`/jobs/${busy.id}/trigger`);
  for (let round = 0; round < 20; round++) await Promise.all(Array.from({ length: 40 }, trigger));
  await until('history has shrunk', async () => {
    const runs = await api.list(`/runs?job=${busy.id}`);
    return runs.length >= 20 && runs.length < 300;
  });
  await until('the large log has gone', async () => {
    return !(await api.get(`/runs/${quietRun.id}/log`)).includes('9999');
  });
  assert.equal((await api.get(`/runs/${quietRun.id}`)).state, 'succeeded');
  assert.equal(await api.get(`/runs/${longRun.id}/log`), 'waiting\n');
  execFileSync('touch', [gate]);
  await api.runIn(longRun.id, 'succeeded');
  await until('the counters have every run', async () => {
    return (await api.get(`/jobs/${busy.id}`)).status.outcomes.succeeded === 800;
  });
});

for (const database of ['SQLite', 'PostgreSQL']) {
  test(`one group's running logs erase no other group's on ${database}`, async (t) => {
    const args = ['--log-size', '2MB'];
    if (database === 'PostgreSQL') {
      const postgres = await Postgres.start();
      t.after(() => postgres.stop());
      args.push('--database', postgres.url);
    }
    const cluster = await startCluster(t, ['e1'], { args });
    const { api } = cluster;
    await cluster.createGroup('quiet');
    await cluster.startExecutor('e2', { group: 'quiet' });
    const trigger = async (job) => (await api.post(`/jobs/${job.id}/trigger`)).id;
    const logOf = (run) => api.get(`/runs/${run}/log`);

    const held = gate(cluster);
    const task = { command: `seq 1000000; ${held.wait}` };
    const noisy = await cluster.createJob('noisy', { overlap: 'allow', task });
    const talk = async () => {
      const run = await trigger(noisy);
      await until('its log has lost its beginning, and has its end', async () => {
        const log = await logOf(run);
        return log.endsWith('\n1000000\n') && log.length < 2 << 20;
      });
      return run;
    };
    const running = [await talk()];
    const quiet = [];
    for (const [state, code] of Object.entries({ failed: 1, succeeded: 0 })) {
      const command = `echo ${state}; exit ${code}`;
      const job = await cluster.createJob(state, { group: 'quiet', task: { command } });
      quiet.push((await api.runIn(await trigger(job), state)).id);
      running.push(await talk());
    }
    assert.deepEqual(await Promise.all(quiet.map(logOf)), ['failed\n', 'succeeded\n']);
    held.open();
    for (const run of running) await api.runIn(run, 'succeeded');
  });
}

test('a second scheduler and an older version are refused', async (t) => {
  const cluster = await startCluster(t);
  const { data } = cluster.scheduler;
  const serve = () => rota(cluster, 'serve', '--data', data, '--listen', '127.0.0.1:0');
  const second = await serve();
  assert.notEqual(second.code, 0);
  assert.match(second.output, /another scheduler is using/);
  await cluster.createJob('still-served');

  await cluster.scheduler.stop();
  const file = join(data, 'rota.db');
  execFileSync('sqlite3', [file, "INSERT INTO migrations VALUES ('999_future.sql')"]);
  const before = readFileSync(file);
  const older = await serve();
  assert.notEqual(older.code, 0);
  assert.match(older.output, /newer version/);
  assert.ok(readFileSync(file).equals(before));
});

test('an installation moves to PostgreSQL and carries on', async (t) => {
  const cluster = new Cluster(t);
  const postgres = await Postgres.start();
  t.after(() => postgres.stop());
  const scheduler = await cluster.startScheduler();
  const { api } = cluster;
  await cluster.createGroup();
  await cluster.startExecutor('e1');
  const ledger = new Ledger(cluster);
  await ledger.addJobs(api, 3);
  const talker = await cluster.createJob('talker', { task: { command: 'echo 你好' } });
  const run = await api.runIn((await api.post(`/jobs/${talker.id}/trigger`)).id);
  const numbered = [{ id: 7, name: talker.group, timezone: 'UTC' }];
  await api.post('/xxl-job/groups', { items: numbered });
  await ledger.advancing();

  const move = () => rota(cluster, 'move', '--data', scheduler.data, '--database', postgres.url);
  assert.match((await move()).output, /another scheduler is using/);
  await scheduler.stop();
  const moved = await move();
  assert.equal(moved.code, 0, moved.output);
  for (const command of [
    ['serve', '--listen', '127.0.0.1:0'],
    ['backup', cluster.path('old.db')],
  ]) {
    const refused = await rota(cluster, ...command, '--data', scheduler.data);
    assert.equal(refused.code, 1);
    assert.ok(refused.output.includes(`moved to postgresql://127.0.0.1:${postgres.port}/postgres`));
    assert.match(refused.output, /DROP TABLE moved/);
  }
  scheduler.args.push('--database', postgres.url);
  await scheduler.start().ready();

  assert.equal((await api.get('/cluster')).database, 'postgresql');
  assert.equal(await api.get(`/runs/${run.id}/log`), '你好\n');
  assert.deepEqual((await api.get('/xxl-job/groups')).items, numbered);
  assert.equal((await ledger.judge(api)).lost, 0);
});
