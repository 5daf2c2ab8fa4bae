import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { startCluster, until } from '../support/cluster.js';
import { keeperOf } from '../support/executors.js';
import { finishedRuns, fire, gate } from '../support/faults.js';
import { Ledger } from '../support/ledger.js';

const outcomes = (runs) => runs.map((run) => `${run.attempt} ${run.state}`);
const between = (earlier, later) => Date.parse(later.started_at) - Date.parse(earlier.finished_at);

describe('the life of a run', { concurrency: true }, () => {
  test('20 triggers at once make 20 runs, one at a time', async (t) => {
    const cluster = await startCluster(t, ['a', 'b']);
    const ledger = new Ledger(cluster);
    const job = await cluster.createJob('job', { ...ledger.task(), route: 'round_robin' });
    const trigger = () => cluster.api.post(`/jobs/${job.id}/trigger`);
    const runs = await Promise.all(Array.from({ length: 20 }, trigger));
    await finishedRuns(cluster.api, job.id, 20);
    assert.deepEqual(
      ledger.entries().map(({ step, run }) => `${step} ${run}`),
      runs.sort((a, b) => a.id - b.id).flatMap(({ id }) => [`start ${id}`, `end ${id}`]),
    );
  });

  test('an idempotency key makes one run, even across a crash', async (t) => {
    const cluster = await startCluster(t, ['a']);
    const job = await cluster.createJob('job');
    const trigger = async (key) =>
      (await cluster.api.post(`/jobs/${job.id}/trigger`, {}, { 'idempotency-key': key })).id;
    const ids = await Promise.all(Array.from({ length: 10 }, () => trigger('order-1')));
    await cluster.scheduler.restart();
    assert.equal(new Set([...ids, await trigger('order-1')]).size, 1);
    assert.notEqual(await trigger('order-2'), ids[0]);
    assert.equal((await finishedRuns(cluster.api, job.id, 2)).length, 2);
  });

  test('retries back off, survive a crash, and stop at success or at the limit', async (t) => {
    const cluster = await startCluster(t, ['a']);
    const { api } = cluster;
    const retry = { max: 2, backoff: '400ms' };
    const lucky = await fire(cluster, 'lucky', {
      task: { command: '[ $ROTA_ATTEMPT = 2 ]' },
      retry,
    });
    const doomed = await fire(cluster, 'doomed', { task: { command: 'exit 7' }, retry });
    await api.runIn(doomed.id, 'failed');
    await cluster.scheduler.restart();

    assert.deepEqual(outcomes(await finishedRuns(api, lucky.job, 2)), ['1 failed', '2 succeeded']);
    const runs = await finishedRuns(api, doomed.job, 3);
    assert.deepEqual(outcomes(runs), ['1 failed', '2 failed', '3 failed']);
    assert.ok(runs.every((run) => run.fire === doomed.id && run.exit_code === 7));
    assert.ok(between(runs[0], runs[1]) >= 395 && between(runs[1], runs[2]) >= 795);
  });

  test('a timeout is retried, and a rerun is a new fire with the same input', async (t) => {
    const cluster = await startCluster(t, ['a']);
    const { api } = cluster;
    const fields = { task: { command: 'sleep 30' }, timeout: '200ms' };
    const retry = { max: 1, backoff: '100ms' };
    const first = await fire(cluster, 'slow', { ...fields, retry }, { params: 'tenant 7' });
    assert.deepEqual(outcomes(await finishedRuns(api, first.job, 2)), [
      '1 timed_out',
      '2 timed_out',
    ]);

    const task = { command: 'echo "$ROTA_PARAMS"' };
    await api.put(`/jobs/${first.job}`, { name: 'slow', group: 'main', task });
    const again = await api.runIn((await api.post(`/runs/${first.id}/retry`)).id);
    assert.deepEqual([again.fire, again.scheduled_at], [again.id, first.scheduled_at]);
    assert.equal(await api.get(`/runs/${again.id}/log`), 'tenant 7\n');
  });

  test('a lost run is retried only if the job asks for it', async (t) => {
    const cluster = await startCluster(t, ['a']);
    const ledger = new Ledger(cluster);
    const keeper = await keeperOf(cluster);
    const fields = ledger.task(`[ $ROTA_ATTEMPT = 2 ] || ${gate(cluster).wait}`);
    const retry = { max: 1, backoff: '100ms' };
    const careful = await fire(cluster, 'careful', { ...fields, retry });
    const eager = await fire(cluster, 'eager', { ...fields, retry: { ...retry, on_lost: true } });
    await until('both have started', () => ledger.entries().length === 2);
    process.kill(keeper, 'SIGKILL');
    const history = async (run, count) => outcomes(await finishedRuns(cluster.api, run.job, count));
    assert.deepEqual(await history(eager, 2), ['1 lost', '2 succeeded']);
    assert.deepEqual(await history(careful, 1), ['1 lost']);
  });

  test('each overlap policy deals with a second fire', async (t) => {
    const cluster = await startCluster(t, ['a']);
    const { api } = cluster;
    const ledger = new Ledger(cluster);
    const long = gate(cluster);
    const expected = {
      queue: ['running', 'pending'],
      skip: ['running', 'skipped'],
      replace: ['cancelled', 'running'],
      allow: ['running', 'running'],
    };
    for (const [overlap, [firstState, secondState]] of Object.entries(expected)) {
      const first = await fire(cluster, overlap, { ...ledger.task(long.wait), overlap });
      await until('it has started', () => ledger.entries(first.job).length > 0);
      const second = await api.post(`/jobs/${first.job}/trigger`);
      await api.runIn(second.id, secondState);
      assert.equal((await api.get(`/runs/${first.id}`)).state, firstState, overlap);
    }
  });

  test('a job that hangs and is then cancelled catches up once', async (t) => {
    const cluster = await startCluster(t, ['a']);
    const { api } = cluster;
    const ledger = new Ledger(cluster);
    const hung = cluster.path('hung');
    const work = `if mkdir ${hung} 2>/dev/null; then ${gate(cluster).wait}; fi`;
    const job = await ledger.addJob(api, 'hangs', { everyMs: 100, misfire_grace: '100ms', work });
    const first = await until('it has started', () => ledger.entries()[0]);
    const skipped = async () => (await api.get(`/jobs/${job.id}`)).status.outcomes.skipped;
    await until('20 fires have folded', async () => (await skipped()) >= 20);
    const { finished_at } = await api.post(`/runs/${first.run}/cancel`);
    await ledger.advancing();

    const overdue = Date.parse(finished_at) - 200;
    const starts = ledger.entries().filter((entry) => entry.step === 'start');
    assert.ok(starts.slice(1).filter((entry) => entry.due < overdue).length <= 1);
  });

  test('a group without executors keeps a few records that say why', async (t) => {
    const cluster = await startCluster(t);
    const { api } = cluster;
    const ledger = new Ledger(cluster);
    // As with the default, the grace is a whole number of periods, so each fire meets its very edge.
    const job = await ledger.addJob(api, 'stranded', { everyMs: 100, misfire_grace: '1s' });
    await until('40 due times are skipped', async () => {
      return (await api.get(`/jobs/${job.id}`)).status.outcomes.skipped >= 40;
    });
    const records = await api.list(`/runs?job=${job.id}&state=skipped`);
    // One record, unless the machine stalled for so long that the reason changed.
    const reasons = records.map((run) => run.reason);
    assert.ok(reasons.includes('misfire') || reasons.join() === 'no_executor', reasons.join());
    await cluster.startExecutor('a');
    await ledger.judge(api);
  });

  test('a backfill runs each due time of a past range, in order', async (t) => {
    const cluster = await startCluster(t, ['a']);
    const ledger = new Ledger(cluster);
    const schedule = { cron: '30 2 * * *', timezone: 'America/New_York' };
    const job = await cluster.createJob('nightly', { ...ledger.task(), schedule, paused: true });
    const range = { from: '2024-03-09T00:00:00Z', to: '2024-03-12T00:00:00Z' };
    await cluster.api.post(`/jobs/${job.id}/backfill`, range);
    await finishedRuns(cluster.api, job.id, 3);
    assert.deepEqual(
      ledger
        .entries()
        .filter((entry) => entry.step === 'end')
        .map((entry) => entry.due),
      ['2024-03-09T07:30:00Z', '2024-03-10T07:00:00Z', '2024-03-11T06:30:00Z'].map(Date.parse),
    );
  });

  test('a delay counts from the end of the last run', async (t) => {
    const cluster = await startCluster(t, ['a']);
    const fields = { schedule: { delay: '200ms' }, task: { command: 'sleep 0.3' } };
    const job = await cluster.createJob('patient', fields);
    const [third, second, first] = await until('it has run three times', async () => {
      const runs = await cluster.api.list(`/runs?job=${job.id}&state=succeeded`);
      return runs.length >= 3 && runs;
    });
    assert.ok(between(first, second) >= 195 && between(second, third) >= 195);
  });
});
