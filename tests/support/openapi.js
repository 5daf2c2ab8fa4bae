// A client that holds every response, and every accepted request, against the OpenAPI description.
import assert from 'node:assert/strict';
import addFormats from 'ajv-formats';
import Ajv from 'ajv/dist/2020.js';
import { Api, startCluster } from './cluster.js';

const escape = (key) => encodeURIComponent(key.replaceAll('~', '~0').replaceAll('/', '~1'));

class Description {
  ajv = addFormats(new Ajv({ strict: false }));

  constructor(document) {
    this.document = document;
    this.ajv.addSchema(document, 'api');
    this.operations = Object.entries(document.paths).flatMap(([path, item]) =>
      Object.entries(item)
        .filter(([method]) => method !== 'parameters')
        .map(([method, operation]) => ({ ...operation, method: method.toUpperCase(), path })),
    );
  }

  /** The operation for a call. A fixed segment beats a variable one. */
  find(method, target) {
    const matches = this.operations.filter(
      (each) =>
        each.method === method &&
        new RegExp(`^${each.path.replace(/{\w+}/g, '[^/?]+')}(\\?|$)`).test(target),
    );
    return matches.find((each) => !each.path.includes('{')) ?? matches[0];
  }

  assertFits(what, keys, value) {
    const validate = this.ajv.getSchema(`api#/${keys.map(escape).join('/')}`);
    assert.ok(validate, `${what} is not described`);
    assert.ok(validate(value), `${what}: ${JSON.stringify([validate.errors, value])}`);
  }

  check(method, target, body, response) {
    const what = `${method} ${target} (${response.status})`;
    const type = response.headers.get('content-type')?.split(';')[0];
    if (response.status >= 400) {
      assert.equal(type, 'application/problem+json', what);
      assert.equal(response.body.status, response.status, what);
      return this.assertFits(what, ['components', 'schemas', 'Problem'], response.body);
    }
    const operation = this.find(method, target);
    assert.ok(operation?.responses[response.status], `${what} is not described`);
    const at = ['paths', operation.path, method.toLowerCase()];
    if (typeof body === 'object') {
      const schema = [...at, 'requestBody', 'content', 'application/json', 'schema'];
      this.assertFits(`the body of ${what}`, schema, JSON.parse(JSON.stringify(body)));
    }
    if (response.status === 204) return assert.equal(response.body, '');
    const schema = [...at, 'responses', `${response.status}`, 'content', type, 'schema'];
    this.assertFits(what, schema, response.body);
  }
}

export class CheckedApi extends Api {
  /** `headers` go with every call. */
  constructor(description, url, token, headers = {}) {
    super(url, token);
    Object.assign(this, { description, headers });
  }

  static async connect(url, token) {
    return new CheckedApi(new Description(await new Api(url).get('/openapi.json')), url, token);
  }

  async call(method, path, body, headers) {
    const response = await super.call(method, path, body, { ...this.headers, ...headers });
    this.description.check(method, path, body, response);
    return response;
  }

  /** The same server with other credentials. Null means no token. */
  as(token, headers) {
    return new CheckedApi(this.description, this.url, token, headers);
  }

  /** A client with a new API token that has these roles. */
  async withRoles(name, roles) {
    return this.as((await this.post('/tokens', { name, roles })).token);
  }

  /** A client that behaves like a browser which has signed in. */
  async signIn(credentials) {
    const { status, headers, body } = await this.as(null).call('POST', '/session', credentials);
    assert.equal(status, 200, JSON.stringify(body));
    const cookie = headers.get('set-cookie').split(';')[0];
    return this.as(null, { cookie, 'x-csrf-token': body.csrf_token });
  }

  /** Insists on a refusal with this status, and returns the problem. */
  async refused(status, method, path, body, headers) {
    const response = await this.call(method, path, body, headers);
    assert.equal(response.status, status, `${method} ${path}: ${JSON.stringify(response.body)}`);
    return response.body;
  }
}

/** Like startCluster, with a CheckedApi as `api`. */
export async function startCheckedCluster(...settings) {
  const cluster = await startCluster(...settings);
  cluster.api = await CheckedApi.connect(cluster.scheduler.url);
  return cluster;
}
