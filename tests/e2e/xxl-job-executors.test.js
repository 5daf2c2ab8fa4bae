import assert from 'node:assert/strict';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { Process, freePort, groupToken, root, startCluster, until } from '../support/cluster.js';
import { PostgresCluster } from '../support/postgres.js';
import { XxlJobExecutor, dialects, startXxlJobExecutor } from '../support/xxl-job.js';

async function trigger(cluster, handler, fields = {}) {
  const name = `${handler}-${(cluster.jobCount = (cluster.jobCount ?? 0) + 1)}`;
  const job = await cluster.createJob(name, { task: { handler }, ...fields });
  return again(cluster, { job: job.id });
}

const again = (cluster, run) => cluster.api.post(`/jobs/${run.job}/trigger`);
const outcome = async (cluster, run) => cluster.api.runIn((await run).id);

const refusal = (cluster, address) =>
  until(`${address} is listed as refused`, async () =>
    (await cluster.api.get('/xxl-job/refusals')).items.find((each) => each.address === address),
  );

describe('XXL-JOB executors', { concurrency: 6 }, () => {
  test('a run that its executor dropped by restarting is lost, and a late result replaces that', async (t) => {
    const cluster = await startCluster(t);
    const executor = await startXxlJobExecutor(cluster);
    const [dropped, kept] = [await trigger(cluster, 'hold'), await trigger(cluster, 'hold')];
    // Its result gets longer to arrive, since losing it would run the job again.
    const retried = await trigger(cluster, 'hold', { retry: { max: 1, on_lost: true } });
    await Promise.all([dropped, kept, retried].map((run) => executor.started(run)));
    executor.running.delete(retried.job);
    executor.running.delete(dropped.job);
    assert.match((await cluster.api.runIn(dropped.id, 'lost')).message, /restarted/);
    for (const run of [kept, retried]) {
      assert.equal((await cluster.api.get(`/runs/${run.id}`)).state, 'running');
    }
    await executor.callBack(dropped.id, 200);
    assert.equal((await cluster.api.get(`/runs/${dropped.id}`)).state, 'succeeded');
  });

  test('a hung executor delays no other, leaves routing, and is sent no start twice', async (t) => {
    const cluster = await startCluster(t);
    const [hung, healthy] = [
      await startXxlJobExecutor(cluster),
      await startXxlJobExecutor(cluster),
    ];
    const received = [];
    hung.intercept = ({ path, body }) => path !== 'run' || received.push(body.logId);
    const jobs = Array.from({ length: 50 }, (_, index) => ({
      name: `job-${index}`,
      group: 'main',
      task: { handler: 'ok' },
    }));
    const applied = await cluster.api.post('/jobs/apply', { jobs });
    const runs = await Promise.all(
      applied.jobs.map(({ id }) =>
        cluster.api.post(`/jobs/${id}/trigger`, { executors: [hung.id] }),
      ),
    );
    const other = await trigger(cluster, 'ok', { executor_labels: { id: healthy.id } });
    assert.equal((await outcome(cluster, other)).state, 'succeeded');
    await cluster.executorIn(hung.id, 'offline');
    assert.ok(received.length > 0 && received.length <= 32, `${received.length} calls at once`);

    hung.intercept = () => false;
    for (const id of received) await hung.callBack(id, 200);
    for (const run of runs) assert.equal((await outcome(cluster, run)).state, 'succeeded');
    const all = [...received, ...hung.starts.map((start) => start.logId)];
    assert.deepEqual(all.sort(), runs.map((run) => run.id).sort());
  });

  test('a start whose reply is cut off or garbled is not sent again', async (t) => {
    const cluster = await startCluster(t);
    const executor = await startXxlJobExecutor(cluster);
    const mishaps = [
      (socket) => socket.end(),
      (socket) => socket.resetAndDestroy(),
      (socket) => socket.end('HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\n{"code":500'),
      (socket) => socket.end('HTTP/1.1 200 OK\r\nContent-Length: 9000000000000\r\n\r\n'),
      (socket) => socket.end('not HTTP\r\n\r\n'),
    ];
    for (const mishap of mishaps) {
      const received = [];
      executor.intercept = ({ path, body, response }) => {
        if (path !== 'run' || body.executorHandler !== 'hold') return false;
        received.push(body.logId);
        mishap(response.socket);
        return true;
      };
      const run = await trigger(cluster, 'hold');
      await until('the start arrives', () => received.length > 0);
      // This gives a repeat time to arrive, and leaves a pooled connection for the next start.
      assert.equal((await outcome(cluster, trigger(cluster, 'ok'))).state, 'succeeded');
      await executor.callBack(run.id, 200);
      assert.equal((await outcome(cluster, run)).state, 'succeeded');
      assert.deepEqual(received, [run.id]);
    }
  });

  test('an executor may call a follower, and carries on after a takeover', async (t) => {
    const cluster = await PostgresCluster.start(t, 2);
    const leader = await cluster.leader();
    cluster.scheduler = await cluster.follower();
    cluster.api = cluster.scheduler.api;
    const executor = await startXxlJobExecutor(cluster);
    const going = await trigger(cluster, 'hold');
    await executor.started(going);
    await leader.stop();
    await cluster.leader(leader);

    assert.equal((await outcome(cluster, trigger(cluster, 'ok'))).state, 'succeeded');
    assert.match(await cluster.api.get(`/runs/${going.id}/log`), /four/);
    await executor.finish(going.job);
    assert.equal((await outcome(cluster, going)).state, 'succeeded');
    assert.equal(executor.starts.length, 2);
  });

  for (const [name, dialect] of Object.entries(dialects)) {
    test(`dialect ${name} runs, fails, refuses, queues, is killed and shows its log`, async (t) => {
      const cluster = await startCluster(t);
      const { api } = cluster;
      const executor = await startXxlJobExecutor(cluster, { dialect });

      const ok = await outcome(
        cluster,
        trigger(cluster, 'ok', { params: '参数', timeout: '1500ms' }),
      );
      assert.deepEqual([ok.state, ok.executor, ok.message], ['succeeded', executor.id, 'ok']);
      const start = await executor.started(ok);
      assert.deepEqual([start.executorParams, start.executorTimeout], ['参数', 2]);
      assert.equal((await outcome(cluster, trigger(cluster, 'fail'))).state, 'failed');
      const refused = await outcome(cluster, trigger(cluster, 'absent'));
      assert.equal(refused.state, 'failed');
      assert.match(refused.message, /no handler absent/);

      const first = await trigger(cluster, 'hold', { overlap: 'allow' });
      const second = await again(cluster, first);
      await executor.started(first);
      assert.equal(await api.get(`/runs/${first.id}/log`), 'one\ntwo\n三\nfour\n');
      executor.lines.push('five');
      assert.equal(await api.get(`/runs/${first.id}/log?offset=12`), 'four\nfive\n');
      assert.equal((await api.get(`/runs/${second.id}`)).state, 'pending');

      await api.post(`/runs/${first.id}/cancel`);
      await executor.started(second);
      assert.deepEqual(executor.kills, [first.job]);
      await executor.finish(first.job, 502);
      assert.equal((await api.get(`/runs/${second.id}`)).state, 'timed_out');
      assert.equal((await api.get(`/runs/${first.id}`)).state, 'cancelled');

      await executor.register('registryRemove');
      assert.equal((await api.list('/executors'))[0].state, 'offline');
    });
  }

  test('the start path is found out when the registration suggests the wrong one', async (t) => {
    const cluster = await startCluster(t);
    await startXxlJobExecutor(cluster, { dialect: { ...dialects[3.5], namesApp: false } });
    await startXxlJobExecutor(cluster, { dialect: { ...dialects.go, namesApp: true } });
    const run = await trigger(cluster, 'ok', { route: 'broadcast' });
    const shards = await cluster.api.list(`/runs?fire=${run.fire}`);
    assert.equal(shards.length, 2);
    for (const shard of shards) assert.equal((await outcome(cluster, shard)).state, 'succeeded');
  });

  test('scripts go out as GLUE, whose version changes only with the script', async (t) => {
    const cluster = await startCluster(t, ['native']);
    const executor = await startXxlJobExecutor(cluster);
    const task = { script: 'class A {}', interpreter: 'groovy' };
    const job = await cluster.createJob('glue', { task });
    const startWith = async (fields) => {
      await cluster.api.put(`/jobs/${job.id}`, { ...job, ...fields });
      return executor.started(await again(cluster, { job: job.id }));
    };
    const first = await startWith({});
    assert.deepEqual([first.glueType, first.glueSource], ['GLUE_GROOVY', task.script]);
    assert.equal((await startWith({ params: 'x' })).glueUpdatetime, first.glueUpdatetime);
    const edited = await startWith({ task: { ...task, script: 'class B {}' } });
    assert.notEqual(edited.glueUpdatetime, first.glueUpdatetime);

    const command = trigger(cluster, 'command', { task: { command: 'true' }, route: 'first' });
    assert.equal((await outcome(cluster, command)).executor, 'native');
  });

  test('wrong credentials are refused, and shown to the administrator', async (t) => {
    const cluster = await startCluster(t);
    await cluster.createGroup('other');
    const causes = [
      [{ token: 'default_token' }, /not the group's token/],
      [{ token: '' }, /sent no access token/],
      [{ token: groupToken('other') }, /not the group's token/],
      [{ app: 'unknown', token: groupToken('main') }, /no group has/],
    ];
    for (const [options, cause] of causes) {
      const stranger = await new XxlJobExecutor(cluster, options).listen();
      assert.equal((await stranger.register()).code, 500);
      assert.match((await refusal(cluster, stranger.id)).cause, cause);
    }
    assert.deepEqual(await cluster.api.list('/executors'), []);

    const executor = await startXxlJobExecutor(cluster);
    const run = await trigger(cluster, 'hold');
    await executor.started(run);
    for (const token of ['', groupToken('other')]) {
      assert.equal((await new XxlJobExecutor(cluster, { token }).callBack(run.id, 200)).code, 500);
    }
    for (const body of ['{', '{}', '[{"logId":"x"}]', '['.repeat(5000)]) {
      assert.equal((await executor.post('callback', body)).code, 500);
    }
    assert.equal((await executor.callBack(123456, 200)).code, 200);
    const large = [{ logId: run.id, handleCode: 500, handleMsg: '长'.repeat(1_000_000) }];
    const stranger = new XxlJobExecutor(cluster, { token: 'no' });
    assert.match((await stranger.post('callback', large)).detail, /not the executor token/);
    assert.equal((await cluster.api.get(`/runs/${run.id}`)).state, 'running');
    assert.equal((await executor.post('callback', large)).code, 200);
    assert.equal((await cluster.api.get(`/runs/${run.id}`)).message, '长'.repeat(341));
  });

  test('a refused connection goes to the next choice, and a cut one is not repeated', async (t) => {
    const cluster = await startCluster(t);
    const pair = [await startXxlJobExecutor(cluster), await startXxlJobExecutor(cluster)];
    const [first, second] = pair.sort((a, b) => (a.id < b.id ? -1 : 1));
    first.intercept = ({ path, body, response }) =>
      path === 'run' && first.start(body) && response.destroy();
    const cut = await trigger(cluster, 'hold', { route: 'first' });
    await first.started(cut);

    first.crash();
    const moved = await outcome(cluster, trigger(cluster, 'ok', { route: 'first' }));
    assert.deepEqual([moved.state, moved.executor, moved.attempt], ['succeeded', second.id, 1]);
    assert.match((await refusal(cluster, first.id)).cause, /cannot call it/);
    await first.callBack(cut.id, 200);
    assert.equal((await outcome(cluster, cut)).state, 'succeeded');
    assert.deepEqual([first.starts.length, second.starts.length], [1, 1]);

    await first.listen();
    await cluster.executorIn(first.id, 'online');
  });

  test('a fixed list needs no registration, and groups may share a token', async (t) => {
    const cluster = await startCluster(t);
    const options = { app: 'fixed', token: groupToken('main') };
    const listed = await new XxlJobExecutor(cluster, options).listen();
    const unlisted = await new XxlJobExecutor(cluster, options).listen();
    await cluster.createGroup('fixed', { token: options.token, addresses: [listed.id] });
    assert.equal((await unlisted.register()).code, 200);
    assert.match((await refusal(cluster, unlisted.id)).cause, /fixed list/);
    const run = await outcome(cluster, trigger(cluster, 'ok', { group: 'fixed' }));
    assert.deepEqual([run.state, run.executor], ['succeeded', listed.id]);
  });

  test('a restarted scheduler keeps its executors, results and running runs', async (t) => {
    const cluster = await startCluster(t);
    const executor = await startXxlJobExecutor(cluster);
    const [done, going] = [await trigger(cluster, 'hold'), await trigger(cluster, 'hold')];
    await Promise.all([executor.started(done), executor.started(going)]);
    assert.equal((await executor.finish(done.job)).code, 200);
    await cluster.api.post('/groups/main/rotate-token', {});
    await cluster.scheduler.restart();

    assert.equal((await cluster.api.get(`/runs/${done.id}`)).state, 'succeeded');
    assert.equal((await outcome(cluster, trigger(cluster, 'ok'))).state, 'succeeded');
    await executor.finish(going.job);
    assert.equal((await outcome(cluster, going)).state, 'succeeded');
    assert.equal(executor.starts.length, 3);
  });

  test('SIGTERM in the middle of a burst loses no start', async (t) => {
    const cluster = await startCluster(t);
    const executor = await startXxlJobExecutor(cluster);
    executor.intercept = ({ path, body, reply }) =>
      path === 'run' && setTimeout(() => reply(executor.start(body)), 20);
    const schedule = { at: new Date(Date.now() + 3000).toISOString() };
    const jobs = Array.from({ length: 400 }, (_, index) => ({
      name: `job-${index}`,
      group: 'main',
      task: { handler: 'hold' },
      schedule,
    }));
    await cluster.api.post('/jobs/apply', { jobs });
    await until('the burst has begun', () => executor.starts.length > 0);
    await cluster.scheduler.restart('SIGTERM');
    await until('every job has started', () => executor.running.size === jobs.length);
    assert.equal(executor.starts.length, jobs.length);
  });

  test('the npm package xxl-job works as an executor', async (t) => {
    const cluster = await startCluster(t);
    const { api } = cluster;
    const port = await freePort();
    const program = join(root, 'tests/support/npm-xxl-job-executor.js');
    const args = [
      program,
      `${cluster.scheduler.url}/xxl-job-admin`,
      port,
      'main',
      groupToken('main'),
    ];
    cluster.own(new Process(process.execPath, args, { no_proxy: '*' }, { cwd: cluster.folder }));
    await cluster.executorIn(`127.0.0.1:${port}/job`, 'online');

    const first = await trigger(cluster, 'greet', { params: 'Ada' });
    const queued = await Promise.all([1, 2, 3, 4, 5].map(() => again(cluster, first)));
    for (const run of [first, ...queued]) {
      const { state, message } = await outcome(cluster, run);
      assert.deepEqual([state, message], ['succeeded', '"shard 0 of 1"']);
    }
    await until('its log is complete', async () =>
      /^.*is running.*\n.*hello Ada\n.*is finished.*\n$/.test(
        await api.get(`/runs/${first.id}/log`),
      ),
    );
    assert.equal((await outcome(cluster, trigger(cluster, 'fail'))).message, 'out of stock');
    const late = await outcome(cluster, trigger(cluster, 'hold', { timeout: '1s' }));
    assert.equal(late.state, 'timed_out');

    // It reports a killed run as a success.
    const held = await trigger(cluster, 'hold');
    await until('it holds', async () => /holding/.test(await api.get(`/runs/${held.id}/log`)));
    await api.post(`/runs/${held.id}/cancel`);
    await until('the kill is confirmed', async () => !(await api.get(`/runs/${held.id}`)).held);
    assert.equal((await api.get(`/runs/${held.id}`)).state, 'cancelled');
  });
});
