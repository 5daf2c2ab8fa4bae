// Wide flows, many flows, and large outputs.
import assert from 'node:assert/strict';

import { applyJobs, startCounters } from '../load.js';
import { applyFanOut, runFanOut } from '../pipelines.js';
import { eventually, range } from './stage.js';

const output = 'o'.repeat(4000);
const roomy = { slots: 10_000 };

const applyFan = (cluster, steps) =>
  applyJobs(cluster, 1 + steps, (i) => ({ overlap: 'allow', after: i === 0 ? [] : ['job-0'] }));

/** A root, `publishers` steps that publish an output, and `readers` that each wait for them all. */
function applyLayers(cluster, publishers, readers) {
  const after = range(publishers, (i) => `job-${1 + i}`);
  return applyJobs(cluster, 1 + publishers + readers, (i) => {
    if (i > publishers) return { task: { handler: 'read' }, after };
    return i === 0 ? {} : { after: ['job-0'] };
  });
}

const wholeInputs = ({ inputs = {} }) =>
  Object.values(inputs).filter((input) => input === output).length;

export const items = {
  title: 'a fan-out over # items of 66 bytes, which all go to its join',
  full: 1_000_000,
  quick: 20_000,
  async prepare({ cluster }, size) {
    await applyFanOut(cluster);
    await startCounters(cluster);
    return { work: () => runFanOut(cluster, size, 66) };
  },
};

export const outputs = {
  title: '# steps that each publish 4,000 bytes to # others',
  full: 500,
  quick: 50,
  async prepare(stage, size) {
    await applyLayers(stage.cluster, size, size);
    let received = 0;
    const perform = (start) => {
      if (start.task.handler !== 'read') return { output };
      received += wholeInputs(start);
      return {};
    };
    await stage.executor({ profile: roomy, perform });
    const work = async () => {
      await stage.trigger([1]);
      await stage.flowEnds('succeeded');
      assert.equal(received, size * size);
    };
    return { work };
  },
};

export const manyFlows = {
  title: '# triggers of a root with 2,000 dependants',
  full: 1000,
  quick: 20,
  async prepare(stage, size) {
    await applyFan(stage.cluster, 2000);
    await startCounters(stage.cluster);
    const work = async () => {
      await stage.trigger(range(size, () => 1));
      await stage.successes(size * 2001);
    };
    return { work };
  },
};

export const join = {
  title: 'a #-way join of outputs that logs 100 times',
  full: 10_000,
  quick: 500,
  async prepare(stage, size) {
    await applyLayers(stage.cluster, size, 1);
    let joined;
    const perform = (start) => {
      if (start.task.handler !== 'read') return { output };
      joined = start;
    };
    const executor = await stage.executor({ profile: roomy, perform });
    const work = async () => {
      await stage.trigger([1]);
      const { run } = await eventually('the join has started', () => joined);
      for (const offset of range(100)) await executor.log(run, offset, '"."');
      executor.finish(run);
      await stage.flowEnds('succeeded');
      assert.equal(wholeInputs(joined), size);
      assert.equal(await stage.api.get(`/runs/${run}/log`), '.'.repeat(100));
    };
    return { work };
  },
};

export const fan = {
  title: 'a fan of # steps',
  full: 100_000,
  quick: 5000,
  async prepare(stage, size) {
    await applyFan(stage.cluster, size);
    await startCounters(stage.cluster);
    const work = async () => {
      await stage.trigger([1]);
      await stage.flowEnds('succeeded');
      await stage.successes(1 + size);
    };
    return { work };
  },
};

export const cancelFan = {
  title: 'cancelling a fan of # steps',
  full: 100_000,
  quick: 5000,
  async prepare(stage, size) {
    await applyFan(stage.cluster, size);
    const executor = await stage.executor({ perform: ({ job }) => job === 1 && {} });
    const { id } = await stage.api.post('/jobs/1/trigger', {});
    await eventually('steps are running', () => executor.holding.size > 1);
    const work = async () => {
      await stage.api.post(`/flows/${id}/cancel`);
      await stage.flowEnds('cancelled');
      await eventually('its runs have stopped', () => executor.holding.size === 0);
    };
    return { work };
  },
};

export const rerunFan = {
  title: 'rerunning a fan of # steps whose root failed',
  full: 100_000,
  quick: 5000,
  async prepare(stage, size) {
    await applyFan(stage.cluster, size);
    let starts = 0;
    const perform = () => (starts++ === 0 ? { outcome: 'failed' } : {});
    await stage.executor({ profile: roomy, perform });
    const { id } = await stage.api.post('/jobs/1/trigger', {});
    await stage.flowEnds('failed');
    const work = async () => {
      await stage.api.post(`/flows/${id}/rerun`);
      await stage.flowEnds('succeeded');
      await stage.successes(1 + size);
    };
    return { work };
  },
};

export const rename = {
  title: 'renaming a job with # dependants',
  full: 100_000,
  quick: 5000,
  async prepare({ api, cluster }, size) {
    await applyFan(cluster, size);
    const root = await api.get('/jobs/1');
    const work = async () => {
      await api.put('/jobs/1', { ...root, name: 'renamed' });
      assert.match(JSON.stringify((await api.get(`/jobs/${1 + size}`)).after), /"renamed"/);
    };
    return { work };
  },
};
