// XXL-JOB executors for the end-to-end tests: one of each dialect, with their known quirks.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { closeServer, groupToken, until } from './cluster.js';

const startFields = [
  'broadcastIndex',
  'broadcastTotal',
  'executorBlockStrategy',
  'executorHandler',
  'executorParams',
  'executorTimeout',
  'glueSource',
  'glueType',
  'glueUpdatetime',
  'jobId',
  'logDateTime',
  'logId',
];

const java = { startPath: 'run', payload: 'content', time: 'logDateTim', root: '/xxl-job-admin' };

export const dialects = {
  2.2: { ...java, nestedResult: true },
  2.5: java,
  3.4: { ...java, payload: 'data', root: '' },
  3.5: { startPath: 'trigger', payload: 'data', time: 'logDateTime', root: '', namesApp: true },
  go: { ...java, refusesWithArray: true, notFoundStatus: 404, trailingSlash: '' },
  pyxxl: { ...java, linesPerPage: 2, killsSilently: true, notFoundStatus: 404 },
};

/** Posts JSON to the admin, and returns the envelope. */
export async function callAdmin(url, body, headers) {
  const response = await fetch(url, {
    method: 'POST',
    headers: { 'content-type': 'application/json', ...headers },
    body: typeof body === 'string' ? body : JSON.stringify(body),
  });
  return response.json();
}

/**
 * Its handlers are `ok`, `fail` and `hold`, which runs until finish() or a kill. A script counts
 * as `ok`. Set `intercept` to take over a request by returning true.
 */
export class XxlJobExecutor {
  starts = [];
  kills = [];
  running = new Map();
  logs = new Map();
  intercept = () => false;

  constructor(cluster, { dialect = dialects[2.5], app = 'main', token = groupToken(app) } = {}) {
    Object.assign(this, { cluster, dialect, app, token });
    this.server = createServer((request, response) => this.serve(request, response));
    cluster.processes.push({ kill: () => this.crash(), output: '' });
  }

  async listen() {
    await once(this.server.listen(this.port ?? 0, '127.0.0.1'), 'listening');
    this.port = this.server.address().port;
    this.id = `http://127.0.0.1:${this.port}${this.dialect.trailingSlash ?? '/'}`;
    return this;
  }

  /** Stops listening and forgets its runs. */
  crash() {
    this.running.clear();
    closeServer(this.server);
  }

  post(path, body) {
    return callAdmin(`${this.cluster.scheduler.url}${this.dialect.root}/api/${path}`, body, {
      'xxl-job-access-token': this.token,
      ...(this.dialect.namesApp && { 'xxl-job-appname': this.app }),
    });
  }

  register(path = 'registry') {
    const body = { registryGroup: 'EXECUTOR', registryKey: this.app, registryValue: this.id };
    return this.post(path, body);
  }

  callBack(logId, code, msg) {
    const { time, nestedResult, namesApp } = this.dialect;
    const result = nestedResult
      ? { executeResult: { code, msg } }
      : { handleCode: code, handleMsg: msg };
    const items = [{ logId, [time]: Date.now(), ...result }];
    return this.post('callback', namesApp ? { callbackList: items } : items);
  }

  finish(jobId, code = 200, msg = 'done') {
    const { logId } = this.running.get(jobId);
    this.running.delete(jobId);
    return this.callBack(logId, code, msg).catch(() => undefined);
  }

  started(run) {
    return until(`run ${run.id} arrives`, () => this.starts.find((each) => each.logId === run.id));
  }

  async serve(request, response) {
    const body = JSON.parse(await text(request).catch(() => '{}'));
    const path = request.url.slice(1);
    const reply = (envelope) => response.end(JSON.stringify(envelope));
    if (this.intercept({ path, body, response, reply })) return;
    const { 'xxl-job-access-token': token, 'xxl-job-appname': app } = request.headers;
    if (token !== this.token || (this.dialect.namesApp && app !== this.app)) {
      return reply({ code: 500, msg: 'wrong token' });
    }
    if (path === this.dialect.startPath) return reply(this.start(body));
    if (path === 'beat') return reply({ code: 200 });
    if (path === 'idleBeat') return reply({ code: this.running.has(body.jobId) ? 500 : 200 });
    if (path === 'kill') return reply(this.kill(body));
    if (path === 'log') return reply(this.readLog(body));
    response.statusCode = this.dialect.notFoundStatus ?? 200;
    reply({ code: 500, msg: `uri-mapping(/${path}) not found` });
  }

  start(start) {
    const refuse = (msg) =>
      this.dialect.refusesWithArray
        ? [{ logId: start.logId, handleCode: 500, handleMsg: msg }]
        : { code: 500, msg };
    const handler = start.glueType === 'BEAN' ? start.executorHandler : 'ok';
    if (String(Object.keys(start).sort()) !== String(startFields)) return refuse('wrong fields');
    if (!['ok', 'fail', 'hold'].includes(handler)) return refuse(`no handler ${handler}`);
    if (this.running.has(start.jobId)) return refuse('a second start of one job');
    this.starts.push(start);
    this.running.set(start.jobId, start);
    this.logs.set(
      `${start.logDateTime}/${start.logId}`,
      (this.lines = ['one<br>two', '三', 'four']),
    );
    if (handler !== 'hold') this.finish(start.jobId, handler === 'ok' ? 200 : 500, handler);
    return { code: 200 };
  }

  kill({ jobId }) {
    this.kills.push(jobId);
    if (this.dialect.killsSilently) this.running.delete(jobId);
    if (this.running.has(jobId)) this.finish(jobId, 500, 'killed');
    return { code: 200 };
  }

  readLog({ logId, fromLineNum, [this.dialect.time]: time }) {
    const { linesPerPage = Infinity, payload } = this.dialect;
    const all = this.logs.get(`${time}/${logId}`);
    const lines = all?.slice(fromLineNum - 1, fromLineNum - 1 + linesPerPage) ?? [];
    const emptyEnd = this.dialect.linesPerPage ? fromLineNum : payload === 'data' ? 0 : all?.length;
    const page = {
      fromLineNum,
      toLineNum: lines.length > 0 ? fromLineNum + lines.length - 1 : (emptyEnd ?? 0),
      logContent: all ? lines.map((line) => `${line}\n`).join('') : 'no such file',
    };
    return { code: 200, [payload]: page };
  }
}

/** Starts and registers an executor, and waits until the scheduler has it online. */
export async function startXxlJobExecutor(cluster, options) {
  const executor = await new XxlJobExecutor(cluster, options).listen();
  await executor.register();
  await cluster.executorIn(executor.id, 'online', executor.app);
  return executor;
}
