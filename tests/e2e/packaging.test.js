// These package and install the build under test. With ROTA_TEST_CLONE=1, the last one also builds
// a clone of the repository, which takes minutes.
import assert from 'node:assert/strict';
import { cpSync, readFileSync, readdirSync, statSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { gunzipSync } from 'node:zlib';

import { Cli, succeed } from '../support/cli.js';
import { Cluster, Process, Scheduler, bin, freePort, root } from '../support/cluster.js';

const build = bin('..');

/** Starts both installed programs on their shipped settings, runs a job and loads the dashboard. */
async function useInstallation(cluster, prefix, settings = join(prefix, 'share/rota')) {
  const listen = `127.0.0.1:${await freePort()}`;
  const url = `http://${listen}`;
  const elsewhere = { cwd: cluster.folder };
  const scheduler = new Scheduler(
    join(prefix, 'bin/rota'),
    ['serve', '--config', join(settings, 'scheduler.yaml')],
    { ROTA_LISTEN: listen, ROTA_DATA: cluster.path('data') },
    elsewhere,
  );
  await cluster.own(Object.assign(scheduler, { url })).ready();
  const env = { ROTA_URL: url, ROTA_TOKEN: '', ROTA_TOKEN_FILE: cluster.path('data/admin-token') };
  const rota = new Cli(cluster, env, scheduler.file);

  const executorEnv = {
    ROTA_TOKEN: (await rota.ok('group create main')).trim(),
    ROTA_GROUP: 'main',
    ROTA_SCHEDULER: url,
    ROTA_DATA: cluster.path('executor'),
  };
  const args = ['--config', join(settings, 'executor.yaml')];
  cluster.own(new Process(join(prefix, 'bin/rota-executor'), args, executorEnv, elsewhere));
  await rota.ok(['job', 'create', 'hello', '-g', 'main', '--command', 'echo installed']);
  assert.equal(await rota.ok('trigger hello --follow'), 'installed\n');

  const [, script] = (await (await fetch(url)).text()).match(/<script[^>]* src="([^"]+)"/);
  const bundle = await fetch(new URL(script, url));
  assert.match(bundle.headers.get('content-type'), /javascript/);
  assert.ok((await bundle.text()).length > 10_000);
  return { rota, executorEnv };
}

test('the packages hold a working Rota', async (t) => {
  const cluster = new Cluster(t);
  const made = await succeed(join(root, 'packaging/package.sh'), [build, cluster.path('dist')]);
  const [scheduler, executor, tarball] = made.trim().split('\n');
  const depends = (deb) => succeed('dpkg-deb', ['--field', deb, 'Depends']);
  assert.match(await depends(scheduler), /libpq5.*libsqlite3/);
  assert.match(await depends(executor), /libssl3/);
  for (const deb of [scheduler, executor]) assert.match(await depends(deb), /procps/);
  assert.doesNotMatch(await depends(executor), /libpq|sqlite|mariadb/);
  assert.match(await succeed('tar', ['-tzf', tarball]), /\/bin\/rota\n.*\/bin\/rota-executor\n/);

  const system = cluster.path('system');
  for (const deb of [scheduler, executor]) await succeed('dpkg-deb', ['--extract', deb, system]);
  const units = join(system, 'usr/lib/systemd/system');
  assert.deepEqual(
    readdirSync(units).map((unit) => readFileSync(join(units, unit), 'utf8').match(/User=(.*)/)[1]),
    ['rota-executor', 'rota'],
  );
  assert.equal(statSync(join(system, 'etc/rota/executor.env')).mode & 0o077, 0);
  const manual = gunzipSync(readFileSync(join(system, 'usr/share/man/man1/rota-executor.1.gz')));
  assert.match(manual.toString(), /^\.TP\n\.B \\-\\-group NAME\nThe group to join/m);
  await useInstallation(cluster, join(system, 'usr'), join(system, 'etc/rota'));
});

test('cmake --install gives a working Rota, and a library for find_package', async (t) => {
  const cluster = new Cluster(t);
  const prefix = cluster.path('prefix');
  await succeed('cmake', ['--install', build, '--prefix', prefix]);
  const { rota, executorEnv } = await useInstallation(cluster, prefix);

  const project = cluster.path('project');
  cpSync(join(root, 'examples/library'), project, { recursive: true });
  const flags = ['-G', 'Ninja', `-DCMAKE_PREFIX_PATH=${prefix}`];
  await succeed('cmake', ['-S', project, '-B', join(project, 'build'), ...flags]);
  await succeed('cmake', ['--build', join(project, 'build')]);
  const args = [executorEnv.ROTA_SCHEDULER, 'main', 'example'];
  const env = { ROTA_TOKEN: executorEnv.ROTA_TOKEN, HOME: cluster.folder };
  cluster.own(new Process(join(project, 'build/example-executor'), args, env));
  await rota.ok('job create greeting -g main --handler greet --params world');
  assert.equal(await rota.ok('trigger greeting --follow'), 'hello, world\n');
});

test('a clone builds and installs', { skip: !process.env.ROTA_TEST_CLONE }, async (t) => {
  const cluster = new Cluster(t);
  const [source, folder, prefix] = ['source', 'source/build', 'prefix'].map((p) => cluster.path(p));
  await succeed('git', ['clone', '--quiet', pathToFileURL(root), source]);
  // CMake takes CMAKE_BUILD_TYPE and CMAKE_CXX_COMPILER_LAUNCHER from the environment.
  await succeed('cmake', ['-S', source, '-B', folder, '-G', 'Ninja']);
  await succeed('cmake', ['--build', folder, '--parallel', availableParallelism()]);
  await succeed('cmake', ['--install', folder, '--prefix', prefix]);
  await succeed('rm', ['-rf', source]);
  await useInstallation(cluster, prefix);
});
