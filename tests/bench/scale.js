// The rows that are about large installations.
import { execFileSync } from 'node:child_process';
import { setTimeout as delay } from 'node:timers/promises';

import { bin, Cluster, until } from '../support/cluster.js';
import { applyJobs, withCluster } from './load.js';
import {
  cpuSeconds,
  folderBytes,
  mb,
  millisecondsOf,
  ms,
  percentile,
  residentMb,
  seconds,
  whole,
} from './measure.js';

const zones = ['UTC', 'Asia/Shanghai', 'America/New_York', 'Europe/Berlin', 'Asia/Kolkata'];

/** Varied crons, none of which is due within two hours in any of the zones. */
function distantSchedule(i) {
  const month = ((new Date().getUTCMonth() + 2 + (i % 9)) % 12) + 1;
  const day = [`${(i % 28) + 1} ${month} ?`, `L ${month} ?`, `? ${month} MON-FRI`][i % 3];
  return { schedule: { cron: `${i % 60} ${i % 59} ${i % 24} ${day}`, timezone: zones[i % 5] } };
}

export function manyJobs({ quick }, report) {
  const count = quick ? 100_000 : 1_000_000;
  return withCluster(async (cluster) => {
    await cluster.startExecutor('one');
    const took = await millisecondsOf(() => applyJobs(cluster, count, distantSchedule));
    report(`Apply ${whole(count)} jobs, 100,000 a call`, seconds(took));

    const probe = await cluster.createJob('probe', { schedule: { every: '100ms' } });
    await cluster.scheduler.kill();
    const startedAt = Date.now();
    await cluster.scheduler.start().ready();
    const first = await until('the probe has run again', async () => {
      const { items } = await cluster.api.get(`/runs?job=${probe.id}&state=succeeded&limit=1000`);
      return items.map((run) => Date.parse(run.started_at)).findLast((time) => time > startedAt);
    });
    report(
      `${whole(count)} jobs: memory; restart to first trigger`,
      `${mb(residentMb(cluster.scheduler))}; ${seconds(first - startedAt)}`,
    );
  });
}

export function idle({ seconds: length }, report) {
  return withCluster(async (cluster) => {
    const executors = await Promise.all(
      Array.from({ length: 10 }, (_, i) => cluster.startExecutor(`idle-${i}`)),
    );
    await applyJobs(cluster, 100_000, distantSchedule);
    await delay(2000);
    const before = cpuSeconds(cluster.scheduler);
    await delay(length * 1000);
    const share = (cpuSeconds(cluster.scheduler) - before) / length;
    report('Idle with 100,000 jobs and 10 executors', `${(share * 100).toFixed(2)}% of a core`);
    report(
      'Memory of an idle rota-executor',
      `${Math.max(...executors.map(residentMb)).toFixed(1)} MB`,
    );
  });
}

async function historyQueries(api) {
  const [newest] = (await api.get('/runs?limit=1')).items;
  const middle = await api.get(`/runs/${Math.floor(newest.id / 2)}`);
  const before = `to=${middle.scheduled_at}`;
  const runFilters = [
    '',
    'state=failed',
    'state=lost',
    'state=running',
    before,
    `job=${middle.job}`,
    `job=${middle.job}&state=failed`,
    `job=${middle.job}&${before}`,
    `group=${middle.group}`,
    `executor=${encodeURIComponent(middle.executor)}`,
    'executor=absent',
    `group=${middle.group}&state=timed_out&${before}`,
  ];
  const jobFilters = [
    '',
    'q=777',
    'q=absent',
    'sort=next_fire_at',
    'sort=-last_run',
    'sort=name',
    'last_outcome=failed',
  ];
  const monthAgo = new Date(Date.now() - 30 * 86_400_000).toISOString();
  return [
    ...runFilters.map((filter) => `/runs?limit=50&${filter}`),
    ...jobFilters.map((filter) => `/jobs?limit=50&${filter}`),
    '/jobs/counts',
    '/overview',
    '/series',
    `/series?from=${monthAgo}`,
  ];
}

export async function history({ quick }, report) {
  const runs = quick ? 1_000_000 : 10_000_000;
  const cluster = new Cluster();
  try {
    const data = cluster.path('data');
    execFileSync(bin('fill_history'), [data, 100_000, runs], { stdio: 'ignore' });
    report('Disk for each stored run', `${whole(folderBytes(data) / runs)} bytes`);
    await cluster.startScheduler({ data });
    const timed = [];
    for (const path of await historyQueries(cluster.api)) {
      const samples = [];
      for (let i = 0; i < 20; i++) samples.push(await millisecondsOf(() => cluster.api.get(path)));
      timed.push({ path, worst: percentile(samples, 0.99) });
      console.error(`  ${ms(timed.at(-1).worst)} ${path}`);
    }
    for (const [label, ofRuns] of [
      [`run list or chart over ${whole(runs)} runs`, true],
      ['job list over 100,000 jobs', false],
    ]) {
      const own = timed.filter(({ path }) => /^\/(runs|series)/.test(path) === ofRuns);
      report(`Slowest ${label}, worst of 20 calls`, ms(Math.max(...own.map(({ worst }) => worst))));
    }
  } finally {
    await cluster.close();
  }
}

export function ringBalance(_, report) {
  return withCluster(async (cluster) => {
    const ratios = [];
    for (const size of [10, 100]) {
      const members = Array.from({ length: size }, (_, i) => `worker-${i}.example`);
      const counts = new Map();
      for (let first = 1; first <= 1_000_000; first += 200_000) {
        const keys = Array.from({ length: 200_000 }, (_, i) => String(first + i));
        const { owners } = await cluster.api.post('/rings/preview', { ring: {}, members, keys });
        for (const owner of owners) counts.set(owner, (counts.get(owner) ?? 0) + 1);
      }
      ratios.push(((Math.max(...counts.values()) * size) / 1_000_000).toFixed(3));
    }
    report('Busiest executor ÷ mean, 1,000,000 keys on 10; on 100', ratios.join('; '));
  });
}
