import assert from 'node:assert/strict';
import { once } from 'node:events';
import { connect } from 'node:net';
import { test } from 'node:test';
import { adminToken } from '../support/cluster.js';
import { startCheckedCluster } from '../support/openapi.js';

const job = (fields) => ({ name: 'job', group: 'main', task: { handler: 'noop' }, ...fields });
const raw = (fields) => JSON.stringify(job(fields));

/** Sends the head of a request that announces a body, and returns the open connection. */
function announce(url, path, bytes, token) {
  const socket = connect(Number(new URL(url).port), '127.0.0.1').setEncoding('utf8');
  const authorization = token ? `Authorization: Bearer ${token}\r\n` : '';
  socket.write(
    `POST /api/v1${path} HTTP/1.1\r\nHost: rota\r\n${authorization}Content-Length: ${bytes}\r\n\r\n`,
  );
  return socket;
}

async function statusOf(socket) {
  const [text] = await once(socket, 'data');
  socket.destroy();
  return Number(text.split(' ')[1]);
}

test('bad input gets a clear error, and nothing is stored', async (t) => {
  const { api, scheduler } = await startCheckedCluster(t);

  await t.test('in a body', async () => {
    const heavy = Array.from({ length: 101 }, (_, i) => ({ name: `m${i}`, weight: 100 }));
    const cases = [
      ['/jobs', '{"name": "job",', undefined],
      ['/jobs', '', 'name'],
      ['/jobs', '[]', undefined],
      ['/jobs', `${'['.repeat(100_000)}${']'.repeat(100_000)}`, undefined],
      ['/jobs', raw({ name: 7 }), 'name'],
      ['/jobs', raw({ name: 'a\u0000b' }), 'name'],
      ['/jobs', raw({ name: 'x'.repeat(1000) }), 'name'],
      ['/jobs', raw({ group: 'absent' }), 'group'],
      ['/jobs', raw({ shedule: {} }), 'shedule'],
      ['/jobs', raw({ task: undefined }), 'task'],
      ['/jobs', raw({ route: 'fastest' }), 'route'],
      ['/jobs', raw({ timeout: 30 }), 'timeout'],
      ['/jobs', raw({ retry: { max: -1 } }), 'retry.max'],
      ['/jobs', raw({ schedule: { cron: '61 * * * *' } }), 'schedule.cron'],
      ['/jobs', raw({ schedule: { cron: '0 0 30 2 *' } }), 'schedule.cron'],
      ['/jobs', raw({ schedule: { cron: '@daily', timezone: 'Mars/Base' } }), 'schedule.timezone'],
      ['/jobs', raw({ schedule: { every: '1ms' } }), 'schedule.every'],
      ['/jobs/apply', { jobs: [job(), job({ name: 'b', overlap: 1 })] }, 'jobs[1].overlap'],
      ['/jobs/apply', { jobs: [job(), job()] }, 'jobs[1].name'],
      ['/jobs/apply', { jobs: [job()], dryrun: true }, 'dryrun'],
      ['/jobs/apply', '', 'jobs'],
      ['/jobs/apply', { groups: [], prune: ['main'] }, 'jobs'],
      ['/jobs/bulk', { action: 'explode', ids: [] }, 'action'],
      ['/jobs/1/trigger', { param: 'x' }, 'param'],
      ['/jobs/1/backfill', { from: 'yesterday', to: 'today' }, 'from'],
      ['/groups', { name: '../up' }, 'name'],
      ['/groups', { name: 'g', token: '' }, 'token'],
      ['/groups', { name: 'g', token: 'default_token' }, 'token'],
      ['/groups/main/rotate-token', { token: 'default_token' }, 'token'],
      ['/rings/preview', { ring: { virtual_nodes: 2048 }, members: heavy, keys: [] }, 'members'],
      ['/rings/preview', { members: [], keys: [] }, 'members'],
      ['/rings/preview', { members: ['a', 'a'], keys: [] }, 'members[1]'],
      ['/schedules/preview', { schedule: { every: '1s' }, count: 1e9 }, 'count'],
      ['/users', { name: 'kim', password: 'short', roles: {} }, 'password'],
      ['/users', { name: 'token:admin', password: 'long enough', roles: {} }, 'name'],
      ['/tokens', { name: 'ci', roles: { main: 'root' } }, 'roles.main'],
      ['/tokens', { name: 'ci', roles: {}, expires_at: '2001-01-01T00:00:00Z' }, 'expires_at'],
    ];
    for (const [path, body, field] of cases) {
      const problem = await api.refused(400, 'POST', path, body);
      assert.equal(problem.field, field, problem.detail);
    }
  });

  await t.test('with a code and arguments, for programs and translations', async () => {
    const said = async (...call) => {
      const { code, arguments: values } = await api.refused(...call);
      return [code, values];
    };
    assert.deepEqual(await said(404, 'GET', '/runs/987'), ['run_not_found', { run: '987' }]);
    assert.deepEqual(await said(405, 'DELETE', '/overview'), [
      'method_not_allowed',
      { methods: 'GET' },
    ]);
    assert.deepEqual(
      await said(400, 'POST', '/schedules/preview', { schedule: { cron: '61 * * * *' } }),
      ['cron_bad_number', { field: 'minute', text: '61', min: '0', max: '59' }],
    );
    assert.deepEqual(
      await said(400, 'POST', '/schedules/preview', { schedule: { every: '{x}' } }),
      ['bad_duration', { text: '{x}' }],
    );
    const [item] = (await api.post('/runs/bulk', { action: 'retry', ids: [987] })).items;
    assert.deepEqual([item.error_code, item.error_arguments], ['run_not_found', { run: '987' }]);
  });

  await t.test('in a URL', async () => {
    const cases = {
      '/jobs/seven': 'id',
      '/jobs/99999999999999999999': 'id',
      '/jobs?limit=0': 'limit',
      '/jobs?limit=1001': 'limit',
      '/jobs?cursor=made-up': 'cursor',
      '/jobs?grup=main': 'grup',
      '/jobs?paused=maybe': 'paused',
      '/jobs?sort=-': 'sort',
      '/jobs?q=%00': 'q',
      '/jobs?q=%FF': 'q',
      '/users/%FF': 'path',
      '/runs?state=finished': 'state',
      '/runs?job=1&job=2': 'job',
      '/runs?from=monday': 'from',
      '/series?step=90s': 'step',
      '/series?step=1m&from=2001-01-01T00:00:00Z': 'step',
      '/groups/main/assignments?remove=unknown': 'remove',
    };
    for (const [path, field] of Object.entries(cases)) {
      assert.equal((await api.refused(400, 'GET', path)).field, field, path);
    }
    await api.refused(404, 'GET', '/job');
    assert.equal((await api.call('PATCH', '/jobs/1')).headers.get('allow'), 'GET, PUT, DELETE');
    const { status, headers } = await api.call('GET', '/jobs/apply');
    assert.deepEqual([status, headers.get('allow')], [405, 'POST']);
  });

  await t.test('a huge body is refused before it is sent', async () => {
    const status = (...request) => statusOf(announce(scheduler.url, ...request));
    assert.equal(await status('/jobs', 100e6, adminToken), 413);
    assert.equal(await status('/jobs/apply', 1e9, adminToken), 413);
    assert.equal(await status('/session', 1e6), 413);
    assert.equal(await status('/jobs/apply', 1e6), 401);
    assert.equal(await status('/jobs/apply', 1e6, 'a-wrong-token'), 401);
  });

  await t.test('clients that stall delay no other', async () => {
    const stalled = Array.from({ length: 50 }, () =>
      announce(scheduler.url, '/jobs', 99, adminToken),
    );
    await Promise.all(stalled.map((socket) => once(socket, 'connect')));
    assert.deepEqual(await api.list('/jobs'), []);
    for (const socket of stalled) socket.destroy();
  });

  const actions = (await api.list('/audit')).map((entry) => entry.action);
  assert.deepEqual(actions, ['group.create']);
  assert.equal((await api.post('/jobs', `\uFEFF${raw()}\r\n`)).id, 1);
});

test("a stranger's upload to an executor path is refused before it is read", async (t) => {
  const { scheduler } = await startCheckedCluster(t);
  const upload = announce(scheduler.url, '/executor/report', 10_000_000, 'of-no-group');
  assert.equal(await statusOf(upload), 401);
});
