// A fan-out over a very long list, from its trigger to the end of its join.
import assert from 'node:assert/strict';

import { until } from '../support/cluster.js';
import { applyJobs, collectArrivals, startCounters, withClusterOn } from './load.js';
import { mb, millisecondsOf, peakMb, seconds, whole } from './measure.js';

/** Job 1 lists as many items as its `params` say, job 2 echoes each, and job 3 counts those. */
export const applyFanOut = (cluster) =>
  applyJobs(
    cluster,
    3,
    (i) =>
      [
        { task: { handler: 'list' } },
        { task: { handler: 'echo' }, after: ['job-0'], for_each: 'job-0' },
        { task: { handler: 'lines' }, after: ['job-1'] },
      ][i],
  );

export async function runFanOut({ api }, items, itemBytes) {
  const { id } = await api.post('/jobs/1/trigger', { params: `${items} ${itemBytes}` });
  const { state, steps } = await until(
    'the flow has ended',
    async () => {
      const { body: flow } = await api.call('GET', `/flows/${id}`);
      return flow.finished_at && flow;
    },
    600_000,
  );
  assert.deepEqual([state, steps[2].output], ['succeeded', `${items}`]);
}

export async function fanOut({ quick, size, databases }, report) {
  const items = size ?? (quick ? 50_000 : 1_000_000);
  for (const database of databases) {
    for (const itemBytes of [12, 66]) {
      await withClusterOn(database, async (cluster) => {
        await applyFanOut(cluster);
        const counters = await startCounters(cluster);
        const took = await millisecondsOf(() => runFanOut(cluster, items, itemBytes));
        assert.equal((await collectArrivals(counters)).between(0, Infinity).count, items);
        report(
          `${database}: a fan-out over ${whole(items)} items of ${itemBytes} bytes, to its join`,
          `${seconds(took)}, in ${mb(peakMb(cluster.scheduler))}`,
        );
      });
    }
  }
}
