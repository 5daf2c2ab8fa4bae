import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { bin, cleanEnv, Cluster, groupToken, Process, until } from '../support/cluster.js';
import { CheckedApi, startCheckedCluster } from '../support/openapi.js';

const password = 'correct horse battery';

test('users, sessions and tokens', async (t) => {
  const cluster = await startCheckedCluster(t, ['a']);
  const { api, scheduler } = cluster;
  const nobody = api.as(null);
  const job = await cluster.createJob('job');
  const trigger = `/jobs/${job.id}/trigger`;
  const addUser = async (name, roles = { main: 'operator' }) => {
    await api.post('/users', { name, password, roles });
    return api.signIn({ username: name, password });
  };

  await t.test('the cookie is guarded, and has no path that a proxy could break', async () => {
    const cookie = async (headers) =>
      (await nobody.call('POST', '/session', { token: api.token }, headers)).headers.get(
        'set-cookie',
      );
    assert.match(
      await cookie(),
      /^rota_session=\w{48}; Max-Age=604800; HttpOnly; SameSite=Strict$/,
    );
    assert.match(await cookie({ 'x-forwarded-proto': 'https' }), /; Secure$/);
    const form = { 'content-type': 'text/plain' };
    await nobody.refused(400, 'POST', '/session', { token: api.token }, form);
  });

  await t.test('a change through a session needs its own CSRF token', async () => {
    const kim = await addUser('kim');
    const other = await api.signIn({ token: api.token });
    for (const wrong of ['', other.headers['x-csrf-token']]) {
      await kim.refused(403, 'POST', trigger, undefined, { 'x-csrf-token': wrong });
    }
    assert.equal((await kim.post(trigger)).actor, 'kim');
    const reloaded = api.as(null, { cookie: `theme=dark; ${kim.headers.cookie}; x=y` });
    assert.equal((await reloaded.get('/session')).csrf_token, kim.headers['x-csrf-token']);

    await api.put('/users/kim', { roles: { main: 'viewer' } });
    await kim.refused(403, 'POST', trigger);
    await kim.delete('/session');
    await kim.refused(401, 'GET', '/session');
  });

  await t.test("a new password ends the user's other sessions", async () => {
    const here = await addUser('lee');
    const there = await api.signIn({ username: 'lee', password });
    const change = { current_password: password, password: 'another password' };
    await here.refused(400, 'PUT', '/session/password', { ...change, current_password: 'wrong' });
    await here.put('/session/password', change);
    await there.refused(401, 'GET', '/jobs');
    await nobody.refused(401, 'POST', '/session', { username: 'lee', password });
    await here.get('/jobs');

    await api.delete('/users/lee');
    await here.refused(401, 'GET', '/jobs');
  });

  await t.test('administrators cannot lock themselves out', async () => {
    const root = await addUser('root', { '*': 'administrator' });
    await root.refused(409, 'DELETE', '/users/root');
    await root.refused(409, 'PUT', '/users/root', { roles: { '*': 'viewer' } });
    await root.refused(409, 'POST', '/users', { name: 'root', password, roles: {} });
    await root.refused(409, 'DELETE', '/tokens/admin');
  });

  await t.test('guessing is limited for one name, known or not, and not for others', async () => {
    const guess = () => nobody.call('POST', '/session', { username: 'nobody', password });
    const statuses = (await Promise.all(Array.from({ length: 20 }, guess))).map((r) => r.status);
    assert.deepEqual([...new Set(statuses)].sort(), [401, 429]);
    await api.signIn({ username: 'kim', password });
  });

  await t.test('guessing does not keep a user out of their own browser', async () => {
    await addUser('lee');
    const signIn = (username, password, cookie) =>
      nobody.call('POST', '/session', { username, password }, cookie ? { cookie } : {});
    const markOf = async (username) =>
      (await signIn(username, password)).headers.get('set-cookie').match(/rota_browser=\w+/)[0];
    const guessUntilRefused = (cookie) =>
      until(
        'guesses are refused',
        async () => (await signIn('lee', 'wrong', cookie)).status === 429,
      );
    const [own, other] = [await markOf('lee'), await markOf('kim')];

    // Another user's mark uses up the strangers' limit, and a real one is limited too.
    await guessUntilRefused(other);
    assert.equal((await signIn('lee', password, own)).status, 200);
    assert.equal((await signIn('lee', 'wrong', own)).status, 401);
    await guessUntilRefused(own);
    await api.as(null, { cookie: own }).refused(401, 'GET', '/session');
  });

  await t.test('a token ends, with its sessions, when it is revoked or expires', async () => {
    const ci = await api.withRoles('ci', { main: 'operator' });
    const session = await api.signIn({ token: ci.token });
    await ci.post(trigger);
    await api.refused(409, 'POST', '/tokens', { name: 'ci', roles: {} });
    await api.delete('/tokens/ci');
    await api.withRoles('ci', { main: 'operator' });
    for (const client of [ci, session]) await client.refused(401, 'GET', '/session');

    const { token } = await api.post('/tokens', { name: 'brief', roles: {}, expires_in: '300ms' });
    const status = async () => (await api.as(token).call('GET', '/session')).status;
    await until('the token has expired', async () => (await status()) === 401);
  });

  await t.test('credentials outlast a restart, and are stored only as hashes', async () => {
    const token = await api.withRoles('lasting', { '*': 'viewer' });
    const session = await api.signIn({ username: 'kim', password });
    await scheduler.restart();
    for (const client of [token, session]) await client.get('/jobs');

    const files = readdirSync(scheduler.data).map((name) => join(scheduler.data, name));
    const stored = files.map((file) => readFileSync(file, 'latin1')).join() + scheduler.output;
    const listed = JSON.stringify([await api.list('/users'), await api.list('/tokens')]);
    assert.ok(stored.includes('$scrypt$') && !listed.includes('scrypt'));
    for (const secret of [password, api.token, token.token, session.headers.cookie.slice(-48)]) {
      assert.ok(!stored.includes(secret) && !listed.includes(secret));
    }
  });

  await t.test('a lost password is reset on the host, while the scheduler runs', async () => {
    const before = await api.signIn({ username: 'kim', password });
    const reset = ['reset-password', 'kim', '--data', scheduler.data];
    execFileSync(bin('rota'), reset, { env: cleanEnv, input: 'a new password\n', stdio: 'pipe' });
    await (await api.signIn({ username: 'kim', password: 'a new password' })).get('/users');
    await before.refused(401, 'GET', '/jobs');
  });

  await t.test("a group's old token works until its grace ends", async () => {
    const report = { group: 'main', id: 'a' };
    const status = async (token) =>
      (await api.as(token).call('POST', '/executor/report', report)).status;
    const second = await api.post('/groups/main/rotate-token');
    assert.ok(second.status.previous_token_until);
    await api.put('/groups/main', { name: 'main', description: 'edited meanwhile' });
    assert.equal((await api.runIn((await api.post(trigger)).id)).state, 'succeeded');
    assert.deepEqual([await status(groupToken('main')), await status(second.token)], [200, 200]);

    const third = await api.post('/groups/main/rotate-token', { grace: '0s' });
    assert.deepEqual([await status(second.token), await status(third.token)], [401, 200]);
    assert.equal((await api.get('/groups/main')).token, undefined);
  });

  await t.test('the audit log says who did what, and leaves out what was refused', async () => {
    const did = async (query) =>
      (await api.list(`/audit?${query}`)).map((entry) => `${entry.action} ${entry.target}`);
    assert.deepEqual(await did('actor=token:ci'), ['job.trigger job', 'session.create ci']);
    assert.deepEqual(await did('actor=root'), ['session.create root']);
    assert.deepEqual(await did('action=user.delete'), ['user.delete lee']);

    const all = await api.list('/audit');
    const { next_cursor } = await api.get('/audit?limit=3');
    assert.deepEqual(
      (await api.get(`/audit?limit=3&cursor=${next_cursor}`)).items,
      all.slice(3, 6),
    );
    assert.equal(all[0].address, '127.0.0.1');
  });
});

test("the first start generates the administrator's token", async (t) => {
  const cluster = new Cluster(t);
  const scheduler = await cluster.startScheduler({ env: { ROTA_ADMIN_TOKEN: undefined } });
  const file = join(scheduler.data, 'admin-token');
  const connect = () => CheckedApi.connect(scheduler.url, readFileSync(file, 'utf8').trim());
  const api = await connect();
  assert.equal(statSync(file).mode & 0o777, 0o600);
  assert.ok(scheduler.output.includes(file) && !scheduler.output.includes(api.token));
  for (const token of [null, ' ', 'default_token', 'admin']) {
    await api.as(token).refused(401, 'GET', '/jobs');
    await api.as(null).refused(401, 'POST', '/session', { token: token ?? '' });
  }

  await api.post('/groups', { name: 'main' });
  await scheduler.restart();
  await api.delete('/tokens/admin');
  await scheduler.restart();
  await api.refused(401, 'GET', '/jobs');
  await (await connect()).get('/users');
});

test("default_token is refused as the administrator's token", async (t) => {
  const cluster = new Cluster(t);
  const args = ['serve', '--data', cluster.path('data'), '--listen', '127.0.0.1:0'];
  const scheduler = cluster.own(
    new Process(bin('rota'), args, { ROTA_ADMIN_TOKEN: 'default_token' }),
  );
  assert.notEqual(await scheduler.exited, 0);
  await until('it has said why', () => scheduler.output.includes('default_token'));
});
