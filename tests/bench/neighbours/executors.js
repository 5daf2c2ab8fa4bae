// Very many executors, and executors that say or hold very much.
import assert from 'node:assert/strict';

import { StandIn } from '../../support/executors.js';
import { applyJobs } from '../load.js';
import { eventually, ids, largestParams, range } from './stage.js';

/** As many as a profile holds. */
const handlers = range(2000, (i) => `${i}`.padStart(32, 'h'));

export const weights = {
  title: '# executors of weight 100 join, with runs routed after each 100',
  full: 1000,
  quick: 100,
  async prepare(stage, size) {
    await applyJobs(stage.cluster, 100, () => ({}));
    const join = (i) => stage.executor({ id: `e${i}`, profile: { weight: 100 } });
    const work = async () => {
      for (let joined = 0; joined < size; joined += 100) {
        await Promise.all(ids(100, joined).map(join));
        await stage.trigger(ids(100));
      }
      await stage.successes(size);
    };
    return { work };
  },
};

export const profiles = {
  title: 'the overview and the list of # executors with the largest profiles',
  full: 1000,
  quick: 100,
  async prepare(stage, size) {
    for (const i of range(size)) {
      const executor = new StandIn(stage.url, { id: `e${i}`, profile: { handlers } });
      await executor.beat('leaving');
      executor.hangUp();
    }
    const viewer = await stage.viewer();
    const work = async () => {
      assert.equal((await viewer.get('/overview')).executors.offline, size);
      assert.equal((await viewer.list('/executors')).length, size);
    };
    return { work };
  },
};

export const manyHandlers = {
  title: '2,000 jobs with a handler each, on # executors that offer them all',
  full: 300,
  quick: 20,
  async prepare(stage, size) {
    await applyJobs(stage.cluster, handlers.length, (i) => ({ task: { handler: handlers[i] } }));
    for (const i of range(size)) await stage.executor({ id: `e${i}`, profile: { handlers } });
    const work = async () => {
      await stage.trigger(ids(handlers.length));
      await stage.successes(handlers.length);
    };
    return { work };
  },
};

export const rejoin = {
  title: 'an executor with # waiting runs leaves and joins, three times',
  full: 100_000,
  quick: 5000,
  async prepare(stage, size) {
    const { cluster } = stage;
    await applyJobs(cluster, 1 + size, () => ({}));
    const executor = await stage.executor({ profile: { slots: 1 }, perform: () => undefined });
    await stage.trigger(ids(1 + size));
    const allWait = () =>
      eventually('every run waits for the executor', async () => {
        return (await cluster.executorIn('a', 'online')).waiting === size;
      });
    await allWait();
    const work = async () => {
      for (let round = 0; round < 3; round++) {
        executor.hangUp();
        await cluster.executorIn('a', 'offline');
        // Not awaited, since the scheduler holds a heartbeat for which it has no orders.
        executor.connect(stage.fail).catch(executor.fail);
        await allWait();
      }
    };
    return { work };
  },
};

export const broadcast = {
  title: '10 broadcasts with the largest parameters to # executors',
  full: 1000,
  quick: 50,
  async prepare(stage, size) {
    await applyJobs(stage.cluster, 1, () => ({ route: 'broadcast', overlap: 'allow' }));
    for (const i of range(size)) await stage.executor({ id: `e${i}` });
    const work = async () => {
      await stage.trigger(
        range(10, () => 1),
        { params: largestParams.slice(0, (4 << 20) / size) },
      );
      await stage.successes(10 * size);
    };
    return { work };
  },
};

/** Leaves a failed run with this log in a third group, and resolves to its id. */
async function failElsewhere(stage, log) {
  const { api, cluster } = stage;
  await cluster.createGroup('third');
  const executor = await stage.executor({ group: 'third', perform: () => undefined });
  const job = await cluster.createJob('fails', { group: 'third' });
  const { id } = await api.post(`/jobs/${job.id}/trigger`, {});
  await eventually('it has started', () => executor.holding.has(id));
  await executor.log(id, 0, JSON.stringify(log));
  executor.finish(id, { outcome: 'failed' });
  await api.runIn(id, 'failed');
  return id;
}

export const logs = {
  title: '# running jobs with logs of 64 MiB',
  full: 33,
  quick: 2,
  async prepare(stage, size) {
    const { api } = stage;
    await applyJobs(stage.cluster, size, () => ({}));
    const failure = await failElsewhere(stage, 'the cause');
    const executor = await stage.executor({ perform: () => undefined });
    await stage.trigger(ids(size));
    await eventually('all are running', () => executor.holding.size === size);
    const pieceBytes = 8 << 20;
    const piece = Buffer.from(JSON.stringify(`${'l'.repeat(63)}\n`.repeat(pieceBytes / 64)));
    const work = async () => {
      for (const run of executor.holding) {
        for (const i of range(8)) await executor.log(run, i * pieceBytes, piece);
        const { headers } = await api.call('GET', `/runs/${run}/log?tail=1`);
        assert.equal(Number(headers.get('x-log-size')), 64 << 20);
      }
      const kept = await api.get(`/runs/${failure}/log`);
      assert.equal(kept, 'the cause', "the log of another group's failure is gone");
    };
    return { work };
  },
};
