import assert from 'node:assert/strict';
import { test } from 'node:test';
import { CheckedApi } from '../support/openapi.js';
import { PostgresCluster } from '../support/postgres.js';

test('credentials and the audit log are shared by several schedulers', async (t) => {
  const cluster = await PostgresCluster.start(t, 2);
  const [leader, follower] = [await cluster.leader(), await cluster.follower()];
  const api = await CheckedApi.connect(follower.url);
  const password = 'correct horse battery';
  await api.post('/users', { name: 'kim', password, roles: {} });
  await api.put('/users/kim', { roles: { main: 'administrator' } });
  const kim = await api.signIn({ username: 'kim', password });

  // The follower has never seen these tokens, and must still take their large bodies.
  const job = { name: 'big', group: 'main', task: { handler: 'noop' }, params: 'x'.repeat(50_000) };
  const revoked = await api.withRoles('revoked', { main: 'operator' });
  const { id } = await revoked.post('/jobs', job);
  const kept = await api.withRoles('kept', { main: 'operator' });
  await kept.put(`/jobs/${id}`, { ...job, owner: 'kim' });
  await Promise.all(Array.from({ length: 20 }, () => kept.post(`/jobs/${id}/trigger`)));
  await api.delete('/tokens/revoked');

  await api.put('/groups/main', { name: 'main', max_waiting: 20 });
  const full = await kept.call('POST', `/jobs/${id}/trigger`);
  const misdirected = await kept.call('GET', '/jobs', undefined, { 'rota-forwarded': 'x' });
  assert.deepEqual(
    [full, misdirected].map(({ status, headers }) => `${status} ${headers.get('retry-after')}`),
    ['429 1', '503 1'],
  );

  const metrics = await (await fetch(`${follower.url}/metrics`)).text();
  assert.match(metrics, /^rota_leader 0$/m);
  assert.doesNotMatch(metrics, /rota_runs_total/);

  await leader.stop();
  await cluster.leader(leader);
  await revoked.refused(401, 'GET', '/jobs');
  assert.equal((await kept.get('/overview')).pending, 20);
  assert.equal((await kim.list(`/audit?job=${id}&actor=token:kept&action=job.trigger`)).length, 20);
  assert.equal((await api.get('/cluster')).leader.url, follower.url);
  await kim.put('/session/password', { current_password: password, password: 'a new password' });
  await kim.delete('/session');
});
