// What the tests of rota-executor share.
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { Agent, createServer, request as httpRequest } from 'node:http';
import { createServer as createHttpsServer } from 'node:https';
import { text } from 'node:stream/consumers';
import { bin, closeServer, groupToken, Process, until } from './cluster.js';

/** Whether the process exists, other than as a zombie. */
export function isAlive(pid) {
  try {
    return !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, 'utf8'));
  } catch {
    return false;
  }
}

export const readLines = (path) =>
  existsSync(path) ? readFileSync(path, 'utf8').split('\n').slice(0, -1) : [];

export const linesIn = (path, count = 1) =>
  until(`${path} has ${count} lines`, () => readLines(path).length >= count && readLines(path));

/** Shell text that waits until the test has created this file, or removed its folder. */
export const waitFor = (path) =>
  `until [ -e ${path} ] || [ ! -d "$(dirname ${path})" ]; do sleep 0.05; done`;

let jobs = 0;

/** Creates a job and triggers it. Returns the run's id. */
export async function trigger(cluster, task, fields = {}) {
  const job = await cluster.createJob(`job-${++jobs}`, { task, ...fields });
  return (await cluster.api.post(`/jobs/${job.id}/trigger`, {})).id;
}

/** The run once it has finished, with its `log`. */
export async function finished(cluster, id) {
  const run = await cluster.api.runIn(id);
  return { ...run, log: await cluster.api.get(`/runs/${id}/log`) };
}

export const perform = async (cluster, task, fields) =>
  finished(cluster, await trigger(cluster, task, fields));

/** The process id of the keeper that a job with these fields runs under. */
export const keeperOf = async (cluster, fields) =>
  Number((await perform(cluster, { command: 'echo $PPID' }, fields)).log);

/** Starts an executor of the group "main", without waiting for it. */
export function launchExecutor(cluster, url, { id = 'a', data = id, args = [], env = {} } = {}) {
  const flags = ['--scheduler', url, '--group', 'main', '--id', id, '--data', cluster.path(data)];
  return cluster.own(
    new Process(bin('rota-executor'), [...flags, ...args], {
      ROTA_TOKEN: groupToken('main'),
      ...env,
    }),
  );
}

/** Serves on loopback until the test ends, and returns the URL. `handle` also gets the body. */
export async function serve(test, handle, server = createServer()) {
  server.on('request', (request, response) =>
    text(request).then(
      (body) => handle(request, response, body),
      () => response.destroy(),
    ),
  );
  await once(server.listen(0, '127.0.0.1'), 'listening');
  test.after(() => closeServer(server));
  return `${server.key ? 'https' : 'http'}://127.0.0.1:${server.address().port}`;
}

/** A server for serve(), and the file of the certificate that it signed itself. */
export function privateHttpsServer(cluster) {
  const [key, cert] = [cluster.path('key.pem'), cluster.path('cert.pem')];
  const request =
    'req -x509 -newkey ed25519 -nodes -subj /CN=a -addext subjectAltName=IP:127.0.0.1';
  execFileSync('openssl', [...request.split(' '), '-keyout', key, '-out', cert], { stdio: 'pipe' });
  return { server: createHttpsServer({ key: readFileSync(key), cert: readFileSync(cert) }), cert };
}

/** A scheduler that gives only the orders that a test dictates. */
export class ScriptedScheduler {
  heartbeats = [];
  results = [];
  logs = [];
  outputs = [];
  orders = [];
  base = { installation: 'one', epoch: 5 };
  /** The status with which to answer a report of this many bytes. */
  reportStatus = () => 200;

  async start(test, server) {
    this.url = await serve(
      test,
      (request, response, body) => {
        if (request.url.endsWith('/report')) return this.#takeReport(response, body);
        this.heartbeats.push(JSON.parse(body));
        const orders = { ...this.base, ...this.orders.shift() };
        setTimeout(() => response.end(JSON.stringify(orders)), 20);
      },
      server,
    );
    return this;
  }

  #takeReport(response, body) {
    const status = this.reportStatus(body.length);
    const report = status === 200 ? JSON.parse(body) : {};
    const { installation, results = [], logs = [], outputs = [] } = report;
    this.results.push(...results.map((result) => ({ ...result, installation })));
    this.logs.push(...logs);
    this.outputs.push(...outputs);
    response.writeHead(status).end('{}');
  }

  /** Resolves to a heartbeat that was sent after these orders had been read. */
  async order(orders) {
    this.orders.push(orders);
    await until('the orders are taken', () => this.orders.length === 0);
    const next = this.heartbeats.length;
    return until('the next heartbeat', () => this.heartbeats[next]);
  }

  resultOf(run) {
    return until(`run ${run} has a result`, () => this.results.find((each) => each.run === run));
  }
}

/** The scheduler may close a connection, as when too many answers wait to be read. */
function unlessCutOff(error) {
  if (!['ECONNRESET', 'EPIPE'].includes(error.code)) throw error;
}

/** An output as the pieces that a report takes, each of whole characters. */
function* piecesOf(run, output) {
  const bytes = Buffer.from(output);
  for (let offset = 0, end; offset < bytes.length; offset = end) {
    for (end = offset + 512 * 1024; (bytes[end] & 0xc0) === 0x80; ) end--;
    yield { run, offset, text: bytes.toString('utf8', offset, end) };
  }
}

/**
 * An executor inside this process, written from docs/executor-protocol.md. `perform` gets each
 * start and gives its result, or nothing to leave the run going until it is stopped.
 */
export class StandIn {
  holding = new Set();
  #seen = { beat: 0, epoch: 0, sequence: 0 };
  #results = [];
  #agent = new Agent({ keepAlive: true });
  #profile;
  #reporting = false;

  constructor(url, { id = 'a', group = 'main', profile = {}, perform = () => ({}) } = {}) {
    Object.assign(this, { url, id, group, perform });
    const abilities = ['env', 'secrets', 'workdir', 'user', 'for_each'];
    this.#profile = JSON.stringify({ handlers: ['*'], tasks: ['script'], abilities, ...profile });
  }

  /** Resolves once it is online. `onError` hears of any later failure before hangUp(). */
  async connect(onError) {
    const agent = (this.#agent = new Agent({ keepAlive: true }));
    this.fail = (error) => agent === this.#agent && onError(error);
    await this.beat();
    const beatOn = async () => {
      while (agent === this.#agent) await this.beat().catch(unlessCutOff);
    };
    beatOn().catch(this.fail);
    return this;
  }

  hangUp() {
    this.#agent.destroy();
    this.#agent = undefined;
  }

  async beat(presence = 'ready') {
    this.#seen.beat++;
    const fields = { ...this.#seen, incarnation: this.id, presence, holding: [...this.holding] };
    const orders = await this.#post('heartbeat', fields, ',"profile":', this.#profile);
    Object.assign(this.#seen, { installation: orders.installation, epoch: orders.epoch });
    for (const start of orders.starts ?? []) {
      if (start.sequence <= this.#seen.sequence) continue;
      this.#seen.sequence = start.sequence;
      this.holding.add(start.run);
      const result = this.perform(start);
      if (result) this.finish(start.run, result);
    }
    for (const { run } of orders.stops ?? []) {
      if (this.holding.has(run)) this.finish(run, { outcome: 'cancelled' });
    }
  }

  /** `json` is the text as a JSON string, so that a large one is encoded only once. */
  log(run, offset, json) {
    return this.#post(
      'report',
      {},
      `,"logs":[{"run":${run},"offset":${offset},"text":`,
      json,
      '}]',
    );
  }

  finish(run, result = {}) {
    if (Buffer.byteLength(result.output ?? '') > 4096) {
      this.#finishInPieces(run, result).catch(this.fail);
      return;
    }
    this.#results.push({ run, outcome: 'succeeded', ...result });
    if (this.#reporting) return;
    this.#reporting = true;
    setImmediate(() => this.#report().catch(this.fail));
  }

  async #finishInPieces(run, { output, ...result }) {
    for (const piece of piecesOf(run, output)) await this.#deliver({ outputs: [piece] });
    this.finish(run, { ...result, output_size: Buffer.byteLength(output) });
  }

  #deliver(report) {
    return until('a report is answered', () => this.#post('report', report).catch(unlessCutOff));
  }

  async #report() {
    while (this.#results.length > 0) {
      // As many as fit in a body, with an output of 4,096 bytes each.
      const results = this.#results.splice(0, 3500);
      await this.#deliver({ results });
      for (const { run } of results) this.holding.delete(run);
    }
    this.#reporting = false;
  }

  /** `more` is JSON text that goes after the last of `fields`. Repeats a call that is put off. */
  async #post(call, fields, ...more) {
    const head = JSON.stringify({ group: this.group, id: this.id, ...fields }).slice(0, -1);
    const parts = [head, ...more, '}'];
    const headers = {
      authorization: `Bearer ${groupToken(this.group)}`,
      'content-length': parts.reduce((bytes, part) => bytes + Buffer.byteLength(part), 0),
    };
    const options = { method: 'POST', agent: this.#agent, headers };
    return until(`the scheduler takes a ${call}`, async () => {
      if (!this.#agent) throw new Error('it has hung up');
      const request = httpRequest(`${this.url}/api/v1/executor/${call}`, options);
      for (const part of parts) request.write(part);
      const [response] = await once(request.end(), 'response');
      // From here on the response reports a broken connection.
      request.on('error', () => {});
      const body = await text(response);
      if (response.statusCode === 200) return JSON.parse(body);
      if ([429, 503].includes(response.statusCode)) return false;
      throw new Error(`${call}: ${response.statusCode} ${body}`);
    });
  }
}
