// Scheduled load on real processes: every due time is counted where it arrives, and again among the
// committed results.
import { setTimeout as delay } from 'node:timers/promises';

import { bin, Cluster, groupToken, Process, until } from '../support/cluster.js';
import { Postgres } from '../support/postgres.js';
import { Arrivals, cpuSeconds, folderBytes, peakMb, sum, wholeSecondFrom } from './measure.js';

/** Runs `work` with a scheduler and the group "main", and cleans up. */
export async function withCluster(work, schedulerOptions = {}) {
  const cluster = new Cluster();
  try {
    await cluster.startScheduler(schedulerOptions);
    await cluster.createGroup();
    return await work(cluster);
  } finally {
    await cluster.close();
  }
}

/** A withCluster on a new database, 'SQLite' or 'PostgreSQL'. The latter is `cluster.postgres`. */
export async function withClusterOn(database, work, flags = []) {
  const postgres = database === 'PostgreSQL' ? await Postgres.start() : undefined;
  const args = [...(postgres ? ['--database', postgres.url] : []), ...flags];
  try {
    return await withCluster((cluster) => work(Object.assign(cluster, { postgres })), { args });
  } finally {
    await postgres?.stop();
  }
}

/** Waits for `count` executors that have joined since the given time. */
export function onlineExecutors(cluster, count, since = 0, group = '') {
  return until(`${count} executors are online`, async () => {
    const executors = await cluster.api.list(`/executors?group=${group}`);
    const joined = (each) => each.state === 'online' && Date.parse(each.joined_at) >= since;
    return executors.filter(joined).length >= count;
  });
}

/** Processes, three unless `ids` says otherwise, that are `copies` executors each. */
export async function startCounters(
  cluster,
  { protocol = 'rota', copies = 1, group = 'main', ids = ['a', 'b', 'c'] } = {},
) {
  const startedAt = Date.now();
  const { url } = cluster.scheduler;
  const token = groupToken(group);
  const counters = ids.map((id) =>
    cluster.own(
      protocol === 'rota'
        ? new Process(bin('counting_executor'), [url, group, token, cluster.path(id), id, copies])
        : new Process(bin('xxl_job_executor'), ['--admin', url, '--app', group, '--token', token]),
    ),
  );
  await onlineExecutors(cluster, ids.length * copies, startedAt, group);
  return counters;
}

export async function collectArrivals(counters) {
  for (const counter of counters) counter.signal('SIGTERM');
  await until('the executors have printed their counts', () =>
    counters.every((counter) => /^arrivals .*\}$/m.test(counter.output)),
  );
  return new Arrivals(counters.map((counter) => counter.output));
}

export async function applyJobs(cluster, count, describe) {
  for (let first = 0; first < count; first += 100_000) {
    const jobs = Array.from({ length: Math.min(100_000, count - first) }, (_, i) => ({
      name: `job-${first + i}`,
      group: 'main',
      task: { handler: 'count' },
      ...describe(first + i),
    }));
    await cluster.api.post('/jobs/apply', { jobs });
  }
}

/**
 * Ten every-second jobs in the group "other", with their own executor. They are due `perSecond`
 * times a second, 100 ms apart, and the first of them on the second.
 */
export async function startNeighbour(cluster, fields = {}) {
  // A stall shows in full only if a job is due as it begins.
  const perSecond = 100;
  await cluster.createGroup('other');
  const counters = await startCounters(cluster, { group: 'other', ids: ['neighbour'] });
  const start = wholeSecondFrom(Date.now()) - 1000;
  await applyJobs(cluster, perSecond, (i) => ({
    group: 'other',
    schedule: { every: '1s', start: new Date(start + (i * 1000) / perSecond) },
    ...fields,
  }));

  /** Stops watching. A due time that was held up counts only once it has arrived. */
  async function arrivalsUntil(end) {
    const later = (run) => Date.parse(run?.scheduled_at) >= end;
    await until('the other group has caught up', async () => {
      const [newest] = (await cluster.api.get('/runs?group=other&state=succeeded&limit=1')).items;
      if (!later(newest)) return false;
      return (await cluster.api.list('/runs?group=other&state=pending,running')).every(later);
    });
    return collectArrivals(counters);
  }
  return { perSecond, arrivalsUntil };
}

/** The value of a series in /metrics. */
export async function metric(cluster, series) {
  const headers = { authorization: `Bearer ${cluster.api.token}` };
  const text = await (await fetch(`${cluster.scheduler.url}/metrics`, { headers })).text();
  const line = text.split('\n').find((each) => each.startsWith(`${series} `));
  if (!line) throw new Error(`/metrics has no ${series}`);
  return Number(line.slice(series.length));
}

export const untilIdle = (cluster) =>
  until(
    'every run has finished',
    async () => (await cluster.api.get('/runs?state=pending,running&limit=1')).items.length === 0,
    120_000,
  );

/** Of one group, or of all. Read from the database, so these are committed. */
export async function committedSuccesses(cluster, group) {
  const from = new Date(Date.now() - 3_600_000).toISOString();
  const series = await cluster.api.get(`/series?from=${from}${group ? `&group=${group}` : ''}`);
  return sum(series.points.map((point) => point.outcomes.succeeded));
}

/** Asks what an open dashboard asks, until `signal` is aborted. */
async function watchDashboard(cluster, signal) {
  while (!signal.aborted) {
    for (const path of ['/overview', '/series', '/runs?limit=50', '/executors']) {
      await cluster.api.get(path);
    }
    await delay(2000);
  }
}

/**
 * Fires `jobs` jobs every `period` seconds for `seconds` seconds. They are spread evenly over each
 * second, or due at one instant if `together`.
 */
export function scheduledLoad({
  jobs,
  seconds,
  period = 1,
  together,
  fields,
  scheduler,
  midway,
  ...executors
}) {
  return withCluster(async (cluster) => {
    const counters = await startCounters(cluster, executors);
    const start = Math.ceil((Date.now() + 1000 + jobs / 25) / 1000) * 1000;
    const end = start + seconds * 1000;
    await applyJobs(cluster, jobs, (i) => ({
      schedule: {
        every: `${period}s`,
        start: new Date(start + (together ? 0 : Math.floor((i * 1000) / jobs))).toISOString(),
        end: new Date(end - 1).toISOString(),
      },
      ...fields,
    }));
    if (Date.now() > start) throw new Error('creating the jobs took longer than planned');

    await delay(start - Date.now());
    const cpuBefore = [cluster.scheduler, ...counters].map(cpuSeconds);
    const closed = new AbortController();
    const dashboard = watchDashboard(cluster, closed.signal);
    if (midway) await delay(seconds * 500).then(() => midway(cluster, counters));
    await delay(end - Date.now());
    closed.abort();
    await untilIdle(cluster);
    const [schedulerCpu, ...executorCpu] = [cluster.scheduler, ...counters].map(
      (process, i) => cpuSeconds(process) - cpuBefore[i],
    );
    await dashboard;

    const committed = await committedSuccesses(cluster);
    const arrivals = await collectArrivals(counters);
    const all = arrivals.between();
    if (!midway && all.count !== committed) {
      throw new Error(`${all.count} runs arrived, but ${committed} successes are committed`);
    }
    const due = jobs * Math.ceil(seconds / period);
    const edge = Math.min(60, Math.floor(seconds / 3)) * 1000;
    const first = arrivals.between(start, start + edge);
    const last = arrivals.between(end - edge, end);
    return {
      ...all,
      due,
      committed,
      held: all.count >= due && all.p99 < 1000 && last.p99 < 1000,
      first: { ...first, rate: (first.count * 1000) / edge },
      last: { ...last, rate: (last.count * 1000) / edge },
      memoryMb: peakMb(cluster.scheduler),
      diskBytes: folderBytes(cluster.scheduler.data),
      commits: await metric(cluster, 'rota_commit_duration_seconds_count'),
      schedulerMicros: (schedulerCpu * 1e6) / all.count,
      executorMicros: (sum(executorCpu) * 1e6) / all.count,
    };
  }, scheduler);
}

/** The highest of `rates` that is held, with what was measured at it. */
export async function highestHeld(rates, measure) {
  for (const rate of rates) {
    const result = await measure(rate);
    if (result.held) return { rate, ...result };
    console.error(
      `  ${rate}/s not held: ${result.count} of ${result.due} arrived, p99 ${result.p99} ms`,
    );
  }
  throw new Error(`not even ${rates.at(-1)} triggers/s were held`);
}
