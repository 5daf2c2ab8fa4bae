// Schedulers that follow pass calls to the leader, so that a client need not know which is which.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { request } from 'node:http';
import { test } from 'node:test';
import { adminToken, until } from '../support/cluster.js';
import { PostgresCluster } from '../support/postgres.js';

const authorization = `Bearer ${adminToken}`;

/** Pauses a job from another loopback address, and returns the address in its audit entry. */
async function auditedAddress(cluster, scheduler, name, headers = {}) {
  const job = await cluster.createJob(name);
  const call = request(`${scheduler.url}/api/v1/jobs/${job.id}/pause`, {
    method: 'POST',
    localAddress: '127.0.0.7',
    headers: { authorization, connection: 'close', ...headers },
  });
  const [response] = await once(call.end(), 'response');
  assert.equal(response.resume().statusCode, 200);
  return (await cluster.api.get('/audit?limit=1')).items[0].address;
}

test('two schedulers on one database', async (t) => {
  const cluster = await PostgresCluster.start(t, 2);
  const leader = await cluster.leader();
  const follower = await cluster.follower();
  const { api } = follower;
  await cluster.startExecutor('e1', { url: follower.url });

  await t.test('a follower serves executors, refusals and a followed log', async () => {
    assert.equal((await api.get('/cluster')).leader.url, leader.url);
    assert.equal((await api.call('POST', '/jobs', { name: 7 })).status, 400);
    const gate = cluster.path('gate');
    const command = `echo one; until [ -e ${gate} ]; do sleep 0.05; done; echo two`;
    const job = await cluster.createJob('streamed', { task: { command } });
    const run = await api.post(`/jobs/${job.id}/trigger`);
    const log = await fetch(`${follower.url}/api/v1/runs/${run.id}/log?follow=true`, {
      headers: { authorization },
    });
    let text = '';
    for await (const piece of log.body) {
      text += Buffer.from(piece);
      writeFileSync(gate, '');
    }
    assert.equal(text, 'one\ntwo\n');
  });

  await t.test("the client's address is kept, and cannot be claimed", async () => {
    assert.equal(await auditedAddress(cluster, follower, 'passed-on'), '127.0.0.7');
    const forged = { 'rota-forwarded': `${'0'.repeat(64)} http 192.0.2.1` };
    assert.equal(await auditedAddress(cluster, leader, 'claimed', forged), '127.0.0.7');
    assert.equal((await api.call('GET', '/jobs', undefined, forged)).status, 503);
  });

  await t.test('a commit whose answer is lost takes effect once', async () => {
    const job = await cluster.createJob('once');
    const lost = leader.link.loseCommitAnswer();
    const run = await api.post(`/jobs/${job.id}/trigger`);
    await lost;
    await api.runIn(run.id, 'succeeded');
    assert.equal((await api.list(`/runs?job=${job.id}`)).length, 1);
  });

  await t.test('a client does not notice the leader stopping', async () => {
    const job = await cluster.createJob('steady', { overlap: 'allow' });
    const answered = [];
    const client = async () => {
      while (leader.running || answered.length < 40) {
        answered.push((await api.post(`/jobs/${job.id}/trigger`)).id);
      }
      answered.push((await api.post(`/jobs/${job.id}/trigger`)).id);
    };
    const stop = until('calls flow', () => answered.length > 10).then(() => leader.stop());
    await Promise.all([client(), client(), client(), stop]);
    assert.equal((await api.list(`/runs?job=${job.id}`)).length, answered.length);
  });

  await t.test('without the database it says so, and then recovers', async () => {
    follower.link.refuse();
    const ready = async () => (await fetch(`${follower.url}/readyz`, { method: 'HEAD' })).ok;
    await until('it is not ready', async () => !(await ready()));
    const refused = await api.call('POST', '/groups', { name: 'refused' });
    assert.equal(refused.status, 503);
    assert.match(refused.body.detail, /PostgreSQL/);
    assert.match(follower.output, /PostgreSQL/);
    assert.doesNotMatch(follower.output, /database-password/);
    follower.link.cut();
    await follower.ready();
    await api.post('/groups', { name: 'refused' });
  });
});
