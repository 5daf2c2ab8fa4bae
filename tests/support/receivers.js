// Loopback servers that alerts are sent to.
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import http from 'node:http';
import https from 'node:https';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { cleanEnv, closeServer, Process, root, until } from './cluster.js';

export const smtpLogin = { username: 'rota', password: 'smtp-password-of-the-tests' };

// Alerts go straight to loopback, whatever proxy the developer has set.
cleanEnv.no_proxy = '*';

/** A self-signed certificate for 127.0.0.1, made once for each cluster. */
export function receiverCertificate(cluster) {
  const [certFile, keyFile] = [cluster.path('receiver.pem'), cluster.path('receiver.key')];
  if (!existsSync(certFile)) {
    const request =
      'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=receiver ' +
      '-addext subjectAltName=IP:127.0.0.1';
    execFileSync('openssl', [...request.split(' '), '-out', certFile, '-keyout', keyFile], {
      stdio: 'pipe',
    });
  }
  return { certFile, keyFile, cert: readFileSync(certFile, 'utf8'), key: readFileSync(keyFile) };
}

/**
 * An HTTP server that keeps its `calls`. `answer(call, index)` returns `{status, body, headers}`,
 * perhaps in a promise, or nothing to leave the call hanging.
 */
export async function startReceiver(test, answer = () => ({}), tls = undefined) {
  const calls = [];
  const server = tls ? https.createServer(tls) : http.createServer();
  server.on('request', async (request, response) => {
    const body = await text(request);
    const url = new URL(request.url, 'http://127.0.0.1');
    const call = { url, headers: request.headers, body, json: JSON.parse(body), at: Date.now() };
    const reply = await answer(call, calls.push(call) - 1);
    if (!reply) return;
    response.writeHead(reply.status ?? 200, reply.headers);
    response.end(typeof reply.body === 'object' ? JSON.stringify(reply.body) : reply.body);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  test.after(() => closeServer(server));
  return {
    calls,
    url: `${tls ? 'https' : 'http'}://127.0.0.1:${server.address().port}`,
    call: (index) => until(`call ${index} arrives`, () => calls[index]),
    /** What a generic webhook has been told. */
    alerts: () => calls.flatMap((call) => call.json.alerts),
  };
}

/**
 * A real SMTP server, with the `habits` that smtp-server.py lists. Its `settings` are the `smtp` of
 * a channel that reaches it.
 */
export async function startSmtp(cluster, security, habits = {}) {
  const { cert, certFile, keyFile } = receiverCertificate(cluster);
  const script = join(root, 'tests/support/smtp-server.py');
  const server = cluster.own(
    new Process('/usr/bin/python3', [script, security, certFile, keyFile, JSON.stringify(habits)]),
  );
  const printed = () => (server.output.match(/^\{.*\}$/gm) ?? []).map((line) => JSON.parse(line));
  const { port } = await until('the SMTP server listens', () => {
    if (!server.running) throw new Error(server.output);
    return printed()[0];
  });
  const login = security === 'none' ? {} : { ...smtpLogin, ca: cert };
  return {
    settings: { host: '127.0.0.1', port, security, from: 'rota@example.com', ...login },
    connected: () => until('a client connects', () => server.output.includes('connected')),
    messages: () => printed().slice(1),
    message: (index) => until(`email ${index} arrives`, () => printed()[index + 1]),
  };
}

/** Waits until the newest alert for a channel satisfies `check`, or is in that state. */
export function alertFor(api, channel, check, timeoutMs = undefined) {
  return until(
    `an alert for ${channel} is ${check}`,
    async () => {
      const [alert] = (await api.get(`/alerts?channel=${encodeURIComponent(channel)}`)).items;
      return alert && (typeof check === 'string' ? alert.state === check : check(alert)) && alert;
    },
    timeoutMs,
  );
}

/** Runs a job that fails and alerts these channels, and returns its run. */
export async function failFor(cluster, channels, name = channels.join('+'), output = 'disk full') {
  const job = await cluster.createJob(name, {
    task: { command: 'printf "%s\\n" "$ROTA_PARAMS"; exit 3' },
    params: output,
    alerts: { channels },
  });
  return cluster.api.post(`/jobs/${job.id}/trigger`);
}
