// The rows that are about scheduled triggers.
import { setTimeout as delay } from 'node:timers/promises';

import { bin } from '../support/cluster.js';
import { Postgres } from '../support/postgres.js';
import { bullmqLoad } from './bullmq.js';
import {
  applyJobs,
  highestHeld,
  metric,
  startCounters,
  withCluster,
  onlineExecutors,
  scheduledLoad,
} from './load.js';
import { mb, peakMb, millisecondsOf, ms, seconds as inSeconds, times, whole } from './measure.js';

const ownRates = [300_000, 250_000, 200_000, 150_000, 100_000, 50_000, 20_000];
const held = (result) => `${whole(result.rate)}/s, p50 ${ms(result.p50)}, p99 ${ms(result.p99)}`;

export async function sustained({ seconds, rates = ownRates }, report) {
  const rota = await highestHeld(rates, (jobs) => scheduledLoad({ jobs, seconds }));
  const peer = await bullmqLoad({ jobs: 20_000, seconds: Math.min(seconds, 20) });
  report(
    `Triggers held for ${seconds} s, own protocol`,
    held(rota),
    `${whole(peer.rate)}/s`,
    times(rota.rate / peer.rate),
  );
  report('… at the start; at the end', `${held(rota.first)}; ${held(rota.last)}`);
  report(
    '… processor time a trigger: scheduler; executors',
    `${rota.schedulerMicros.toFixed(1)} µs; ${rota.executorMicros.toFixed(1)} µs`,
  );
  report(
    '… runs; commits; peak memory; disk',
    [whole(rota.count), whole(rota.commits), mb(rota.memoryMb), mb(rota.diskBytes / 2 ** 20)].join(
      '; ',
    ),
  );
}

export async function slowDisk({ seconds, rates = ownRates }, report) {
  const scheduler = { env: { LD_PRELOAD: bin('libslow_sync.so') } };
  report(
    'Triggers held with 5 ms added to each sync',
    held(await highestHeld(rates, (jobs) => scheduledLoad({ jobs, seconds, scheduler }))),
  );
}

export async function xxlJob(
  { seconds, rates = [80_000, 60_000, 35_000, 20_000, 10_000] },
  report,
) {
  report(
    'Triggers held, XXL-JOB protocol',
    held(await highestHeld(rates, (jobs) => scheduledLoad({ jobs, seconds, protocol: 'xxl-job' }))),
  );
}

export async function postgres(
  { seconds, rates = [50_000, 40_000, 30_000, 20_000, 10_000] },
  report,
) {
  const measure = async (jobs) => {
    const database = await Postgres.start();
    const scheduler = { args: ['--database', database.url] };
    return scheduledLoad({ jobs, seconds, scheduler }).finally(() => database.stop());
  };
  report('Triggers held on PostgreSQL', held(await highestHeld(rates, measure)));
}

export async function lateness({ seconds }, report) {
  const rota = await scheduledLoad({ jobs: 1000, seconds, together: true });
  const peer = await bullmqLoad({ jobs: 1000, seconds });
  report(
    '1,000 jobs due every second: p99 lateness',
    ms(rota.p99),
    ms(peer.p99),
    times(peer.p99 / rota.p99),
  );
  report(
    '… peak memory',
    mb(rota.memoryMb),
    mb(peer.memoryMb),
    times(peer.memoryMb / rota.memoryMb),
  );
}

export async function burst({ seconds }, report) {
  const work = { jobs: 10_000, seconds, period: 5 };
  const rota = await scheduledLoad({ ...work, together: true });
  const peer = await bullmqLoad(work);
  report(
    '10,000 jobs due at one instant: p99 lateness',
    ms(rota.p99),
    ms(peer.p99),
    times(peer.p99 / rota.p99),
  );
  const tenfold = await scheduledLoad({ ...work, jobs: 100_000, together: true });
  report('100,000 jobs due at one instant: p99 lateness', ms(tenfold.p99));
}

export async function routes({ seconds, quick }, report) {
  const names =
    'consistent_hash round_robin random first last least_frequently_used least_recently_used least_loaded failover busyover broadcast';
  for (const route of quick ? ['round_robin', 'broadcast'] : names.split(' ')) {
    const jobs = route === 'broadcast' ? 16_667 : 50_000;
    const result = await scheduledLoad({ jobs, seconds: Math.min(seconds, 5), fields: { route } });
    const cost = `${result.schedulerMicros.toFixed(1)} µs a run`;
    report(
      `50,000 runs/s by ${route}`,
      result.held ? `p99 ${ms(result.p99)}, ${cost}` : 'not held',
    );
  }
}

export async function manyExecutors({ seconds }, report) {
  const copies = 334;
  const work = { jobs: 10_000, seconds, copies };
  const steady = await scheduledLoad(work);
  report('10,000 triggers/s on 1,002 executors', `p99 ${ms(steady.p99)}, ${mb(steady.memoryMb)}`);

  let rejoin;
  const restartAll = async (cluster, counters) => {
    rejoin = await millisecondsOf(async () => {
      await Promise.all(counters.map((counter) => counter.kill()));
      const restartedAt = Date.now();
      for (const counter of counters) counter.start();
      await onlineExecutors(cluster, 3 * copies, restartedAt);
    });
  };
  const churned = await scheduledLoad({ ...work, midway: restartAll });
  report(
    '… all killed and restarted at once',
    `back in ${inSeconds(rejoin)}; ${whole(churned.committed)} of ${whole(churned.due)} succeeded; then p99 ${ms(churned.last.p99)}`,
  );
}

export async function besideApply({ seconds }, report) {
  const midway = (cluster) => applyJobs(cluster, 100_000, (i) => ({ name: `applied-${i}` }));
  const { worst } = await scheduledLoad({ jobs: 1000, seconds: Math.min(seconds, 6), midway });
  report('Worst lateness of other jobs while 100,000 are applied', ms(worst));
}

export function overload({ seconds }, report) {
  return withCluster(async (cluster) => {
    await startCounters(cluster);
    const start = new Date(Date.now() + 10_000);
    await applyJobs(cluster, 300_000, () => ({ schedule: { every: '100ms', start } }));
    await delay(start - Date.now());
    const succeeded = () => metric(cluster, 'rota_runs_total{outcome="succeeded"}');
    const length = Math.max(seconds, 30);
    let slowestCall = 0;
    while (Date.now() - start < length * 1000) {
      // A 429 is an answer too.
      const call = () => cluster.api.call('POST', '/jobs/1/trigger', {});
      slowestCall = Math.max(slowestCall, await millisecondsOf(call));
      await delay(500);
    }
    const skipped = await metric(cluster, 'rota_runs_total{outcome="skipped"}');
    report(
      `3,000,000 due times/s offered for ${length} s`,
      `${whole((await succeeded()) / length)}/s ran, ${whole(skipped)} skips recorded, ` +
        `${mb(peakMb(cluster.scheduler))}, slowest trigger call ${ms(slowestCall)}`,
    );
  });
}
