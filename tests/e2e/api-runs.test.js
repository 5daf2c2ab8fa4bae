import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { test } from 'node:test';
import { until } from '../support/cluster.js';
import { startCheckedCluster } from '../support/openapi.js';

test('runs, logs and flows', async (t) => {
  const cluster = await startCheckedCluster(t, ['a', 'b']);
  const { api } = cluster;
  const trigger = (job, body, headers) => api.post(`/jobs/${job.id}/trigger`, body, headers);
  const command = (name, text, fields) =>
    cluster.createJob(name, { task: { command: text }, ...fields });
  const waitFor = (file) => `until [ -e ${cluster.path(file)} ]; do sleep 0.05; done`;

  await t.test('a run says what happened, where and why', async () => {
    const job = await command('fails', 'exit 3');
    const run = await api.runIn((await trigger(job)).id);
    assert.deepEqual([run.state, run.exit_code, run.job_name], ['failed', 3, 'fails']);
    assert.match(run.message, /3/);
    assert.match(run.routing, /ring/);
    assert.equal(run.routing_code, 'chosen_by_hash');

    const again = await api.runIn((await api.post(`/runs/${run.id}/retry`)).id);
    assert.deepEqual([again.trigger, again.actor], ['rerun', 'token:admin']);
    const { status } = await api.get(`/jobs/${job.id}`);
    assert.deepEqual([status.recent, status.last_run.id], [['failed', 'failed'], again.id]);
    assert.deepEqual(await api.list(`/runs?job=${job.id}&state=failed,lost`), [again, run]);
    assert.deepEqual(await api.list(`/runs?fire=${run.id}&executor=${run.executor}`), [run]);

    const overview = await api.get('/overview');
    assert.deepEqual([overview.jobs.failing, overview.last_day.failed], [1, 2]);
    const { points } = await api.get('/series?group=main');
    assert.equal(
      points.reduce((sum, point) => sum + point.outcomes.failed, 0),
      2,
    );
  });

  await t.test('a trigger can name its executor, and be repeated safely', async () => {
    const job = await cluster.createJob('once');
    for (const id of ['a', 'b']) {
      assert.equal((await api.runIn((await trigger(job, { executors: [id] })).id)).executor, id);
    }
    await api.refused(400, 'POST', `/jobs/${job.id}/trigger`, { executors: ['unknown'] });
    const repeats = await Promise.all(
      Array.from({ length: 10 }, () => trigger(job, {}, { 'idempotency-key': 'order-17' })),
    );
    assert.equal(new Set(repeats.map((run) => run.id)).size, 1);
    assert.equal((await api.list(`/audit?job=${job.id}&action=job.trigger`)).length, 3);
  });

  await t.test('every one of many triggers at once is a run and an audit entry', async () => {
    const job = await cluster.createJob('many', { overlap: 'allow' });
    const runs = await Promise.all(Array.from({ length: 100 }, () => trigger(job)));
    const entries = await api.list(`/audit?job=${job.id}&action=job.trigger`);
    assert.deepEqual(
      entries.map((entry) => entry.detail).sort(),
      runs.map((run) => `run ${run.id}`).sort(),
    );
  });

  await t.test('a waiting run says why, and can be cancelled', async () => {
    const job = await command('long', 'sleep 60');
    const [first, second] = [await trigger(job), await trigger(job)];
    assert.deepEqual([second.state, second.reason], ['pending', 'overlap']);
    assert.match(second.message, /earlier run/);
    await api.runIn(first.id, 'running');
    assert.equal((await api.get('/overview')).pending >= 1, true);
    await api.refused(409, 'POST', `/runs/${first.id}/retry`);

    const { items } = await api.post('/runs/bulk', {
      action: 'cancel',
      ids: [second.id, first.id],
    });
    assert.ok(items.every((item) => item.ok));
    assert.equal((await api.runIn(first.id)).state, 'cancelled');
    await api.refused(409, 'POST', `/runs/${second.id}/cancel`);
  });

  await t.test('a backfill fires the due times of its range', async () => {
    const job = await cluster.createJob('daily', { schedule: { cron: '@daily' } });
    const range = { from: '2024-02-28T00:00:00Z', to: '2024-03-01T00:00:00Z' };
    const { items } = await api.post(`/jobs/${job.id}/backfill`, range);
    assert.deepEqual(
      items.map((run) => run.scheduled_at.slice(5, 10)),
      ['02-28', '02-29', '03-01'],
    );
    assert.equal((await api.list(`/runs?from=${range.from}&to=${range.to}`)).length, 2);
  });

  await t.test('a log is read in pieces that split no character', async () => {
    const job = await command('chatty', 'yes 你好世界 | head -n 60000');
    const path = `/runs/${(await api.runIn((await trigger(job)).id)).id}/log`;
    const whole = '你好世界\n'.repeat(60_000);
    assert.ok((await api.get(path)) === whole);
    assert.equal(await api.get(`${path}?tail=8`), '世界\n');
    assert.equal(await api.get(`${path}?offset=9999999`), '');

    let text = '';
    for (let offset = 0; offset < Buffer.byteLength(whole); ) {
      const { body, headers } = await api.call('GET', `${path}?offset=${offset}&limit=300001`);
      assert.equal(headers.get('x-log-complete'), 'true');
      text += body;
      offset = Number(headers.get('x-log-next-offset'));
    }
    assert.ok(text === whole);
  });

  await t.test('a log is followed until its run ends or its reader is revoked', async () => {
    const job = await command('live', `echo one; ${waitFor('go')}; echo two`);
    const url = `${api.url}/api/v1/runs/${(await trigger(job)).id}/log?follow=true`;
    const follow = async ({ token }) => {
      const { body } = await fetch(url, { headers: { authorization: `Bearer ${token}` } });
      const reader = body.pipeThrough(new TextDecoderStream()).getReader();
      assert.equal((await reader.read()).value, 'one\n');
      return reader;
    };
    const reader = await follow(api);
    const revoked = await follow(await api.withRoles('reader', { main: 'viewer' }));
    await api.delete('/tokens/reader');
    await assert.rejects(revoked.read());

    writeFileSync(cluster.path('go'), '');
    assert.equal((await reader.read()).value, 'two\n');
    assert.equal((await reader.read()).done, true);
  });

  await t.test('a flow is read as a graph and rerun from the job that failed', async () => {
    const root = await cluster.createJob('root');
    await command('middle', `test -e ${cluster.path('mended')}`, { after: ['root'] });
    await cluster.createJob('leaf', { after: ['middle'] });
    const path = `/flows/${(await api.runIn((await trigger(root)).id)).flow}`;
    const flowIn = (state) =>
      until(`the flow is ${state}`, async () => {
        const flow = await api.get(path);
        return flow.state === state && flow;
      });

    const failed = await flowIn('failed');
    assert.deepEqual(
      failed.steps.map((step) => step.state),
      ['succeeded', 'failed', 'skipped'],
    );
    assert.deepEqual(failed.steps[2].after, [{ from: 1, on: 'success' }]);
    assert.equal((await api.list(`/flows?job=${root.id}&state=failed`))[0].id, failed.id);
    await api.refused(409, 'POST', `${path}/cancel`);

    writeFileSync(cluster.path('mended'), '');
    await api.post(`${path}/rerun`);
    assert.equal((await flowIn('succeeded')).steps[0].fire, failed.steps[0].fire);
  });

  await t.test('run ids can be raised', async () => {
    await api.post('/cluster/raise-run-ids', { floor: 5e9 });
    assert.ok((await trigger(await cluster.createJob('high'))).id > 5e9);
  });
});
