import assert from 'node:assert/strict';
import { test } from 'node:test';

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
