import assert from 'node:assert/strict';
import { randomInt } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { describe, test } from 'node:test';
import { setTimeout as delay } from 'node:timers/promises';
import { startCluster, until } from '../support/cluster.js';
import { gate } from '../support/faults.js';
import { Ledger } from '../support/ledger.js';

/** Creates jobs from `{name: fields}` in one call, and returns their ids by name. */
async function define(api, graph) {
  const jobs = Object.entries(graph).map(([name, fields]) => ({
    name,
    group: 'main',
    task: { handler: 'noop' },
    ...fields,
  }));
  const applied = await api.post('/jobs/apply', { jobs });
  return Object.fromEntries(applied.jobs.map((job) => [job.name, job.id]));
}

/** The id that the flow has once its first run starts. */
const begin = async (api, job, trigger) => (await api.post(`/jobs/${job}/trigger`, trigger)).fire;

/** The state of a flow and of each of its steps, once it has ended. */
async function ended(api, id) {
  await until(`flow ${id} begins`, async () => (await api.get(`/runs/${id}`)).flow);
  const flow = await until(
    `flow ${id} ends`,
    async () => {
      const graph = await api.get(`/flows/${id}`);
      return graph.state !== 'running' && graph;
    },
    90_000,
  );
  const steps = flow.steps.map((step) => [step.job_name, step.state]);
  return { flow: flow.state, ...Object.fromEntries(steps) };
}

async function stepRun(api, flow, name) {
  const { steps } = await api.get(`/flows/${flow}`);
  return api.get(`/runs/${steps.find((step) => step.job_name === name).fire}`);
}

const diamond = (fields) => ({
  root: fields,
  left: { ...fields, after: ['root'] },
  right: { ...fields, after: ['root'] },
  join: { ...fields, after: ['left', 'right'] },
});

describe('workflows', { concurrency: true }, () => {
  test('a diamond after three shards runs each job once, after all it waits for', async (t) => {
    const cluster = await startCluster(t, ['a', 'b', 'c']);
    const ledger = new Ledger(cluster);
    const graph = diamond(ledger.task());
    graph.root = { ...ledger.task('sleep 0.$ROTA_SHARD_INDEX'), route: 'broadcast' };
    graph.left = { ...graph.left, ...ledger.task('sleep 0.2') };
    const ids = await define(cluster.api, graph);
    assert.equal((await ended(cluster.api, await begin(cluster.api, ids.root))).flow, 'succeeded');

    const names = Object.fromEntries(Object.entries(ids).map(([name, id]) => [id, name]));
    const story = ledger.entries().map((entry) => names[entry.job]);
    assert.match(story.join(' '), /^(root ){6}((left|right) ){4}join join$/);
  });

  test('conditions choose the branch, and a skip carries downstream', async (t) => {
    const { api } = await startCluster(t, ['a']);
    const ids = await define(api, {
      load: { task: { command: 'exit $ROTA_PARAMS' }, retry: { max: 1, backoff: '100ms' } },
      report: { after: ['load'] },
      publish: { after: ['report'] },
      rollback: { after: [{ job: 'load', on: 'failure' }] },
      tidy: { after: [{ job: 'publish', on: 'always' }] },
    });
    const bad = await begin(api, ids.load, { params: '1' });
    assert.deepEqual(await ended(api, bad), {
      flow: 'failed',
      load: 'failed',
      report: 'skipped',
      publish: 'skipped',
      rollback: 'succeeded',
      tidy: 'succeeded',
    });
    assert.match((await stepRun(api, bad, 'report')).message, /success of load.*failed/);
    assert.equal((await api.list(`/runs?job=${ids.rollback}`)).length, 1);

    const good = await ended(api, await begin(api, ids.load, { params: '0' }));
    assert.deepEqual(
      [good.flow, good.publish, good.rollback],
      ['succeeded', 'succeeded', 'skipped'],
    );
    assert.deepEqual(
      (await api.list('/flows?state=failed')).map((flow) => flow.id),
      [bad],
    );
  });

  test('outputs arrive as data, and flows that overlap never mix', async (t) => {
    const cluster = await startCluster(t, ['a']);
    const { api } = cluster;
    const slow = gate(cluster);
    await cluster.createGroup('other');
    await cluster.startExecutor('b', { group: 'other' });
    const publish = 'printf %s "$ROTA_PARAMS" > "$ROTA_OUTPUT"';
    const relay = `case "$ROTA_INPUTS" in *slow*) ${slow.wait};; esac; printf done > "$ROTA_OUTPUT"`;
    const ids = await define(api, {
      root: { task: { command: publish } },
      relay: { task: { command: relay }, after: ['root'], overlap: 'allow' },
      sink: {
        group: 'other',
        task: { command: 'cat "$ROTA_INPUTS_FILE"' },
        after: ['root', 'relay'].map((job) => ({ job, group: 'main' })),
      },
    });
    const params = ['slow', `"$(echo no)"; 'quoted' \\ 汉字`];
    const flows = [];
    for (const each of params) flows.push(await begin(api, ids.root, { params: each }));
    await ended(api, flows[1]);
    assert.equal((await api.get(`/flows/${flows[0]}`)).state, 'running');
    slow.open();
    await ended(api, flows[0]);

    for (const [i, flow] of flows.entries()) {
      const log = await api.get(`/runs/${(await stepRun(api, flow, 'sink')).id}/log`);
      assert.deepEqual(JSON.parse(log), { 'main/root': params[i], 'main/relay': 'done' });
    }
  });

  test('two unrelated parents each start their child', async (t) => {
    const { api } = await startCluster(t, ['a']);
    const ids = await define(api, { a: {}, b: {}, child: { after: ['a', 'b'] } });
    for (const parent of ['a', 'b']) {
      assert.deepEqual(await ended(api, await begin(api, ids[parent])), {
        flow: 'succeeded',
        [parent]: 'succeeded',
        child: 'succeeded',
      });
    }
  });

  test('cycles, unknown jobs and deleting an upstream job are refused by name', async (t) => {
    const { api } = await startCluster(t);
    const ids = await define(api, { a: {}, b: { after: ['a'] }, c: { after: ['b'] } });
    await assert.rejects(define(api, { a: { after: ['c'] } }), /400 .*cycle: a → b → c → a/);
    await assert.rejects(define(api, { d: { after: ['d'] } }), /400 .*cycle: d → d/);
    await assert.rejects(define(api, { d: { after: ['a', 'x'] } }), /400 .*after\[1\].*no job/);
    await assert.rejects(api.delete(`/jobs/${ids.b}`), /409 .*wait for it: c/);
    assert.equal((await api.list('/jobs')).length, 3);
  });

  test('a flow keeps its graph, can be cancelled, and reruns from where it stopped', async (t) => {
    const cluster = await startCluster(t, ['a']);
    const { api } = cluster;
    const ledger = new Ledger(cluster);
    const [stuck, fixed] = [gate(cluster), cluster.path('fixed')];
    const graph = diamond(ledger.task());
    graph.left = { ...graph.left, ...ledger.task(`${stuck.wait}; [ -e ${fixed} ] || exit 1`) };
    const ids = await define(api, graph);
    const flow = await begin(api, ids.root);
    await until('left has started', () => ledger.entries(ids.left).length > 0);
    await api.runIn((await stepRun(api, flow, 'right')).id, 'succeeded');
    await define(api, { newcomer: { after: ['left'] } });
    const done = { root: 'succeeded', right: 'succeeded' };
    const expect = async (state, join) =>
      assert.deepEqual(await ended(api, flow), { ...done, flow: state, left: state, join });

    await api.post(`/flows/${flow}/cancel`);
    await expect('cancelled', 'cancelled');
    stuck.open();
    await api.post(`/flows/${flow}/rerun`);
    await expect('failed', 'skipped');
    await cluster.scheduler.restart();
    writeFileSync(fixed, '');
    await api.post(`/flows/${flow}/rerun`);
    await expect('succeeded', 'succeeded');
    for (const once of ['root', 'right', 'join']) assert.equal(ledger.entries(ids[once]).length, 2);
    assert.equal((await api.call('POST', `/flows/${flow}/rerun`)).status, 409);
  });

  test('flows survive kill -9 at any point, and no step runs twice', async (t) => {
    const cluster = await startCluster(t, ['a', 'b']);
    const { api } = cluster;
    const ledger = new Ledger(cluster);
    const ids = await define(api, diamond({ ...ledger.task('sleep 0.03'), overlap: 'allow' }));
    const flows = [];
    for (let kill = 0; kill < 6; kill++) {
      flows.push(await begin(api, ids.root));
      await api.runIn(flows.at(-1)); // So the executors are back.
      for (let i = 0; i < 3; i++) flows.push(await begin(api, ids.root));
      await delay(randomInt(120));
      await cluster.scheduler.restart();
    }

    for (const flow of flows) {
      assert.equal((await ended(api, flow)).flow, 'succeeded');
      const names = new Map(
        (await api.list(`/runs?flow=${flow}`)).map((run) => [run.id, run.job_name]),
      );
      const story = ledger.entries().flatMap((entry) => names.get(entry.run) ?? []);
      assert.match(story.join(' '), /^root root ((left|right) ){4}join join$/);
    }
    assert.equal(ledger.entries().length, flows.length * 8);
  });
});

test('a fan of 10,000 jobs and a chain of 1,000 run to their end', async (t) => {
  const { api } = await startCluster(t, ['a']);
  const named = (count, prefix, after) =>
    Object.fromEntries(Array.from({ length: count }, (_, i) => [`${prefix}${i}`, after(i)]));
  const ids = await define(api, {
    ...named(10_001, 'fan', (i) => (i > 0 ? { after: ['fan0'] } : {})),
    ...named(1000, 'link', (i) => (i > 0 ? { after: [`link${i - 1}`] } : {})),
  });
  for (const [root, size] of [
    ['fan0', 10_001],
    ['link0', 1000],
  ]) {
    const id = await begin(api, ids[root]);
    const flow = await until(
      `the flow of ${root} ends`,
      async () => {
        const { items } = await api.get(`/flows?job=${ids[root]}`);
        return items[0].finished_at && items[0];
      },
      120_000,
    );
    t.diagnostic(`${root}: ${Date.parse(flow.finished_at) - Date.parse(flow.started_at)} ms`);
    assert.deepEqual([flow.id, flow.state, flow.step_count], [id, 'succeeded', size]);
  }
  assert.equal((await api.get('/overview')).last_day.succeeded, 11_001);
});
