import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { test } from 'node:test';
import { until } from '../support/cluster.js';
import { CheckedApi, startCheckedCluster } from '../support/openapi.js';
import { PostgresCluster } from '../support/postgres.js';

const clusters = {
  SQLite: (t) => startCheckedCluster(t, ['a', 'b']),
  async PostgreSQL(t) {
    const cluster = await PostgresCluster.start(t, 1, ['a', 'b']);
    cluster.api = await CheckedApi.connect(cluster.scheduler.url);
    return cluster;
  },
};

for (const [database, start] of Object.entries(clusters)) {
  test(`rerun by filter on ${database}`, async (t) => {
    const cluster = await start(t);
    const { api } = cluster;
    const failing = (name, command, fields) =>
      cluster.createJob(name, { task: { command }, ...fields });
    const trigger = (job, ...items) =>
      api.post('/triggers', { triggers: items.map((item) => ({ job: job.id, ...item })) });
    const settled = () =>
      until('nothing is left to run', async () => {
        const { pending, running } = await api.get('/overview');
        return pending + running === 0;
      });
    const page = (job, fields) => api.post('/runs/rerun', { job: job.id, ...fields });
    const rerun = async (job, fields) => {
      let total = 0;
      for (let cursor = null; ; ) {
        const answer = await page(job, { ...fields, cursor });
        total += answer.count;
        if (!(cursor = answer.next_cursor)) return total;
      }
    };
    const rerunsOf = async (job) =>
      (await api.list(`/runs?job=${job.id}`)).filter((run) => run.trigger === 'rerun');
    /** Fires that have ended as cancelled, which takes no process for each. */
    const cancelled = async (name, count) => {
      const job = await cluster.createJob(name, { executor_labels: { id: 'absent' } });
      const keys = Array.from({ length: count }, (_, i) => ({ job: job.id, key: `${i}` }));
      await trigger(job, ...keys.map(({ key }) => ({ key, params: key, delay: '1h' })));
      await api.post('/triggers/cancel', { triggers: keys });
      return job;
    };
    const states = ['cancelled'];

    await t.test('takes each fire once, by its final outcome', async () => {
      const fixed = cluster.path('fixed');
      const command = `[ -e ${fixed} ] || [ $ROTA_PARAMS = good ] || [ $ROTA_PARAMS$ROTA_ATTEMPT = flaky2 ]`;
      const job = await failing('mixed', command, { retry: { max: 1, backoff: '1ms' } });
      await trigger(job, ...['good', 'flaky', 'bad', 'worse'].map((params) => ({ params })));
      await settled();
      assert.equal(await rerun(job, { dry_run: true }), 2);
      assert.equal(await rerun(job, { to: '2020-01-01T00:00:00Z' }), 0);
      assert.equal(await rerun(job, { states: ['lost'] }), 0);
      assert.deepEqual(await rerunsOf(job), []);

      assert.equal(await rerun(job), 2);
      await settled();
      writeFileSync(fixed, '');
      await cluster.scheduler.restart();
      assert.equal(await rerun(job), 2, 'the reruns that failed, in place of the first fires');
      await settled();
      assert.equal(await rerun(job), 0);
      const succeeded = (await rerunsOf(job)).filter((run) => run.state === 'succeeded');
      assert.deepEqual(succeeded.map((run) => run.params).sort(), ['bad', 'worse']);
      assert.equal((await api.list('/audit?action=job.rerun')).length, 2);
    });

    await t.test('leaves out a fire that is still retrying', async () => {
      const job = await failing('patient', 'false', { retry: { max: 1, backoff: '1h' } });
      await api.runIn((await trigger(job, {})).items[0].id);
      assert.equal(await rerun(job), 0);
      await api.delete(`/jobs/${job.id}`);
    });

    await t.test('counts a broadcast once, however many shards failed', async () => {
      for (const command of ['false', '[ $ROTA_SHARD_INDEX = 1 ]']) {
        const job = await failing(command, command, { route: 'broadcast' });
        await trigger(job, {});
        await settled();
        assert.equal(await rerun(job), 1);
        await settled();
      }
    });

    await t.test('leaves out what was rerun by other means', async () => {
      const job = await cancelled('by-hand', 3);
      const [one, two] = await api.list(`/runs?job=${job.id}`);
      await api.post(`/runs/${one.id}/retry`);
      await api.post('/runs/bulk', { action: 'retry', ids: [two.id] });
      assert.equal(await rerun(job, { states }), 1);
      await api.delete(`/jobs/${job.id}`);
    });

    await t.test('gives a step its inputs, and goes on downstream', async () => {
      const fixed = cluster.path('step-fixed');
      const first = await failing('first', 'printf x > "$ROTA_OUTPUT"');
      const step = await failing('step', `[ -e ${fixed} ]`, { after: ['first'] });
      const last = await cluster.createJob('last', { after: ['step'] });
      const { items } = await trigger(first, {}, {});
      await settled();
      assert.equal(await rerun(last, { states: ['skipped'] }), 0);
      writeFileSync(fixed, '');
      await api.post(`/flows/${items[0].id}/rerun`);
      assert.equal(await rerun(step), 1);
      await settled();
      assert.deepEqual((await rerunsOf(step))[0].inputs, { first: 'x' });
      assert.equal((await api.list(`/runs?job=${last.id}&state=succeeded`)).length, 2);
    });

    await t.test('goes on where a full backlog stopped it', async () => {
      const job = await cancelled('many', 2500);
      await api.put('/groups/main', { name: 'main', max_waiting: 1200 });
      const first = await page(job, { states });
      const second = await page(job, { states, cursor: first.next_cursor });
      assert.deepEqual([first.count, second.count], [1000, 200]);
      const rest = { job: job.id, states, cursor: second.next_cursor };
      assert.equal((await api.refused(429, 'POST', '/runs/rerun', rest)).code, 'backlog_full');
      await api.put('/groups/main', { name: 'main', max_waiting: 10_000 });
      assert.equal(await rerun(job, { states }), 1300);
      const params = (await rerunsOf(job)).map((run) => run.params);
      assert.deepEqual([params.length, new Set(params).size], [2500, 2500]);
    });

    await t.test('reruns nothing twice for callers at the same time', async () => {
      const job = await cancelled('raced', 200);
      const call = () => api.call('POST', '/runs/rerun', { job: 'main/raced', states });
      const answers = await Promise.all(Array.from({ length: 10 }, call));
      assert.ok(
        answers.every(({ status, body }) => status === 202 || body.code === 'rerun_under_way'),
      );
      assert.equal((await rerunsOf(job)).length, 200);
    });

    await t.test('names the field that is wrong', async () => {
      const at = '2020-01-01T00:00:00Z';
      for (const [field, body] of [
        ['job', { job: 'main/absent' }],
        ['job', { job: 'mixed' }],
        ['states[0]', { states: ['succeeded'] }],
        ['states', { states: [] }],
        ['from', { from: at, to: at }],
        ['cursor', { cursor: 'x' }],
      ]) {
        const problem = await api.refused(400, 'POST', '/runs/rerun', {
          job: 'main/mixed',
          ...body,
        });
        assert.equal(problem.field, field);
      }
    });
  });
}
