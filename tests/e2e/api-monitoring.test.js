import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { root, until } from '../support/cluster.js';
import { startCheckedCluster } from '../support/openapi.js';

test('what is served outside the API', async (t) => {
  const cluster = await startCheckedCluster(t, ['a']);
  const get = (path, headers) => fetch(`${cluster.scheduler.url}/${path}`, { headers });
  const text = async (path) => (await get(path)).text();
  const samples = async () =>
    new Map(
      (await text('metrics'))
        .split('\n')
        .filter((line) => /^\w/.test(line))
        .map((line) => [line.split(' ')[0], Number(line.split(' ')[1])]),
    );

  await t.test('metrics count what happens, in series that do not grow with jobs', async () => {
    const before = await samples();
    await cluster.createJob('ticks', { schedule: { every: '100ms' } });
    const fails = await cluster.createJob('fails', { task: { command: 'false' } });
    await cluster.api.runIn((await cluster.api.post(`/jobs/${fails.id}/trigger`)).id);
    const succeeded = async () => (await samples()).get('rota_runs_total{outcome="succeeded"}');
    await until('a scheduled run is counted', succeeded);

    const after = await samples();
    assert.deepEqual([...after.keys()], [...before.keys()]);
    assert.equal(after.get('rota_runs_total{outcome="failed"}'), 1);
    assert.equal(after.get('rota_executors{state="online"}'), 1);
    assert.deepEqual([after.get('rota_jobs'), after.get('rota_leader')], [2, 1]);
    for (const histogram of ['rota_lateness_seconds', 'rota_commit_duration_seconds']) {
      assert.ok(after.get(`${histogram}_count`) > before.get(`${histogram}_count`));
      assert.equal(after.get(`${histogram}_bucket{le="+Inf"}`), after.get(`${histogram}_count`));
    }
  });

  await t.test('promtool passes the metrics, and the rules use only real ones', async () => {
    const metrics = await text('metrics');
    const rules = join(root, 'packaging/prometheus-rules.yml');
    execFileSync('promtool', ['check', 'metrics'], { input: metrics });
    execFileSync('promtool', ['check', 'rules', rules]);
    for (const [name] of readFileSync(rules, 'utf8').matchAll(/rota_\w+/g)) {
      assert.match(metrics, new RegExp(`^${name}[{ ]`, 'm'));
    }
  });

  await t.test('health checks need no credentials', async () => {
    assert.deepEqual([await text('healthz'), await text('readyz')], ['ok\n', 'ok\n']);
    assert.equal((await cluster.api.get('/cluster')).leader.url, cluster.scheduler.url);
  });

  await t.test('the dashboard comes compressed, cacheable and under a strict policy', async () => {
    const page = await get('');
    const policy = page.headers.get('content-security-policy');
    assert.match(policy, /script-src 'self';/);
    assert.doesNotMatch(policy, /unsafe/);
    assert.equal((await get('', { 'if-none-match': page.headers.get('etag') })).status, 304);

    const [script] = (await page.text()).match(/assets\/[\w.-]+\.js/);
    const packed = await get(script);
    const plain = await get(script, { 'accept-encoding': 'identity' });
    assert.equal(packed.headers.get('content-encoding'), 'gzip');
    assert.equal(plain.headers.get('content-encoding'), null);
    assert.match(plain.headers.get('cache-control'), /immutable/);
    assert.match(plain.headers.get('content-type'), /^text\/javascript/);
    assert.ok((await packed.text()) === (await plain.text()));
    assert.match(await text('assets/absent.js'), /no such path/);
  });
});
