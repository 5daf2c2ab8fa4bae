// What the cases of `neighbours` are made of. The heavy work is in the group "main", whose jobs are
// the first to be made: job-0 has the id 1.
import assert from 'node:assert/strict';

import { Api, until } from '../../support/cluster.js';
import { StandIn } from '../../support/executors.js';
import { committedSuccesses } from '../load.js';
import { millisecondsOf, wholeSecondFrom } from '../measure.js';

export const longestWorkMs = 180_000;

export const range = (count, item = (i) => i) => Array.from({ length: count }, (_, i) => item(i));
export const ids = (count, first = 1) => range(count, (i) => first + i);
export const eventually = (what, probe) => until(what, probe, longestWorkMs);

export const largestParams = 'p'.repeat(64 << 10);

/** The body of an apply of `count` jobs from job-`first` on. */
export function applyBody(count, describe, { first = 0, ...rest } = {}) {
  const job = (i) => ({ name: `job-${i}`, group: 'main', task: { handler: 'count' } });
  const jobs = range(count, (i) => ({ ...job(first + i), ...describe(first + i) }));
  return JSON.stringify({ jobs, ...rest });
}

/** A whole second that leaves time for ten times the work of `trial`, and to start watching. */
export async function instantAfterTenTimes(trial) {
  const lead = 2500 + 17 * (await millisecondsOf(trial));
  return wholeSecondFrom(Date.now() + lead);
}

export class Stage {
  #cleanUps = [];
  /** Rejects when something goes wrong that the work is not waiting for. */
  failure = new Promise((_, reject) => (this.fail = reject));

  constructor(cluster) {
    Object.assign(this, { cluster, api: cluster.api, url: cluster.scheduler.url });
  }

  failIfSchedulerEnds() {
    const { scheduler } = this.cluster;
    scheduler.exited.then((how) =>
      this.fail(new Error(`the scheduler ended with ${how}\n${scheduler.output.slice(-1000)}`)),
    );
  }

  atEnd(cleanUp) {
    this.#cleanUps.push(cleanUp);
  }

  clear() {
    for (const cleanUp of this.#cleanUps) cleanUp();
  }

  /** A StandIn that is online. */
  executor(options) {
    const executor = new StandIn(this.url, options);
    this.atEnd(() => executor.hangUp());
    return executor.connect(this.fail);
  }

  async viewer() {
    const { token } = await this.api.post('/tokens', { name: 'viewer', roles: { main: 'viewer' } });
    return new Api(this.url, token);
  }

  /** Creates jobs with the largest script and parameters. */
  async largestJobs(count) {
    const fields = { task: { script: 'x'.repeat(1 << 20) }, params: largestParams };
    for (let first = 0; first < count; first += 20) {
      await this.api.post(
        '/jobs/apply',
        applyBody(Math.min(20, count - first), () => fields, { first }),
      );
    }
  }

  /** Triggers each of these jobs. */
  async trigger(jobs, fields = {}) {
    for (let first = 0; first < jobs.length; first += 10_000) {
      const triggers = jobs.slice(first, first + 10_000).map((job) => ({ job, ...fields }));
      await this.api.post('/triggers', { triggers });
    }
  }

  /** A bulk call, all of whose items must succeed. */
  async bulk(kind, action, ids) {
    const { items } = await this.api.post(`/${kind}/bulk`, { action, ids });
    assert.deepEqual(
      items.map(({ ok, error }) => error ?? ok),
      ids.map(() => true),
    );
  }

  /** Waits until exactly so many of the heavy group's runs have succeeded. */
  async successes(count) {
    const committed = () => committedSuccesses(this.cluster, 'main');
    await eventually(`${count} runs have succeeded`, async () => (await committed()) >= count);
    assert.equal(await committed(), count);
  }

  /** Waits for the newest flow to end, which must be in this state. */
  async flowEnds(expected) {
    const flow = await eventually('the flow has ended', async () => {
      const [newest] = (await this.api.get('/flows?limit=1')).items;
      return newest?.state !== 'running' && newest;
    });
    assert.equal(flow.state, expected);
  }
}
