// The routes for backlogs and pools. No executor is needed to see what waits.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { until } from '../support/cluster.js';
import { startCheckedCluster } from '../support/openapi.js';

const times = (count, item) => Array.from({ length: count }, (_, i) => ({ ...item(i) }));
const add = (api, count, item) => api.post('/triggers', { triggers: times(count, item) });
const metric = async (cluster, name) => {
  const text = await (await fetch(`${cluster.scheduler.url}/metrics`)).text();
  return Number(text.match(new RegExp(`^${name} (.*)`, 'm'))[1]);
};

test('a backlog is counted everywhere, and cancelled in one call', async (t) => {
  const cluster = await startCheckedCluster(t);
  const { api } = cluster;
  const [later, due, empty] = [
    await cluster.createJob('later'),
    await cluster.createJob('due'),
    await cluster.createJob('empty'),
  ];
  const { items } = await add(api, 300, (i) => ({ job: 'main/later', delay: '1h', key: `k${i}` }));
  await add(api, 2000, () => ({ job: due.id }));

  const [largest, second, ...others] = await api.list('/backlogs');
  assert.deepEqual([largest.job_name, second.job_name, others], ['due', 'later', []]);
  assert.deepEqual([second.waiting, second.reason, second.oldest], [300, 'delayed', null]);
  assert.equal(second.next_due, (await api.get(`/runs/${items[0].id}`)).scheduled_at);
  assert.equal(largest.waiting, 2000);
  assert.ok(largest.oldest);
  const { next_cursor } = await api.get('/backlogs?limit=1');
  assert.deepEqual((await api.get(`/backlogs?cursor=${next_cursor}`)).items, [second]);
  const none = await api.get(`/jobs/${empty.id}/backlog`);
  assert.deepEqual([none.waiting, none.reason, none.next_due], [0, null, null]);

  const { status } = await api.get('/groups/main');
  assert.deepEqual([status.waiting, status.waiting_bytes], [2300, largest.bytes + second.bytes]);
  assert.equal((await api.get('/overview')).pending, 2300);
  assert.equal(await metric(cluster, 'rota_backlog_fires'), 2300);
  assert.equal(await metric(cluster, 'rota_backlog_bytes'), status.waiting_bytes);
  await until('it has an age', () => metric(cluster, 'rota_backlog_age_seconds'));

  await api.refused(400, 'DELETE', `/jobs/${later.id}/backlog`, { key: 'k1' });
  assert.deepEqual(await api.delete(`/jobs/${due.id}/backlog`), { cancelled: 2000 });
  assert.deepEqual(await api.delete(`/jobs/${due.id}/backlog`), { cancelled: 0 });
  assert.equal((await api.get('/overview')).pending, 300);
  const audited = await api.list('/audit?action=backlog.cancel');
  assert.deepEqual(
    audited.map((entry) => [entry.target, entry.detail]),
    [['due', '2000 waiting']],
  );

  await cluster.scheduler.restart();
  const ids = items.slice(100).map((item) => item.id);
  const cancels = await api.post('/runs/bulk', { action: 'cancel', ids: [...ids, ids[0]] });
  assert.deepEqual(
    cancels.items.map((item) => item.ok),
    [...ids.map(() => true), false],
  );
  assert.equal((await api.get(`/jobs/${later.id}/backlog`)).waiting, 100);
  await api.post('/jobs/bulk', { action: 'delete', ids: [later.id] });
  assert.equal((await api.get('/overview')).pending, 0);
});

test("a group's bounds refuse with Retry-After, and only the top administrator moves them", async (t) => {
  const cluster = await startCheckedCluster(t);
  const { api } = cluster;
  const job = await cluster.createJob('job');
  const group = await api.put('/groups/main', { name: 'main', max_waiting: 2 });
  await add(api, 2, () => ({ job: job.id, delay: '1h' }));
  const full = await api.call('POST', `/jobs/${job.id}/trigger`, { delay: '1h' });
  assert.deepEqual([full.status, full.body.code], [429, 'backlog_full']);
  assert.equal(full.headers.get('retry-after'), '1');
  const bulk = await api.post('/jobs/bulk', { action: 'trigger', ids: [job.id] });
  assert.equal(bulk.items[0].error_code, 'backlog_full');

  const owner = await api.withRoles('owner', { main: 'administrator', '*': 'operator' });
  for (const field of ['max_waiting', 'max_waiting_bytes']) {
    const raised = { ...group, [field]: 5000 };
    assert.equal((await owner.refused(403, 'PUT', '/groups/main', raised)).field, field);
    const problem = await owner.refused(403, 'POST', '/jobs/apply', { groups: [raised] });
    assert.equal(problem.field, `groups[0].${field}`);
  }
  await owner.put('/groups/main', { ...group, description: 'sent back' });
  assert.equal((await owner.put('/groups/main', { name: 'main' })).max_waiting, 2);
  const operator = await api.withRoles('operator', { main: 'operator' });
  const { groups } = await operator.post('/jobs/apply', { groups: [{ name: 'main' }] });
  assert.equal(groups[0].action, 'unchanged');
  assert.deepEqual(
    (await api.list('/audit?action=group.update')).map((entry) => entry.detail),
    ['description', 'description', 'max_waiting'],
  );
});

test("a moved job's waiting runs are its new group's to cancel", async (t) => {
  const cluster = await startCheckedCluster(t);
  const { api } = cluster;
  await cluster.createGroup('other');
  const job = await cluster.createJob('moves');
  const { items } = await add(api, 2, () => ({ job: job.id, delay: '1h' }));
  await api.put(`/jobs/${job.id}`, { ...job, group: 'other' });
  const former = await api.withRoles('former', { main: 'operator' });
  const present = await api.withRoles('present', { other: 'operator' });
  const bulk = async (caller) =>
    (await caller.post('/runs/bulk', { action: 'cancel', ids: [items[1].id] })).items[0].ok;

  await former.refused(403, 'POST', `/runs/${items[0].id}/cancel`);
  assert.equal(await bulk(former), false);
  assert.deepEqual(await former.list('/backlogs'), []);
  assert.equal((await present.post(`/runs/${items[0].id}/cancel`)).state, 'cancelled');
  assert.equal(await bulk(present), true);
});

test('a flow says that it has not begun while its first run waits', async (t) => {
  const cluster = await startCheckedCluster(t, ['a']);
  const { api } = cluster;
  const first = await cluster.createJob('first');
  await cluster.createJob('second', { after: ['first'] });
  const run = await api.post(`/jobs/${first.id}/trigger`, { delay: '1h', key: 'k' });
  assert.equal(run.flow, null);
  assert.equal((await api.refused(404, 'GET', `/flows/${run.id}`)).code, 'flow_not_begun');
  await api.post(`/jobs/${first.id}/trigger`, { key: 'k' });
  assert.equal((await api.runIn(run.id)).flow, run.id);
});

test('revisions show the fields about waiting', async (t) => {
  const cluster = await startCheckedCluster(t);
  const { api } = cluster;
  await api.post('/pools', { name: 'db', slots: 1 });
  const job = await cluster.createJob('job');
  const fields = { concurrency: 3, priority: -5, pools: ['db'], expires_after: '1h' };
  await api.put(`/jobs/${job.id}`, { ...job, ...fields, alerts: { backlog_older_than: '5m' } });
  const { changes } = await api.get(`/jobs/${job.id}/revisions/2`);
  assert.deepEqual(Object.fromEntries(changes.map(({ field, after }) => [field, after])), {
    ...fields,
    'alerts.backlog_older_than': '5m',
  });
  assert.deepEqual((await api.post(`/jobs/${job.id}/revisions/1/restore`)).pools, []);
});

test('a pool shows each caller their own holders and waiters', async (t) => {
  const cluster = await startCheckedCluster(t, ['a']);
  const { api } = cluster;
  await Promise.all([cluster.createGroup('other'), cluster.createGroup('third')]);
  const pool = { name: 'db', groups: ['main', 'other'], slots: 1 };
  await api.post('/pools', pool);
  await api.refused(409, 'POST', '/pools', pool);
  await api.refused(400, 'POST', '/pools', { name: 'unbounded' });
  await api.refused(400, 'PUT', '/pools/db', { ...pool, name: 'renamed' });
  await api.refused(404, 'PUT', '/pools/absent', { ...pool, name: 'absent' });
  await api.refused(404, 'DELETE', '/pools/absent');

  const fields = { pools: ['db'], concurrency: 2, task: { command: 'sleep 20' } };
  const job = await cluster.createJob('slow', fields);
  const { items } = await add(api, 2, () => ({ job: job.id }));
  const shown = await until('one waits', async () => {
    const detail = await api.get('/pools/db');
    return detail.waiters.length > 0 && detail;
  });
  assert.deepEqual(shown.status, { used: 1, waiting: 1, recent_starts: 0, jobs: 1 });
  assert.deepEqual([shown.holders[0].id, shown.holders[0].pools], [items[0].id, ['db']]);
  assert.deepEqual([shown.waiters[0].id, shown.waiters[0].reason], [items[1].id, 'pool']);
  assert.deepEqual(shown.users, [{ job: job.id, job_name: 'slow', group: 'main', waiting: 1 }]);
  assert.equal(await metric(cluster, 'rota_pool_slots_used'), 1);
  assert.equal(await metric(cluster, 'rota_pool_waiters'), 1);

  const neighbour = await api.withRoles('neighbour', { other: 'viewer' });
  const theirs = await neighbour.get('/pools/db');
  assert.deepEqual(theirs, { ...shown, holders: [], waiters: [], users: [] });
  const stranger = await api.withRoles('stranger', { third: 'operator' });
  await stranger.refused(404, 'GET', '/pools/db');
  await stranger.refused(403, 'POST', '/jobs/apply', { pools: [pool] });
  assert.deepEqual([await stranger.list('/pools'), await api.list('/pools?group=third')], [[], []]);

  await api.refused(409, 'PUT', '/pools/db', { ...pool, groups: ['other'] });
  await api.refused(409, 'DELETE', '/pools/db');
  await api.put('/pools/db', { ...shown, slots: 2 });
  await api.runIn(items[1].id, 'running');
  await api.delete(`/jobs/${job.id}`);
  await api.delete('/pools/db');
  const entries = (await api.list('/audit')).filter((entry) => entry.action.startsWith('pool.'));
  assert.deepEqual(
    entries.map((entry) => `${entry.action} ${entry.target} ${entry.detail}`),
    ['pool.delete db ', 'pool.update db slots', 'pool.create db '],
  );
});
