// Writes fixture/ with the programs of the commit in the file `commit`:
//
//   ROTA_TEST_BIN=build/COMMIT/build/bin node tests/release/write-fixture.js
//
// Only these executors have $HOLD, so tasks that wait or fail here succeed in the tests.
import assert from 'node:assert/strict';
import { cpSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { hostname } from 'node:os';
import { join } from 'node:path';
import { test } from 'node:test';
import { setTimeout as delay } from 'node:timers/promises';
import { succeed } from '../support/cli.js';
import { Api, bin, Cluster, groupToken, until } from '../support/cluster.js';
import { linesIn, serve } from '../support/executors.js';
import { fire } from '../support/faults.js';
import { Postgres } from '../support/postgres.js';
import { alertFor } from '../support/receivers.js';
import { startXxlJobExecutor } from '../support/xxl-job.js';
import { fixturePath, placeholderUrl, secrets } from './fixture.js';

const hold = 'while [ -e "$HOLD" ]; do sleep 0.05; done';
const holding = { task: { command: hold } };
const failing = { task: { command: 'echo trying; [ -z "$HOLD" ]' } };
const unstaffed = { executor_labels: { site: 'new' } };
const hourly = { schedule: { cron: '0 0 * * * ?', timezone: 'UTC' } };
const xxlJobGroups = { items: [{ id: 7, name: 'legacy', timezone: 'Asia/Shanghai' }] };

const sqlite = (cluster, ...args) =>
  succeed('sqlite3', [join(cluster.scheduler.data, 'rota.db'), ...args]);

const startExecutor = (cluster, id, ...args) =>
  cluster.startExecutor(id, { args, env: { HOLD: cluster.path('hold') } });

const runsOf = (api, job, states) => api.list(`/runs?job=${job.id}&state=${states}`);

/** Runs a frequent job, and does `provoke`, until it has a record of skips with this reason. */
async function skipFor(cluster, reason, fields, provoke) {
  const { api } = cluster;
  const job = await cluster.createJob(`skipped: ${reason}`, {
    schedule: { every: '300ms' },
    misfire_grace: '1s',
    ...fields,
  });
  await provoke?.(job);
  await until(`a fire is skipped for ${reason}`, async () =>
    (await runsOf(api, job, 'skipped')).some((run) => run.reason === reason),
  );
  await api.post(`/jobs/${job.id}/pause`);
  for (const run of await runsOf(api, job, 'running')) {
    await api.call('POST', `/runs/${run.id}/cancel`);
    await until('it has stopped', async () => !(await api.get(`/runs/${run.id}`)).held);
  }
}

async function writeSkips(cluster) {
  const { api, scheduler } = cluster;
  const outage = async (statement) => {
    await scheduler.stop();
    await sqlite(cluster, statement);
    await delay(2000);
    await scheduler.start().ready();
  };
  const waits = (job) => until('one waits', async () => (await runsOf(api, job, 'pending'))[0]);
  await skipFor(cluster, 'restored', {}, () =>
    outage('UPDATE installation SET backed_up_at = clock'),
  );
  await skipFor(cluster, 'misfire', { misfire: 'skip' }, () => outage('SELECT 1'));
  await skipFor(cluster, 'no_executor', { ...unstaffed, misfire: 'skip' });
  await skipFor(cluster, 'overlap', { ...holding, overlap: 'skip' });
  await skipFor(cluster, 'folded', holding);
  await skipFor(cluster, 'queue_full', { ...holding, misfire: 'run_all', max_queued: 1 });
  await skipFor(cluster, 'job_changed', holding, async (job) => {
    await waits(job);
    await api.put(`/jobs/${job.id}`, { ...job, schedule: { delay: '1h' } });
  });
  scheduler.env.ROTA_MAX_OPEN_RUNS = '1';
  await scheduler.restart('SIGTERM');
  await skipFor(cluster, 'overload', { ...holding, overlap: 'allow' });
  delete scheduler.env.ROTA_MAX_OPEN_RUNS;
  await scheduler.restart('SIGTERM');
}

async function writeAccess({ api }) {
  const { password } = secrets;
  await api.post('/users', { name: 'kim', password, roles: { main: 'operator', '*': 'viewer' } });
  const expires_at = new Date(Date.now() + 90 * 86_400_000).toISOString();
  const { token } = await api.post('/tokens', {
    name: 'deploy',
    roles: { main: 'viewer' },
    expires_at,
  });
  const session = await new Api(api.url, '').call('POST', '/session', {
    username: 'kim',
    password,
  });
  return { token, cookie: session.headers.get('set-cookie').match(/rota_session=[^;]+/)[0] };
}

/** A channel of each kind, and an alert in each state. */
async function writeAlerts(cluster, outside) {
  const { api } = cluster;
  const secret = secrets.channel;
  const smtp = { host: 'mail.invalid', from: 'rota@example.com', username: 'rota', password: 'p' };
  const states = ['delivered', 'failed', 'pending'];
  for (const channel of [
    ...states.map((name) => ({ name, kind: 'webhook', url: `${outside}/${name}`, secret })),
    ...['slack', 'wecom'].map((kind) => ({ name: kind, kind, url: outside })),
    ...['dingtalk', 'feishu'].map((kind) => ({ name: kind, kind, url: outside, secret })),
    { name: 'smtp', kind: 'email', to: ['ops@example.com'], smtp },
    { name: 'team', kind: 'email', to: ['team@example.com'], description: 'Borrows smtp' },
  ]) {
    await api.post('/channels', channel);
  }
  await fire(cluster, 'in trouble', { ...failing, alerts: { channels: states } });
  await alertFor(api, 'delivered', 'delivered');
  await alertFor(api, 'failed', 'failed');
  await alertFor(api, 'pending', (alert) => alert.attempts > 0);
}

async function writeFinishedRuns(cluster, outside) {
  const { api } = cluster;
  const perform = async (...args) => api.runIn((await fire(cluster, ...args)).id);
  const second = await startExecutor(cluster, 'second', '--weight', '2', '--label', 'disk=ssd');
  await perform('broadcast', { route: 'broadcast', task: { command: 'echo a shard' } });
  await perform('timed out', { ...holding, timeout: '100ms' });
  await perform('retried', { ...failing, retry: { max: 1, backoff: '10ms' } });
  const script = 'echo "你好, $ROTA_PARAMS"; printf "\\377\\n"; echo done > "$ROTA_OUTPUT"';
  const { job } = await perform(
    '报表',
    {
      task: { script, interpreter: 'sh' },
      description: "It's described",
      owner: 'kim',
      labels: { team: 'billing' },
      env: { MODE: 'full' },
      workdir: '/',
      params: 'by default',
    },
    { params: 'overridden', hash_key: 'key', executors: ['second'] },
  );
  await api.put(`/jobs/${job}`, { ...(await api.get(`/jobs/${job}`)), timeout: '1h' });
  await api.runIn((await api.post(`/runs/${(await perform('run again', {})).id}/retry`)).id);
  await api.delete(`/jobs/${(await perform('deleted', {})).job}`);

  const secretVariable = await perform('secret variable', {
    task: { command: 'printf %s "$PASSWORD" | base64' },
    secrets: { env: { PASSWORD: secrets.variable } },
  });
  const secretHeader = await perform('secret header', {
    task: { http: { url: `${outside}/task`, method: 'POST', body: '{}' } },
    secrets: { headers: { Authorization: secrets.header } },
  });

  const lost = await fire(cluster, 'lost', { ...holding, executor_labels: { disk: 'ssd' } });
  await api.runIn(lost.id, 'running');
  await api.post('/executors/drain', { group: 'main', id: 'second' });
  await second.kill();
  await api.runIn(lost.id, 'lost');
  return { secretVariableJob: secretVariable.job, secretHeaderJob: secretHeader.job };
}

/** Starts a flow of three jobs in a row. Resolves to its id. */
async function startFlow(cluster, name, middle) {
  const first = await cluster.createJob(`${name} 1`, {
    task: { command: 'printf first > "$ROTA_OUTPUT"' },
  });
  await cluster.createJob(`${name} 2`, { ...middle, after: [`${name} 1`] });
  await cluster.createJob(`${name} 3`, {
    task: { command: 'echo "$ROTA_INPUTS"' },
    after: [`${name} 1`, `${name} 2`],
  });
  return (await cluster.api.post(`/jobs/${first.id}/trigger`)).id;
}

const flowIn = (api, id, state) =>
  until(`flow ${id} is ${state}`, async () => (await api.get(`/flows/${id}`)).state === state);

async function writeFinishedFlows(cluster) {
  const { api } = cluster;
  await flowIn(api, await startFlow(cluster, 'succeeded flow', {}), 'succeeded');
  await api.post(`/flows/${await startFlow(cluster, 'cancelled flow', unstaffed)}/cancel`);
  const failed = await startFlow(cluster, 'failed flow', failing);
  await flowIn(api, failed, 'failed');
  await api.post(`/flows/${failed}/rerun`);
  await flowIn(api, failed, 'failed');
}

/** A run that the first executor refuses, so that it goes to the route's next choice. */
async function writeXxlJob(cluster) {
  await cluster.createGroup('legacy', { description: 'XXL-JOB executors' });
  await cluster.api.post('/xxl-job/groups', xxlJobGroups);
  const start = () => startXxlJobExecutor(cluster, { app: 'legacy' });
  const executors = [await start(), await start()].sort((a, b) => a.id.localeCompare(b.id));
  executors[0].intercept = ({ path, reply }) => path === 'run' && reply({ code: 500, msg: 'no' });
  const fields = { group: 'legacy', route: 'first', task: { handler: 'ok' } };
  await cluster.api.runIn((await fire(cluster, 'legacy', fields)).id, 'succeeded');
  return executors.map((executor) => executor.id);
}

/** Fills the executor's two slots, and leaves runs waiting for every reason. */
async function writeOpenRuns(cluster) {
  const { api } = cluster;
  const backOff = async (name, backoff) => {
    const { job } = await fire(cluster, name, { ...failing, retry: { max: 1, backoff } });
    return until('it backs off', async () =>
      (await runsOf(api, { id: job }, 'pending')).find((run) => run.reason === 'backoff'),
    );
  };
  await backOff('retry that is due', '30m');
  const distantRetry = (await backOff('retry that is not due', '24h')).id;

  const command = `echo before; echo 40 half way > "$ROTA_PROGRESS"; ${hold}; echo after`;
  const runningFlow = await startFlow(cluster, 'running flow', {
    task: { command: `${command}; printf second > "$ROTA_OUTPUT"` },
  });
  const { id: runningStep } = await until('the step is half way', async () =>
    (await api.list(`/runs?flow=${runningFlow}`)).find((run) => run.progress),
  );

  const queue = await cluster.createJob('queue', {
    task: { command: `${hold}; echo "$ROTA_PARAMS"` },
  });
  const queued = [];
  for (const params of ['one', 'two', 'three']) {
    const key = { 'idempotency-key': `key-${params}` };
    queued.push((await api.post(`/jobs/${queue.id}/trigger`, { params }, key)).id);
  }
  await fire(cluster, 'waits for a slot', { task: { command: 'true' } });
  await fire(cluster, 'waits for an executor', unstaffed);
  await fire(cluster, 'waits with shards', { ...unstaffed, route: 'broadcast' });
  const at = new Date(Date.now() + 200).toISOString();
  const once = await cluster.createJob('waits since its time', { ...unstaffed, schedule: { at } });
  await until('it is due', async () => (await runsOf(api, once, 'pending'))[0]);

  const backfilled = await cluster.createJob('backfilled', { ...unstaffed, ...hourly });
  const hoursAgo = (hours) => new Date(Date.now() - hours * 3_600_000).toISOString();
  await cluster.createJob('after the backfilled', { after: ['backfilled'] });
  const range = { from: hoursAgo(27), to: hoursAgo(24) };
  const { items } = await api.post(`/jobs/${backfilled.id}/backfill`, range);
  // The release begins a trigger's flow at once, and a backfill's later.
  items.push(await api.post(`/jobs/${backfilled.id}/trigger`));
  const waitingFlows = items.map((run) => run.id);
  const hourlyJob = (await cluster.createJob('hourly', hourly)).id;
  return {
    distantRetry,
    runningFlow,
    runningStep,
    waitingFlows,
    queueJob: queue.id,
    queued,
    hourlyJob,
  };
}

async function readAnswers(api) {
  const answers = {};
  const note = async (path) => (answers[path] = await api.list(path));
  for (const path of ['/groups', '/executors', '/users', '/tokens', '/audit', '/channels']) {
    await note(path);
  }
  await note('/alerts');
  for (const path of ['/xxl-job/groups', '/groups/main/membership']) {
    answers[path] = await api.get(path);
  }
  for (const { id } of await note('/jobs')) await note(`/jobs/${id}/revisions`);
  for (const { id } of await note('/flows'))
    answers[`/flows/${id}`] = await api.get(`/flows/${id}`);
  for (const { id, group } of await note('/runs')) {
    const log = group === 'main' && (await api.get(`/runs/${id}/log`));
    if (log) answers[`/runs/${id}/log`] = log;
  }
  return answers;
}

async function assertEveryKindOfRow(cluster) {
  const values = async (query) => (await sqlite(cluster, query)).trim().split('\n');
  for (const table of await values("SELECT name FROM sqlite_master WHERE type = 'table'")) {
    if (table !== 'lease') assert.ok(await sqlite(cluster, `SELECT 1 FROM ${table}`), table);
  }
  for (const [count, kinds] of [
    [8, 'state FROM runs'],
    [5, 'codes >> 4 & 15 AS trigger FROM runs'],
    [3, 'codes >> 8 & 15 AS choice FROM runs'],
    [4, 'codes >> 12 AS wait FROM runs WHERE state = 0'],
    [10, 'codes >> 12 AS skip FROM runs WHERE state = 7'],
    [11, 'key FROM runs, json_each(details)'],
    [4, 'state FROM flows'],
    [3, 'state FROM alerts'],
    [2, 'protocol FROM executors'],
  ]) {
    const found = await values(`SELECT DISTINCT ${kinds}`);
    assert.equal(found.length, count, `${kinds}: ${found}`);
  }
}

/**
 * The release's own move. That leaves out the lease and fails on XXL-JOB's group numbers, so a
 * scheduler leads for a moment and writes both.
 */
async function dumpPostgres(t, cluster) {
  const postgres = await Postgres.start();
  t.after(() => postgres.stop());
  const database = ['--database', postgres.url];
  await sqlite(cluster, 'DELETE FROM xxl_job_groups');
  await succeed(bin('rota'), ['move', '--data', cluster.scheduler.data, ...database]);
  const dump = (...flags) =>
    succeed('pg_dump', ['--no-owner', '--inserts', ...flags, postgres.url]);
  const tables = await dump();
  const leader = await cluster.startScheduler({ args: database });
  await leader.api.post('/xxl-job/groups', xxlJobGroups);
  await leader.kill();
  const rest = (await dump('--table=lease', '--table=xxl_job_groups')).match(/^INSERT .*\n/gm);
  const text = tables + rest.join('').replace(leader.url, placeholderUrl);
  return text.replace(/^(--.*|\\(un)?restrict .*)\n+/gm, '').replace(/;\n\n+/g, ';\n');
}

test('write the fixture', async (t) => {
  const cluster = new Cluster(t);
  const outside = await serve(t, (request, response) =>
    response.writeHead({ '/failed': 404, '/pending': 503 }[request.url] ?? 200).end(),
  );
  writeFileSync(cluster.path('hold'), '');
  const scheduler = await cluster.startScheduler({ args: ['--lost-after', '5s'] });
  const { api } = cluster;
  await cluster.createGroup('main', { token: secrets.formerGroupToken });
  await api.post('/groups/main/rotate-token', { token: groupToken('main') });
  const executor = await startExecutor(cluster, 'first', '--slots', '2');

  await writeSkips(cluster);
  await writeAlerts(cluster, outside);
  const facts = {
    ...(await writeAccess(cluster)),
    ...(await writeFinishedRuns(cluster, outside)),
  };
  await writeFinishedFlows(cluster);
  const xxlJobUrls = await writeXxlJob(cluster);
  Object.assign(facts, await writeOpenRuns(cluster), { writtenAt: Date.now() });
  const answers = await readAnswers(api);

  // The running tasks end while the scheduler is down, so their results wait in the folder.
  await scheduler.stop();
  rmSync(cluster.path('hold'));
  await executor.stop();
  await linesIn(join(executor.data, 'outbox/results.jsonl'));
  await assertEveryKindOfRow(cluster);

  rmSync(fixturePath(''), { recursive: true, force: true });
  mkdirSync(fixturePath(''));
  const write = (name, text) => {
    for (const [i, url] of xxlJobUrls.entries()) {
      text = text.replaceAll(url, `${placeholderUrl}/xxl-job-${i}/`);
    }
    text = text.replaceAll(outside, placeholderUrl).replaceAll(`"${hostname()}"`, '"host"');
    writeFileSync(fixturePath(name), text);
  };
  const line = (value) => JSON.stringify(value);
  const lines = (body) => (Array.isArray(body) ? `[\n${body.map(line).join(',\n')}]` : line(body));
  const entries = Object.entries(answers).map(([path, body]) => `${line(path)}: ${lines(body)}`);
  write('answers.json', `{\n${entries.join(',\n')}\n}\n`);
  write('facts.json', `${JSON.stringify(facts, null, 2)}\n`);
  write('sqlite.sql', `PRAGMA journal_mode = WAL;\n${await sqlite(cluster, '.dump')}`);
  write('postgres.sql', await dumpPostgres(t, cluster));
  cpSync(executor.data, fixturePath('executor'), { recursive: true });
});
