import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { Cli } from '../support/cli.js';
import { startCluster, until } from '../support/cluster.js';
import { runSql } from '../support/faults.js';
import { CheckedApi } from '../support/openapi.js';
import { PostgresCluster } from '../support/postgres.js';
import { alertFor, failFor, startReceiver } from '../support/receivers.js';

const databases = {
  async SQLite(t) {
    const cluster = await startCluster(t, ['a']);
    return { cluster, scheduler: cluster.scheduler, sql: (text) => runSql(cluster, text) };
  },
  async PostgreSQL(t) {
    const cluster = await PostgresCluster.start(t, 1, ['a']);
    return {
      cluster,
      scheduler: await cluster.leader(),
      sql: (text) => cluster.postgres.sql(text),
    };
  },
};

/** A webhook whose calls hang until the test gives the `status` of each. */
async function startHeldHook(t, api) {
  const answers = [];
  const hook = await startReceiver(t, () => new Promise((resolve) => answers.push(resolve)));
  await api.post('/channels', { name: 'hook', kind: 'webhook', url: hook.url });
  const answer = async (index, status) => {
    const { headers, json } = await hook.call(index);
    answers[index]({ status });
    return { id: headers['webhook-id'], jobs: json.alerts.map((alert) => alert.job_name) };
  };
  return { ...hook, answer };
}

const raise = async (cluster, name) => {
  await failFor(cluster, ['hook'], name);
  return alertFor(cluster.api, 'hook', (alert) => alert.job_name === name);
};

describe('alerts that are sent again', { concurrency: true }, () => {
  for (const [database, start] of Object.entries(databases)) {
    test(`a webhook-id keeps its alerts through crashes and retries on ${database}`, async (t) => {
      const { cluster, scheduler } = await start(t);
      const hook = await startHeldHook(t, cluster.api);
      await raise(cluster, 'first');
      const id = (await hook.call(0)).headers['webhook-id'];
      await raise(cluster, 'second');
      await scheduler.restart();
      assert.deepEqual(await hook.answer(1, 500), { id, jobs: ['first'] });
      await raise(cluster, 'third');
      assert.deepEqual(await hook.answer(2, 200), { id, jobs: ['first'] });

      const next = await hook.answer(3, 200);
      assert.deepEqual(next.jobs, ['second', 'third']);
      assert.notEqual(next.id, id);
    });

    test(`a failed alert is resent on ${database}`, async (t) => {
      const { cluster, scheduler, sql } = await start(t);
      const api = await CheckedApi.connect(scheduler.url, cluster.api.token);
      const hook = await startHeldHook(t, api);
      const { id } = await raise(cluster, 'old');
      const refused = await hook.answer(0, 404);
      await alertFor(api, 'hook', 'failed');
      await sql(`UPDATE alerts SET at = at - ${48 * 3_600_000}`);

      // The call that is under way does not hold it, and so must not count for it.
      await raise(cluster, 'new');
      await hook.call(1);
      const resent = await api.post(`/alerts/${id}/resend`);
      assert.deepEqual([resent.id, resent.state], [id, 'pending']);
      await api.refused(409, 'POST', `/alerts/${id}/resend`);
      assert.deepEqual((await hook.answer(1, 200)).jobs, ['new']);

      // It has another day, however old it is.
      const again = await hook.answer(2, 503);
      assert.deepEqual(again.jobs, ['old']);
      assert.notEqual(again.id, refused.id);
      assert.deepEqual(await hook.answer(3, 200), again);
      await until('both arrive', async () => (await api.list('/alerts?state=delivered'))[1]);
      await api.refused(409, 'POST', `/alerts/${id}/resend`);
      await api.refused(404, 'POST', '/alerts/999/resend');

      const audited = (await api.list('/audit')).filter(({ action }) => action === 'alert.resend');
      assert.deepEqual(
        audited.map(({ group, target, detail }) => [group, target, detail]),
        [['main', 'old', `alert ${id} to hook`]],
      );
    });
  }

  test('rota alert resend works once the channel exists', async (t) => {
    const cluster = await startCluster(t, ['a']);
    const rota = new Cli(cluster);
    await failFor(cluster, ['hook']);
    const { id } = await alertFor(cluster.api, 'hook', 'failed');
    assert.match(await rota.ok('alert list --state failed'), new RegExp(`^${id}\\s`, 'm'));
    assert.match((await rota.run(`alert resend ${id}`)).stderr, /no channel named hook/);

    const { url } = await startReceiver(t);
    await cluster.api.post('/channels', { name: 'hook', kind: 'webhook', url });
    assert.equal(await rota.ok(`alert resend ${id}`), `Alert ${id} waits for hook\n`);
    await alertFor(cluster.api, 'hook', 'delivered');
  });
});
