// Fan-outs, backfills, calendars and maintenance through the API, on both databases.
import assert from 'node:assert/strict';
import { test } from 'node:test';

import { adminToken, Api, until } from '../support/cluster.js';
import { StandIn } from '../support/executors.js';
import { clusterStarters } from '../support/postgres.js';

async function define(api, graph, more = {}) {
  const jobs = Object.entries(graph).map(([name, fields]) => ({
    name,
    group: 'main',
    task: { handler: name },
    ...fields,
  }));
  const applied = await api.post('/jobs/apply', { jobs, ...more });
  return Object.fromEntries(applied.jobs.map((job) => [job.name, job.id]));
}

const ended = (api, path) =>
  until(`${path} ends`, async () => {
    const thing = await api.get(path);
    return thing.state !== 'running' && thing;
  });

async function refusal(api, method, path, body) {
  const { status, body: problem } = await api.call(method, path, body);
  return `${status} ${problem.code}`;
}

for (const [database, start] of Object.entries(clusterStarters)) {
  test(`on ${database}`, async (t) => {
    const cluster = await start(t, []);
    const { api } = cluster;
    const tasks = {};
    const perform = (order) => (tasks[order.task.handler] ?? (() => ({})))(order);
    let executor = new StandIn(cluster.scheduler.url, { profile: { slots: 2000 }, perform });
    t.after(() => executor.hangUp());
    await executor.connect(() => {});

    await t.test('a long fan-out is counted, repaired and gathered in order', async () => {
      const items = Array.from({ length: 5000 }, (_, i) => `分区 "${i}"\\`.padEnd(80, '.'));
      const isBad = (index) => index % 10 === 3;
      const seen = [];
      let gathered;
      let broken = true;
      const outputOf = (item, index) => (index === 7 ? item.repeat(3000) : index === 0 ? '' : item);
      tasks.list = () => ({ output: JSON.stringify(items) });
      tasks.each = ({ item, shard_index: index = 0 }) => {
        seen.push(item);
        if (broken && isBad(index)) return { outcome: 'failed', message: 'bad' };
        return { output: outputOf(item, index) };
      };
      tasks.gather = ({ inputs }) => ((gathered = inputs.each), {});
      const ids = await define(api, {
        list: {},
        each: { after: ['list'], for_each: 'list' },
        gather: { after: ['each'] },
      });
      const { id } = await api.post(`/jobs/${ids.list}/trigger`);
      const { fan_out: fanOut } = (await ended(api, `/flows/${id}`)).steps[1];
      assert.deepEqual([fanOut.total, fanOut.outcomes.failed, fanOut.unfinished], [5000, 500, 0]);
      const failures = await api.list(`/flows/${id}/steps/1/failures`);
      const bad = items.filter((_, index) => isBad(index));
      assert.deepEqual(
        failures.map(({ item }) => item),
        bad,
      );

      broken = false;
      assert.equal((await api.post('/runs/rerun', { job: ids.each, dry_run: true })).count, 1);
      assert.equal((await api.post(`/runs/${failures[9].run}/retry`)).flow, id);
      assert.equal((await ended(api, `/flows/${id}`)).state, 'succeeded');
      assert.deepEqual(seen, [...items, ...bad]);
      const whole = items.map(outputOf).filter(Boolean).join('\n');
      assert.ok(gathered === whole);
      const output = await fetch(`${api.url}/api/v1/flows/${id}/steps/1/output`, {
        headers: { authorization: `Bearer ${adminToken}` },
      });
      assert.ok((await output.text()) === whole);
      assert.deepEqual(await api.list(`/flows/${id}/steps/1/failures`), []);
      assert.equal((await api.post('/runs/rerun', { job: ids.each })).count, 0);
    });

    await t.test(
      'a backfill of bare dates is cancelled, and its rerun fills in the rest',
      async () => {
        const dates = [];
        tasks.day = ({ scheduled_date: date }) => (dates.push(date) === 3 ? undefined : {});
        const schedule = { cron: '30 0 * * *', timezone: 'Europe/Berlin' };
        const { day } = await define(api, { day: { schedule, overlap: 'allow' } });
        const month = { from: '2025-12-01', to: '2025-12-30', concurrency: 1 };
        const made = await api.post(`/jobs/${day}/backfill`, month);
        assert.deepEqual([made.total, made.items.length], [30, 30]);
        const path = `/backfills/${made.id}`;
        await until('the third day hangs', () => dates.length === 3);
        assert.equal(await refusal(api, 'POST', `${path}/rerun`), '409 backfill_has_no_failure');
        const cancelled = await api.post(`${path}/cancel`);
        assert.deepEqual([cancelled.state, cancelled.dates.cancelled], ['cancelled', 28]);
        assert.equal(await refusal(api, 'POST', `${path}/cancel`), '409 backfill_ended');

        assert.equal((await api.post(`${path}/rerun`)).rerun, 28);
        assert.equal((await ended(api, path)).dates.succeeded, 30);
        const december = Array.from(
          { length: 30 },
          (_, i) => `2025-12-${`${i + 1}`.padStart(2, 0)}`,
        );
        assert.deepEqual(dates, [...december.slice(0, 3), ...december.slice(2)]);
        assert.equal((await api.list(`/flows?backfill=${made.id}`)).length, 30);
        assert.deepEqual(
          (await api.list(`/backfills?job=${day}`)).map(({ id }) => id),
          [made.id],
        );

        const ask = (range) => refusal(api, 'POST', `/jobs/${day}/backfill`, range);
        assert.equal(await ask({ from: '2025-12-01', to: '2999-01-01' }), '400 in_future');
        assert.equal(
          await ask({ from: '2025-12-01T12:00:00Z', to: '2025-12-01' }),
          '400 backfill_empty',
        );
      },
    );

    await t.test('another group sees neither backfills nor items', async () => {
      await cluster.createGroup('other');
      const { token } = await api.post('/tokens', { name: 'other', roles: { other: 'operator' } });
      const other = new Api(cluster.scheduler.url, token);
      const [backfill] = await api.list('/backfills');
      const flow = (await api.list('/flows')).at(-1);
      assert.deepEqual(await other.list('/backfills'), []);
      for (const [method, path] of [
        ['GET', `/backfills/${backfill.id}/dates`],
        ['POST', `/backfills/${backfill.id}/rerun`],
        ['GET', `/flows/${flow.id}/steps/1/failures`],
        ['GET', `/flows/${flow.id}/steps/0/output`],
        ['POST', '/groups/main/maintenance'],
      ]) {
        assert.equal((await other.call(method, path)).status, 403, path);
      }
    });

    await t.test('a backfill warns, and needs rights on its steps to be cancelled', async () => {
      const { feed } = await define(
        api,
        {
          feed: { schedule: { cron: '@daily', calendar: 'recent' }, paused: true },
          theirs: { group: 'other', after: [{ job: 'feed', group: 'main' }] },
        },
        { calendars: [{ name: 'recent', holidays: ['2021-05-03'] }] },
      );
      const range = { from: '2020-12-31', to: '2021-01-01' };
      const { id, warnings } = await api.post(`/jobs/${feed}/backfill`, range);
      const codes = (list) => list.map((warning) => warning.message_code);
      assert.deepEqual(codes(warnings), ['backfill_outside_calendar']);
      const again = { from: '2021-01-01', to: '2021-01-05', dry_run: true };
      assert.deepEqual(codes((await api.post(`/jobs/${feed}/backfill`, again)).warnings), [
        'backfill_overlaps',
      ]);
      await until('both wait', async () => (await api.list(`/flows?backfill=${id}`)).length === 2);
      const { token } = await api.post('/tokens', { name: 'own', roles: { main: 'operator' } });
      const own = new Api(cluster.scheduler.url, token);
      assert.equal((await own.call('POST', `/backfills/${id}/cancel`)).status, 403);
      await api.post(`/backfills/${id}/cancel`);
      await ended(api, `/backfills/${id}`);
      assert.equal((await own.call('POST', `/backfills/${id}/rerun`)).status, 403);
    });

    await t.test('dates that never started are repaired once, by whichever call', async () => {
      const { held } = await define(api, { held: { schedule: { cron: '@daily' } } });
      await api.post('/groups/main/maintenance', {});
      const range = { from: '2021-01-01', to: '2021-01-03' };
      const { id } = await api.post(`/jobs/${held}/backfill`, range);
      await api.post(`/backfills/${id}/cancel`);
      await api.call('DELETE', '/groups/main/maintenance');
      assert.equal((await api.post(`/backfills/${id}/rerun`)).rerun, 3);
      assert.equal((await ended(api, `/backfills/${id}`)).state, 'succeeded');
      assert.equal((await api.post('/runs/rerun', { job: held, states: ['cancelled'] })).count, 0);
    });

    await t.test('calendars, maintenance and a waiting join outlast a restart', async () => {
      const calendar = { name: 'work', holidays: ['2099-12-31'] };
      const schedule = { cron: '0 0 18 L 12 ? 2099', calendar: 'work', on_holiday: 'previous' };
      const ids = await define(
        api,
        { a: {}, b: {}, both: { after: ['a', 'b'], join: 'all' }, close: { schedule } },
        { calendars: [calendar] },
      );
      const nextFire = async () => (await api.get(`/jobs/${ids.close}`)).next_fire_at;
      assert.equal(await nextFire(), '2099-12-30T18:00:00Z');
      await api.put('/calendars/work', { ...calendar, holidays: ['2099-12-30', '2099-12-31'] });
      await api.post(`/jobs/${ids.a}/trigger?wait=30s`);
      await api.post('/groups/main/maintenance');
      const waiting = await api.post(`/jobs/${ids.b}/trigger`);
      executor.hangUp();
      await cluster.scheduler.restart();
      executor = await new StandIn(cluster.scheduler.url, { id: 'b' }).connect(() => {});

      assert.equal(await nextFire(), '2099-12-29T18:00:00Z');
      assert.equal(await refusal(api, 'DELETE', '/calendars/work'), '409 calendar_in_use');
      assert.deepEqual((await api.get('/overview')).groups_in_maintenance, ['main']);
      assert.equal((await api.get(`/runs/${waiting.id}`)).reason, 'maintenance');
      await api.delete('/groups/main/maintenance');
      await api.runIn(waiting.id, 'succeeded');
      const { steps } = await ended(api, `/flows/${waiting.id}`);
      assert.equal(steps[1].state, 'succeeded');
      const actions = (await api.list('/audit')).map(({ action }) => action);
      for (const action of ['calendar.update', 'group.end_maintenance', 'backfill.rerun'])
        assert.ok(actions.includes(action), action);
    });
  });
}
