// PostgreSQL as operators run it: late, replicated, switched over, shared and pooled.
import assert from 'node:assert/strict';
import { chmodSync, existsSync, writeFileSync } from 'node:fs';
import { test } from 'node:test';
import { Cli } from '../support/cli.js';
import { Cluster, Process, bin, freePort, until } from '../support/cluster.js';
import { Link, Postgres, PostgresCluster, databaseUrl } from '../support/postgres.js';

const says = (program, pattern) => until(`it says ${pattern}`, () => pattern.test(program.output));

const interruptions = {
  'its connection is cut': (cluster) => cluster.scheduler.link.cut(),
  'its wait is cancelled': (cluster, pid) =>
    cluster.postgres.sql(`SELECT pg_cancel_backend(${pid})`),
};
for (const [how, interrupt] of Object.entries(interruptions)) {
  test(`a commit that no standby has releases nothing when ${how}`, async (t) => {
    const cluster = await PostgresCluster.start(t, 1, ['e1']);
    const { api, postgres } = cluster;
    const ran = cluster.path('ran');
    const job = await cluster.createJob('once', { task: { command: `touch ${ran}` } });
    // Only the trigger's transaction waits for the standby, and those that follow it.
    await postgres.sql(`
      CREATE FUNCTION wait_for_standby() RETURNS trigger LANGUAGE plpgsql AS
        'BEGIN SET synchronous_commit = on; RETURN NULL; END';
      CREATE TRIGGER wait AFTER INSERT ON runs EXECUTE FUNCTION wait_for_standby();
      CREATE FUNCTION wait_after_run() RETURNS trigger LANGUAGE plpgsql AS
        'BEGIN IF EXISTS (SELECT FROM runs) AND current_setting(''synchronous_commit'') = ''local''
           THEN SET synchronous_commit = on; END IF; RETURN NEW; END';
      CREATE TRIGGER wait BEFORE UPDATE ON installation FOR EACH ROW
        EXECUTE FUNCTION wait_after_run()`);
    await postgres.set('synchronous_commit', 'local');
    await postgres.set('synchronous_standby_names', 'stopped');

    const trigger = api.call('POST', `/jobs/${job.id}/trigger`);
    const waiting = "SELECT pid FROM pg_stat_activity WHERE wait_event = 'SyncRep'";
    await interrupt(cluster, await until('the commit waits', () => postgres.sql(waiting)));
    await until('the run is stored', () => postgres.sql('SELECT id FROM runs'));
    assert.equal((await trigger).status, 503);
    assert.ok(!existsSync(ran));

    await postgres.set('synchronous_standby_names', '');
    await until('the run has run', () => existsSync(ran));
    assert.equal(await postgres.sql('SELECT COUNT(*) FROM runs'), '1');
  });
}

test('a scheduler leaves a read-only server for the primary behind the same address', async (t) => {
  const cluster = await PostgresCluster.start(t, 1, ['e1']);
  const { api, postgres, scheduler } = cluster;
  const { link } = scheduler;
  const standby = await postgres.startStandby();
  t.after(() => standby.stop());
  await standby.sql('SELECT pg_wal_replay_pause()');
  await new Cli(cluster).ok(['backup', '--database', standby.url, 'of-the-standby.db']);

  const worksAgain = async (name) => {
    const job = { name, group: 'main', task: { handler: 'noop' } };
    const stored = [201, 409];
    await until('it writes', async () =>
      stored.includes((await api.call('POST', '/jobs', job)).status),
    );
    const { id } = (await api.list('/jobs')).find((each) => each.name === name);
    await api.runIn((await api.post(`/jobs/${id}/trigger`)).id, 'succeeded');
  };
  link.target = standby.port;
  link.cut();
  await api.call('GET', '/jobs');
  await says(scheduler, /read-only/);
  link.target = postgres.port;
  await worksAgain('after a standby');

  // The old primary stays up and keeps its connections.
  await standby.sql('SELECT pg_promote()');
  await postgres.set('default_transaction_read_only', 'on');
  link.target = standby.port;
  await until('the lease is renewed there', () =>
    standby.sql('SELECT 1 FROM lease WHERE expires_at > extract(epoch FROM now()) * 1000'),
  );
  await until('every connection has left', async () => {
    await Promise.all(Array.from({ length: 8 }, () => api.call('GET', '/runs')));
    return !(await postgres.sql(
      "SELECT pid FROM pg_stat_activity WHERE application_name = 'rota'",
    ));
  });
  await worksAgain('after a switchover');
});

test('a scheduler that starts', async (t) => {
  const cluster = new Cluster(t);
  const postgres = await Postgres.start();
  const link = await Link.to(postgres.port);
  t.after(() => (link.close(), postgres.stop()));
  const serve = (url) => ['serve', '--listen', '127.0.0.1:0', '--database', url];
  const start = (url) => cluster.own(new Process(bin('rota'), serve(url)));
  const isRefused = async (url, message) => {
    const scheduler = start(url);
    await says(scheduler, message);
    await until('it exits', () => !scheduler.running);
    assert.notEqual(await scheduler.exited, 0);
    assert.doesNotMatch(scheduler.output, /database-password/);
  };

  await t.test('waits for PostgreSQL, and can be stopped meanwhile', async () => {
    link.refuse();
    const [patient, stopped] = [link.port, await freePort()].map((port) =>
      start(databaseUrl(port)),
    );
    for (const each of [patient, stopped]) await says(each, /waiting to start: .*PostgreSQL/);
    assert.equal(await stopped.stop(), 0);
    link.cut();
    await says(patient, /is listening/);
    await patient.stop();
  });

  await t.test('exits if the password, database or URL is wrong', async () => {
    await isRefused(databaseUrl(postgres.port, 'absent'), /"absent" does not exist/);
    await isRefused(`${postgres.url}?sslmode=sometimes`, /sslmode/);
    await postgres.sql("CREATE ROLE guarded LOGIN PASSWORD 'another'");
    const rules = 'host all guarded all scram-sha-256\nhost all all all trust\n';
    writeFileSync(await postgres.sql('SHOW hba_file'), rules);
    await postgres.set('work_mem', '5MB');
    await isRefused(postgres.url.replace('rota:', 'guarded:'), /password authentication failed/);
  });

  await t.test('finds its installation behind a new schema named after the role', async () => {
    const scheduler = await cluster.startScheduler({ args: ['--database', postgres.url] });
    await cluster.createGroup('kept');
    await postgres.sql('CREATE SCHEMA rota');
    await scheduler.restart('SIGTERM');
    assert.equal((await cluster.api.get('/groups/kept')).name, 'kept');
    assert.equal(await postgres.sql("SELECT 1 FROM pg_tables WHERE schemaname = 'rota'"), '');
    await scheduler.stop();
  });

  await t.test('names a transaction pooler', async () => {
    const port = await freePort();
    const settings = cluster.path('pgbouncer.ini');
    const lines = [
      '[databases]',
      `postgres = host=127.0.0.1 port=${postgres.port} user=rota`,
      '[pgbouncer]',
      'listen_addr = 127.0.0.1',
      `listen_port = ${port}`,
      'unix_socket_dir =',
      'auth_type = any',
      'pool_mode = transaction',
    ];
    writeFileSync(settings, lines.join('\n'));
    // It refuses to run as root.
    const user = process.getuid() === 0 ? ['--user', 'postgres'] : [];
    chmodSync(cluster.folder, 0o755);
    await says(cluster.own(new Process('/usr/sbin/pgbouncer', [...user, settings])), /process up/);
    await isRefused(databaseUrl(port), /pooler in transaction or statement mode/);
  });
});
