// What one caller's large, slow or idle requests may cost everyone else.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { connect } from 'node:net';
import { test } from 'node:test';

import { Cli } from '../support/cli.js';
import {
  adminToken,
  Api,
  bin,
  Cluster,
  freePort,
  groupToken,
  Scheduler,
  startCluster,
  until,
} from '../support/cluster.js';
import { waitFor } from '../support/executors.js';
import { clusterStarters } from '../support/postgres.js';

const range = (count) => Array.from({ length: count }, (_, i) => i);

/** Checks that the list's first page is cut near 4 MiB, and returns the items of all its pages. */
async function listInShortPages(api, path) {
  const page = await api.get(`${path}?limit=1000`);
  assert.ok(page.next_cursor, `${path} has a second page`);
  const bytes = JSON.stringify(page).length;
  assert.ok(bytes > 4 << 20 && bytes < 5.5 * 2 ** 20, `${path} has a page of ${bytes} bytes`);
  return api.list(path);
}

function heartbeat({ url }, id, profile) {
  return fetch(`${url}/api/v1/executor/heartbeat`, {
    method: 'POST',
    headers: { authorization: `Bearer ${groupToken('main')}` },
    body: JSON.stringify({ group: 'main', id, incarnation: id, beat: 1, profile }),
  }).then(async (response) => ({ status: response.status, ...(await response.json()) }));
}

async function openSocket(t, { url }) {
  const socket = connect(new URL(url).port, '127.0.0.1').on('error', () => {});
  t.after(() => socket.destroy());
  await once(socket, 'connect');
  return socket;
}

async function viewerOf({ api }, group) {
  const { token } = await api.post('/tokens', { name: 'viewer', roles: { [group]: 'viewer' } });
  return new Api(api.url, token);
}

for (const [database, start] of Object.entries(clusterStarters)) {
  test(`pages of large items are short, and their cursors miss nothing, on ${database}`, async (t) => {
    const cluster = await start(t, []);
    const { api } = cluster;
    const task = { script: 'x'.repeat(1e6), interpreter: 'sh' };
    const jobs = [];
    for (const i of range(11)) {
      jobs.push(await cluster.createJob(`job-${i}`, { task }));
    }
    const ids = (items) => items.map(({ id }) => id);
    assert.deepEqual(ids(await listInShortPages(api, '/jobs')), ids(jobs));
    assert.deepEqual(ids(await api.list('/jobs?sort=-id')), ids(jobs).reverse());
    assert.equal((await new Cli(cluster).ok('export')).match(/name: job-/g).length, 11);

    const [job] = jobs;
    for (const i of range(10)) await api.put(`/jobs/${job.id}`, { ...job, owner: `${i}` });
    const revisions = await listInShortPages(api, `/jobs/${job.id}/revisions`);
    assert.deepEqual(
      revisions.map(({ revision }) => revision),
      range(11).map((i) => 11 - i),
    );

    const params = 'x'.repeat(60_000);
    const triggers = range(50).map(() => ({ job: job.id, params, delay: '1h' }));
    const fires = [];
    while (fires.length < 150) fires.push(...(await api.post('/triggers', { triggers })).items);
    assert.deepEqual(ids(await listInShortPages(api, '/runs')), ids(fires).reverse());
  });
}

test("executors' profiles are bounded, and so is a page of them", async (t) => {
  const { api, scheduler } = await startCluster(t);
  const labels = { a: 'x'.repeat(60_000) };
  const refusal = await heartbeat(scheduler, 'huge', { labels: { ...labels, b: labels.a } });
  assert.deepEqual([refusal.status, refusal.code], [400, 'profile_too_large']);
  const ids = range(100).map((i) => `e${100 + i}`);
  for (const id of ids) await heartbeat(scheduler, id, { labels });
  assert.deepEqual(
    (await listInShortPages(api, '/executors')).map(({ id }) => id),
    ids,
  );
});

test('idle connections leave descriptors for health checks, executors and queries', async (t) => {
  const files = 256;
  const cluster = new Cluster(t);
  const url = `http://127.0.0.1:${await freePort()}`;
  const serve = [
    bin('rota'),
    'serve',
    '--data',
    cluster.path('data'),
    '--listen',
    new URL(url).host,
  ];
  const scheduler = new Scheduler('sh', ['-c', `ulimit -n ${files} && exec "$@"`, 'sh', ...serve], {
    ROTA_ADMIN_TOKEN: adminToken,
  });
  Object.assign(cluster, { scheduler: Object.assign(scheduler, { url }), api: new Api(url) });
  await cluster.own(scheduler).ready();
  await cluster.createGroup();
  await cluster.startExecutor('early');

  let answered = 0;
  for (let i = 0; i < files + 50; i++) {
    const socket = await openSocket(t, scheduler);
    socket.once('data', () => answered++).write('GET /healthz HTTP/1.1\r\nHost: rota\r\n\r\n');
  }
  await until('every health check is answered', () => answered === files + 50);
  assert.ok(readdirSync(`/proc/${scheduler.child.pid}/fd`).length < files / 2);

  await cluster.startExecutor('late');
  const job = await cluster.createJob('job', { executor_labels: { id: 'early' } });
  const run = await cluster.api.post(`/jobs/${job.id}/trigger`, {});
  assert.equal((await cluster.api.runIn(run.id)).state, 'succeeded');
});

test("a caller's previews leave a worker for others, and go when their caller does", async (t) => {
  const cluster = await startCluster(t);
  const viewer = await viewerOf(cluster, 'main');
  const members = range(100).map((i) => ({ name: `m${i}`, weight: 20 }));
  const body = JSON.stringify({ members, keys: [] });
  const sockets = [];
  let answered = 0;
  for (let i = 0; i < 200; i++) {
    const socket = await openSocket(t, cluster.scheduler);
    socket.once('data', () => answered++);
    socket.write(
      'POST /api/v1/rings/preview HTTP/1.1\r\nHost: rota\r\nContent-Type: application/json\r\n' +
        `Authorization: Bearer ${viewer.token}\r\nContent-Length: ${body.length}\r\n\r\n${body}`,
    );
    sockets.push(socket);
  }
  await until('some previews are answered', () => answered >= 6, 120_000);
  await cluster.api.get('/jobs');
  assert.ok(answered < 100, `another caller waited for ${answered} previews`);

  // The viewer's own read is behind all of its previews that are still to be worked on.
  const work = () =>
    Number(readFileSync(`/proc/${cluster.scheduler.child.pid}/stat`, 'utf8').split(' ')[13]);
  const before = work();
  const perPreview = before / answered;
  for (const socket of sockets) socket.destroy();
  await viewer.get('/jobs');
  assert.ok(work() - before < 50 * perPreview, 'abandoned previews were worked on');
});

test("a preview's answer is bounded", async (t) => {
  const { api } = await startCluster(t);
  const preview = {
    ring: { scheme: 'fnv1' },
    members: ['x'.repeat(255)],
    keys: Array(300_000).fill(''),
  };
  const { status, body } = await api.call('POST', '/rings/preview', preview);
  assert.deepEqual([status, body.code], [400, 'preview_too_large']);
});

test("a pool shows a group's own runs and jobs behind a hundred of another's", async (t) => {
  const cluster = await startCluster(t, []);
  const { api } = cluster;
  await cluster.createGroup('other');
  await api.post('/pools', { name: 'db', groups: ['main', 'other'], slots: 1 });
  await Promise.all([cluster.startExecutor('a'), cluster.startExecutor('b', { group: 'other' })]);
  const fields = { pools: ['db'], task: { command: waitFor(cluster.path('end')) } };
  const others = await Promise.all(range(102).map((i) => cluster.createJob(`job-${i}`, fields)));
  await api.post('/triggers', { triggers: others.map(({ id }) => ({ job: id })) });
  const own = await cluster.createJob('own', { ...fields, group: 'other' });
  const run = await api.post(`/jobs/${own.id}/trigger`, {});

  const { holders, waiters, users } = await (await viewerOf(cluster, 'other')).get('/pools/db');
  assert.deepEqual(
    [holders, waiters.map(({ id }) => id), users.map(({ job }) => job)],
    [[], [run.id], [own.id]],
  );
  assert.equal((await api.get('/pools/db')).waiters.length, 100);
});
