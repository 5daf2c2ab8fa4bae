import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { setTimeout as delay } from 'node:timers/promises';

import { Cli } from '../support/cli.js';
import {
  Cluster,
  Scheduler,
  adminToken,
  bin,
  freePort,
  startCluster,
  until,
} from '../support/cluster.js';

test('a flag beats a variable, which beats the configuration file', async (t) => {
  const cluster = new Cluster(t);
  const rota = new Cli(cluster);
  const address = async () => `127.0.0.1:${await freePort()}`;
  const [inFile, inVariable, inFlag] = [await address(), await address(), await address()];
  rota.write('token', `${adminToken}\r\n`);
  rota.write(
    'rota.yaml',
    `\uFEFFdata: data\r\nlisten: ${inFile}\r\nadmin_token_file: token\r\nlog_format: json\r\n`,
  );
  const cases = [
    [inFile, ['--config', 'rota.yaml'], { ROTA_LISTEN: '' }],
    [inVariable, [], { ROTA_CONFIG: 'rota.yaml', ROTA_LISTEN: inVariable }],
    [inFlag, ['--config', 'rota.yaml', '--listen', inFlag], { ROTA_LISTEN: inVariable }],
  ];
  for (const [listen, args, env] of cases) {
    const scheduler = new Scheduler(bin('rota'), ['serve', ...args], env, { cwd: cluster.folder });
    scheduler.url = `http://${listen}`;
    await cluster.own(scheduler).ready();
    await rota.ok(`status --url ${scheduler.url}`);
    assert.equal(await scheduler.stop(), 0);
    for (const line of scheduler.output.trim().split('\n')) assert.ok(JSON.parse(line).message);
  }
  await rota.ok('backup --config rota.yaml copy.db');
  assert.match(readFileSync(cluster.path('copy.db'), 'latin1'), /^SQLite format 3/);
});

test('a bad setting is refused with its source', async (t) => {
  const rota = new Cli(new Cluster(t), { ROTA_LISTEN: '127.0.0.1:0' });
  const refuses = (text, message) =>
    rota.fails(`serve --config ${rota.write('rota.yaml', text)}`, 2, message);
  await refuses('data: data\n\nlisen: x\n', /rota\.yaml:3: lisen: unknown key; use .*listen/);
  await refuses('# Settings\nhistory_size: lots\n', /rota\.yaml:2: history_size: "lots" is not/);
  await refuses('data: [a, b]\n', /rota\.yaml:1: data: must be/);
  await refuses('data: a\ndata: b\n', /rota\.yaml:2: data: appears twice/);
  await rota.fails('serve --config absent.yaml', 2, /cannot read absent\.yaml/);
  await rota.fails('serve', 2, /ROTA_LOST_AFTER: /, { env: { ROTA_LOST_AFTER: '30' } });
  await rota.fails('serve --admin-token visible-to-all', 2, /--admin-token/);
});

test('SIGTERM stops the scheduler cleanly, and a restart loses no fire', async (t) => {
  const cluster = await startCluster(t, ['one']);
  const job = await cluster.createJob('tick', { schedule: { every: '100ms' }, overlap: 'allow' });
  const dueTimes = async () =>
    (await cluster.api.list(`/runs?job=${job.id}`)).flatMap((run) =>
      Array.from({ length: run.count }, (_, i) => Date.parse(run.scheduled_at) + 100 * i),
    );
  await until('it has fired', async () => (await dueTimes()).length > 2);

  // A task that outlasts the restart, and somebody who follows it.
  const gate = cluster.path('gate');
  const command = `echo before; until [ -e ${gate} ]; do sleep 0.05; done; echo after`;
  await cluster.createJob('long', { task: { command } });
  const rota = new Cli(cluster);
  let seen;
  const followed = rota.ok('trigger long --follow', { onOutput: (text) => (seen = text) });
  await until('the task has started', () => seen);

  assert.equal(await cluster.scheduler.stop('SIGTERM'), 0);
  await delay(300);
  const restartedAt = Date.now();
  await cluster.scheduler.start().ready();
  rota.write('gate', '');
  assert.equal(await followed, 'before\nafter\n');

  await until('it fires again', async () => Math.max(...(await dueTimes())) > restartedAt);
  const times = (await dueTimes()).sort((a, b) => a - b);
  assert.deepEqual(
    times,
    times.map((_, index) => times[0] + 100 * index),
  );
});
