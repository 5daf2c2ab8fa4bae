// Outputs of up to 64 MiB on their way from a task to its dependants, and what a step is told.
import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { describe, test } from 'node:test';
import { Api, Cluster, groupToken, startCluster, until } from '../support/cluster.js';
import {
  finished,
  keeperOf,
  launchExecutor,
  linesIn,
  perform,
  ScriptedScheduler,
  serve,
  StandIn,
} from '../support/executors.js';
import { PostgresCluster } from '../support/postgres.js';

const MiB = 1 << 20;
const digest = (text) => createHash('sha256').update(text).digest('hex');

/** Exactly so many bytes, in lines that differ, with wide characters and some that JSON escapes. */
function sample(bytes) {
  const lines = [];
  for (let line; ; bytes -= Buffer.byteLength(line)) {
    line = `${lines.length} "é"\\\t${'密😀'.repeat(30)}\n`;
    if (Buffer.byteLength(line) >= bytes) return lines.join('') + '.'.repeat(bytes);
    lines.push(line);
  }
}

let files = 0;

/** A command whose output is this text. */
function publishing(cluster, text) {
  const file = cluster.path(`output-${++files}`);
  writeFileSync(file, text);
  return `cp ${file} "$ROTA_OUTPUT"`;
}

describe('an executor', { concurrency: 2 }, () => {
  const start = (run, task, fields) => ({ sequence: run, run, task, ...fields });
  const raised = { max_output: 64 * MiB };

  async function setUp(t, args = []) {
    const cluster = new Cluster(t);
    const scheduler = await new ScriptedScheduler().start(t);
    const executor = launchExecutor(cluster, scheduler.url, { args });
    let runs = 0;
    const run = async (task, fields) => {
      const order = start(++runs, task, fields);
      await scheduler.order({ starts: [order] });
      return scheduler.resultOf(order.run);
    };
    return { cluster, scheduler, executor, run };
  }

  /** Puts the pieces together, and insists that they leave no gap. */
  function outputOf(scheduler, { run, output_size }) {
    const bytes = Buffer.alloc(output_size);
    let size = 0;
    for (const { offset, text } of scheduler.outputs.filter((piece) => piece.run === run)) {
      assert.ok(offset <= size, `a piece at ${offset} follows ${size} bytes`);
      size = Math.max(size, offset + bytes.write(text, offset));
    }
    assert.equal(size, output_size);
    return bytes.toString();
  }

  test('sends a masked output through a proxy that takes little', async (t) => {
    const { cluster, scheduler, run } = await setUp(t);
    scheduler.reportStatus = (length) => (length > 40_000 ? 413 : 200);
    const command = publishing(cluster, `${'密码 hunter2 😀\n'.repeat(30_000)}\r\n`);
    const result = await run({ command }, { ...raised, secret_env: { KEY: 'hunter2' } });
    assert.deepEqual([result.outcome, result.output], ['succeeded', undefined]);
    assert.equal(digest(outputOf(scheduler, result)), digest('密码 *** 😀\n'.repeat(30_000)));
  });

  test('decodes a large output', async (t) => {
    const { cluster, scheduler, run } = await setUp(t);
    const command = publishing(cluster, Buffer.from('c4e3bac321'.repeat(100_000), 'hex'));
    const result = await run({ command }, { ...raised, log_encoding: 'gbk' });
    assert.equal(digest(outputOf(scheduler, result)), digest('你好!'.repeat(100_000)));
  });

  for (const [event, disturb] of Object.entries({
    'a reload': async (executor) => {
      executor.signal('SIGHUP');
      await until('it has reloaded', () => executor.output.split('connected to').length > 2);
    },
    'a stop': async (executor) => {
      await executor.stop();
      executor.start();
    },
    'the death of its keeper': (_, keeper) => process.kill(keeper, 'SIGKILL'),
  })) {
    test(`finishes sending an output after ${event}`, async (t) => {
      const { cluster, scheduler, executor } = await setUp(t, ['--drain-timeout', '1ms']);
      const text = sample(3 * MiB);
      const command = `echo $PPID > ${cluster.path('keeper')}; ${publishing(cluster, text)}`;
      scheduler.reportStatus = () => (scheduler.outputs.length < 2 ? 200 : 503);
      await scheduler.order({ starts: [start(1, { command }, raised)] });
      await until('a part has been sent', () => scheduler.outputs.length === 2);
      await disturb(executor, Number((await linesIn(cluster.path('keeper')))[0]));
      assert.deepEqual(scheduler.results, []);
      scheduler.reportStatus = () => 200;
      const result = await scheduler.resultOf(1);
      assert.equal(result.outcome, 'succeeded');
      assert.equal(digest(outputOf(scheduler, result)), digest(text));
      const keepers = cluster.path('a', 'keepers');
      await until('nothing is left of it', () => readdirSync(keepers).length === 0);
    });
  }

  test('hands over 128 MiB of inputs in the file alone', async (t) => {
    const { cluster, run } = await setUp(t);
    const inputs = { 'a "b"': sample(64 * MiB), empty: '', plain: 'x'.repeat(64 * MiB) };
    const copy = cluster.path('inputs');
    const command = `cp "$ROTA_INPUTS_FILE" ${copy}; echo "\${ROTA_INPUTS-unset}" > "$ROTA_OUTPUT"`;
    assert.equal((await run({ command }, { inputs })).output, 'unset');
    const digests = (map) => Object.entries(map).map(([name, text]) => [name, digest(text)]);
    assert.deepEqual(digests(JSON.parse(readFileSync(copy, 'utf8'))), digests(inputs));
  });

  test('fails an HTTP task for its body only if that is wanted', async (t) => {
    const { scheduler, run } = await setUp(t);
    const bodies = { '/fits': sample(MiB), '/long': sample(MiB + 1), '/binary': Buffer.of(1, 255) };
    const url = await serve(t, (request, response) => response.end(bodies[request.url]));
    const call = (path, fields) => run({ http: { url: url + path } }, fields);
    const wanted = { max_output: MiB };
    assert.equal(digest(outputOf(scheduler, await call('/fits', wanted))), digest(bodies['/fits']));
    for (const [path, cause] of [
      ['/long', /body is longer than 1 MiB/],
      ['/binary', /body is not text/],
    ]) {
      const failed = await call(path, wanted);
      assert.deepEqual([failed.outcome, failed.output_size], ['failed', undefined]);
      assert.match(failed.message, cause);
      const { outcome, output, output_size } = await call(path);
      assert.deepEqual([outcome, output, output_size], ['succeeded', undefined, undefined]);
    }
  });

  test('passes on flows, dates and items as data', async (t) => {
    const { cluster, scheduler, run } = await setUp(t);
    const item = `$(touch ${cluster.path('spliced')})\r\nX-Added: 'é`;
    const due = { scheduled_at: Date.parse('2027-02-28T23:30:00Z') };
    const step = { ...due, scheduled_date: '2027-03-01', flow: 7, flow_params: 'a b\n', item };

    const command = `printf '%s|' "$ROTA_FLOW_ID" "$ROTA_FLOW_PARAMS" "$ROTA_SCHEDULED_DATE" \
      "\${ROTA_ITEM-unset}" "$(cat "\${ROTA_INPUTS_FILE-/dev/null}")" > "$ROTA_OUTPUT"`;
    const told = async (fields) => (await run({ command: `set -u; ${command}` }, fields)).output;
    assert.equal(await told(due), '||2027-02-28|unset||');
    assert.equal(await told(step), `7|a b\n|2027-03-01|${item}|{}|`);
    assert.equal(await told({ ...due, item: '' }), '||2027-02-28|||');
    assert.match((await run({ command }, { item: 'a\0b' })).message, /item contains NUL/);
    assert.equal(existsSync(cluster.path('spliced')), false);
    assert.ok(scheduler.heartbeats[0].profile.abilities.includes('for_each'));

    const url = await serve(t, (request, response) =>
      response.end(JSON.stringify(request.headers)),
    );
    const sent = async (fields) => {
      const headers = JSON.parse((await run({ http: { url } }, fields)).output);
      return [
        'rota-flow-id',
        'rota-flow-params',
        'rota-scheduled-date',
        'rota-item',
        'x-added',
      ].map((name) => headers[name] && decodeURIComponent(headers[name]));
    };
    assert.deepEqual(await sent(due), [undefined, undefined, '2027-02-28', undefined, undefined]);
    assert.deepEqual(await sent(step), ['7', 'a b\n', '2027-03-01', item, undefined]);
    assert.equal((await sent({ ...step, flow_params: 'x'.repeat(20_000) }))[1], undefined);
  });
});

describe('a flow', () => {
  /** Triggers a job with this task, whose dependant keeps a copy of its inputs. */
  async function startFlow(cluster, task) {
    const name = `up-${++files}`;
    const copy = cluster.path(`inputs-of-${name}`);
    const up = await cluster.createJob(name, { task });
    const down = await cluster.createJob(`after ${name}`, {
      task: { command: `cp "$ROTA_INPUTS_FILE" ${copy}` },
      after: [name],
    });
    const { id } = await cluster.api.post(`/jobs/${up.id}/trigger`, {});
    const received = async () => {
      const [run] = await runsOf(cluster, down, 1);
      assert.equal(run.state, 'succeeded', run.message);
      return JSON.parse(readFileSync(copy, 'utf8'))[name];
    };
    return { id, received };
  }

  const runsOf = (cluster, job, count) =>
    until(
      `${job.name} has ${count} finished runs`,
      async () => {
        const runs = await cluster.api.list(`/runs?job=${job.id}`);
        return runs.length >= count && runs.every((run) => run.finished_at) && runs;
      },
      120_000,
    );

  const peakMiB = (pid) =>
    Math.round(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))[1] / 1024);

  /** Passes calls on to the scheduler, but none of an output's pieces after the second. */
  async function startStallingRelay(t, scheduler) {
    const relay = { pieces: 0, stalls: true };
    relay.url = await serve(t, async ({ url, headers: { authorization } }, response, body) => {
      if (body.includes('"outputs":') && ++relay.pieces > 2 && relay.stalls) {
        return response.writeHead(503).end();
      }
      try {
        const answer = await fetch(scheduler.url + url, {
          method: 'POST',
          headers: { authorization },
          body,
        });
        const text = await answer.text();
        response.writeHead(answer.status).end(text);
      } catch {
        response.destroy();
      }
    });
    return relay;
  }

  test('carries 64 MiB whole, and not a byte more', async (t) => {
    const cluster = await startCluster(t, ['a']);
    const text = sample(64 * MiB);
    const flow = await startFlow(cluster, { command: publishing(cluster, text) });
    const began = Date.now();
    const run = await cluster.api.runIn(flow.id);
    const stored = Date.now();
    assert.deepEqual([run.state, run.output_size], ['succeeded', 64 * MiB]);
    assert.equal(digest(await flow.received()), digest(text));
    const pids = [cluster.scheduler.child.pid, cluster.executors[0].child.pid];
    const peaks = [...pids, await keeperOf(cluster)].map(peakMiB);
    t.diagnostic(`stored in ${stored - began} ms, and read back in ${Date.now() - stored} ms`);
    t.diagnostic(`peak MiB of the scheduler, the agent and the keeper: ${peaks.join(', ')}`);

    const over = await startFlow(cluster, { command: publishing(cluster, `${text}.`) });
    const { state, message, output_size } = await cluster.api.runIn(over.id);
    assert.deepEqual(
      [state, message, output_size],
      ['failed', "the task's output is longer than 64 MiB", undefined],
    );
    const alone = await perform(cluster, { command: publishing(cluster, sample(4097)) });
    assert.match(alone.message, /longer than 4096 bytes; a job with dependants may publish 64 MiB/);
  });

  test('carries some megabytes on PostgreSQL, through a follower', async (t) => {
    const cluster = await PostgresCluster.start(t, 2);
    await cluster.startExecutor('a', { url: (await cluster.follower()).url });
    const text = sample(5 * MiB);
    const flow = await startFlow(cluster, { command: publishing(cluster, text) });
    assert.equal(digest(await flow.received()), digest(text));
  });

  for (const victim of ['agent', 'scheduler']) {
    test(`goes on when the ${victim} is killed in the middle of an output`, async (t) => {
      const cluster = await startCluster(t);
      const relay = await startStallingRelay(t, cluster.scheduler);
      const agent = await cluster.startExecutor('a', { url: relay.url });
      const text = sample(3 * MiB);
      const command = `echo ran >> ${cluster.path('ledger')}; ${publishing(cluster, text)}`;
      const flow = await startFlow(cluster, { command });
      await until('the output has stalled', () => relay.pieces > 2);
      assert.equal((await cluster.api.get(`/runs/${flow.id}`)).state, 'running');
      if (victim === 'agent') await agent.kill().then(() => agent.start());
      else await cluster.scheduler.restart();
      relay.stalls = false;
      assert.equal(digest(await flow.received()), digest(text));
      assert.deepEqual(await linesIn(cluster.path('ledger')), ['ran']);
    });
  }

  test('takes a large output from an executor written from the protocol', async (t) => {
    const cluster = await startCluster(t);
    await cluster.startExecutor('a');
    const output = sample(2 * MiB);
    const standIn = new StandIn(cluster.scheduler.url, { id: 'b', perform: () => ({ output }) });
    await standIn.connect(assert.ifError);
    try {
      const flow = await startFlow(cluster, { handler: 'dump' });
      assert.equal(digest(await flow.received()), digest(output));
    } finally {
      standIn.hangUp();
    }
  });

  test('joins pieces that overlap, and fails a run whose pieces fall short', async (t) => {
    const cluster = await startCluster(t, ['a']);
    const standIn = new StandIn(cluster.scheduler.url, { id: 'b', perform: () => undefined });
    await standIn.connect(assert.ifError);
    const api = new Api(cluster.scheduler.url, groupToken('main'));
    const text = Array.from({ length: 2000 }, (_, i) => `${i},`.padStart(5)).join('');
    const send = async (...spans) => {
      const flow = await startFlow(cluster, { handler: 'dump' });
      await until('it has started', () => standIn.holding.has(flow.id));
      for (const [offset, end] of spans) {
        const outputs = [{ run: flow.id, offset, text: text.slice(offset, end) }];
        await api.post('/executor/report', { group: 'main', id: 'b', outputs });
      }
      standIn.finish(flow.id, { output_size: text.length });
      return flow;
    };
    try {
      const whole = await send([0, 3000], [3000, 6000], [0, 1000], [1000, 7000], [7000, 10_000]);
      assert.equal(await whole.received(), text);
      for (const spans of [
        [],
        [[0, 9999]],
        [
          [0, 3000],
          [4000, 10_000],
        ],
      ]) {
        const run = await cluster.api.runIn((await send(...spans)).id);
        assert.equal(run.state, 'failed');
        assert.match(run.message, /output/);
      }
    } finally {
      standIn.hangUp();
    }
  });

  test('tells the items of an HTTP body their flow and their date', async (t) => {
    const cluster = await startCluster(t, ['a']);
    const items = [`$(touch ${cluster.path('spliced')})`, 'two\nlines', 'é'.repeat(2040)];
    const url = await serve(t, (_, response) => response.end(JSON.stringify(items)));
    const list = await cluster.createJob('list', { task: { http: { url } } });
    const each = await cluster.createJob('each', {
      task: {
        command: `printf '%s|' "$ROTA_FLOW_ID" "$ROTA_FLOW_PARAMS" "$ROTA_SCHEDULED_DATE" \
          "$ROTA_SHARD_INDEX" "$ROTA_ITEM"`,
      },
      after: ['list'],
      for_each: 'list',
    });
    const { id } = await cluster.api.post(`/jobs/${list.id}/trigger`, { params: 'full' });
    const runs = await runsOf(cluster, each, items.length);
    const { flow, scheduled_at } = await cluster.api.runIn(id);
    const logs = await Promise.all(runs.map(async (run) => (await finished(cluster, run.id)).log));
    assert.deepEqual(
      logs.sort(),
      items.map((item, index) => `${flow}|full|${scheduled_at.slice(0, 10)}|${index}|${item}|`),
    );
    assert.equal(existsSync(cluster.path('spliced')), false);
  });
});
