import assert from 'node:assert/strict';
import { once } from 'node:events';
import { copyFileSync, readFileSync } from 'node:fs';
import { test } from 'node:test';
import { connect } from 'node:tls';

import { issueCertificate } from '../support/certificates.js';
import { Cli } from '../support/cli.js';
import { Cluster, Process, adminToken, bin, freePort, until } from '../support/cluster.js';

test('the executor and the CLI verify the listener against a private CA', async (t) => {
  const cluster = new Cluster(t);
  const { ca, certificate, key } = await issueCertificate(cluster.folder);
  const stranger = await issueCertificate(cluster.folder, 'stranger');
  const port = await freePort();
  const url = `https://127.0.0.1:${port}`;
  cluster.own(
    new Process(bin('rota'), ['serve', '--tls-certificate', certificate, '--tls-key', key], {
      ROTA_DATA: cluster.path('data'),
      ROTA_LISTEN: `127.0.0.1:${port}`,
      ROTA_ADMIN_TOKEN: adminToken,
    }),
  );
  const rota = new Cli(cluster, { ROTA_URL: url, ROTA_CA_FILE: ca });
  await until('the scheduler is ready', async () => (await rota.run('status')).code === 0);

  await rota.fails('status', 3, /certificate/, { env: { ROTA_CA_FILE: '' } });
  await rota.fails(`status --ca-file ${stranger.ca}`, 3, /certificate/);
  await rota.fails(`status --url https://localhost:${port}`, 3, /certificate/);
  await rota.fails(`status --url http://127.0.0.1:${port}`, 3, /check ROTA_URL/);

  const token = (await rota.ok('group create main')).trim();
  const startExecutor = (id, trusted) =>
    cluster.own(
      new Process(bin('rota-executor'), ['--id', id, '--ca-file', trusted, '--group', 'main'], {
        ROTA_SCHEDULER: url,
        ROTA_DATA: cluster.path(id),
        ROTA_TOKEN: token,
      }),
    );
  const misled = startExecutor('misled', stranger.ca);
  startExecutor('trusting', ca);
  await until('the executor complains', () => /certificate/.test(misled.output));
  await rota.ok(['job', 'create', 'hello', '-g', 'main', '--command', 'echo $ROTA_EXECUTOR_ID']);
  assert.equal(await rota.ok('trigger hello --follow'), 'trusting\n');
  assert.equal((await rota.json('executor list')).length, 1);
});

test('SIGHUP reloads the certificate, and keeps the old one if the new is unusable', async (t) => {
  const cluster = new Cluster(t);
  const { ca, certificate, key } = await issueCertificate(cluster.folder);
  const renewed = await issueCertificate(cluster.folder, 'renewed');
  const listen = `127.0.0.1:${await freePort()}`;
  const args = ['serve', '--listen', listen, '--tls-certificate', certificate, '--tls-key', key];
  const scheduler = cluster.own(
    new Process(bin('rota'), args, {
      ROTA_DATA: cluster.path('data'),
      ROTA_ADMIN_TOKEN: adminToken,
    }),
  );
  const says = (pattern) => until(`it says ${pattern}`, () => pattern.test(scheduler.output));
  const rota = new Cli(cluster, { ROTA_URL: `https://${listen}` });
  await says(/is listening/);
  const [host, port] = listen.split(':');
  const earlier = connect({ host, port, ca: readFileSync(ca) });
  await once(earlier, 'secureConnect');

  copyFileSync(renewed.certificate, certificate);
  scheduler.signal('SIGHUP');
  await says(/old TLS certificate stays in use/);
  await rota.ok(`status --ca-file ${ca}`);

  copyFileSync(renewed.key, key);
  scheduler.signal('SIGHUP');
  await says(/reloaded the TLS certificate/);
  earlier.write('GET /healthz HTTP/1.0\r\n\r\n');
  assert.match(String(await once(earlier, 'data')), /^HTTP\/1.1 200/);
  earlier.destroy();
  await rota.ok(`status --ca-file ${renewed.ca}`);
  await rota.fails(`status --ca-file ${ca}`, 3, /certificate/);
});
