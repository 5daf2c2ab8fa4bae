// Real schedulers and executors for the end-to-end tests, on loopback, in temporary folders.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';

export const root = fileURLToPath(new URL('../..', import.meta.url));
const patienceMs = Number(process.env.ROTA_TEST_PATIENCE_SECONDS ?? 30) * 1000;
export const bin = (name) => resolve(process.env.ROTA_TEST_BIN ?? join(root, 'build/bin'), name);
export const adminToken = 'admin-token-of-the-tests';

/** The environment without the developer's own ROTA_ settings. */
export const cleanEnv = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !name.startsWith('ROTA_')),
);

/** Polls until `probe` returns something truthy, and returns that. */
export async function until(what, probe, timeoutMs = patienceMs) {
  const deadline = Date.now() + timeoutMs;
  for (let pause = 5; ; pause = Math.min(pause * 2, 100)) {
    const value = await probe();
    if (value) return value;
    if (Date.now() > deadline) throw new Error(`gave up waiting until ${what}`);
    await delay(pause);
  }
}

/**
 * A port that stays free while its server restarts. It lies below the range that the kernel
 * hands to outgoing connections.
 */
export async function freePort() {
  for (;;) {
    const port = 10_000 + Math.floor(Math.random() * 22_000);
    const server = createServer().listen(port, '127.0.0.1');
    try {
      await once(server, 'listening');
    } catch {
      continue;
    }
    await new Promise((closed) => server.close(closed));
    return port;
  }
}

/** Closes an HTTP or HTTPS server, and the connections that would keep it open. */
export function closeServer(server) {
  server.close();
  server.closeAllConnections();
}

/** A program that can be stopped and started again with the same arguments. */
export class Process {
  output = '';

  constructor(file, args, env = {}, options = {}) {
    Object.assign(this, { file, args, env, options });
  }

  start() {
    this.child = spawn(this.file, this.args, {
      env: { ...cleanEnv, ...this.env },
      stdio: ['ignore', 'pipe', 'pipe'],
      ...this.options,
    });
    for (const stream of [this.child.stdout, this.child.stderr]) {
      stream.setEncoding('utf8').on('data', (text) => (this.output += text));
    }
    this.exited = once(this.child, 'exit').then(([code, signal]) => code ?? signal);
    return this;
  }

  get running() {
    return this.child.exitCode === null && this.child.signalCode === null;
  }

  signal(name) {
    this.child.kill(name);
  }

  /** Resolves to the exit code, or the name of the signal that ended it. */
  stop(signal = 'SIGTERM') {
    this.signal(signal);
    return this.exited;
  }

  kill() {
    return this.stop('SIGKILL');
  }
}

/** Calls the REST API. `call` returns any response; the others insist on success. */
export class Api {
  constructor(url, token = adminToken) {
    Object.assign(this, { url, token });
  }

  async call(method, path, body, headers = {}) {
    const response = await fetch(`${this.url}/api/v1${path}`, {
      method,
      headers: {
        ...(this.token && { authorization: `Bearer ${this.token}` }),
        ...(body !== undefined && { 'content-type': 'application/json' }),
        ...headers,
      },
      body: typeof body === 'string' ? body : JSON.stringify(body),
    });
    const text = await response.text();
    const isJson = text && response.headers.get('content-type')?.includes('json');
    return {
      status: response.status,
      headers: response.headers,
      body: isJson ? JSON.parse(text) : text,
    };
  }

  async expectOk(method, path, body, headers) {
    const response = await this.call(method, path, body, headers);
    if (response.status < 300) return response.body;
    throw new Error(`${method} ${path}: ${response.status} ${JSON.stringify(response.body)}`);
  }

  get = (path) => this.expectOk('GET', path);
  post = (path, body, headers) => this.expectOk('POST', path, body, headers);
  put = (path, body, headers) => this.expectOk('PUT', path, body, headers);
  delete = (path) => this.expectOk('DELETE', path);

  /** Every item of a list, across its pages. */
  async list(path) {
    const items = [];
    for await (const item of this.each(path)) items.push(item);
    return items;
  }

  /** Like list(), a page at a time. */
  async *each(path) {
    const first = `${path}${path.includes('?') ? '&' : '?'}limit=1000`;
    for (let page = await this.get(first); ; ) {
      yield* page.items;
      if (!page.next_cursor) return;
      page = await this.get(`${first}&cursor=${encodeURIComponent(page.next_cursor)}`);
    }
  }

  /** Waits for a run to reach one of these states, or else any finished one. */
  runIn(id, ...states) {
    return until(`run ${id} is ${states.join(' or ') || 'finished'}`, async () => {
      const run = await this.get(`/runs/${id}`);
      const unfinished = run.state === 'pending' || run.state === 'running';
      return (states.length > 0 ? states.includes(run.state) : !unfinished) && run;
    });
  }
}

export class Scheduler extends Process {
  async ready() {
    await until('the scheduler is ready', async () => {
      if (!this.running) throw new Error(`the scheduler ended:\n${this.output}`);
      const response = await fetch(`${this.url}/readyz`).catch(() => undefined);
      await response?.arrayBuffer();
      return response?.ok;
    });
    return this;
  }

  async restart(signal = 'SIGKILL') {
    await this.stop(signal);
    return this.start().ready();
  }
}

/** Owns the processes and the folder of one test. Given the test's context, it cleans up after it. */
export class Cluster {
  folder = mkdtempSync(join(tmpdir(), 'rota-test-'));
  processes = [];

  constructor(test) {
    test?.after(() => this.close());
  }

  path(...parts) {
    return join(this.folder, ...parts);
  }

  /** Starts a process, which close() ends. */
  own(process) {
    this.processes.push(process);
    return process.start();
  }

  /** Starts a scheduler. The first becomes `this.scheduler`, and its client `this.api`. */
  async startScheduler({
    args = [],
    env = {},
    file = bin('rota'),
    data = this.path(`data-${this.processes.length}`),
  } = {}) {
    const listen = `127.0.0.1:${await freePort()}`;
    const scheduler = new Scheduler(file, ['serve', '--data', data, '--listen', listen, ...args], {
      ROTA_ADMIN_TOKEN: adminToken,
      ...env,
    });
    Object.assign(scheduler, { data, url: `http://${listen}`, api: new Api(`http://${listen}`) });
    this.scheduler ??= scheduler;
    this.api ??= scheduler.api;
    return this.own(scheduler).ready();
  }

  /** Creates a group whose token is groupToken(name). */
  createGroup(name = 'main', fields = {}) {
    return this.api.post('/groups', { name, token: groupToken(name), ...fields });
  }

  /** Starts an executor and waits until the scheduler has it online. */
  async startExecutor(
    id,
    {
      group = 'main',
      args = [],
      env = {},
      url = this.scheduler.url,
      file = bin('rota-executor'),
    } = {},
  ) {
    const data = this.path(`executor-${group}-${id}`);
    const flags = ['--scheduler', url, '--group', group, '--id', id, '--data', data, ...args];
    const executor = this.own(new Process(file, flags, { ROTA_TOKEN: groupToken(group), ...env }));
    await this.executorIn(id, 'online', group);
    return Object.assign(executor, { id, data });
  }

  executorIn(id, state, group = 'main') {
    return until(`executor ${id} is ${state}`, async () =>
      (await this.api.list(`/executors?group=${group}`)).find(
        (each) => each.id === id && each.state === state,
      ),
    );
  }

  /** Creates a job in the group "main" that does nothing, unless `fields` say otherwise. */
  createJob(name, fields = {}) {
    return this.api.post('/jobs', { name, group: 'main', task: { handler: 'noop' }, ...fields });
  }

  async close() {
    await Promise.all(this.processes.map((each) => each.kill()));
    rmSync(this.folder, { recursive: true, force: true, maxRetries: 5 });
    const report = this.processes.find((each) => /Sanitizer|runtime error:/.test(each.output));
    if (report) throw new Error(report.output);
  }
}

export const groupToken = (group) => `token-of-the-group-${group}`;

/** A scheduler with the group "main" and these executors. */
export async function startCluster(test, executorIds = [], schedulerOptions = {}) {
  const cluster = new Cluster(test);
  await cluster.startScheduler(schedulerOptions);
  await cluster.createGroup();
  cluster.executors = await Promise.all(executorIds.map((id) => cluster.startExecutor(id)));
  return cluster;
}
