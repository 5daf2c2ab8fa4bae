// The same work on BullMQ: job schedulers and one worker, on a Redis that syncs every write.
import { setTimeout as delay } from 'node:timers/promises';

import { Queue, Worker } from 'bullmq';

import { Cluster, freePort, Process, until } from '../support/cluster.js';
import { percentile, residentMb } from './measure.js';

/**
 * Fires `jobs` jobs at one instant every `period` seconds, and measures `seconds` seconds after a
 * warm-up. BullMQ drops the due times that it has no time for, so the rate is that at saturation.
 */
export async function bullmqLoad({ jobs, seconds, period = 1 }) {
  const cluster = new Cluster();
  const connection = { host: '127.0.0.1', port: await freePort() };
  const settings = ['--bind', connection.host, '--port', connection.port, '--dir', cluster.folder];
  const durable = ['--save', '', '--appendonly', 'yes', '--appendfsync', 'always'];
  const redis = cluster.own(new Process('redis-server', [...settings, ...durable]));
  await until('Redis is ready', () => redis.output.includes('Ready to accept'));
  const queue = new Queue('bench', { connection });
  let worker;
  try {
    const repeat = {
      every: period * 1000,
      offset: 0,
      startDate: Math.ceil((Date.now() + 1000 + jobs / 4) / 1000) * 1000,
    };
    const template = { opts: { removeOnComplete: true } };
    for (let first = 0; first < jobs; first += 500) {
      const names = Array.from(
        { length: Math.min(500, jobs - first) },
        (_, i) => `job-${first + i}`,
      );
      await Promise.all(names.map((name) => queue.upsertJobScheduler(name, repeat, template)));
    }
    const from = Math.max(Date.now(), repeat.startDate) + Math.max(period, 2) * 1000 - 100;
    const to = from + seconds * 1000;
    const lateness = [];
    const record = async (job) => {
      const now = Date.now();
      // A scheduled job's id ends with its due time.
      if (now >= from && now < to) lateness.push(now - Number(job.id.split(':').at(-1)));
    };
    worker = new Worker('bench', record, { connection, concurrency: 200 });
    await delay(to - Date.now());
    return {
      rate: lateness.length / seconds,
      p99: percentile(lateness, 0.99),
      memoryMb: process.memoryUsage.rss() / 2 ** 20 + residentMb(redis),
    };
  } finally {
    await worker?.close();
    await queue.close();
    await cluster.close();
  }
}
