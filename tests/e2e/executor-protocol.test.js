// rota-executor against a scheduler that misbehaves on cue.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { describe, test } from 'node:test';
import { Cluster, freePort, until } from '../support/cluster.js';
import {
  isAlive,
  launchExecutor,
  linesIn,
  privateHttpsServer,
  readLines,
  ScriptedScheduler,
  serve,
  waitFor,
} from '../support/executors.js';

const start = (sequence, command, fields) => ({
  sequence,
  run: sequence,
  task: { command },
  ...fields,
});

async function setUp(t, args = []) {
  const cluster = new Cluster(t);
  const scheduler = await new ScriptedScheduler().start(t);
  return { cluster, scheduler, executor: launchExecutor(cluster, scheduler.url, { args }) };
}

describe('the executor protocol', { concurrency: 3 }, () => {
  test('an id that stays in use ends the executor with advice', async (t) => {
    const url = await serve(t, (_, response) => response.writeHead(409).end());
    const executor = launchExecutor(new Cluster(t), url);
    assert.equal(await executor.exited, 1);
    await until('it has said why', () => /has the id a; set --id/.test(executor.output));
  });

  test('a repeated start, and one from an old leader, do not run', async (t) => {
    const { cluster, scheduler } = await setUp(t);
    const note = (sequence) => start(sequence, `echo ${sequence} >> ${cluster.path('ledger')}`);
    await scheduler.order({ starts: [note(1)] });
    await scheduler.resultOf(1);
    assert.equal((await scheduler.order({ epoch: 4, starts: [note(2)] })).sequence, 1);
    const heartbeat = await scheduler.order({ starts: [note(1), note(3)] });
    assert.deepEqual([heartbeat.epoch, heartbeat.sequence], [5, 3]);
    await scheduler.resultOf(3);
    assert.deepEqual(readLines(cluster.path('ledger')), ['1', '3']);
  });

  test('a start with an unknown task field is refused alone', async (t) => {
    const { scheduler } = await setUp(t);
    const strange = start(1, 'true', { task: { command: 'true', shell: 'zsh' } });
    const heartbeat = await scheduler.order({ starts: [strange, start(2, 'true', { hue: 1 })] });
    assert.equal(heartbeat.sequence, 2);
    assert.ok(heartbeat.profile.abilities.includes('http_options'));
    const refusal = await scheduler.resultOf(1);
    assert.equal(refusal.outcome, 'refused');
    assert.match(refusal.message, /shell/);
    assert.equal((await scheduler.resultOf(2)).outcome, 'succeeded');
  });

  test('a run is held until its result is acknowledged, even across kill -9', async (t) => {
    const { scheduler, executor } = await setUp(t);
    scheduler.reportStatus = () => 503;
    await scheduler.order({ starts: [start(1, 'exit 3')] });
    await until('a report has failed', () => /keeping results/.test(executor.output));
    const before = await scheduler.order({});
    assert.deepEqual(before.holding, [1]);

    await executor.kill();
    executor.start();
    const first = await until('it is back', () => scheduler.heartbeats.find((h) => h.replaces));
    assert.deepEqual(
      [first.beat, first.replaces, first.installation, first.holding],
      [1, before.incarnation, 'one', [1]],
    );
    scheduler.reportStatus = () => 200;
    assert.equal((await scheduler.resultOf(1)).exit_code, 3);
    await until('it holds nothing', () => !scheduler.heartbeats.at(-1).holding);
  });

  test('what cannot begin is refused', async (t) => {
    const { cluster, scheduler, executor } = await setUp(t, ['--slots', '1']);
    const unknown = start(3, '', { task: { handler: 'unknown' } });
    await scheduler.order({
      starts: [start(1, waitFor(cluster.path('go'))), start(2, 'true'), unknown],
    });
    executor.signal('SIGTERM');
    await until('it drains', () => scheduler.heartbeats.at(-1).presence === 'draining');
    await scheduler.order({ starts: [start(4, '', { task: { handler: 'noop' } })] });
    writeFileSync(cluster.path('go'), '');
    assert.equal(await executor.exited, 0);
    assert.deepEqual(
      scheduler.results.map(({ run, outcome, message }) => [run, outcome, message]),
      [
        [2, 'refused', 'the executor has no free slot'],
        [3, 'refused', 'the executor has no handler "unknown"'],
        [4, 'refused', 'the executor is draining'],
        [1, 'succeeded', undefined],
      ],
    );
    assert.equal(scheduler.heartbeats.at(-1).presence, 'leaving');
  });

  test('a new installation gets no result of the old one', async (t) => {
    const { cluster, scheduler, executor } = await setUp(t);
    await scheduler.order({ starts: [start(1, `${waitFor(cluster.path('go'))}; exit 1`)] });
    scheduler.base = { installation: 'two', epoch: 1 };
    const heartbeat = await scheduler.order({});
    assert.deepEqual([heartbeat.sequence, heartbeat.holding], [0, undefined]);
    await scheduler.order({ starts: [start(1, `touch ${cluster.path('go')}`)] });
    await scheduler.resultOf(1);
    await executor.stop();
    assert.deepEqual(
      scheduler.results.map(({ installation, outcome }) => [installation, outcome]),
      [['two', 'succeeded']],
    );
  });

  test('reports shrink for a proxy that takes only small ones', async (t) => {
    const { scheduler } = await setUp(t);
    scheduler.reportStatus = (bytes) => (bytes > 100_000 ? 413 : 200);
    await scheduler.order({ starts: [start(1, 'seq 100000')] });
    await scheduler.resultOf(1);
    const numbers = Array.from({ length: 100_000 }, (_, index) => `${index + 1}\n`);
    assert.ok(scheduler.logs.map((chunk) => chunk.text).join('') === numbers.join(''));
  });

  test('it moves past URLs that refuse, hang or are not Rota, and says which', async (t) => {
    const scheduler = await new ScriptedScheduler().start(t);
    const urls = [
      `http://127.0.0.1:${await freePort()}`,
      await serve(t, () => {}),
      await serve(t, (_, response) => response.writeHead(404).end('<html>')),
      await serve(t, (_, response) => response.end('<html>')),
      scheduler.url,
    ];
    const executor = launchExecutor(new Cluster(t), urls.join());
    await scheduler.order({ starts: [start(1, 'true')] });
    await scheduler.resultOf(1);
    for (const [index, said] of ['cannot reach', 'cannot reach', '404', 'not a Rota'].entries()) {
      assert.match(executor.output, new RegExp(`${urls[index]}.*${said}`));
    }
  });

  test('it trusts a private CA only when told to', async (t) => {
    const cluster = new Cluster(t);
    const { server, cert } = privateHttpsServer(cluster);
    const scheduler = await new ScriptedScheduler().start(t, server);
    const wary = launchExecutor(cluster, scheduler.url, { id: 'wary' });
    launchExecutor(cluster, scheduler.url, { args: ['--ca-file', cert] });
    await until('one objects', () => /certificate/.test(wary.output));
    await scheduler.order({});
    assert.ok(scheduler.heartbeats.every(({ id }) => id === 'a'));
  });

  test('a data folder serves one executor, and a copy of it ends nothing', async (t) => {
    const { cluster, scheduler } = await setUp(t);
    const command = `echo $$ > ${cluster.path('pid')}; ${waitFor(cluster.path('go'))}`;
    await scheduler.order({ starts: [start(1, command)] });
    const [pid] = await linesIn(cluster.path('pid'));

    const second = launchExecutor(cluster, scheduler.url, { id: 'b', data: 'a' });
    assert.equal(await second.exited, 1);
    await until('it has said why', () => /another executor is using/.test(second.output));

    execFileSync('cp', ['-a', cluster.path('a'), cluster.path('copy')]);
    launchExecutor(cluster, scheduler.url, { id: 'copy' });
    const first = await until('it calls', () => scheduler.heartbeats.find((h) => h.id === 'copy'));
    assert.equal(first.replaces, undefined);
    assert.ok(isAlive(pid));
  });
});
