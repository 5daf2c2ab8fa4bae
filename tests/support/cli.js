// Runs `rota` as a person at a shell would.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';

import { adminToken, bin, cleanEnv } from './cluster.js';

/** Resolves to `{code, stdout, stderr}`. `onOutput` sees standard output as it grows. */
export async function execute(file, args, { env, input, cwd, onOutput } = {}) {
  const child = spawn(file, args.map(String), { env: { ...cleanEnv, ...env }, cwd });
  const result = { stdout: '', stderr: '' };
  child.stdout.setEncoding('utf8').on('data', (text) => onOutput?.(result.stdout + text));
  for (const name of ['stdout', 'stderr']) {
    child[name].setEncoding('utf8').on('data', (text) => (result[name] += text));
  }
  // A program may refuse its input before it has read all of it.
  child.stdin.on('error', () => {}).end(input);
  [result.code] = await once(child, 'close');
  return result;
}

/** Like execute(), but insists on success and resolves to standard output. */
export async function succeed(file, args, options) {
  const { code, stdout, stderr } = await execute(file, args, options);
  assert.equal(code, 0, `${file} ${args.join(' ')}\n${stdout}${stderr}`);
  return stdout;
}

/** The client commands, against one cluster. Arguments are an array, or words in a string. */
export class Cli {
  constructor(cluster, env = {}, file = bin('rota')) {
    this.cluster = cluster;
    this.file = file;
    this.env = { ROTA_URL: cluster.scheduler?.url, ROTA_TOKEN: adminToken, ...env };
  }

  #call(run, args, options = {}) {
    const words = typeof args === 'string' ? args.split(' ') : args;
    const env = { ...this.env, ...options.env };
    return run(this.file, words, { cwd: this.cluster.folder, ...options, env });
  }

  run = (args, options) => this.#call(execute, args, options);
  ok = (args, options) => this.#call(succeed, args, options);
  json = async (args, options) => JSON.parse(await this.ok(`${args} --json`, options));

  /** Insists on this exit code and on a message that matches. */
  async fails(args, code, message, options) {
    const result = await this.run(args, options);
    assert.match(result.stderr, message);
    assert.equal(result.code, code, result.stderr);
    return result;
  }

  /** Writes a file where the commands run, and returns its name. */
  write(name, text) {
    writeFileSync(this.cluster.path(name), text);
    return name;
  }
}
