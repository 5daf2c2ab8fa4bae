import assert from 'node:assert/strict';
import { test } from 'node:test';

import { Cli } from '../support/cli.js';
import {
  adminToken,
  Api,
  bin,
  Cluster,
  freePort,
  Process,
  startCluster,
  until,
} from '../support/cluster.js';

test('the commands for waiting work', async (t) => {
  const cluster = await startCluster(t, ['a']);
  const { api } = cluster;
  const rota = new Cli(cluster);
  await rota.ok(['job', 'create', 'close', '-g', 'main', '--command', 'echo closed $ROTA_PARAMS']);

  await t.test('a trigger is delayed, found, moved and cancelled by its key', async () => {
    const run = await rota.json('trigger close --in 1h --key a,b --priority -7 --expires-after 5m');
    assert.deepEqual([run.reason, run.key, run.priority], ['delayed', 'a,b', -7]);
    assert.equal(Date.parse(run.expires_at) - Date.parse(run.scheduled_at), 300_000);
    const at = new Date(Date.now() + 86_400_000).toISOString();
    assert.match((await rota.run(`trigger close --at ${at} --key a,b`)).stderr, /replaces/);
    const [found, ...others] = await rota.json('run list --job close --key a,b');
    assert.deepEqual(
      [found.id, Date.parse(found.scheduled_at), others],
      [run.id, Date.parse(at), []],
    );
    assert.match(await rota.ok('backlog list'), /^main\/close +1 +- +\S+Z +0\.0 +delayed$/m);
    assert.equal(await rota.ok('backlog cancel close --key a,b'), 'Cancelled 1 fire\n');
    assert.match(await rota.ok('audit --job close'), /backlog\.cancel_keys/);
    await rota.fails('backlog cancel close --key a,b', 1, /no fire was waiting for 1 key/);
  });

  await t.test('an unset shell variable neither fires nor cancels anything', async () => {
    for (const flag of ['--in', '--at', '--key']) {
      await rota.fails(['trigger', 'close', flag, ''], 1, /^rota: (delay|at|key): /);
    }
    await rota.fails('trigger close --in 1h --at 2030-01-01T00:00:00Z', 1, /not both/);
    await rota.fails(['backlog', 'cancel', 'close', '--key', ''], 1, /key: /);
    await rota.fails('backlog cancel close', 1, /--key or --all/);
    await rota.fails('backlog cancel close --all --key k', 1, /--key or --all/);
  });

  await t.test('--follow waits for a delayed run, whose flow begins with it', async () => {
    await cluster.createJob('next', { after: ['close'] });
    assert.equal(await rota.ok('trigger close --in 300ms -p 17 --follow'), 'closed 17\n');
    assert.equal((await rota.json('flow list --job close')).length, 1);
    await rota.ok('pool create shut --slots 0');
    await rota.ok('job create stuck -g main --handler noop --pool shut --expires-after 300ms');
    await rota.fails('trigger stuck --follow', 75, /skipped/);
  });

  await t.test('a batch keeps its text as typed, and a bad line refuses all of it', async () => {
    const item = (key, delay) =>
      `  - {job: main/close, key: ${key}, params: ${key}, delay: ${delay}, priority: 5}\n`;
    const good = `triggers:\n${item('007', '1h')}${item('1.10', '2h')}${item('NO', '3h')}`;
    rota.write('bad.yaml', good + item('x', 'soon'));
    await rota.fails('backlog add -f bad.yaml', 1, /bad\.yaml:5: triggers\[3\]\.delay: /);
    assert.equal((await rota.json('backlog view close')).waiting, 0);

    const add = (flags = '') => rota.ok(`backlog add -f -${flags}`, { input: good });
    assert.equal(await add(' --idempotency-key once'), 'Accepted 3 triggers\n');
    assert.equal(await add(' --idempotency-key once'), 'Accepted 3 triggers\n');
    assert.equal(await add(), 'Accepted 3 triggers, replacing 3 waiting fires\n');
    assert.equal((await rota.json('run list --job close --key 007'))[0].params, '007');
    const input = '{"triggers": [{"job": "main/close", "key": "1.10"}]}';
    assert.equal(await rota.ok('backlog cancel -f -', { input }), 'Cancelled 1 fire\n');
    assert.equal(await rota.ok('backlog cancel close --all'), 'Cancelled 2 fires\n');
  });

  await t.test('job rerun goes through every page, and says how far it got', async () => {
    const job = await cluster.createJob('many', { executor_labels: { id: 'absent' } });
    const triggers = Array.from({ length: 1500 }, (_, i) => ({ job: job.id, key: `${i}` }));
    await api.post('/triggers', { triggers });
    await api.post('/triggers/cancel', { triggers });
    assert.equal(await rota.ok('job rerun many'), 'Queued 0 reruns\n');
    const rerun = 'job rerun many --state cancelled --from 1h';
    assert.equal(await rota.ok(`${rerun} --dry-run`), 'Would rerun 1500 fires\n');
    await api.put('/groups/main', { name: 'main', max_waiting: 1100 });
    await rota.fails(rerun, 1, /Queued 1100 reruns so far.*\n.*max_waiting of 1100/);
    await api.put('/groups/main', { name: 'main', max_waiting: 2000 });
    assert.deepEqual(await rota.json(rerun), { count: 400 });
  });

  await t.test('a pool is created, edited, shown and completed', async () => {
    await rota.ok('pool create db --slots 0 --rate 100/1s --groups main --description Orders');
    await rota.ok('job create user -g main --handler noop --pool db --concurrency 2 --priority 9');
    const run = await rota.json('trigger user');
    assert.match(await rota.ok('pool list'), /^db +0 +0 +100\/1s +1 +1 +main +Orders$/m);
    assert.match(await rota.ok('pool view db'), new RegExp(`Waiters:\n.*\n${run.id} +main/user`));
    await rota.ok('pool edit db --slots none --groups *');
    assert.equal((await api.runIn(run.id)).state, 'succeeded');
    const { slots, groups, rate, description } = await rota.json('pool view db');
    assert.deepEqual([slots, groups, rate.count, description], [null, null, 100, 'Orders']);
    await rota.fails('pool edit db --rate 100', 2, /COUNT\/DURATION/);
    await rota.fails('pool edit db --rate none', 1, /needs slots, a rate or both/);
    await rota.fails('pool delete db', 1, /main\/user/);
    assert.equal(await rota.ok('completion --for=:pool --for=:edit --for=:d'), 'db\n');
  });
});

const shop = `
groups:
  - {name: shop, alerts: {backlog_older_than: 10m}}
  - {name: bounded, max_waiting: 500, max_waiting_bytes: 100000}
pools:
  - {name: payments, groups: [shop], slots: 20, rate: {count: 100, per: 1s}}
  - {name: closed, groups: [], slots: 0}
  - {name: open, slots: 1}
jobs:
  - name: refund
    group: shop
    task: {handler: noop}
    concurrency: 5
    priority: -10
    expires_after: 1h
    pools: [payments]
`;

test('pools and the fields about waiting go through apply and export', async (t) => {
  const [source, target] = await Promise.all([startCluster(t), startCluster(t)]);
  const [rota, there] = [new Cli(source), new Cli(target)];
  const apply = 'apply -f -';
  const dry = await rota.ok(`${apply} --dry-run`, { input: shop });
  assert.match(dry, /pool payments would be created\n(\+.*\n)*\+ +slots: 20/);
  assert.deepEqual(await source.api.list('/pools'), []);
  await rota.ok(apply, { input: shop });

  const exported = await rota.ok('export');
  await there.ok(apply, { input: exported });
  assert.equal(await there.ok('export'), exported);
  assert.deepEqual(await target.api.list('/pools'), await source.api.list('/pools'));
  assert.equal((await target.api.get('/groups/bounded')).max_waiting, 500);
  const { concurrency, priority, expires_after, pools } = await there.json('job view refund');
  assert.deepEqual([concurrency, priority, expires_after, pools], [5, -10, '1h', ['payments']]);

  const { token } = await source.api.post('/tokens', { name: 'ci', roles: { shop: 'operator' } });
  const operator = new Cli(source, { ROTA_TOKEN: token });
  const own = await operator.ok('export --group shop');
  assert.doesNotMatch(own, /max_waiting|closed|open/);
  assert.match(await operator.ok(`${apply} --prune`, { input: own }), /^Jobs: .* 1 unchanged\n$/);
  const input = own.replace('slots: 20', 'slots: 21');
  await operator.fails(apply, 4, /:\d+: pools\[0\]: .*administrator/, { input });
  const diff = await rota.ok(`${apply} --dry-run`, { input });
  assert.match(diff, /pool payments would be updated\n- +slots: 20\n\+ +slots: 21/);
  await rota.ok(apply, { input });
  assert.equal((await source.api.list('/audit?action=pool.update'))[0].detail, 'slots');
  await rota.fails(apply, 1, /:2: pools\[0\]\.groups: must keep shop/, {
    input: 'pools:\n  - {name: payments, groups: [], slots: 1}\n',
  });
});

test('the demo has order timeouts and a busy pool', async (t) => {
  const cluster = new Cluster(t);
  const listen = `127.0.0.1:${await freePort()}`;
  const env = { ROTA_ADMIN_TOKEN: adminToken, TMPDIR: cluster.folder };
  const demo = cluster.own(new Process(bin('rota'), ['demo', '--listen', listen], env));
  await until('it is ready', () => demo.output.includes('Open the dashboard'));
  const url = `http://${listen}`;
  const [suggestion] = demo.output.match(/backlog cancel \S+ --key \S+/);
  assert.equal(await new Cli(cluster, { ROTA_URL: url }).ok(suggestion), 'Cancelled 1 fire\n');
  await until('the pool is full and has waiters', async () => {
    const { status, slots } = await new Api(url).get('/pools/payments-api');
    return status.used === slots && status.waiting > 0;
  });
  assert.equal(await demo.stop(), 0);
});
