import assert from 'node:assert/strict';
import { test } from 'node:test';
import { groupToken } from '../support/cluster.js';
import { startCheckedCluster } from '../support/openapi.js';

const noop = { handler: 'noop' };
const names = (items) => items.map((each) => each.name);

test('jobs', async (t) => {
  const cluster = await startCheckedCluster(t, ['a']);
  const { api } = cluster;

  await t.test('a fetched job can be edited and sent back', async () => {
    const created = await cluster.createJob('report', {
      schedule: { cron: '0 30 2 * * ?', timezone: 'Asia/Shanghai' },
      retry: { max: 3 },
    });
    assert.match(created.next_fire_at, /T18:30:00Z$/);
    const path = `/jobs/${created.id}`;
    const { body: fetched, headers } = await api.call('GET', path);
    assert.deepEqual(fetched, created);
    assert.equal((await api.put(path, fetched)).revision, 1);

    const guard = { 'if-match': headers.get('etag') };
    const edited = await api.put(path, { ...fetched, timeout: '30m' }, guard);
    assert.deepEqual([edited.revision, edited.timeout], [2, '30m']);
    await api.refused(412, 'PUT', path, { ...fetched, timeout: '1m' }, guard);
    await api.refused(412, 'DELETE', path, undefined, guard);
    await api.put(path, { ...edited, owner: 'kim' }, { 'if-match': 'W/"2"' });

    await api.delete(path);
    await api.refused(404, 'GET', path);
  });

  await t.test('lists search, filter, sort and page', async () => {
    await cluster.createGroup('listed');
    const make = (name, fields) => cluster.createJob(name, { group: 'listed', ...fields });
    await make('100% cherry', { schedule: { every: '1h' }, labels: { team: 'red' } });
    await make('Apple', { schedule: { every: '2h' }, labels: { team: 'blue' }, route: 'random' });
    await make('banana', { paused: true });
    const found = async (query) => names(await api.list(`/jobs?group=listed&${query}`));

    assert.deepEqual(await found('q=APP'), ['Apple']);
    assert.deepEqual(await found('q=%25'), ['100% cherry']);
    assert.deepEqual(await found('name=banana'), ['banana']);
    assert.deepEqual(await found('paused=true'), ['banana']);
    assert.deepEqual(await found('route=random'), ['Apple']);
    assert.deepEqual(await found('label=team=red'), ['100% cherry']);
    assert.deepEqual(await found('label=team&sort=-next_fire_at'), ['Apple', '100% cherry']);
    assert.deepEqual(await found('last_outcome=failed,lost'), []);
    assert.deepEqual(await api.get('/jobs/counts?group=listed'), {
      ...{ total: 3, active: 2, paused: 1, failing: 0, never_run: 2, broken: 0 },
    });

    const first = await api.get('/jobs?group=listed&sort=-id&limit=2&form=brief');
    const cursor = encodeURIComponent(first.next_cursor);
    const second = await api.get(`/jobs?group=listed&sort=-id&limit=2&cursor=${cursor}`);
    assert.deepEqual(names([...first.items, ...second.items]), ['banana', 'Apple', '100% cherry']);
    assert.equal(second.next_cursor, null);
    assert.ok(!('overlap' in first.items[0]) && 'overlap' in second.items[0]);
  });

  await t.test('revisions are compared and restored, and a run names its own', async () => {
    const job = await cluster.createJob('edited', { params: 'one' });
    const path = `/jobs/${job.id}`;
    await api.put(path, { ...job, params: 'two', route: 'random' });
    await api.post(`${path}/pause`);
    assert.equal((await api.post(`${path}/trigger`)).revision, 3);

    const [, second, first] = await api.list(`${path}/revisions`);
    assert.deepEqual([first.actor, first.changes], ['token:admin', []]);
    assert.deepEqual(second.changes, [
      { field: 'params', before: 'one', after: 'two' },
      { field: 'route', before: 'consistent_hash', after: 'random' },
    ]);
    assert.equal((await api.get(`${path}/revisions/3?compare=1`)).changes.length, 3);

    await api.refused(412, 'POST', `${path}/revisions/1/restore`, undefined, { 'if-match': '"2"' });
    const restored = await api.post(`${path}/revisions/1/restore`);
    assert.deepEqual([restored.revision, restored.params, restored.paused], [4, 'one', true]);
    await api.refused(404, 'POST', `${path}/revisions/9/restore`);
  });

  await t.test('secrets reach the task and never come back', async () => {
    const task = { command: 'echo "$KEY"; test "$KEY" = "hunter2-$ROTA_PARAMS"' };
    const job = await cluster.createJob('secret', { task, secrets: { env: { KEY: 'hunter2-a' } } });
    const path = `/jobs/${job.id}`;
    const outcome = async (params) => api.runIn((await api.post(`${path}/trigger`, { params })).id);
    assert.deepEqual(job.secrets.env, { KEY: null });

    const answers = [job, await api.put(path, { ...job, owner: 'kim' }), await outcome('a')];
    const secrets = { env: { KEY: 'hunter2-b' } };
    const applied = await api.post('/jobs/apply', { jobs: [{ ...job, secrets }] });
    assert.deepEqual(applied.jobs[0].changes.at(-1), {
      ...{ field: 'secrets.env.KEY', before: '(secret)', after: '(new secret)' },
    });
    answers.push(applied, await api.post(`${path}/revisions/2/restore`));
    const run = await outcome('b');
    assert.deepEqual([answers[2].state, run.state], ['succeeded', 'succeeded']);

    for (const other of [`${path}/revisions`, '/jobs?form=brief', '/audit', '/runs', '/groups']) {
      answers.push(await api.get(other));
    }
    answers.push(await api.get(`/runs/${run.id}/log`), cluster.scheduler.output);
    assert.doesNotMatch(JSON.stringify(answers), new RegExp(`hunter2-[ab]|${groupToken('main')}`));
    assert.deepEqual(await api.list('/jobs?q=hunter2-b'), []);
  });

  await t.test('apply reports a diff, and applying twice changes nothing', async () => {
    const groups = [{ name: 'code' }];
    const job = (name, fields) => ({ name, group: 'code', task: noop, ...fields });
    const file = {
      groups,
      jobs: [job('load', { after: ['extract'] }), job('extract'), job('old')],
    };
    const dry = await api.post('/jobs/apply', { ...file, dry_run: true });
    assert.deepEqual([dry.created, dry.jobs[0].id, dry.groups[0].token], [3, null, undefined]);
    await api.refused(404, 'GET', '/groups/code');

    assert.ok((await api.post('/jobs/apply', file)).groups[0].token);
    const again = await api.post('/jobs/apply', file);
    assert.deepEqual([again.unchanged, again.groups], [3, [{ name: 'code', action: 'unchanged' }]]);

    const jobs = [file.jobs[0], job('extract', { timeout: '1m' }), job('new')];
    const result = await api.post('/jobs/apply', { jobs, prune: ['code'] });
    assert.deepEqual(
      result.jobs.map((each) => `${each.name} ${each.action}`),
      ['load unchanged', 'extract updated', 'new created', 'old deleted'],
    );
    assert.deepEqual(result.jobs[1].changes, [{ field: 'timeout', before: null, after: '1m' }]);

    const broken = { jobs: [job('fine'), job('bad', { after: ['nothing'] })], prune: ['code'] };
    assert.equal((await api.refused(400, 'POST', '/jobs/apply', broken)).field, 'jobs[1].after[0]');
    assert.equal((await api.get('/jobs/counts?group=code')).total, 3);
  });

  await t.test('apply takes 10,000 jobs, and audits them as one entry', async () => {
    const jobs = Array.from({ length: 10_000 }, (_, i) => ({
      name: `j${i}`,
      group: 'big',
      task: noop,
    }));
    assert.equal(
      (await api.post('/jobs/apply', { groups: [{ name: 'big' }], jobs })).created,
      10_000,
    );
    const [entry] = await api.list('/audit?group=big&action=job.apply');
    assert.equal(entry.detail, '10000 created, 0 updated, 0 deleted');
  });

  await t.test('an import may fix an id that was never used', async () => {
    const file = (name) => ({ jobs: [{ name, group: 'main', task: noop, import_id: 70_000 }] });
    const operator = await api.withRoles('importer', { '*': 'operator' });
    await operator.refused(403, 'POST', '/jobs/apply', file('imported'));
    await api.refused(400, 'POST', '/jobs', file('imported').jobs[0]);

    assert.equal((await api.post('/jobs/apply', file('imported'))).jobs[0].id, 70_000);
    assert.equal((await api.post('/jobs/apply', file('imported'))).unchanged, 1);
    await api.delete('/jobs/70000');
    const problem = await api.refused(409, 'POST', '/jobs/apply', file('another'));
    assert.equal(problem.field, 'jobs[0].import_id');
  });

  await t.test('a bulk action goes on past a job that it cannot act on', async () => {
    const { id } = await cluster.createJob('bulk');
    const { items } = await api.post('/jobs/bulk', { action: 'pause', ids: [999_999, id] });
    assert.deepEqual(items, [
      {
        id: 999_999,
        ok: false,
        error: 'there is no job 999999',
        error_code: 'job_not_found',
        error_arguments: { job: '999999' },
      },
      { id, ok: true },
    ]);
    assert.equal((await api.get(`/jobs/${id}`)).paused, true);
    const [{ run }] = (await api.post('/jobs/bulk', { action: 'trigger', ids: [id] })).items;
    assert.equal((await api.runIn(run)).state, 'succeeded');
  });

  await t.test('a schedule can be previewed', async () => {
    const schedule = { cron: '30 2 * * *', timezone: 'America/New_York' };
    const body = { schedule, after: '2027-03-13T12:00:00Z', count: 2 };
    assert.deepEqual((await api.post('/schedules/preview', body)).times, [
      '2027-03-14T07:00:00Z',
      '2027-03-15T06:30:00Z',
    ]);
  });
});
