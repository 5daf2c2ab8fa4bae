// The rows that are about what people and programs ask for: calls, commands, flows and logs.
import { execFile } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { setTimeout as delay } from 'node:timers/promises';
import { promisify } from 'node:util';

import { bin, cleanEnv, until } from '../support/cluster.js';
import {
  applyJobs,
  collectArrivals,
  committedSuccesses,
  startCounters,
  untilIdle,
  withCluster,
} from './load.js';
import { millisecondsOf, ms, percentile, seconds, whole } from './measure.js';

const run = promisify(execFile);

/** POSTs from 64 connections. `path` and `body` are Lua expressions of the request's number, n. */
async function postsPerSecond(cluster, length, path, body) {
  const script = cluster.path('requests.lua');
  writeFileSync(
    script,
    `n = 0
     headers = { Authorization = "Bearer ${cluster.api.token}", ["Content-Type"] = "application/json" }
     request = function() n = n + 1; return wrk.format("POST", "/api/v1" .. ${path}, headers, ${body}) end`,
  );
  const { stdout } = await run('wrk', [
    '-t1',
    '-c64',
    `-d${length}s`,
    '-s',
    script,
    cluster.scheduler.url,
  ]);
  if (/Non-2xx|Socket errors/.test(stdout)) throw new Error(`calls failed:\n${stdout}`);
  return Number(stdout.match(/Requests\/sec:\s+([\d.]+)/)[1]);
}

export async function api({ seconds: length }, report) {
  await withCluster(async (cluster) => {
    const counters = await startCounters(cluster);
    await applyJobs(cluster, 1000, () => ({ overlap: 'allow' }));
    const rate = await postsPerSecond(
      cluster,
      length,
      '"/jobs/" .. (n % 1000 + 1) .. "/trigger"',
      '"{}"',
    );
    await untilIdle(cluster);
    const { count } = (await collectArrivals(counters)).between();
    if (count !== (await committedSuccesses(cluster)) || count < rate * length * 0.95) {
      throw new Error(`only ${count} of the triggers arrived`);
    }
    report('Manual triggers from 64 clients', `${whole(rate)}/s`);

    const job = `'{"name":"new-' .. n .. '","group":"main","task":{"handler":"count"},"schedule":{"cron":"0 0 1 1 *"}}'`;
    report(
      'Single job creations from 64 clients',
      `${whole(await postsPerSecond(cluster, length, '"/jobs"', job))}/s`,
    );
  });
  await withCluster(async (cluster) => {
    await cluster.startExecutor('one');
    const job = await cluster.createJob('idle');
    const waits = [];
    for (let i = 0; i < 200; i++) {
      const calledAt = Date.now();
      const { id } = await cluster.api.post(`/jobs/${job.id}/trigger`, {});
      await delay(10);
      waits.push(Date.parse((await cluster.api.runIn(id)).started_at) - calledAt);
    }
    report(
      'From call to executor when idle: p50; p99',
      `${ms(percentile(waits, 0.5))}; ${ms(percentile(waits, 0.99))}`,
    );
  });
}

export function cli(_, report) {
  return withCluster(async (cluster) => {
    const env = { ...cleanEnv, ROTA_URL: cluster.scheduler.url, ROTA_TOKEN: cluster.api.token };
    const rota = (...args) =>
      millisecondsOf(() => run(bin('rota'), args, { env, maxBuffer: 2 ** 30 }));
    const lines = (line) => Array.from({ length: 100_000 }, (_, i) => line(i)).join('');
    const yaml = lines(
      (i) =>
        `  - name: job-${i}\n    group: main\n    schedule: {cron: "${i % 60} 3 1 1 *"}\n    task: {command: "report ${i}"}\n`,
    );
    writeFileSync(cluster.path('jobs.yaml'), `jobs:\n${yaml}`);
    writeFileSync(
      cluster.path('crontab'),
      lines((i) => `${i % 60} 3 * * * /opt/task-${i}\n`),
    );
    report(
      'rota apply, 100,000 jobs in YAML',
      seconds(await rota('apply', '-f', cluster.path('jobs.yaml'))),
    );
    report('rota export, 100,000 jobs', seconds(await rota('export')));
    const target = ['--group', 'main', '--executor', 'one', '--timezone', 'UTC'];
    report(
      'rota import crontab, 100,000 lines',
      seconds(await rota('import', 'crontab', cluster.path('crontab'), ...target)),
    );
  });
}

export function commands({ quick }, report) {
  const count = quick ? 3000 : 10_000;
  return withCluster(async (cluster) => {
    await cluster.startExecutor('one');
    const xargs = await millisecondsOf(() =>
      run('sh', ['-c', `seq ${count} | xargs -P 64 -n 1 /bin/sh -c /bin/true`]),
    );
    const at = Date.now() + 2000;
    await applyJobs(cluster, count, () => ({
      task: { command: '/bin/true' },
      schedule: { at: new Date(at).toISOString() },
    }));
    await delay(at - Date.now() + xargs);
    await untilIdle(cluster);
    const runs = await cluster.api.list('/runs?state=succeeded');
    if (runs.length !== count) throw new Error(`only ${runs.length} commands succeeded`);
    const took = Math.max(...runs.map((each) => Date.parse(each.finished_at))) - at;
    const rate = (length) => `${whole((count * 1000) / length)}/s`;
    report(
      'Short commands through one rota-executor',
      rate(took),
      `xargs -P: ${rate(xargs)}`,
      `${whole((100 * xargs) / took)}%`,
    );
  });
}

export async function flows(_, report) {
  const timeFlow = (count, upstreamOf) =>
    withCluster(async (cluster) => {
      await startCounters(cluster);
      await applyJobs(cluster, count + 1, (i) =>
        i === 0 ? {} : { after: [`job-${upstreamOf(i)}`] },
      );
      await cluster.api.post('/jobs/1/trigger', {});
      const flow = await until('the flow has succeeded', async () => {
        await delay(100);
        return (await cluster.api.get('/flows?state=succeeded')).items[0];
      });
      return Date.parse(flow.finished_at) - Date.parse(flow.started_at);
    });
  report(
    'A flow that fans out to 10,000 jobs; to 100,000',
    `${ms(await timeFlow(10_000, () => 0))}; ${ms(await timeFlow(99_999, () => 0))}`,
  );
  report(
    'A chain of 1,000 jobs; of 10,000',
    `${ms(await timeFlow(1000, (i) => i - 1))}; ${ms(await timeFlow(10_000, (i) => i - 1))}`,
  );
}

export function logs(_, report) {
  return withCluster(async (cluster) => {
    await cluster.startExecutor('one');
    const command =
      "yes 'a line of output that is about as long as they usually are' | head -c 50000000";
    const job = await cluster.createJob('chatty', { task: { command } });
    const took = await millisecondsOf(async () => {
      const { id } = await cluster.api.post(`/jobs/${job.id}/trigger`, {});
      const log = await cluster.api.get(`/runs/${id}/log?follow=true`);
      if (log.length !== 50_000_000) throw new Error(`the log has ${log.length} bytes`);
    });
    report('A 50 MB log, from the task to a follower', seconds(took));
  });
}
