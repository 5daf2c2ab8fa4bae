import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { startCluster, until } from '../support/cluster.js';
import { finishedRuns, fire, gate } from '../support/faults.js';

const ids = ['a', 'b', 'c'];
const distinct = (items) => [...new Set(items)].sort();

/** Runs a job several times, one after another, and returns where each run went. */
async function placesOf(api, job, count, trigger = () => ({})) {
  const places = [];
  for (let i = 0; i < count; i++) {
    const run = await api.post(`/jobs/${job.id}/trigger`, trigger(i));
    places.push((await api.runIn(run.id, 'succeeded')).executor);
  }
  return places;
}

describe('routes', { concurrency: true }, () => {
  test('killing an executor moves only its jobs, and restarting it moves them back', async (t) => {
    const cluster = await startCluster(t, ids);
    const { api } = cluster;
    const task = { command: 'echo $ROTA_EXECUTOR_ID' };
    const jobs = Array.from({ length: 24 }, (_, i) => ({
      name: `job ${i}`,
      group: 'main',
      schedule: { every: '1s' },
      task,
      // Otherwise a run that dies with the executor holds up its job, since it may still be going.
      overlap: 'allow',
    }));
    await api.post('/jobs/apply', { jobs });

    /** The assignments, once every job has shown by a fresh run that it follows them. */
    const owners = async () => {
      const since = new Date().toISOString();
      const assigned = await api.list('/groups/main/assignments');
      for (const { job, executor } of assigned) {
        const run = await until(`job ${job} runs`, async () => {
          const { items } = await api.get(`/runs?job=${job}&state=succeeded&from=${since}`);
          return items[0];
        });
        assert.equal(await api.get(`/runs/${run.id}/log`), `${executor}\n`);
      }
      return assigned.map(({ executor }) => executor);
    };
    const before = await owners();
    assert.deepEqual(distinct(before), ids);
    const foreseen = await api.list('/groups/main/assignments?remove=b');

    await cluster.executors[1].kill();
    await cluster.executorIn('b', 'offline');
    const during = await owners();
    assert.deepEqual(
      during,
      foreseen.map(({ executor }) => executor),
    );
    before.forEach((owner, i) => assert.equal(during[i] === owner, owner !== 'b'));

    cluster.executors[1].start();
    await cluster.executorIn('b', 'online');
    assert.deepEqual(await owners(), before);
  });

  test('each route picks its executors', async (t) => {
    const cluster = await startCluster(t, ids);
    const { api } = cluster;
    const places = async (route, count, trigger) =>
      placesOf(api, await cluster.createJob(`${route} ${count}`, { route }), count, trigger);

    assert.equal(distinct(await places('consistent_hash', 4)).length, 1);
    const keys = Array.from({ length: 12 }, (_, i) => `tenant ${i}`);
    assert.deepEqual(
      await places('consistent_hash', 12, (i) => ({ hash_key: keys[i] })),
      (await api.post('/rings/preview', { members: ids, keys })).owners,
    );
    for (const route of ['round_robin', 'least_frequently_used', 'least_recently_used']) {
      const seen = await places(route, 6);
      assert.deepEqual([distinct(seen.slice(0, 3)), distinct(seen.slice(3))], [ids, ids], route);
    }
    assert.deepEqual(distinct(await places('random', 60)), ids);
    assert.deepEqual(await places('first', 2), ['a', 'a']);
    assert.deepEqual(await places('last', 2), ['c', 'c']);
    assert.deepEqual(await places('first', 1, () => ({ executors: ['b'] })), ['b']);
    const labelled = await cluster.createJob('labelled', { executor_labels: { id: 'b' } });
    assert.deepEqual(await placesOf(api, labelled, 2), ['b', 'b']);

    assert.deepEqual(await places('failover', 2), ['a', 'a']);
    await cluster.executors[0].kill();
    await cluster.executorIn('a', 'offline');
    assert.deepEqual(await places('failover', 1), ['b']);
  });

  test('busyover and least_loaded pass over executors that are at work', async (t) => {
    const cluster = await startCluster(t, ids);
    const { api } = cluster;
    const task = { command: gate(cluster).wait };
    const first = await fire(cluster, 'long', { task, route: 'busyover', overlap: 'allow' });
    const second = await api.post(`/jobs/${first.job}/trigger`);
    assert.equal((await api.runIn(first.id, 'running')).executor, 'a');
    assert.equal((await api.runIn(second.id, 'running')).executor, 'b');

    const job = await cluster.createJob('short', { task: { command: ':' }, route: 'least_loaded' });
    assert.deepEqual(await placesOf(api, job, 3), ['c', 'c', 'c']);
  });

  test('a broadcast has one run for each executor, and retries shard by shard', async (t) => {
    const cluster = await startCluster(t, ids);
    const { api } = cluster;
    const command =
      'echo $ROTA_SHARD_INDEX/$ROTA_SHARD_TOTAL; [ $ROTA_SHARD_INDEX.$ROTA_ATTEMPT != 1.1 ]';
    const retry = { max: 1, backoff: '100ms' };
    const first = await fire(cluster, 'shards', { task: { command }, route: 'broadcast', retry });

    const stories = (await finishedRuns(api, first.job, 4)).map(async (run) => {
      assert.equal(run.fire, first.id);
      const log = await api.get(`/runs/${run.id}/log`);
      return `${run.executor} ${log.trim()} attempt ${run.attempt} ${run.state}`;
    });
    assert.deepEqual(await Promise.all(stories), [
      'a 0/3 attempt 1 succeeded',
      'b 1/3 attempt 1 failed',
      'c 2/3 attempt 1 succeeded',
      'b 1/3 attempt 2 succeeded',
    ]);
    assert.deepEqual((await api.get(`/jobs/${first.job}`)).status.recent, ['succeeded']);
  });
});
