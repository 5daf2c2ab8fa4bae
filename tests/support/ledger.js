// Jobs whose tasks write down that they ran, and a judge that holds the scheduler's history against
// what they wrote.
//
//   const ledger = new Ledger(cluster);
//   await ledger.addJobs(cluster.api, 12);
//   ... crash things, and bring them back ...
//   const totals = await ledger.judge(cluster.api);
import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { until } from './cluster.js';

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

/** What the history says of each run must be what its task wrote. */
function* executionFaults(runs, entries) {
  const written = new Map(runs.map((run) => [run.id, []]));
  for (const entry of entries) {
    if (written.has(entry.run)) written.get(entry.run).push(entry);
    else yield `run ${entry.run} ran, but is not on record`;
  }
  const allowed = { succeeded: ['start end'], skipped: [''], lost: ['', 'start', 'start end'] };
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
    ...executionFaults(runs, entries),
    ...(job.overlap === 'allow' ? [] : overlapFaults(entries)),
  ].map((fault) => `${job.name}: ${fault}`);
}

export class Ledger {
  jobs = [];

  constructor(cluster) {
    this.file = cluster.path('ledger');
    writeFileSync(this.file, '');
  }

  /** The job fields for a task that writes to the ledger before and after `work`. */
  task(work = ':') {
    const write = (step) =>
      `echo ${step} $ROTA_JOB_ID $ROTA_SCHEDULED_AT $ROTA_RUN_ID >> "$LEDGER"`;
    return {
      task: { command: `${write('start')}; ${work}; ${write('end')}` },
      env: { LEDGER: this.file },
    };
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

  /** `{step, job, due, run}` in the order written, for one job or for all. */
  entries(jobId) {
    const lines = readFileSync(this.file, 'utf8').split('\n').slice(0, -1);
    return lines
      .map((line) => line.split(' '))
      .map(([step, job, due, run]) => ({ step, job: +job, due: Date.parse(due), run: +run }))
      .filter((entry) => jobId === undefined || entry.job === jobId);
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
