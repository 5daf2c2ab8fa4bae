// Jobs whose tasks write down that they ran, and a judge that holds the scheduler's history against
// what they wrote.
//
//   const ledger = new Ledger(cluster);
//   await ledger.addJobs(cluster.api, 12);
//   ... crash things, and bring them back ...
//   const totals = await ledger.judge(cluster.api);
import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { setTimeout as delay } from 'node:timers/promises';
import { bin, until } from './cluster.js';

const routes = ['consistent_hash', 'round_robin', 'random', 'least_loaded'];
const policies = [
  { overlap: 'queue', misfire: 'run_once' },
  { overlap: 'allow', misfire: 'run_all' },
  { overlap: 'skip', misfire: 'skip', misfire_grace: '1s' },
];

/** The due times that a record stands for. */
function dueTimes(job, run) {
  const first = Date.parse(run.scheduled_at);
  return Array.from({ length: run.count }, (_, i) => first + i * job.everyMs);
}

/** Every due time from the first to the last on record must have exactly one record. */
function* coverageFaults(job, runs) {
  const records = new Map();
  for (const run of runs) {
    const times = dueTimes(job, run);
    if (times.at(-1) !== Date.parse(run.last_scheduled_at ?? run.scheduled_at)) {
      yield `run ${run.id} counts ${run.count} due times, but ends at ${run.last_scheduled_at}`;
    }
    for (const due of times) records.set(due, [...(records.get(due) ?? []), run.id]);
  }
  const last = [...records.keys()].reduce((a, b) => Math.max(a, b), job.firstDue);
  for (let due = job.firstDue; due <= last; due += job.everyMs) {
    const ids = records.get(due) ?? [];
    if (ids.length !== 1) yield `${new Date(due).toISOString()} has the records [${ids}]`;
    records.delete(due);
  }
  for (const [due, ids] of records) yield `run ${ids} is for ${due}, which was never due`;
}

/** What the history says of each run must be what its task wrote. Some may have ended `unrun`. */
function* executionFaults(runs, entries, unrun) {
  const written = new Map(runs.map((run) => [run.id, []]));
  for (const entry of entries) {
    if (written.has(entry.run)) written.get(entry.run).push(entry);
    else yield `run ${entry.run} ran, but is not on record`;
  }
  const allowed = { succeeded: ['start end'], [unrun]: [''], lost: ['', 'start', 'start end'] };
  for (const run of runs) {
    const own = written.get(run.id);
    const story = own.map((entry) => entry.step).join(' ');
    if (!allowed[run.state]?.includes(story)) {
      yield `run ${run.id} is ${run.state} (${run.message}), and its task wrote "${story}"`;
    }
    if (own.some((entry) => entry.due !== Date.parse(run.scheduled_at))) {
      yield `run ${run.id} ran for another due time than ${run.scheduled_at}`;
    }
  }
}

/** A task that ends after a later one has started was going at the same time. */
function* overlapFaults(entries) {
  let latest;
  for (const { step, run } of entries) {
    if (step === 'start') latest = run;
    else if (run !== latest) yield `run ${latest} started while run ${run} was going`;
  }
}

/** What is wrong with one job's history, given its entries in the order they were written. */
export function findFaults(job, runs, entries) {
  return [
    ...coverageFaults(job, runs),
    ...executionFaults(runs, entries, 'skipped'),
    ...(job.overlap === 'allow' ? [] : overlapFaults(entries)),
  ].map((fault) => `${job.name}: ${fault}`);
}

/** Each request must have one record, and have run as it was last asked to unless it was cancelled. */
function* requestFaults(requests, runs, entries) {
  const recorded = new Set(runs.map((run) => run.id));
  for (const id of requests.keys()) if (!recorded.has(id)) yield `request ${id} has no record`;
  for (const { id, state } of runs) {
    if (!requests.has(id)) yield `run ${id} was never accepted`;
    else if ((state === 'cancelled') !== Boolean(requests.get(id).cancelled)) {
      yield `run ${id} is ${state}, which is not what its cancel was answered`;
    }
  }
  for (const { step, run, params, at } of entries) {
    const request = requests.get(run);
    if (step !== 'start' || !request) continue;
    if (params !== request.params) yield `run ${run} got "${params}", not "${request.params}"`;
    if (!(at >= request.due)) yield `run ${run} started ${request.due - at} ms early`;
  }
}

/** Like findFaults, for a job that is only triggered. `requests` has `{params, due, cancelled}` by id. */
export function findRequestFaults(job, requests, runs, entries) {
  return [
    ...requestFaults(requests, runs, entries),
    ...executionFaults(runs, entries, 'cancelled'),
    ...(job.overlap === 'allow' || job.concurrency > 1 ? [] : overlapFaults(entries)),
  ].map((fault) => `${job.name}: ${fault}`);
}

/** The most tasks that were going at once. */
export function mostAtOnce(entries) {
  let [going, most] = [0, 0];
  for (const { step } of entries) most = Math.max(most, (going += step === 'start' ? 1 : -1));
  return most;
}

/** Waits until none of the job's runs is unfinished, for as long as some keep finishing. */
export async function untilDrained(api, job) {
  const finished = async () => JSON.stringify((await api.get(`/jobs/${job.id}`)).status.outcomes);
  const unfinished = `/runs?job=${job.id}&state=pending,running&limit=1`;
  while ((await api.get(unfinished)).items.length > 0) {
    const before = await finished();
    const hasAdvanced = async () =>
      (await finished()) !== before || (await api.get(unfinished)).items.length === 0;
    await until(`job ${job.name} advances`, hasAdvanced, 90_000);
    await delay(100);
  }
}

export class Ledger {
  jobs = [];

  constructor(cluster) {
    this.cluster = cluster;
    this.file = cluster.path('ledger');
    writeFileSync(this.file, '');
  }

  /** The job fields for a task that writes to the ledger before and after `work`. */
  task(work = ':', moreColumns = '') {
    const write = (step) =>
      `echo ${step} $ROTA_JOB_ID $ROTA_SCHEDULED_AT $ROTA_RUN_ID ${moreColumns} >> "$LEDGER"`;
    return {
      task: { command: `${write('start')}; ${work}; ${write('end')}` },
      env: { LEDGER: this.file },
    };
  }

  /** Like task(), with what it takes to judge a request. */
  requestedTask(work) {
    return this.task(work, '$(date +%s%3N) $ROTA_PARAMS');
  }

  /** Like requestedTask(), at no cost in processes, for the executors of startExecutor(). */
  handler({ ms = 0, gate } = {}) {
    return {
      task: { handler: ms > 0 || gate ? 'work' : 'note' },
      env: { LEDGER: this.file, WORK_MS: `${ms}`, ...(gate && { GATE: gate.file }) },
    };
  }

  startExecutor(id, options) {
    return this.cluster.startExecutor(id, { file: bin('ledger-executor'), ...options });
  }

  /** Creates a job that the judge will look at. It must not retry or broadcast. */
  async addJob(api, name, { everyMs = 200, work, ...fields } = {}) {
    const job = await api.post('/jobs', {
      name,
      group: 'main',
      schedule: { every: `${everyMs}ms` },
      ...this.task(work),
      ...fields,
    });
    this.jobs.push({ ...job, everyMs, firstDue: Date.parse(job.next_fire_at) });
    return job;
  }

  /** Creates jobs with a mix of routes, overlap and misfire policies, and lengths. */
  async addJobs(api, count, fields = {}) {
    for (let i = 0; i < count; i++) {
      await this.addJob(api, `ledger-${this.jobs.length}`, {
        route: routes[i % routes.length],
        ...policies[i % policies.length],
        work: i % 2 === 0 ? 'sleep 0.1' : ':',
        ...fields,
      });
    }
  }

  /** `{step, job, due, run, at, params}` in the order written, for one job or for all. */
  entries(jobId) {
    const lines = readFileSync(this.file, 'utf8').split('\n').slice(0, -1);
    return lines
      .map((line) => line.split(' '))
      .map(([step, job, due, run, at, params]) => ({
        step,
        job: +job,
        due: Date.parse(due),
        run: +run,
        at: +at,
        params,
      }))
      .filter((entry) => jobId === undefined || entry.job === jobId);
  }

  starts(jobId) {
    return this.entries(jobId).filter((entry) => entry.step === 'start');
  }

  /** Waits until at least this many tasks have started. */
  started(count, jobId) {
    return until(`${count} tasks have started`, () => this.starts(jobId).length >= count, 90_000);
  }

  /**
   * Waits for the job's backlog to be worked off, and asserts that it is what was requested.
   * Returns the runs that were lost.
   */
  async judgeRequests(api, job, requests) {
    await untilDrained(api, job);
    const runs = [];
    for await (const { id, state, message, scheduled_at, executor } of api.each(
      `/runs?job=${job.id}`,
    )) {
      runs.push({ id, state, message, scheduled_at, executor });
    }
    assert.notEqual(requests.size, 0);
    assert.deepEqual(findRequestFaults(job, requests, runs, this.entries(job.id)).slice(0, 10), []);
    return runs.filter((run) => run.state === 'lost');
  }

  /** Waits until every job has finished a run for a due time that is still to come. */
  advancing(timeoutMs = 90_000) {
    const now = Date.now();
    const isFresh = (entry) => entry.step === 'end' && entry.due > now;
    return until(
      'every job advances',
      () => {
        const fresh = new Set(
          this.entries()
            .filter(isFresh)
            .map((entry) => entry.job),
        );
        return this.jobs.every((job) => fresh.has(job.id));
      },
      timeoutMs,
    );
  }

  /**
   * Checks that every job still advances, pauses them, and asserts that their histories are whole
   * and true. Returns how many due times ended in each state.
   */
  async judge(api) {
    await this.advancing();
    await Promise.all(this.jobs.map((job) => api.post(`/jobs/${job.id}/pause`)));
    const isOurs = (run) => this.jobs.some((job) => job.id === run.job);
    await until(
      'every run has finished',
      async () => !(await api.list('/runs?state=pending,running')).some(isOurs),
      60_000,
    );
    const entries = this.entries();
    const totals = { succeeded: 0, skipped: 0, lost: 0 };
    const faults = [];
    for (const job of this.jobs) {
      const runs = await api.list(`/runs?job=${job.id}`);
      const own = entries.filter((entry) => entry.job === job.id);
      faults.push(...findFaults(job, runs, own).slice(0, 10));
      for (const run of runs) totals[run.state] += run.count;
    }
    assert.deepEqual(faults, []);
    return totals;
  }
}
