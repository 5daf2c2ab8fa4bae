import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { after, before, describe, test } from 'node:test';

import { Cli, succeed } from '../support/cli.js';
import { bin, freePort, startCluster, until } from '../support/cluster.js';

describe('the client commands', () => {
  let cluster;
  let rota;

  before(async () => {
    cluster = await startCluster(undefined, ['one', 'two']);
    rota = new Cli(cluster);
  });
  after(() => cluster.close());

  const shellJob = (name, command, fields) =>
    cluster.createJob(name, { task: { command }, ...fields });

  test('a job is created, paused, edited, restored and deleted by name', async () => {
    await rota.ok([
      'job',
      'create',
      'life',
      '-g',
      'main',
      '--cron',
      '@yearly',
      '--command',
      'true',
    ]);
    await rota.ok('job pause life');
    assert.match(await rota.ok('job list --paused'), /main +life +@yearly +paused/);
    await rota.ok('job resume main/life');

    const { id, revision } = await rota.json('job view life');
    await rota.ok(`job edit ${id}`, { env: { VISUAL: 'sed -i s/@yearly/@monthly/' } });
    assert.match(await rota.ok('job diff life'), /- +schedule.cron: "@yearly"\n\+ .*@monthly/);
    assert.match(await rota.ok('job revisions life'), /schedule\.cron/);
    await rota.ok(`job restore life ${revision}`);
    assert.equal((await rota.json('job view life')).schedule.cron, '@yearly');
    assert.match(await rota.ok('audit --job life'), /job\.update/);

    const env = { VISUAL: 'sed -i s/@yearly/never/', TMPDIR: cluster.folder };
    await rota.fails('job edit life', 1, /yaml:\d+: schedule\.cron: .*\nYour edit is kept/, {
      env,
    });
    await rota.ok('job delete life');
    await rota.fails('job view life', 1, /no job "life"/);
  });

  test('a name in brackets is one name', async () => {
    for (const name of ['[a,b]', '[x]']) await cluster.createJob(name);
    assert.equal(await rota.ok('job pause [a,b] -g main [x]'), '2 jobs paused\n');
  });

  test('a list for an unknown group fails, and for an empty one does not', async () => {
    await cluster.createGroup('idle');
    for (const kind of ['job', 'run', 'executor']) {
      await rota.fails(`${kind} list -g idel`, 1, /no group "idel"/);
      assert.deepEqual(await rota.json(`${kind} list -g idle`), []);
    }
  });

  test('an empty --group does not mean all groups', async () => {
    await rota.fails(['job', 'pause', '--all', '-g', ''], 2, /--group: is empty/);
  });

  test("a group takes a short token of one's own, and a rotation does not repeat it", async () => {
    const env = { ROTA_GROUP_TOKEN: 'abc' };
    assert.equal(await rota.ok('group create own', { env }), 'abc\n');
    assert.match(await rota.ok('group rotate-token own', { env }), /^\w{48}\n$/);
    env.ROTA_NEW_TOKEN = 'def';
    assert.equal(await rota.ok('group rotate-token own', { env }), 'def\n');
  });

  test('a name that two groups have must be qualified', async () => {
    await cluster.createGroup('other');
    await cluster.createJob('twin');
    const { id } = await cluster.createJob('twin', { group: 'other' });
    await rota.fails('job delete twin', 1, /main\/twin, other\/twin/);
    assert.equal((await rota.json('job view other/twin')).id, id);
    assert.equal((await rota.json('job view twin -g other')).id, id);
  });

  test('--follow prints the log while the task runs, and exits with its code', async () => {
    const gate = cluster.path('gate');
    await shellJob(
      'gated',
      `echo "$ROTA_PARAMS"; until [ -e ${gate} ]; do sleep 0.05; done; exit 7`,
    );
    // The task ends only once its first line has come through.
    const onOutput = () => writeFileSync(gate, '');
    const result = await rota.run(['trigger', 'gated', '-f', '-p', 'a, b'], { onOutput });
    assert.equal(result.stdout, 'a, b\n');
    assert.equal(result.code, 7);

    const [run] = await rota.json('run list --job gated --state failed --from 1h');
    assert.equal(await rota.ok(`run log ${run.id}`), 'a, b\n');
    assert.equal((await rota.run(`run retry ${run.id} --follow`)).code, 7);
  });

  test('--follow goes by the whole fire', async () => {
    const retry = { max: 1, backoff: '100ms' };
    await shellJob('flaky', 'echo try $ROTA_ATTEMPT; [ $ROTA_ATTEMPT = 2 ]', { retry });
    assert.equal(await rota.ok('trigger flaky --follow'), 'try 1\ntry 2\n');

    await shellJob('shards', 'exit $((ROTA_SHARD_INDEX * 5))', { route: 'broadcast' });
    const { code, stdout } = await rota.run('trigger shards --follow --json');
    assert.deepEqual(
      JSON.parse(stdout).map((run) => run.state),
      ['succeeded', 'failed'],
    );
    assert.equal(code, 5);

    await shellJob('slow', 'sleep 60', { timeout: '1s' });
    await rota.fails('trigger slow --follow', 124, /timed_out/);
    await shellJob('endless', 'sleep 60');
    const { id } = await rota.json('trigger endless');
    await rota.ok(`run cancel ${id}`);
    await rota.fails(`run watch ${id}`, 130, /cancelled/);
  });

  test('a flow is listed, shown and run again from its failure', async () => {
    await cluster.createJob('extract');
    await shellJob('load', `test -e ${cluster.path('mended')}`, { after: ['extract'] });
    const { id } = await rota.json('trigger extract');
    const flowIn = (state) =>
      until(`the flow ${state}`, async () =>
        (await rota.json(`flow list --job extract --state ${state}`)).at(0),
      );
    await flowIn('failed');
    assert.match(await rota.ok(`flow view ${id}`), /1 +main\/load +0 +failed/);
    rota.write('mended', '');
    await rota.ok(`flow rerun ${id}`);
    await flowIn('succeeded');
  });

  test('a backfill fires the times of a past range', async () => {
    await cluster.createJob('daily', { schedule: { cron: '0 12 * * *' } });
    const { items } = await rota.json('job backfill daily --from 2024-03-01 --to 2024-03-03');
    assert.deepEqual(items.map((run) => run.scheduled_at).sort(), [
      '2024-03-01T12:00:00Z',
      '2024-03-02T12:00:00Z',
      '2024-03-03T12:00:00Z',
    ]);
  });

  test('executors are drained, and assignments say what would move', async () => {
    const moving = await rota.json('group assignments main --remove one --moving');
    const onOne = await rota.json('group assignments main --executor one');
    assert.deepEqual(
      moving.map((item) => [item.job, item.executor]),
      onOne.map((item) => [item.job, 'two']),
    );
    assert.equal(await rota.ok('executor drain two'), 'two is drained\n');
    assert.match(await rota.ok('status'), /1 online, 0 draining, 0 offline, 1 drained/);
    await rota.ok('executor undrain two');
    assert.equal((await rota.json('executor list --state online')).length, 2);
  });

  test('users, tokens and channels', async () => {
    await rota.ok('user create ada --role viewer --role main=operator', {
      input: 'long enough\r\n',
    });
    await cluster.api.post('/session', { username: 'ada', password: 'long enough' });
    assert.match(await rota.ok('user list'), /ada +\*=viewer,main=operator/);

    const env = { ROTA_TOKEN: (await rota.ok('token create look --role viewer')).trim() };
    await rota.ok('group list', { env });
    await rota.fails('group create mine', 4, /administrator/, { env });
    await rota.ok('token revoke look');
    await rota.fails('group list', 4, /token/, { env });

    const input = `{name: hook, kind: webhook, url: "http://127.0.0.1:${await freePort()}/"}`;
    await rota.ok('channel apply -f -', { input });
    await rota.ok('channel apply -f -', { input });
    const sent = await rota.run('channel test hook');
    assert.match(sent.stdout, /^Not delivered/);
    assert.equal(sent.code, 1);
    await rota.ok('channel delete hook');
    assert.deepEqual(await rota.json('channel list'), []);
  });

  test('a lost password is reset on the host', async () => {
    const reset = ['reset-password', 'admin', '--data', cluster.scheduler.data];
    await rota.ok(reset, { input: 'a new password\n' });
    const session = await cluster.api.post('/session', {
      username: 'admin',
      password: 'a new password',
    });
    assert.deepEqual(session.roles, { '*': 'administrator' });
  });

  test('tables line up wide characters, and disarm control characters', async () => {
    await cluster.createGroup('wide', { description: '\x1b[2Jgone' });
    await cluster.createJob('每日报表', { group: 'wide' });
    await cluster.createJob('12345678', { group: 'wide' });
    const table = await rota.ok('job list -g wide', { env: { LC_ALL: 'C' } });
    assert.match(table, /每日报表 {2}manual.*\n.*12345678 {2}manual/);
    assert.match(await rota.ok('group list'), /\\x1b\[2Jgone/);
    assert.match(await rota.ok('group view wide'), /\\u001b\[2Jgone/);
  });

  test('exit codes tell a mistake from an outage, and a dead URL is passed over', async () => {
    const dead = `http://127.0.0.1:${await freePort()}`;
    await rota.fails('job frobnicate', 2, /no command "frobnicate"/);
    await rota.fails('run view abc', 2, /ID: "abc" is not a whole number/);
    await rota.fails('job list', 2, /ROTA_TOKEN is required/, { env: { ROTA_TOKEN: '' } });
    await rota.fails('job list', 3, /check ROTA_URL/, { env: { ROTA_URL: dead } });
    await rota.ok('group create late', { env: { ROTA_URL: `${dead}, ${cluster.scheduler.url}/` } });
  });

  test('bash completes commands, flags and names, and quotes the names', async () => {
    await cluster.createJob('tab $(me)');
    const script = `source <(rota completion bash); COMP_WORDS=(rota "$@"); COMP_CWORD=$#
    _rota; printf '%s|' "\${COMPREPLY[@]}"`;
    const env = { ...rota.env, PATH: `${dirname(bin('rota'))}:${process.env.PATH}` };
    const complete = (...words) => succeed('bash', ['-c', script, 'bash', ...words], { env });
    assert.equal(await complete('jobs', 'res'), 'restore|resume|');
    assert.equal(await complete('apply', '--pr'), '--prune|');
    assert.equal(await complete('serve', '--log-format', ''), 'json|text|');
    assert.equal(await complete('trigger', '-g', 'main', 'tab'), 'tab\\ \\$\\(me\\)|');
  });

  test('rota ring shows that a ring moves few keys and modulo most', async () => {
    const scores = await rota.json('ring --members 4 --keys 5000');
    const { balanced, modulo } = Object.fromEntries(scores.map((score) => [score.scheme, score]));
    assert.ok(Math.abs(balanced.moved_on_join - 1 / 5) < 0.03);
    assert.ok(Math.abs(modulo.moved_on_join - 4 / 5) < 0.03);
    assert.ok(balanced.busiest < 1.1);
  });
});
