// Everything through a real nginx, with the shipped configuration, under /rota/.
import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';

import { launchChromium, visit } from '../browser/dashboard.js';
import { issueCertificate } from '../support/certificates.js';
import { Cli, succeed } from '../support/cli.js';
import { Process, adminToken, freePort, root, startCluster, until } from '../support/cluster.js';

/** A cluster behind nginx, which ends TLS. */
async function behindNginx(t) {
  const cluster = await startCluster(t);
  const { ca, certificate, key } = await issueCertificate(cluster.folder);
  const listen = `127.0.0.1:${await freePort()}`;
  const shipped = readFileSync(join(root, 'packaging/config/nginx.conf'), 'utf8');
  const folders = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'];
  writeFileSync(
    cluster.path('nginx.conf'),
    `daemon off; master_process off; pid nginx.pid; events {}
    http {
      access_log off;
      ${folders.map((name) => `${name}_temp_path ${name};`).join(' ')}
      server {
        listen ${listen} ssl; ssl_certificate ${certificate}; ssl_certificate_key ${key};
        location / { return 404; }
        ${shipped.replace('http://127.0.0.1:8080', cluster.scheduler.url)}
      }
    }`,
  );
  const args = ['-p', cluster.folder, '-c', 'nginx.conf', '-e', 'stderr'];
  const nginx = cluster.own(new Process('nginx', args, { PATH: `${process.env.PATH}:/usr/sbin` }));
  const url = `https://${listen}/rota`;
  const rota = new Cli(cluster, { ROTA_URL: url, ROTA_CA_FILE: ca });
  await until('nginx answers', async () => {
    assert.ok(nginx.running, nginx.output);
    return (await rota.run('status')).code === 0;
  });
  return { cluster, rota, url, ca };
}

test('executors, the CLI and live logs work through nginx', async (t) => {
  const { cluster, rota, url, ca } = await behindNginx(t);
  const executor = await cluster.startExecutor('one', { url, args: ['--ca-file', ca] });

  // Larger than what nginx takes by default.
  const task = { script: `#${'x'.repeat(50_000)}` };
  const jobs = Array.from({ length: 30 }, (_, i) => ({ name: `big-${i}`, group: 'main', task }));
  await rota.ok('apply -f -', { input: JSON.stringify({ jobs }) });

  const command = `echo live; until [ -e ${cluster.path('gate')} ]; do sleep 0.05; done`;
  await cluster.createJob('gated', { task: { command } });
  const { id } = await rota.json('trigger gated');
  const bearer = ['--cacert', ca, '-H', `Authorization: Bearer ${adminToken}`];
  const follow = ['-fsSN', ...bearer, `${url}/api/v1/runs/${id}/log?follow=true`];
  // The task ends only once its first line has come through.
  assert.equal(await succeed('curl', follow, { onOutput: () => rota.write('gate', '') }), 'live\n');
  assert.equal(await rota.ok(`run watch ${id}`), 'live\n');

  await executor.kill();
  await cluster.executorIn('one', 'offline');
});

test('the dashboard signs in, reads and writes through nginx', async (t) => {
  const { cluster, url } = await behindNginx(t);
  const { id } = await cluster.createJob('proxied', { schedule: { cron: '@yearly' } });
  const browser = await launchChromium();
  t.after(() => browser.close());

  // visit() fails on any request that leaves the sub-path. Chromium does not know the private CA.
  await visit(browser, url, { ignoreHTTPSErrors: true }, async (dashboard) => {
    await dashboard.open(`/jobs/${id}`);
    await dashboard.button('Pause').click();
    await until('the job is paused', async () => (await cluster.api.get(`/jobs/${id}`)).paused);
    const [cookie] = await dashboard.page.context().cookies();
    assert.ok(cookie.secure && cookie.httpOnly);
  });
});
