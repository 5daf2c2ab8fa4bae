import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { root } from '../support/cluster.js';
import { startCheckedCluster } from '../support/openapi.js';

const owners = (items) => items.map((item) => item.executor);
const sum = (items, field) => items.reduce((total, item) => total + item[field], 0);

test('assignments', async (t) => {
  const cluster = await startCheckedCluster(t, ['a', 'b', 'c']);
  const { api } = cluster;
  const task = { handler: 'noop' };
  const jobs = Array.from({ length: 60 }, (_, i) => ({ name: `job-${i}`, group: 'main', task }));
  await api.post('/jobs/apply', { jobs });
  await cluster.createJob('elsewhere', { route: 'round_robin' });
  const assignments = (query = '') => api.list(`/groups/main/assignments?${query}`);

  async function assertRunsGoTo(items) {
    const ids = items.map((item) => item.job);
    const triggered = (await api.post('/jobs/bulk', { action: 'trigger', ids })).items;
    const runs = await Promise.all(triggered.map(({ run }) => api.runIn(run)));
    assert.deepEqual(owners(runs), owners(items));
  }

  await t.test('runs go where they say', async () => {
    const items = await assignments();
    assert.equal(items.length, 60);
    await assertRunsGoTo(items);
    assert.equal(sum((await api.get('/groups/main/distribution')).items, 'runs'), 60);

    const page = await api.get('/groups/main/assignments?q=JOB-1&limit=5');
    assert.deepEqual([page.total, page.items.length], [11, 5]);
    const next = await api.get(`/groups/main/assignments?q=JOB-1&cursor=${page.next_cursor}`);
    assert.deepEqual([next.items.length, next.next_cursor], [6, null]);
  });

  await t.test('removing an executor moves its jobs to their next choices', async () => {
    const own = await assignments('executor=b');
    const moving = await assignments('remove=b&moving=true');
    assert.deepEqual(
      owners(moving),
      own.map((item) => item.next_executor),
    );
    const supposed = await assignments('remove=b');

    const key = { group: 'main', id: 'b' };
    assert.equal((await api.post('/executors/drain', key)).state, 'drained');
    assert.deepEqual(owners(await assignments()), owners(supposed));
    await assertRunsGoTo(moving);
    await api.post('/executors/undrain', key);

    const [back, away] = (await api.get('/groups/main/membership')).items;
    assert.deepEqual([back.joined, away.joined, away.moved], [true, false, own.length]);
    assert.deepEqual(
      away.jobs.map((job) => job.to),
      owners(moving),
    );
    assert.deepEqual(
      back.jobs.map((job) => job.from),
      owners(moving),
    );
  });

  await t.test('adding an executor does what the what-if said', async () => {
    const supposed = await assignments('add=d&weight=2');
    const ring = await api.get('/groups/main/ring?add=d&weight=2');
    const added = ring.members.at(-1);
    assert.deepEqual([ring.jobs, ring.other_jobs, added.change], [60, 1, 'added']);
    assert.deepEqual([ring.moved, added.current_jobs], [added.jobs, 0]);
    assert.ok(
      Math.abs(sum(ring.members, 'share') - 1) < 1e-3 && Math.abs(added.share - 0.4) < 0.03,
    );
    assert.deepEqual(
      ring.picture.jobs.map((job) => ring.members[job.member].id),
      owners(supposed),
    );

    const executor = await cluster.startExecutor('d', { args: ['--weight', '2'] });
    await assertRunsGoTo(supposed);

    const key = { group: 'main', id: 'd' };
    await api.refused(409, 'POST', '/executors/forget', key);
    await executor.stop();
    await cluster.executorIn('d', 'offline');
    await api.post('/executors/forget', key);
    const first = await api.get('/executors?limit=2');
    const rest = await api.get(`/executors?cursor=${encodeURIComponent(first.next_cursor)}`);
    assert.deepEqual(
      [...first.items, ...rest.items].map((each) => each.id),
      ['a', 'b', 'c'],
    );
  });

  await t.test('a load factor caps runs, assignments and previews alike', async () => {
    const ring = { max_load_factor: 1 };
    await api.put('/groups/main', { ...(await api.get('/groups/main')), ring });
    const items = await assignments();
    const { members } = await api.get('/groups/main/ring');
    assert.deepEqual(
      members.map((member) => member.jobs),
      [20, 20, 20],
    );
    await assertRunsGoTo(items);
    const preview = { ring, members: ['c', 'a', 'b'], keys: items.map((item) => item.job) };
    assert.deepEqual((await api.post('/rings/preview', preview)).owners, owners(items));
  });

  await t.test('previews match the reference vectors, and take 200,000 keys', async () => {
    const lines = readFileSync(join(root, 'tests/vectors/ring.jsonl'), 'utf8').trim().split('\n');
    for (const { ring, members, keys, owners } of lines.map((line) => JSON.parse(line))) {
      assert.deepEqual(await api.post('/rings/preview', { ring, members, keys }), { owners });
    }
    const keys = Array.from({ length: 200_000 }, (_, i) => `${i}`);
    const answer = await api.post('/rings/preview', { members: ['a', 'b'], keys });
    assert.equal(answer.owners.length, keys.length);
  });
});
