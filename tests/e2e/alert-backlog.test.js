import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { startCluster, until } from '../support/cluster.js';
import { runSql } from '../support/faults.js';
import { PostgresCluster } from '../support/postgres.js';
import { alertFor, failFor, startReceiver } from '../support/receivers.js';

/** What a long outage of a channel leaves behind. */
const backlog = (channel, count, at) => `
  INSERT INTO alerts (channel, event, at, group_name, job, job_name, run, executor, cause, repeats)
  WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < ${count})
  SELECT '${channel}', 'lost', ${at}, 'main', 1000 + n, 'old', 0, '', '', 0 FROM numbers`;

async function checkBacklog(t, cluster, sql) {
  const { api } = cluster;
  let status = 503;
  const chat = await startReceiver(t, () => ({ status }));
  await api.post('/channels', { name: 'chat', kind: 'slack', url: chat.url });
  await sql(backlog('chat', 2, Date.now() - 25 * 3_600_000));
  await sql(backlog('chat', 50_002, Date.now()));
  const run = await failFor(cluster, ['chat', 'typo']);
  await alertFor(api, 'typo', 'failed');
  await alertFor(api, 'chat', (alert) => alert.attempts > 0);
  assert.deepEqual(
    (await api.list('/alerts?state=failed&event=lost&group=main')).map((alert) => alert.error),
    [
      ...Array(3).fill('dropped: 50000 newer alerts wait for this channel'),
      ...Array(2).fill('given up after a day: HTTP 503'),
    ],
  );

  status = 200;
  await until('none is pending', async () => !(await api.get('/alerts?state=pending')).items[0]);
  assert.match(chat.calls.at(-1).json.text, /^\[Rota\] 50000 alerts: 1 failed, 49999 lost\n/);
  const own = await api.list(`/alerts?job=${run.job}`);
  assert.deepEqual(own.map((alert) => alert.state).sort(), ['delivered', 'failed']);
}

describe('the backlog of alerts', { concurrency: true }, () => {
  test('is bounded in age and length on SQLite', async (t) => {
    const cluster = await startCluster(t, ['a']);
    await checkBacklog(t, cluster, (statement) => runSql(cluster, statement));
  });

  test('is bounded on PostgreSQL too, and passes to the next leader', async (t) => {
    const cluster = await PostgresCluster.start(t, 2, ['a']);
    await checkBacklog(t, cluster, (statement) => cluster.postgres.sql(statement));

    const [leader, follower] = [await cluster.leader(), await cluster.follower()];
    const hook = await startReceiver(t, (_, index) => index !== 1 && {});
    await follower.api.post('/channels', { name: 'hook', kind: 'webhook', url: hook.url });
    assert.equal((await follower.api.post('/channels/hook/test')).delivered, true);
    await failFor(cluster, ['hook']);
    const interrupted = await hook.call(1);
    await leader.stop();
    await alertFor(follower.api, 'hook', 'delivered');
    assert.deepEqual(
      hook.calls.slice(2).map((call) => call.headers['webhook-id']),
      [interrupted.headers['webhook-id']],
    );
  });
});
