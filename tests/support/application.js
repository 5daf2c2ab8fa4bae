// Programs that ask for work as a careful application would, and remember what they were answered.
import assert from 'node:assert/strict';
import { randomInt, randomUUID } from 'node:crypto';
import { setTimeout as delay } from 'node:timers/promises';
import { until } from './cluster.js';

/** Adds, moves and cancels the fires of one job. Orders are `{key, params, due, priority}`. */
export class Application {
  /** For Ledger.judgeRequests: `{params, due, cancelled}` by run id. */
  requests = new Map();
  #latestIds = new Map();
  #calls = 0;

  /** It takes turns among `apis`. */
  constructor(job, ...apis) {
    Object.assign(this, { job, apis });
  }

  /** Repeats a call until a scheduler answers it. */
  async #insist(path, triggers) {
    const headers = { 'idempotency-key': randomUUID() };
    let tries = 0;
    const attempt = async () => {
      tries++;
      const api = this.apis[this.#calls++ % this.apis.length];
      const response = await api.call('POST', path, { triggers }, headers).catch(() => undefined);
      return response?.status !== 503 && response;
    };
    const { status, body } = await until(`${path} is answered`, attempt, 90_000);
    assert.ok(status < 300, `${path}: ${status} ${JSON.stringify(body)}`);
    assert.equal(body.items.length, triggers.length);
    return { items: body.items, repeated: tries > 1 };
  }

  /** Resolves to the answer's items. An order without `due` is due at once. */
  async trigger(orders) {
    const now = Date.now();
    const { items } = await this.#insist(
      '/triggers',
      orders.map(({ due, ...rest }) => ({ job: this.job.id, at: due && new Date(due), ...rest })),
    );
    orders.forEach(({ key, params, due = now }, i) => {
      const { id, replaced } = items[i];
      if (replaced) assert.equal(id, this.#latestIds.get(key), `${key} replaced another run`);
      else assert.ok(!this.requests.has(id), `run ${id} was given out twice`);
      this.requests.set(id, { params, due });
      this.#latestIds.set(key, id);
    });
    return items;
  }

  /**
   * Resolves to whether each was cancelled. A repeated call finds nothing left of what its first
   * try cancelled, so then the run itself is asked.
   */
  async cancel(keys) {
    const triggers = keys.map((key) => ({ job: this.job.id, key }));
    const { items, repeated } = await this.#insist('/triggers/cancel', triggers);
    const outcomes = [];
    for (const [i, key] of keys.entries()) {
      const id = this.#latestIds.get(key);
      outcomes.push(items[i].cancelled || (repeated && (await this.#stateOf(id)) === 'cancelled'));
      if (outcomes[i]) this.requests.get(id).cancelled = true;
    }
    return outcomes;
  }

  async #stateOf(id) {
    const ask = () => this.apis[this.#calls++ % this.apis.length].get(`/runs/${id}`);
    return (await until(`run ${id} is shown`, () => ask().catch(() => undefined), 90_000)).state;
  }
}

/** `count` orders with their own keys and parameters, and what `fields(index)` adds. */
export const orders = (prefix, count, fields = () => ({})) =>
  Array.from({ length: count }, (_, i) => ({
    key: `${prefix}-${i}`,
    params: `${prefix}-${i}`,
    ...fields(i),
  }));

export const keysOf = (some) => some.map((order) => order.key);

export const dayMs = 86_400_000;

/** Backfills the time from `ms` ago until now, and resolves to the runs. */
export async function backfill(api, job, ms) {
  const now = Date.now();
  const range = { from: new Date(now - ms + 1), to: new Date(now) };
  return (await api.post(`/jobs/${job.id}/backfill`, range)).items;
}

/** Keeps adding, moving and cancelling the fires of three jobs, whatever befalls the schedulers. */
export class Requester {
  #stopped = false;

  static async start(test, ledger, apis) {
    await apis[0].post('/pools', { name: 'requests', slots: 2 });
    const policies = [{}, { concurrency: 3 }, { overlap: 'allow', pools: ['requests'] }];
    const requester = Object.assign(new Requester(), { ledger, applications: [] });
    for (const [i, fields] of policies.entries()) {
      const job = await ledger.cluster.createJob(`requested-${i}`, {
        ...ledger.requestedTask(),
        route: 'round_robin',
        ...fields,
      });
      requester.applications.push(new Application(job, ...apis));
    }
    test.after(() => (requester.#stopped = true));
    requester.asking = Promise.all(requester.applications.map((each) => requester.#ask(each)));
    requester.asking.catch(() => {}); // It is awaited by judge().
    return requester;
  }

  async #ask(application) {
    const soon = () => ({ due: Date.now() + randomInt(600) });
    for (let round = 0; !this.#stopped; round++) {
      const [kept, moved, cancelled] = orders(`round-${round}`, 3, soon);
      await application.trigger([{ params: `at-once-${round}` }, kept, moved, cancelled]);
      await delay(randomInt(400));
      await application.trigger([{ ...moved, ...soon(), params: `${moved.params}-moved` }]);
      await application.cancel([cancelled.key]);
      await delay(400);
    }
  }

  /** Stops asking, and has the ledger judge. Returns how many were accepted, and how many lost. */
  async judge(api) {
    this.#stopped = true;
    await this.asking;
    const totals = { accepted: 0, lost: 0 };
    for (const { job, requests } of this.applications) {
      totals.accepted += requests.size;
      totals.lost += (await this.ledger.judgeRequests(api, job, requests)).length;
    }
    return totals;
  }
}
