// This version opens what the release wrote. tests/release has the fixture.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { createHmac } from 'node:crypto';
import { once } from 'node:events';
import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { Fixture, secrets } from '../release/fixture.js';
import { succeed } from '../support/cli.js';
import { Api, bin, Cluster, Process, root, until } from '../support/cluster.js';
import { finished, serve } from '../support/executors.js';
import { Postgres } from '../support/postgres.js';

const newMigrations = readdirSync(join(root, 'migrations')).filter((name) => name >= '005');

async function inSqlite(t, cluster, fixture) {
  const file = cluster.path('data/rota.db');
  const sql = (statement) => succeed('sqlite3', [file, statement]);
  await fixture.loadSqlite(cluster.path('data'));
  return {
    args: [],
    sql,
    dump: () => sql('.dump'),
    /** The trigger overflows the page cache, so that the unfinished changes reach the disk. */
    async stallAt(migration) {
      await sql(`CREATE TABLE ballast (bytes);
        CREATE TRIGGER stall BEFORE INSERT ON migrations WHEN new.name = '${migration}' BEGIN
          INSERT INTO ballast VALUES (zeroblob(32e6));
          SELECT count(*) FROM (WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n)
                                SELECT i FROM n LIMIT 10000000000);
        END`);
      return {
        reached: () => statSync(`${file}-wal`, { throwIfNoEntry: false })?.size > 16e6,
        remove: () => sql('DROP TRIGGER stall; DROP TABLE ballast'),
      };
    },
  };
}

async function inPostgres(t, cluster, fixture) {
  const postgres = await Postgres.start();
  t.after(() => postgres.stop());
  await fixture.loadPostgres(postgres.url);
  const anySession = (condition) =>
    postgres.sql(`SELECT 1 FROM pg_stat_activity WHERE ${condition}`);
  return {
    args: ['--database', postgres.url],
    sql: (statement) => postgres.sql(statement),
    // Those lines have a random key.
    dump: async () => (await succeed('pg_dump', [postgres.url])).replace(/^\\\w*restrict .*/gm, ''),
    /** The migration's own row has to wait for an uncommitted one with the same key. */
    async stallAt(migration) {
      const rival = spawn('psql', ['-Xq', postgres.url], { stdio: ['pipe', 'ignore', 'inherit'] });
      t.after(() => rival.kill());
      rival.stdin.write(`BEGIN; INSERT INTO migrations (name) VALUES ('${migration}');\n`);
      await until('the row is held', () =>
        anySession("state = 'idle in transaction' AND backend_xid IS NOT NULL"),
      );
      return {
        reached: () => anySession("wait_event = 'transactionid'"),
        remove: () => once(rival.stdin.end() && rival, 'exit'),
      };
    },
  };
}

/** The release's installation, not yet started, and the `calls` that it makes to the outside. */
async function prepare(t, loadDatabase) {
  const cluster = new Cluster(t);
  const calls = [];
  const fixture = new Fixture(
    await serve(t, ({ url, headers }, response, body) => {
      calls.push({ url, headers, body });
      response.end('{"code": 200}');
    }),
  );
  const database = await loadDatabase(t, cluster, fixture);
  const args = [...database.args, '--lost-after', '10m'];
  const start = () => cluster.startScheduler({ args, data: cluster.path('data') });
  return { cluster, calls, fixture, database, start };
}

/** Later versions may add fields. */
function assertHas(actual, expected, where) {
  if (expected === null || typeof expected !== 'object') {
    return assert.equal(actual, expected, `${where} is ${actual}, not ${expected}`);
  }
  if (Array.isArray(expected)) assert.equal(actual?.length, expected.length, `${where}.length`);
  for (const key of Object.keys(expected)) {
    assertHas(actual?.[key], expected[key], `${where}.${key}`);
  }
}

const without = (item, ...keys) =>
  Object.fromEntries(Object.entries(item).filter(([key]) => !keys.includes(key)));

/** Leaves out what rightly changes as soon as any scheduler starts, an hour later. */
function lastingPart(path, item, answers) {
  if (path === '/executors')
    return without(item, 'state', 'running', 'waiting', 'started', 'last_heartbeat_at');
  if (path === '/groups') return { ...item, status: without(item.status, 'executors') };
  if (path === '/tokens' && item.name === 'admin') return without(item, 'created_at');
  if (path === '/alerts' && item.state === 'pending') {
    return without(item, 'state', 'attempts', 'error', 'next_attempt_at', 'delivered_at');
  }
  if (path === '/runs' && item.state === 'pending')
    return without(item, 'reason', 'message', 'executor', 'routing');
  if (path === '/runs' && item.held) return without(item, 'held');
  if (path === '/jobs') {
    const waits = answers['/runs'].some((run) => run.job === item.id && !run.finished_at);
    if (waits || item.next_fire_at) return without(item, 'next_fire_at', 'status');
  }
  return item;
}

async function assertAnswersAsTheRelease(api, { answers }) {
  const keyOf = (item) => `${item.id ?? item.revision ?? item.name}`;
  for (const [path, expected] of Object.entries(answers)) {
    if (Array.isArray(expected)) {
      const items = new Map((await api.list(path)).map((item) => [keyOf(item), item]));
      for (const item of expected) {
        const key = keyOf(item);
        assertHas(items.get(key), lastingPart(path, item, answers), `${path}[${key}]`);
      }
    } else if (path.endsWith('/membership')) {
      // Newer changes come first, and which jobs a change moves is worked out for today.
      const changes = expected.items.map((change) => without(change, 'jobs', 'moved'));
      assertHas((await api.get(path)).items.slice(-changes.length), changes, path);
    } else {
      assertHas(await api.get(path), expected, path);
    }
  }
}

async function assertCredentialsWork(cluster, { facts }) {
  const { url } = cluster.api;
  const anonymous = new Api(url, '');
  const signIn = (password) => anonymous.call('POST', '/session', { username: 'kim', password });
  assert.equal((await signIn('another password')).status, 401);
  assert.ok((await signIn(secrets.password)).status < 300);
  const session = await anonymous.expectOk('GET', '/session', undefined, { cookie: facts.cookie });
  assert.deepEqual(session.roles, { main: 'operator', '*': 'viewer' });

  const viewer = new Api(url, facts.token);
  assert.equal((await viewer.get(`/jobs/${facts.queueJob}`)).name, 'queue');
  assert.equal((await viewer.call('POST', `/jobs/${facts.queueJob}/trigger`)).status, 403);
  await cluster.startExecutor('late', { env: { ROTA_TOKEN: secrets.formerGroupToken } });
}

async function assertWorkGoesOn(cluster, { facts, answers }) {
  const { api } = cluster;
  for (const [i, name] of ['one', 'two', 'three'].entries()) {
    const key = { 'idempotency-key': `key-${name}` };
    assert.equal((await api.post(`/jobs/${facts.queueJob}/trigger`, {}, key)).id, facts.queued[i]);
  }

  for (const { id, finished_at, job_name } of answers['/runs']) {
    if (finished_at || id === facts.distantRetry) continue;
    const run = await api.runIn(id);
    assert.equal(run.state, 'succeeded', `${job_name}: ${run.message}`);
  }
  const queued = await Promise.all(facts.queued.map((id) => finished(cluster, id)));
  assert.equal(queued.map((run) => run.log).join(''), 'one\ntwo\nthree\n');
  assert.ok(queued[1].finished_at <= queued[2].started_at);
  assert.equal((await api.get(`/runs/${facts.distantRetry}`)).reason, 'backoff');
  await until('the hourly job has caught up', async () => {
    return (await api.list(`/runs?job=${facts.hourlyJob}&state=succeeded`)).length > 0;
  });

  // This step's result, and the end of its log, were in the executor's folder.
  assert.equal(await api.get(`/runs/${facts.runningStep}/log`), 'before\nafter\n');
  for (const id of [facts.runningFlow, ...facts.waitingFlows]) {
    await until(`flow ${id} has succeeded`, async () => {
      return (await api.get(`/flows/${id}`)).state === 'succeeded';
    });
  }
  for (const id of facts.waitingFlows) {
    const names = (await api.list(`/runs?flow=${id}`)).map((run) => run.job_name);
    assert.deepEqual(names, ['after the backfilled', 'backfilled']);
  }
  const steps = await api.list(`/runs?flow=${facts.runningFlow}`);
  assert.equal(steps.length, 3);
  assert.ok(steps[0].id > answers['/runs'][0].id);
  assert.deepEqual(JSON.parse(await api.get(`/runs/${steps[0].id}/log`)), {
    'running flow 1': 'first',
    'running flow 2': 'second',
  });
}

async function assertSecretsArrive(cluster, { facts }, calls) {
  const perform = async (job) =>
    finished(cluster, (await cluster.api.post(`/jobs/${job}/trigger`)).id);
  const { log } = await perform(facts.secretVariableJob);
  assert.equal(Buffer.from(log, 'base64').toString(), secrets.variable);
  await perform(facts.secretHeaderJob);
  assert.equal(calls.find((call) => call.url === '/task').headers.authorization, secrets.header);

  const { headers, body } = await until('the pending alert is delivered', () =>
    calls.find((call) => call.url === '/pending'),
  );
  assert.equal(JSON.parse(body).alerts[0].job_name, 'in trouble');
  const signed = `${headers['webhook-id']}.${headers['webhook-timestamp']}.${body}`;
  const signature = createHmac('sha256', secrets.channel).update(signed).digest('base64');
  assert.equal(headers['webhook-signature'], `v1,${signature}`);
}

/** Each table that numbers its own rows goes on from where it was. */
async function assertNewRowsFollow({ api }, { answers }) {
  const job = await api.post('/jobs', { name: 'new', group: 'main', task: { handler: 'noop' } });
  assert.ok(answers['/audit'].every((entry) => !(entry.job >= job.id)));
  const [entry] = await api.list(`/audit?job=${job.id}`);
  assert.ok(entry.id > answers['/audit'][0].id);
}

async function assertUpgrades({ cluster, calls, fixture, start }) {
  await start();
  await assertAnswersAsTheRelease(cluster.api, fixture);
  // The first commit has filed the waiting runs in backlogs, from where the next start reads them.
  await cluster.createGroup('committed');
  await cluster.scheduler.restart();
  fixture.loadExecutorData(cluster.path('executor-main-first'));
  await cluster.startExecutor('first', { args: ['--label', 'site=new'] });
  await assertWorkGoesOn(cluster, fixture);
  await assertSecretsArrive(cluster, fixture, calls);
  await assertCredentialsWork(cluster, fixture);
  await assertNewRowsFollow(cluster, fixture);
}

for (const [name, loadDatabase] of Object.entries({ SQLite: inSqlite, PostgreSQL: inPostgres })) {
  describe(`the release's installation on ${name}`, () => {
    test('has everything, and carries on', async (t) => {
      await assertUpgrades(await prepare(t, loadDatabase));
    });

    test('has its history and logs counted by group', async (t) => {
      const { database, start } = await prepare(t, loadDatabase);
      const number = async (query) => Number(await database.sql(query));
      // The release counted on SQLite, and moved its totals to PostgreSQL as they were.
      const [run, chunk] = name === 'SQLite' ? [0, 0] : [256 - 60, 80 - 40];
      const history = await number(`SELECT history_bytes +
        ${run} * (SELECT COUNT(*) FROM runs WHERE open IS NULL) FROM installation`);
      const logs = await number(`SELECT log_bytes +
        ${chunk} * (SELECT COUNT(*) FROM logs) FROM installation`);
      assert.ok(history > 0 && logs > 0);
      await (await start()).stop();
      const flows = await number('SELECT SUM(counted_bytes) FROM flows');
      assert.ok(flows > 0);
      const sum = (bytes) => number(`SELECT SUM(${bytes}) FROM group_usage WHERE group_name <> ''`);
      assert.equal(await sum('log_bytes'), logs);
      // The scheduler may have closed a few runs of its own.
      const added = (await sum('history_bytes - revision_bytes')) - flows - history;
      assert.ok(added >= 0 && added < history / 2, `${added} more than ${history}`);
    });

    test('loses nothing when its migration is killed', async (t) => {
      const installation = await prepare(t, loadDatabase);
      const { cluster, database } = installation;
      const before = await database.dump();
      assert.notEqual(newMigrations.length, 0);
      for (const migration of newMigrations) {
        const stall = await database.stallAt(migration);
        const args = ['serve', '--data', cluster.path('data'), '--listen', '127.0.0.1:0'];
        const scheduler = cluster.own(new Process(bin('rota'), [...args, ...database.args]));
        await until(`${migration} has run, but is not recorded`, stall.reached);
        assert.equal(await scheduler.kill(), 'SIGKILL', scheduler.output);
        await stall.remove();
        assert.equal(await database.dump(), before);
      }
      await assertUpgrades(installation);
    });
  });
}
