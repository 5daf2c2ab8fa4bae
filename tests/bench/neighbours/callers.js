// Clients that ask for much and do not read it, go away, or say nothing.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { request } from 'node:http';
import { connect } from 'node:net';

import { range } from './stage.js';

/** A call on its own connection, which stays open until the case ends. */
function open(stage, { url, token }, method, path, body) {
  const headers = { authorization: `Bearer ${token}`, 'content-type': 'application/json' };
  const call = request(`${url}/api/v1${path}`, { method, headers, agent: false });
  stage.atEnd(() => call.destroy());
  return call.on('error', () => {}).end(body);
}

export const unread = {
  title: 'unread lists of # jobs of 1 MiB on nine connections',
  full: 300,
  quick: 20,
  async prepare(stage, size) {
    await stage.largestJobs(size);
    const viewer = await stage.viewer();
    const ask = async () => {
      const [response] = await once(open(stage, viewer, 'GET', '/jobs?limit=1000'), 'response');
      assert.equal(response.statusCode, 200);
    };
    return { work: () => Promise.all(range(9, ask)) };
  },
};

export const previews = {
  title: 'sixty abandoned ring previews of # keys',
  full: 1_000_000,
  quick: 10_000,
  async prepare(stage, size) {
    const viewer = await stage.viewer();
    const members = range(100, (i) => ({ name: `m${i}`, weight: 100 }));
    const body = Buffer.from(JSON.stringify({ members, keys: range(size) }));
    const work = async () => {
      const calls = range(60, () => open(stage, viewer, 'POST', '/rings/preview', body));
      const [first] = await Promise.race(calls.map((call) => once(call, 'response')));
      assert.equal(first.statusCode, 200);
      for (const call of calls) call.destroy();
      // This read takes its turn behind whatever is left of the previews.
      await viewer.get('/jobs');
    };
    return { work };
  },
};

/** More connections than the scheduler keeps, which is 20,000 or half of its open files. */
function tooManyConnections() {
  const files = Number(readFileSync('/proc/self/limits', 'utf8').match(/open files +(\d+)/)[1]);
  return Math.min(22_000, Math.floor(files * 0.6));
}

export const idle = {
  title: '# idle anonymous connections',
  full: tooManyConnections(),
  quick: 500,
  prepare(stage, size) {
    const { hostname, port } = new URL(stage.url);
    const openIdle = () => {
      const socket = connect(port, hostname).on('error', () => {});
      stage.atEnd(() => socket.destroy());
      return once(socket, 'connect');
    };
    const work = async () => {
      for (let opened = 0; opened < size; opened += 100) {
        await Promise.all(range(Math.min(100, size - opened), openIdle));
      }
      const [health] = await once(
        request(`${stage.url}/healthz`, { agent: false }).end(),
        'response',
      );
      assert.equal(health.resume().statusCode, 200);
    };
    return { work };
  },
};
