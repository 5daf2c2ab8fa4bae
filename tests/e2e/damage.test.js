// One bad record stops its own job, and nothing else.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { cpSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { groupToken, until } from '../support/cluster.js';
import { startCheckedCluster } from '../support/openapi.js';
import { Postgres } from '../support/postgres.js';

const everySecond = { schedule: { every: '1s' } };

/** A cluster with a job that must keep running, and a way to damage its database while it is down. */
async function setUp(t, database) {
  const postgres = database === 'PostgreSQL' ? await Postgres.start() : undefined;
  t.after(() => postgres?.stop());
  const args = postgres ? ['--database', postgres.url] : [];
  const cluster = await startCheckedCluster(t, ['a'], { args });
  const { api, scheduler } = cluster;
  const bystander = await cluster.createJob('bystander', everySecond);
  const runsAgain = async (job) => {
    const successes = async () => (await api.get(`/jobs/${job.id}`)).status.outcomes.succeeded;
    const before = await successes();
    await until(`${job.name} runs`, async () => (await successes()) > before);
  };
  const restartAfter = async (...statements) => {
    await scheduler.stop();
    for (const statement of statements) {
      if (postgres) await postgres.sql(statement);
      else execFileSync('sqlite3', [join(scheduler.data, 'rota.db'), statement]);
    }
    await scheduler.start().ready();
    await runsAgain(bystander);
  };
  const causeOf = async (job) => (await api.get(`/jobs/${job.id}`)).status.broken?.message;
  return { cluster, api, scheduler, restartAfter, runsAgain, causeOf };
}

function copyZones(cluster) {
  const zones = cluster.path('zones');
  cpSync('/usr/share/zoneinfo', zones, {
    recursive: true,
    filter: (path) => !/\/(right|posix|localtime)$/.test(path),
  });
  return zones;
}

describe('damage', { concurrency: 3 }, () => {
  test('new rules of a zone move the next due time, at SIGHUP or at a start', async (t) => {
    const { cluster, api, scheduler, restartAfter, runsAgain, causeOf } = await setUp(t);
    const day = new Date(Date.now() + 3 * 86_400_000).getUTCDay();
    const inZone = (name, cron, timezone) =>
      cluster.createJob(name, { schedule: { cron, timezone } });
    const noon = await inZone('noon', `0 12 * * ${day}`, 'Asia/Tokyo');
    const often = await inZone('often', '* * * * * *', 'Asia/Seoul');
    const zones = copyZones(cluster);
    const giveRules = (zone, rules) => {
      rmSync(join(zones, zone), { force: true });
      cpSync(join('/usr/share/zoneinfo', rules), join(zones, zone), { dereference: true });
    };
    const hourOfNoon = async () =>
      new Date((await api.get(`/jobs/${noon.id}`)).next_fire_at).getUTCHours();
    giveRules('Asia/Tokyo', 'Asia/Shanghai');
    rmSync(join(zones, 'Asia/Seoul'));
    scheduler.env.TZDIR = zones;
    await restartAfter();
    assert.equal(await hourOfNoon(), 4);
    assert.match(await causeOf(often), /Asia\/Seoul/);

    giveRules('Asia/Tokyo', 'Asia/Bangkok');
    giveRules('Asia/Seoul', 'Asia/Seoul');
    scheduler.signal('SIGHUP');
    await until('noon has moved', async () => (await hourOfNoon()) === 5);
    await runsAgain(often);
  });
  test('a job whose zone has left the host is broken until it is back', async (t) => {
    const { cluster, api, scheduler, restartAfter, runsAgain, causeOf } = await setUp(t);
    const inZone = (name, timezone) =>
      cluster.createJob(name, { schedule: { cron: '* * * * * *', timezone } });
    const old = await inZone('old-name', 'US/Eastern');
    assert.equal(old.schedule.timezone, 'America/New_York');
    assert.equal((await inZone('country', 'Europe/Oslo')).schedule.timezone, 'Europe/Oslo');
    const job = await inZone('tokyo', 'Asia/Tokyo');

    const zones = copyZones(cluster);
    for (const gone of ['US', 'Asia/Tokyo']) rmSync(join(zones, gone), { recursive: true });
    scheduler.env.TZDIR = zones;
    await restartAfter(
      `UPDATE jobs SET definition = replace(definition, 'America/New_York', 'US/Eastern')`,
    );
    await runsAgain(old);
    assert.match(await causeOf(job), /Asia\/Tokyo.*not a time zone/);
    assert.deepEqual((await api.get(`/jobs/${job.id}`)).schedule, job.schedule);
    assert.deepEqual(
      (await api.list('/jobs?broken=true')).map(({ id }) => id),
      [job.id],
    );
    assert.equal((await api.get('/jobs/counts')).broken, 1);

    delete scheduler.env.TZDIR;
    await restartAfter();
    await runsAgain(job);
    assert.equal(await causeOf(job), undefined);
  });

  for (const database of ['SQLite', 'PostgreSQL']) {
    test(`damaged and missing rows on ${database}`, async (t) => {
      const { cluster, api, restartAfter, runsAgain, causeOf } = await setUp(t, database);
      await cluster.createGroup('gone');
      await api.post('/pools', { name: 'gone', slots: 5 });
      const alerts = { channels: ['ops'] };
      const garbled = await cluster.createJob('garbled', everySecond);
      const partly = await cluster.createJob('partly', {
        ...everySecond,
        route: 'first',
        alerts,
        secrets: { env: { KEPT: 'still-here' } },
        task: { command: 'test "$KEPT" = still-here' },
      });
      const statusless = await cluster.createJob('statusless', everySecond);
      const groupless = await cluster.createJob('groupless', { group: 'gone' });
      const poolless = await cluster.createJob('poolless', { pools: ['gone'] });
      const vanished = await cluster.createJob('vanished');
      const orphan = await cluster.createJob('orphan', { after: ['vanished'] });
      const healthy = await cluster.createJob('healthy');
      const later = (job) => api.post(`/jobs/${job.id}/trigger`, { params: 'p', delay: '3s' });
      const [unreadable, abandoned] = [await later(healthy), await later(vanished)];

      await restartAfter(
        `UPDATE jobs SET definition = '{"name": ' WHERE id = ${garbled.id}`,
        `UPDATE jobs SET definition = replace(definition, 'first', 'worst') WHERE id = ${partly.id}`,
        `DELETE FROM job_statuses WHERE job = ${statusless.id}`,
        `DELETE FROM groups WHERE name = 'gone'`,
        `DELETE FROM pools`,
        `DELETE FROM jobs WHERE id = ${vanished.id}`,
        `UPDATE runs SET details = '{' WHERE id = ${unreadable.id}`,
        `UPDATE executors SET profile = '['`,
      );
      const causes = [
        [garbled, /definition cannot be read/],
        [partly, /route: must be one of/],
        [statusless, /lost its status/],
        [groupless, /lost its group/],
        [poolless, /lost one of its pools/],
        [orphan, /lost a job in its `after`/],
      ];
      await restartAfter();
      for (const [job, cause] of causes) assert.match(await causeOf(job), cause);
      const sent = (await api.list('/alerts')).filter(({ event }) => event === 'broken');
      assert.deepEqual(
        sent.map(({ job }) => job),
        [partly.id],
      );
      assert.equal((await api.runIn(unreadable.id, 'failed')).message_code, 'run_unreadable');
      await api.runIn(abandoned.id, 'cancelled');
      await api.put('/groups/gone', { name: 'gone', token: groupToken('gone') });

      const waiting = await api.post(`/jobs/${partly.id}/trigger`);
      assert.equal(waiting.reason, 'broken');
      assert.equal((await api.call('POST', `/jobs/${partly.id}/pause`)).status, 409);
      for (const job of [partly, statusless]) {
        await api.put(`/jobs/${job.id}`, await api.get(`/jobs/${job.id}`));
        await runsAgain(job);
        assert.equal(await causeOf(job), undefined);
      }
      await api.runIn(waiting.id, 'succeeded');
      await api.delete(`/jobs/${garbled.id}`);
    });
  }

  test('the highest import_id leaves ids for other jobs', async (t) => {
    const { cluster, api, restartAfter } = await setUp(t);
    const imported = (id) => ({
      name: `i${id}`,
      group: 'main',
      task: { command: 'true' },
      import_id: id,
    });
    await api.post('/jobs/apply', { jobs: [imported(2 ** 31 - 1), imported(2 ** 30 + 1)] });
    assert.equal((await cluster.createJob('next')).id, 2);
    await restartAfter(`UPDATE installation SET next_job = ${2 ** 31}`);
    assert.equal((await cluster.createJob('after')).id, 2 ** 30 + 2);
  });

  test('a refusal names no job of another group', async (t) => {
    const { cluster, api } = await setUp(t);
    await cluster.createGroup('other');
    const top = await cluster.createJob('top');
    await cluster.createJob('confidential', { group: 'other', after: [top.id] });
    const middle = await cluster.createJob('middle', {
      after: [{ job: 'confidential', group: 'other' }],
    });
    const refusals = [
      await api.call('DELETE', `/jobs/${top.id}`),
      await api.call('PUT', `/jobs/${top.id}`, { ...top, after: [middle.id] }),
    ];
    assert.deepEqual(
      refusals.map(({ status }) => status),
      [409, 400],
    );
    assert.doesNotMatch(JSON.stringify(refusals.map(({ body }) => body)), /confidential/);
  });
});
