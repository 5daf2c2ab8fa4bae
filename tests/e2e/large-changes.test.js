// Graphs, outputs and applies that are far larger than usual, on both databases.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { startCluster, until } from '../support/cluster.js';
import { StandIn } from '../support/executors.js';
import { finishedRuns } from '../support/faults.js';
import { clusterStarters } from '../support/postgres.js';

const range = (count) => Array.from({ length: count }, (_, i) => i);
const job = (name, fields) => ({ name, group: 'main', task: { handler: 'noop' }, ...fields });

describe('large changes', { concurrency: 2 }, () => {
  for (const [database, start] of Object.entries(clusterStarters)) {
    test(`outputs reach a step, and its reruns after a restart, on ${database}`, async (t) => {
      const cluster = await start(t, ['a']);
      const { api, scheduler } = cluster;
      const writers = range(30).map((i) => `writer-${i}`);
      const write = { command: 'printf %04000d $ROTA_JOB_ID > "$ROTA_OUTPUT"' };
      const read = { command: 'wc -c < "$ROTA_INPUTS_FILE"' };
      const { jobs } = await api.post('/jobs/apply', {
        jobs: [
          job('root'),
          ...writers.map((name) => job(name, { after: ['root'], task: write })),
          ...range(30).map((i) => job(`reader-${i}`, { after: writers, task: read })),
        ],
      });
      await api.post(`/jobs/${jobs[0].id}/trigger`);
      const reader = jobs.at(-1).id;
      for (const { id } of jobs.slice(31)) await finishedRuns(api, id, 1);
      const [run] = await finishedRuns(api, reader, 1);
      assert.equal(Number(run.inputs['writer-7']), jobs[8].id);
      const size = await api.get(`/runs/${run.id}/log`);
      assert.ok(Number(size) > 30 * 4000);

      await cluster.executors[0].stop();
      const readers = await Promise.all(jobs.slice(-8).map(({ id }) => finishedRuns(api, id, 1)));
      const reruns = [];
      for (const [{ id }] of readers) reruns.push(await api.post(`/runs/${id}/retry`));
      assert.deepEqual(reruns[0].inputs, run.inputs);
      await scheduler.restart('SIGTERM');
      cluster.executors[0].start();
      for (const { id } of reruns) {
        assert.deepEqual((await api.runIn(id, 'succeeded')).inputs, run.inputs);
        assert.equal(await api.get(`/runs/${id}/log`), size);
      }
    });

    test(`a large apply is whole after a kill in its middle, on ${database}`, async (t) => {
      const { api, scheduler } = await start(t, []);
      const count = 30_000;
      const secrets = { env: { KEY: 'kept' } };
      const jobs = range(count).map((i) =>
        job(`job-${i}`, { secrets, after: i + 1 < count ? [`job-${i + 1}`] : [] }),
      );
      const total = async () => (await api.get('/jobs/counts')).total;
      const applying = api.call('POST', '/jobs/apply', { jobs }).catch(() => {});
      await until('some jobs are there', total);
      await scheduler.restart();
      await applying;
      await until(
        'it leads again',
        async () => (await api.call('GET', '/executors')).status === 200,
      );
      // An edit waits for the rest.
      const again = await api.post('/jobs/apply', { jobs, dry_run: true });
      assert.equal(again.unchanged, count);
      assert.deepEqual(
        (await api.list('/audit?action=job.apply')).map((entry) => entry.detail),
        [`${count} created, 0 updated, 0 deleted`],
      );

      assert.equal((await api.post('/jobs/apply', { jobs: [], prune: ['main'] })).deleted, count);
      assert.equal(await total(), 0);
    });
  }
});

test('what cannot be taken in parts is refused past its limit', async (t) => {
  const cluster = await startCluster(t);
  const { api, scheduler } = cluster;
  const refusal = async (...call) => (await api.call(...call)).body.code;

  await t.test('the edges of an apply', async () => {
    const after = range(1000).map((i) => `${i}`);
    const jobs = range(1001).map((i) => job(`job-${i}`, { after }));
    assert.equal(await refusal('POST', '/jobs/apply', { jobs }), 'too_many_edges');
  });

  await t.test('secrets that edits pile up', async () => {
    const secrets = (from, value) => range(50).map((i) => [`KEY_${from + i}`, value]);
    const withSecrets = (entries) =>
      job('secretive', { secrets: { env: Object.fromEntries(entries) } });
    const value = 'x'.repeat(60_000);
    const { id } = await api.post('/jobs', withSecrets(secrets(0, value)));
    const more = withSecrets([...secrets(0, null), ...secrets(50, value)]);
    assert.equal(await refusal('PUT', `/jobs/${id}`, more), 'secrets_too_large');
  });

  await t.test('the params of a broadcast', async () => {
    for (const id of range(70)) await new StandIn(scheduler.url, { id: `e${id}` }).beat();
    const { id } = await api.post('/jobs', job('wide', { route: 'broadcast' }));
    const params = 'x'.repeat(64_000);
    assert.equal(await refusal('POST', `/jobs/${id}/trigger`, { params }), 'broadcast_too_large');
  });

  await t.test('keys that name large fires', async () => {
    const { id } = await api.post('/jobs', job('keyed'));
    const keys = range(1200).map((i) => ({ job: id, key: `${i}`, delay: '1h' }));
    for (let i = 0; i < keys.length; i += 60) {
      const triggers = keys
        .slice(i, i + 60)
        .map((each) => ({ ...each, params: 'x'.repeat(60_000) }));
      await api.post('/triggers', { triggers });
    }
    assert.equal(await refusal('POST', '/triggers', { triggers: keys }), 'keys_of_large_fires');
    await api.post('/triggers', { triggers: keys.slice(0, 100) });
  });
});
