// Ways to get in the way of a cluster's own processes, and to watch what follows.
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import { Process, until } from './cluster.js';

/** A loopback TCP proxy in front of the cluster's scheduler, for an executor's `url`. */
export async function startProxy(test, scheduler) {
  const sockets = new Set();
  let state = 'open';
  const server = createServer((client) => {
    if (state === 'cut') return client.destroy();
    const upstream = connect(new URL(scheduler.url).port, '127.0.0.1');
    for (const [from, to] of [
      [client, upstream],
      [upstream, client],
    ]) {
      sockets.add(from);
      from.on('data', (bytes) => state === 'open' && to.write(bytes));
      from.on('error', () => {});
      from.on('close', () => sockets.delete(from) && state !== 'silent' && to.destroy());
    }
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const become = (next) => {
    state = next;
    if (next !== 'silent') for (const socket of sockets) socket.destroy();
  };
  test.after(() => {
    become('cut');
    server.close();
  });
  return {
    url: `http://127.0.0.1:${server.address().port}`,
    /** Closes every connection, and each new one. */
    cut: () => become('cut'),
    /** Drops every byte, and tells neither side. */
    silence: () => become('silent'),
    restore: () => become('open'),
  };
}

/** A point at which tasks wait, for at most a minute, until the test lets them go on. */
export function gate(cluster, name = 'gate') {
  const file = cluster.path(name);
  return {
    file,
    wait: `for i in $(seq 1200); do [ -e ${file} ] || [ ! -d ${cluster.folder} ] && break; sleep 0.05; done`,
    open: () => writeFileSync(file, ''),
  };
}

/** Runs a statement on a scheduler's SQLite file, and keeps the connection for some seconds. */
export async function runSql(cluster, statement, holdSeconds = 0) {
  const script = `import sqlite3, sys, time
db = sqlite3.connect(sys.argv[1], timeout=30, isolation_level=None)
db.execute(sys.argv[2])
print("done", flush=True)
time.sleep(float(sys.argv[3]))`;
  const file = join(cluster.scheduler.data, 'rota.db');
  const client = cluster.own(
    new Process('/usr/bin/python3', ['-c', script, file, statement, String(holdSeconds)]),
  );
  await until(`${statement} has run`, () => {
    if (client.output.includes('Error')) throw new Error(client.output);
    return client.output.includes('done');
  });
  return client;
}

/** Creates a job and triggers it. Returns the fire's first run. */
export async function fire(cluster, name, fields, trigger = {}) {
  const job = await cluster.createJob(name, fields);
  return cluster.api.post(`/jobs/${job.id}/trigger`, trigger);
}

/** A job's runs, oldest first, once at least `count` of them have finished and none has not. */
export function finishedRuns(api, jobId, count) {
  return until(`job ${jobId} has ${count} finished runs`, async () => {
    const runs = await api.list(`/runs?job=${jobId}`);
    return runs.length >= count && runs.every((run) => run.finished_at) && runs.reverse();
  });
}

/** Waits until the scheduler has fired a due time that is `ms` ahead, so it is past all before. */
export async function letTimePass(cluster, ms) {
  const at = new Date(Date.now() + ms).toISOString();
  const marker = await cluster.createJob(`marker ${at} ${Math.random()}`, { schedule: { at } });
  await finishedRuns(cluster.api, marker.id, 1);
}
