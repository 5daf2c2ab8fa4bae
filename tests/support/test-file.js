// Runs one file of tests so that neither it nor anything that it starts can outlast its turn.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, mkdtempSync, readdirSync, readFileSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

import { root, until } from './cluster.js';

/** The processes that inherited this TMPDIR. Tasks and servers leave the group, but keep that. */
function processesUsing(folder) {
  const inherited = (pid) => {
    try {
      return readFileSync(`/proc/${pid}/environ`, 'utf8').split('\0').includes(`TMPDIR=${folder}`);
    } catch {
      return false;
    }
  };
  return readdirSync('/proc').map(Number).filter(Boolean).filter(inherited);
}

async function endProcesses(group, folder) {
  const signalAll = (signal) => {
    for (const pid of [-group, ...processesUsing(folder)]) {
      try {
        process.kill(pid, signal);
      } catch (error) {
        if (error.code !== 'ESRCH') throw error;
      }
    }
  };
  // PostgreSQL gives its shared memory back only if it is asked to stop.
  signalAll('SIGTERM');
  await until('they have ended', () => processesUsing(folder).length === 0, 2000).catch(() => {});
  signalAll('SIGKILL');
}

/**
 * Resolves to `{code, output}`, the output in TAP. A failure may skip the clean-up that lets Node
 * exit, so the file has only `graceMs` after its first.
 */
export async function runTestFile(file, { timeoutMs, graceMs = 10_000, signal }) {
  const folder = mkdtempSync(join(tmpdir(), 'rota-'));
  chmodSync(folder, 0o1777);
  const child = spawn(process.execPath, ['--test-reporter=tap', file], {
    cwd: root,
    detached: true,
    env: { ...process.env, TMPDIR: folder, NODE_TEST_CONTEXT: undefined },
    stdio: ['ignore', 'pipe', 'pipe'],
  });
  let output = '';
  const endBecause = (cause) => () => {
    output += `\nThe file was ended: ${cause}.\n`;
    child.kill('SIGKILL');
  };
  const timeout = setTimeout(endBecause(`it took over ${timeoutMs / 1000} s`), timeoutMs);
  const interrupt = endBecause('the run was interrupted');
  signal?.addEventListener('abort', interrupt);
  let grace;
  for (const stream of [child.stdout, child.stderr]) {
    stream.setEncoding('utf8').on('data', (text) => {
      output += text;
      if (/^ *not ok /m.test(output)) grace ??= setTimeout(endBecause('a test failed'), graceMs);
    });
  }

  const closed = once(child, 'close');
  const [code] = await once(child, 'exit');
  await endProcesses(child.pid, folder);
  // A process that escaped all that may still hold the pipes.
  const letGo = setTimeout(() => child.stdio.forEach((pipe) => pipe?.destroy()), 2000);
  await closed;
  [timeout, grace, letGo].forEach(clearTimeout);
  signal?.removeEventListener('abort', interrupt);
  // A process that is still dying can write there, and Node's own retries do not look again.
  const remove = () => rm(folder, { recursive: true, force: true, maxRetries: 5 });
  await remove().catch(remove);
  return { code, output };
}
