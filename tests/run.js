// Runs the end-to-end and browser tests, a few files at a time. Most of their time is spent
// waiting, and Node's own runner would use one process on two cores. Arguments select files.
import { readdirSync } from 'node:fs';
import { join } from 'node:path';

import { root } from './support/cluster.js';
import { runTestFile } from './support/test-file.js';

const filesAtOnce = Number(process.env.ROTA_TEST_JOBS ?? 3);
const timeoutMs = Number(process.env.ROTA_TEST_TIMEOUT_MINUTES ?? 8) * 60_000;

const wanted = process.argv.slice(2);
const files = ['browser', 'e2e']
  .flatMap((folder) =>
    readdirSync(join(root, 'tests', folder)).map((name) => join('tests', folder, name)),
  )
  .filter((file) => file.endsWith('.test.js'))
  .filter((file) => wanted.length === 0 || wanted.some((part) => file.includes(part)));

const totals = { passed: 0, failed: 0, skipped: 0 };

// The files have process groups of their own, which a terminal's Ctrl-C does not reach.
const interruption = new AbortController();
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) {
  process.on(signal, () => {
    totals.failed += files.splice(0).length;
    interruption.abort();
  });
}

async function runFile(file) {
  const began = Date.now();
  const { code, output } = await runTestFile(file, { timeoutMs, signal: interruption.signal });
  const count = (name) => Number(output.match(new RegExp(`^# ${name} (\\d+)$`, 'm'))?.[1] ?? 0);
  const ok = code === 0 && count('tests') > 0;
  totals.passed += count('pass');
  totals.skipped += count('skipped');
  totals.failed += ok ? 0 : Math.max(count('fail'), 1);
  if (!ok) console.log(output);
  const seconds = ((Date.now() - began) / 1000).toFixed(1);
  console.log(`${ok ? 'ok    ' : 'FAILED'} ${file} (${count('tests')} tests, ${seconds} s)`);
}

await Promise.all(
  Array.from({ length: filesAtOnce }, async () => {
    while (files.length > 0) await runFile(files.shift());
  }),
);
console.log(
  `${totals.passed} passed, ${totals.failed} failed, ${totals.skipped} skipped, on Node ${process.version}`,
);
process.exitCode = totals.failed > 0 || totals.passed === 0 ? 1 : 0;
