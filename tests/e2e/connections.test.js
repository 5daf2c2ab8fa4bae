// What lies between a scheduler and its clients: outbound proxies, and idle connections.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer, request } from 'node:http';
import { connect } from 'node:net';
import { pipeline } from 'node:stream';
import { test } from 'node:test';

import { Cli, succeed } from '../support/cli.js';
import { Cluster, Process, adminToken, bin, freePort, until } from '../support/cluster.js';

const credentials = `Basic ${Buffer.from('ann:p@ss').toString('base64')}`;

/** A proxy that wants a password, and takes every host for the loopback `port`. */
async function startOutboundProxy(t, port) {
  const seen = [];
  const admits = ({ method, url, headers }) => {
    seen.push(`${method} ${url}`);
    return headers['proxy-authorization'] === credentials;
  };
  const server = createServer((call, response) => {
    if (!admits(call)) return response.writeHead(407).end();
    const { method, url: path, headers } = call;
    const onward = request({ host: '127.0.0.1', port, method, path, headers }, (answer) =>
      pipeline(answer, response.writeHead(answer.statusCode, answer.headers), () => {}),
    );
    call.pipe(onward).on('error', () => response.destroy());
  });
  server.on('connect', (call, socket) => {
    if (!admits(call)) return socket.end('HTTP/1.1 407 Proxy Authentication Required\r\n\r\n');
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    pipeline(socket, connect(port, '127.0.0.1'), socket, () => {});
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.after(() => {
    server.close();
    server.closeAllConnections();
  });
  const address = `127.0.0.1:${server.address().port}`;
  return { seen, address, url: `http://ann:p%40ss@${address}` };
}

/** Runs a job on an executor, with both it and the client in this environment. */
async function runJobWith(cluster, env) {
  const rota = new Cli(cluster, env);
  await until('the scheduler is ready', async () => (await rota.run('status')).code === 0);
  const token = (await rota.ok('group create main')).trim();
  const args = ['--scheduler', env.ROTA_URL, '--group', 'main', '--data', cluster.path('executor')];
  cluster.own(new Process(bin('rota-executor'), args, { ...env, ROTA_TOKEN: token }));
  await rota.ok(['job', 'create', 'hello', '-g', 'main', '--command', 'echo hello']);
  assert.equal(await rota.ok('trigger hello --follow'), 'hello\n');
  return rota;
}

test('the executor and the CLI tunnel through https_proxy, and still verify the scheduler', async (t) => {
  const cluster = new Cluster(t);
  const [certificate, key] = [cluster.path('certificate.pem'), cluster.path('key.pem')];
  await succeed('openssl', [
    ...'req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=Rota'.split(' '),
    ...['-addext', 'subjectAltName=DNS:rota.test', '-keyout', key, '-out', certificate],
  ]);
  const port = await freePort();
  cluster.own(
    new Process(bin('rota'), ['serve', '--tls-certificate', certificate, '--tls-key', key], {
      ROTA_DATA: cluster.path('data'),
      ROTA_LISTEN: `127.0.0.1:${port}`,
      ROTA_ADMIN_TOKEN: adminToken,
    }),
  );
  const proxy = await startOutboundProxy(t, port);
  const rota = await runJobWith(cluster, {
    ROTA_URL: 'https://rota.test',
    ROTA_CA_FILE: certificate,
    https_proxy: proxy.url,
    no_proxy: '',
  });
  assert.deepEqual([...new Set(proxy.seen)], ['CONNECT rota.test:443']);

  await rota.fails('status --url https://other.test', 3, /certificate is not trusted/);
  await rota.fails('status', 3, /through the proxy .* 407 Proxy Authentication Required/, {
    env: { https_proxy: proxy.address },
  });
});

test('they use http_proxy for a plain scheduler, unless no_proxy lists it', async (t) => {
  const cluster = new Cluster(t);
  const { url } = await cluster.startScheduler();
  const { port } = new URL(url);
  const proxy = await startOutboundProxy(t, port);
  const env = { http_proxy: proxy.url, no_proxy: '' };
  const rota = await runJobWith(cluster, { ...env, ROTA_URL: 'http://rota.test' });
  assert.ok(proxy.seen.includes('POST http://rota.test/api/v1/groups'));

  // 0.0.0.0 leads to this machine, though it is no loopback address.
  const wasProxied = (host) => proxy.seen.some((line) => line.includes(`//${host}:${port}/`));
  await rota.ok(`status --url ${url}`);
  await rota.ok(`status --url http://0.0.0.0:${port}`, { env: { no_proxy: 'a.test,0.0.0.0' } });
  assert.ok(!wasProxied('127.0.0.1') && !wasProxied('0.0.0.0'));
  await rota.ok(`status --url http://0.0.0.0:${port}`);
  assert.ok(wasProxied('0.0.0.0'));
});

test('--idle-timeout closes a connection between requests', { timeout: 60_000 }, async (t) => {
  const { url } = await new Cluster(t).startScheduler({ args: ['--idle-timeout', '1s'] });
  const socket = connect(new URL(url).port, '127.0.0.1');
  socket.write('GET /healthz HTTP/1.1\r\nHost: rota\r\n\r\n');
  let response = '';
  for await (const piece of socket) response += piece;
  assert.match(response, /^HTTP\/1.1 200/);
  assert.doesNotMatch(response, /Connection: close/i);
});
