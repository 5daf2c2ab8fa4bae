import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { after, before, describe, test } from 'node:test';
import { Cluster, Process, adminToken, bin, until } from '../support/cluster.js';
import { readerPassword, startMariaDb, xxlJobDatabase } from '../support/mariadb.js';
import { callAdmin, startXxlJobExecutor } from '../support/xxl-job.js';

const token = 'the-old-access-token';
const yearly = '0 0 2 1 1 ?';
const billing = { id: 1, app_name: 'billing', title: '账单' };
const job = (id, columns) => ({ id, job_desc: `job ${id}`, schedule_conf: yearly, ...columns });

/** The owner of a job on XXL-JOB's ring, worked out apart from Rota's. */
function ringOwner(addresses, key) {
  const hash = (text) => createHash('md5').update(text).digest().readUInt32LE();
  const points = addresses
    .flatMap((address) =>
      Array.from({ length: 100 }, (_, i) => ({ address, at: hash(`SHARD-${address}-NODE-${i}`) })),
    )
    .sort((a, b) => a.at - b.at);
  return (points.find((point) => point.at >= hash(String(key))) ?? points[0]).address;
}

describe('importing from XXL-JOB', () => {
  const host = new Cluster();
  let mariadb;
  let databases = 0;
  before(async () => (mariadb = await startMariaDb(host)));
  after(() => host.close());

  async function setUp(t, version, groups, jobs) {
    const cluster = new Cluster(t);
    const database = `xxl_job_${++databases}`;
    await cluster.startScheduler();
    await mariadb.sql(xxlJobDatabase(database, version, groups, jobs));
    const rota = async (args, env) => {
      const program = cluster.own(
        new Process(bin('rota'), ['import', ...args, '--from', mariadb.url(database)], {
          ROTA_URL: cluster.scheduler.url,
          ROTA_TOKEN: adminToken,
          ROTA_SOURCE_PASSWORD: readerPassword,
          ROTA_ACCESS_TOKEN: token,
          ...env,
        }),
      );
      await once(program.child, 'close');
      return { code: await program.exited, output: program.output };
    };
    const succeeding = async (args, env) => {
      const { code, output } = await rota(args, env);
      assert.equal(code, 0, output);
      return output;
    };
    const importing = ['xxl-job', '--timezone', 'Asia/Shanghai'];
    return {
      cluster,
      api: cluster.api,
      sql: (statements) => mariadb.sql(`USE ${database}; ${statements}`),
      importJobs: (flags = [], env = {}) => succeeding([...importing, ...flags], env),
      failedImport: (env) => rota(importing, env),
      resume: (group) => rota(['xxl-job-resume', group]),
    };
  }

  test('every setting is carried over, and what differs is reported', async (t) => {
    const addresses = 'http://127.0.0.1:2/, 127.0.0.1:1';
    const { api, importJobs } = await setUp(
      t,
      2.5,
      [billing, { id: 4, app_name: 'fixed', address_type: 1, address_list: addresses }],
      [
        job(7, {
          job_desc: '对账 📒',
          author: 'Li',
          alarm_email: 'a@example.com, b@example.com,nobody',
          misfire_strategy: 'FIRE_ONCE_NOW',
          executor_route_strategy: 'SHARDING_BROADCAST',
          executor_block_strategy: 'COVER_EARLY',
          executor_param: ' a\r\nb ',
          executor_timeout: 90,
          executor_fail_retry_count: 2,
          child_jobid: '8, 999,7',
          trigger_status: 1,
        }),
        job(8, {
          job_desc: 'twin',
          schedule_type: 'FIX_RATE',
          schedule_conf: '30',
          child_jobid: '7',
        }),
        job(9, { job_desc: 'twin', glue_type: 'GLUE_SHELL', glue_source: 'echo $1', job_group: 1 }),
        job(10, { job_desc: '长'.repeat(200), schedule_conf: '0 0 0 1 1 ? 2019', job_group: 4 }),
        job(11, { executor_handler: '' }),
      ],
    );
    assert.match(await importJobs(['--dry-run']), /Dry run: 4 jobs created/);
    assert.deepEqual([await api.list('/groups'), await api.list('/channels')], [[], []]);

    const report = await importJobs();
    for (const note of [
      /does not exist.*\n {2}job 7\n/,
      /refuses cycles.*\n {2}job 7, job 8\n/,
      /no more due times.*\n {2}job 10\n/,
      /Not imported.*executorHandler.*\n {2}job 11\n/,
      /sorted order.*\n {2}group fixed\n/,
    ]) {
      assert.match(report, note);
    }
    const [parent, child, script, expired] = await api.list('/jobs');
    const expected = {
      id: 7,
      name: '对账 📒',
      group: 'billing',
      owner: 'Li',
      schedule: { cron: yearly, timezone: 'Asia/Shanghai' },
      task: { handler: 'ok' },
      params: ' a\r\nb ',
      route: 'broadcast',
      overlap: 'replace',
      overlap_scope: 'executor',
      misfire: 'run_once',
      timeout: '1m30s',
      retry: { max: 2, backoff: '10s', on_lost: true },
      paused: true,
    };
    assert.deepEqual(parent, { ...parent, ...expected });
    assert.deepEqual(parent.alerts.channels, ['mail-a@example.com', 'mail-b@example.com']);
    assert.deepEqual((await api.get('/channels/mail-a@example.com')).to, ['a@example.com']);
    assert.deepEqual([child.name, child.after[0].id, child.next_fire_at], ['twin-8', 7, null]);
    assert.deepEqual(script.task, { script: 'echo $1', interpreter: 'bash' });
    assert.deepEqual([expired.schedule, expired.description], [null, '长'.repeat(200)]);
    const fixed = await api.get('/groups/fixed');
    assert.deepEqual(fixed.addresses, ['http://127.0.0.1:2/', 'http://127.0.0.1:1']);
    assert.equal(fixed.ring.scheme, 'xxl-job');

    assert.match(await importJobs(), /0 jobs created, 0 updated, 4 unchanged/);
  });

  test('the cut-over resumes what was running, once the old admin has let go', async (t) => {
    const { cluster, api, sql, importJobs, resume } = await setUp(
      t,
      2.2,
      [billing],
      [
        job(1, { trigger_status: 1, schedule_conf: '* * * * * ?', child_jobid: '2' }),
        job(2, {
          glue_type: 'GLUE_GROOVY',
          glue_source: 'x',
          glue_updatetime: '2024-01-01 08:00:00',
        }),
        job(3),
      ],
    );
    await importJobs();
    const executor = await startXxlJobExecutor(cluster, { app: 'billing', token });
    const early = await resume('billing');
    assert.equal(early.code, 1);
    assert.match(early.output, /stop these jobs in XXL-JOB first: 1\n/);
    assert.equal((await api.get('/jobs/1')).paused, true);

    // Its logs are cleared, and the import is repeated after the jobs were stopped.
    await sql(`UPDATE xxl_job_info SET trigger_status = 0, executor_param = 'new';
               INSERT INTO xxl_job_log VALUES (5000000000); DELETE FROM xxl_job_log`);
    assert.match(await importJobs(), /0 jobs created, 3 updated/);
    assert.match((await resume('billing')).output, /Resumed 1 job in billing/);
    const child = await until('the stopped child follows', () =>
      executor.starts.find((start) => start.jobId === 2),
    );
    assert.ok(child.logId > 5_000_000_000);
    assert.deepEqual([child.executorParams, child.glueUpdatetime], ['new', Date.UTC(2024, 0, 1)]);
    assert.equal((await api.get('/jobs/3')).paused, true);

    // From now on, Rota's jobs are the ones that count.
    await api.put('/jobs/1', { ...(await api.get('/jobs/1')), params: 'edited', paused: true });
    await api.delete('/jobs/3');
    assert.match(await importJobs(), /0 jobs created/);
    assert.match((await resume('billing')).output, /Resumed 0 jobs/);
    const kept = await api.get('/jobs/1');
    assert.deepEqual([kept.params, kept.paused], ['edited', true]);
  });

  test('a clash of ids is refused, and renumbered jobs keep their executors', async (t) => {
    const ids = Array.from({ length: 30 }, (_, index) => index + 1);
    const own = 'the-token-of-3.5';
    const { cluster, api, importJobs, failedImport } = await setUp(
      t,
      3.5,
      [{ ...billing, access_token: own }],
      ids.map((id) => job(id, { executor_route_strategy: 'CONSISTENT_HASH' })),
    );
    await cluster.createGroup();
    await cluster.createJob('earlier');
    assert.match((await failedImport()).output, /have these ids: 1\. With --renumber/);
    assert.equal((await api.list('/groups')).length, 1);

    const report = JSON.parse(await importJobs(['--renumber', '--json']));
    const addresses = [];
    while (addresses.length < 3) {
      addresses.push((await startXxlJobExecutor(cluster, { app: 'billing', token: own })).id);
    }
    const assignments = await api.list('/groups/billing/assignments');
    assert.deepEqual(
      ids.map((id) => assignments.find((each) => each.job === report.new_ids[id]).executor),
      ids.map((id) => ringOwner(addresses, id)),
    );
    assert.match(await importJobs(), /30 unchanged/);

    const listed = await callAdmin(
      `${cluster.scheduler.url}/jobinfo/pageList`,
      { jobGroup: 1 },
      { authorization: `Bearer ${adminToken}` },
    );
    assert.equal(listed.recordsTotal, 30);
  });

  test('a failed import names the cause and stores nothing', async (t) => {
    const { api, sql, importJobs, failedImport } = await setUp(
      t,
      2.5,
      [billing],
      [job(1, { alarm_email: 'a@example.com' }), job(2, { executor_fail_retry_count: 5000 })],
    );
    const denied = await failedImport({ ROTA_SOURCE_PASSWORD: 'not-the-password' });
    assert.match(denied.output, /Access denied/);
    assert.doesNotMatch(denied.output, /not-the-password/);
    assert.match((await failedImport()).output, /nothing was imported: job 2: retry.max/);
    assert.deepEqual([await api.list('/groups'), await api.list('/channels')], [[], []]);

    await sql('DELETE FROM xxl_job_info WHERE id = 2');
    const report = await importJobs([], { ROTA_ACCESS_TOKEN: 'default_token' });
    assert.match(report, /billing +1 +0 +\w{20}[^]*public default/);

    // Another installation's job 1 is not the one that was imported.
    await sql("UPDATE xxl_job_info SET add_time = '2025-01-01 00:00:00'");
    assert.match((await failedImport()).output, /have these ids: 1/);
  });
});
