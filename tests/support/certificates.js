import { join } from 'node:path';

import { succeed } from './cli.js';

/** Makes a private CA and a certificate from it for 127.0.0.1. Resolves to the three paths. */
export async function issueCertificate(folder, name = 'tls') {
  const [ca, caKey, certificate, key] = ['ca', 'ca-key', 'certificate', 'key'].map((part) =>
    join(folder, `${name}-${part}.pem`),
  );
  const request = 'req -x509 -nodes -days 2 -newkey ec -pkeyopt ec_paramgen_curve:P-256'.split(' ');
  await succeed('openssl', [...request, '-subj', `/CN=${name} CA`, '-keyout', caKey, '-out', ca]);
  await succeed('openssl', [
    ...request,
    ...['-subj', '/CN=Rota', '-CA', ca, '-CAkey', caKey, '-keyout', key, '-out', certificate],
    ...['-addext', 'subjectAltName=IP:127.0.0.1', '-addext', 'basicConstraints=CA:FALSE'],
  ]);
  return { ca, certificate, key };
}
