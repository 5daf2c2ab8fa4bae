import assert from 'node:assert/strict';
import { rmSync, writeFileSync } from 'node:fs';
import { describe, test } from 'node:test';
import { startCluster, until } from '../support/cluster.js';
import { alertFor, failFor, startReceiver, startSmtp } from '../support/receivers.js';

const addHook = (cluster, name, receiver, kind = 'webhook') =>
  cluster.api.post('/channels', { name, kind, url: receiver.url });

/** A cluster whose group alerts a webhook that works. */
async function startWatchedCluster(t) {
  const cluster = await startCluster(t, ['a'], { args: ['--lost-after', '5s'] });
  const hook = await startReceiver(t);
  await addHook(cluster, 'hook', hook);
  await cluster.api.put('/groups/main', { name: 'main', alerts: { channels: ['hook'] } });
  const told = (event, name = '') =>
    until(`${name} ${event} is alerted`, () =>
      hook.alerts().find((alert) => alert.event === event && alert.job_name === name),
    );
  return { cluster, api: cluster.api, hook, told };
}

describe('alert delivery', { concurrency: true }, () => {
  test('a webhook that answers 500, then 200, gets the same message again', async (t) => {
    const cluster = await startCluster(t, ['a']);
    let status = 500;
    const hook = await startReceiver(t, () => ({ status }));
    await addHook(cluster, 'hook', hook);
    await failFor(cluster, ['hook']);
    const waiting = await alertFor(cluster.api, 'hook', (alert) => alert.attempts > 0);
    assert.deepEqual([waiting.state, waiting.error], ['pending', 'HTTP 500']);
    assert.ok(waiting.next_attempt_at);

    status = 200;
    const delivered = await alertFor(cluster.api, 'hook', 'delivered');
    assert.deepEqual([delivered.attempts, delivered.error], [hook.calls.length, null]);
    assert.equal(new Set(hook.calls.map((call) => call.headers['webhook-id'])).size, 1);
  });

  test('Retry-After is obeyed until the channel is edited', async (t) => {
    const cluster = await startCluster(t, ['a']);
    const busy = await startReceiver(t, () => ({ status: 429, headers: { 'retry-after': 600 } }));
    await addHook(cluster, 'chat', busy, 'slack');
    await failFor(cluster, ['chat']);
    const waiting = await alertFor(cluster.api, 'chat', (alert) => alert.attempts > 0);
    assert.ok(Date.parse(waiting.next_attempt_at) - busy.calls[0].at >= 599_000);

    const { url } = await startReceiver(t);
    await cluster.api.put('/channels/chat', { name: 'chat', kind: 'slack', url });
    await alertFor(cluster.api, 'chat', 'delivered');
    assert.equal(busy.calls.length, 1);
  });

  test('a channel that hangs delays no other, no run and no stop', async (t) => {
    const { cluster, api, told } = await startWatchedCluster(t);
    await addHook(cluster, 'hung', await startReceiver(t, () => undefined));
    const smtp = await startSmtp(cluster, 'none');
    const to = ['gone@example.com', 'hangs@example.com'];
    await api.post('/channels', { name: 'mail', kind: 'email', to, smtp: smtp.settings });
    for (const name of ['first', 'second']) {
      await failFor(cluster, ['hung', 'mail', 'hook'], name);
      await told('failed', name);
      await smtp.message(0);
    }
    assert.equal(await cluster.scheduler.stop(), 0);
    await cluster.scheduler.start().ready();
    // Had anything waited for the first call to time out, it would count as an attempt.
    const hung = (await api.list('/alerts?state=pending')).filter(
      (each) => each.channel !== 'hook',
    );
    assert.deepEqual(
      hung.map((alert) => alert.attempts),
      [0, 0, 0, 0],
    );
  });

  test('an alert survives kill -9 in the middle of its delivery', async (t) => {
    const cluster = await startCluster(t, ['a']);
    const hook = await startReceiver(t, (_, index) => index > 0 && {});
    await addHook(cluster, 'hook', hook);
    await failFor(cluster, ['hook']);
    const first = await hook.call(0);
    await cluster.scheduler.restart();
    assert.deepEqual((await hook.call(1)).json, first.json);
    await alertFor(cluster.api, 'hook', 'delivered');
  });

  test('an alert for an unknown channel fails where it can be seen', async (t) => {
    const cluster = await startCluster(t, ['a']);
    await failFor(cluster, ['typo']);
    const alert = await alertFor(cluster.api, 'typo', 'failed');
    assert.equal(alert.error, 'there is no channel named typo');
  });

  test('a job that keeps failing gives one alert, summaries and one recovery', async (t) => {
    const { cluster, api, hook, told } = await startWatchedCluster(t);
    const broken = cluster.path('broken');
    writeFileSync(broken, '');
    const job = await cluster.createJob('flaky', {
      schedule: { every: '100ms' },
      task: { command: `test ! -e ${broken}` },
      alerts: { summary_every: '1s', events: ['failed', 'recovered'] },
    });
    await until('two summaries arrive', () => hook.alerts().length >= 3);
    rmSync(broken);
    await told('recovered', 'flaky');
    const failures = await api.list(`/runs?job=${job.id}&state=failed`);

    const alerts = hook.alerts();
    const summaries = alerts.slice(1, -1);
    assert.deepEqual([alerts[0].event, alerts[0].repeats], ['failed', 0]);
    assert.equal(alerts.at(-1).event, 'recovered');
    summaries.forEach((summary, i) => {
      assert.equal(summary.event, 'failed');
      assert.ok(Date.parse(summary.at) - Date.parse(alerts[i].at) >= 1000);
    });
    assert.ok(alerts.length < failures.length && summaries.some((each) => each.repeats > 0));
  });

  test("every event reaches the group's channel, unless a job overrides it", async (t) => {
    const { cluster, api, hook, told } = await startWatchedCluster(t);
    const run = async (name, fields) =>
      api.post(`/jobs/${(await cluster.createJob(name, fields)).id}/trigger`);
    const sleep = { task: { command: 'sleep 20' } };
    await run('quiet', { task: { command: 'false' }, alerts: { channels: [] } });
    await run('retried', { task: { command: 'false' }, retry: { max: 2, backoff: '100ms' } });
    await run('slow', { ...sleep, timeout: '200ms' });
    const long = await run('long', {
      ...sleep,
      overlap: 'skip',
      alerts: { running_longer_than: '1s' },
    });
    await cluster.createJob('idle', { alerts: { no_success_within: '1s' } });

    assert.equal((await api.get(`/runs/${(await told('failed', 'retried')).run}`)).attempt, 3);
    await told('timed_out', 'slow');
    await told('running_too_long', 'long');
    await told('no_success', 'idle');
    await api.put(`/jobs/${long.job}`, {
      ...(await api.get(`/jobs/${long.job}`)),
      schedule: { every: '200ms' },
    });
    await told('skipped', 'long');
    await cluster.executors[0].kill();
    assert.equal((await told('executor_offline')).executor, 'a');
    await told('no_executors');
    assert.equal((await told('lost', 'long')).run, long.id);
    assert.ok(!hook.alerts().some((alert) => alert.job_name === 'quiet'));
  });
});

test('a storm from 10,000 jobs makes a few messages that count every one', async (t) => {
  const cluster = await startCluster(t);
  const { api } = cluster;
  const chat = await startReceiver(t, () => ({ body: { errcode: 0 } }));
  const hook = await startReceiver(t);
  await addHook(cluster, 'chat', chat, 'wecom');
  await addHook(cluster, 'hook', hook);
  const alerts = { channels: ['chat', 'hook'], no_success_within: '1s', events: ['no_success'] };
  await api.put('/groups/main', { name: 'main', alerts });
  const task = { handler: 'noop' };
  const jobs = Array.from({ length: 10_000 }, (_, i) => ({ name: `j${i}`, group: 'main', task }));
  await api.post('/jobs/apply', { jobs });

  const counted = () =>
    chat.calls
      .map((call) => Number(/^\[Rota\] (\d+) alerts/.exec(call.json.text.content)?.[1] ?? 1))
      .reduce((sum, count) => sum + count, 0);
  await until('the chat has heard of all', () => counted() >= jobs.length, 60_000);
  await until('none is pending', async () => !(await api.get('/alerts?state=pending')).items[0]);
  assert.equal(counted(), jobs.length);
  assert.ok(chat.calls.length <= 12, `${chat.calls.length} messages`);
  assert.equal(new Set(hook.alerts().map((alert) => alert.job)).size, jobs.length);
  assert.equal((await api.list('/alerts?channel=chat&state=delivered')).length, jobs.length);
});
