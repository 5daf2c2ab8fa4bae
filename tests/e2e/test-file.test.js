// No test can hang the run, or leave a process behind.
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { test } from 'node:test';
import { Cluster, until } from '../support/cluster.js';
import { isAlive, linesIn } from '../support/executors.js';
import { runTestFile } from '../support/test-file.js';

/** A test that starts children which ignore SIGTERM, in its group and outside, and then `ends`. */
function writeUntidyTest(t, ending) {
  const cluster = new Cluster(t);
  const [file, pids] = [cluster.path('untidy.mjs'), cluster.path('pids')];
  writeFileSync(
    file,
    `import { spawn } from 'node:child_process';
     import { test } from 'node:test';
     test('untidy', async () => {
       const script = 'trap "" TERM; echo $$ >> ${pids}; exec sleep 300';
       const children = [{ env: {} }, { detached: true }].map((options) =>
         spawn('/bin/sh', ['-c', script], { stdio: 'inherit', ...options }));
       const { linesIn } = await import('${new URL('../support/executors.js', import.meta.url)}');
       await linesIn('${pids}', 2);
       ${ending}
     });`,
  );
  const started = () => linesIn(pids, 2);
  const ended = async () => {
    const children = await started();
    await until('its children have ended', () => !children.some(isAlive));
  };
  return { file, started, ended };
}

const forEver = 'await new Promise(() => {});';

test('a failure ends its file and its children', async (t) => {
  const { file, ended } = writeUntidyTest(t, 'throw new Error("the cause");');
  const { code, output } = await runTestFile(file, { timeoutMs: 200_000, graceMs: 500 });
  assert.notEqual(code, 0);
  assert.match(output, /the cause.*The file was ended: a test failed/s);
  await ended();
});

test('a timeout ends a file that waits for ever', async (t) => {
  const file = new Cluster(t).path('endless.mjs');
  writeFileSync(file, 'setTimeout(() => {}, 300_000);');
  const { code, output } = await runTestFile(file, { timeoutMs: 100 });
  assert.notEqual(code, 0);
  assert.match(output, /it took over 0.1 s/);
});

test('an interruption ends a file and its children', async (t) => {
  const { file, started, ended } = writeUntidyTest(t, forEver);
  const interruption = new AbortController();
  const result = runTestFile(file, { timeoutMs: 200_000, signal: interruption.signal });
  await started();
  interruption.abort();
  assert.match((await result).output, /interrupted/);
  await ended();
});

test('a file that passes leaves no children either', async (t) => {
  const { file, ended } = writeUntidyTest(t, 'children.forEach((child) => child.unref());');
  assert.equal((await runTestFile(file, { timeoutMs: 200_000 })).code, 0);
  await ended();
});
