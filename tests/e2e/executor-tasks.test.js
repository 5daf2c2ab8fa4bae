// What tasks get, and what comes back from them.
import assert from 'node:assert/strict';
import { mkdirSync, readdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { bin, groupToken, Process, root, startCluster, until } from '../support/cluster.js';
import {
  finished,
  perform,
  privateHttpsServer,
  serve,
  trigger,
  waitFor,
} from '../support/executors.js';

test('commands and scripts', async (t) => {
  const cluster = await startCluster(t);
  const env = { ROTA_SLOTS: '9', ALIAS: groupToken('main'), INHERITED: 'yes', REPLACED: 'no' };
  const executor = await cluster.startExecutor('a', { env });

  await t.test('get the run as variables, and none of the settings', async () => {
    const params = `$(touch ${cluster.path('spliced')}); 'é`;
    const run = await perform(cluster, { command: 'env' }, { params, env: { REPLACED: 'yes' } });
    assert.deepEqual([run.state, run.exit_code], ['succeeded', 0]);
    const lines = run.log.split('\n');
    for (const expected of [
      `ROTA_JOB_ID=${run.job}`,
      `ROTA_RUN_ID=${run.id}`,
      `ROTA_SCHEDULED_AT=${run.scheduled_at}`,
      `ROTA_PARAMS=${params}`,
      'ROTA_ATTEMPT=1',
      'ROTA_EXECUTOR_ID=a',
      'ROTA_SHARD_INDEX=0',
      'ROTA_SHARD_TOTAL=1',
      'ROTA_INPUTS={}',
      'INHERITED=yes',
      'REPLACED=yes',
    ]) {
      assert.ok(lines.includes(expected), `${expected} in\n${run.log}`);
    }
    assert.match(run.log, /^ROTA_JOB_NAME=job-\d+$/m);
    assert.doesNotMatch(run.log, /ROTA_SLOTS|token-of-the-group/);
  });

  await t.test('start with no input, stray descriptor or ignored signal', async () => {
    const command = 'cat; ls /proc/$$/fd; exec grep -E "^Sig(Ign|Blk)" /proc/self/status';
    assert.match(
      (await perform(cluster, { command })).log,
      /^0\n1\n2\nSigBlk:\s0+\nSigIgn:\s0+\n$/,
    );
  });

  await t.test('fail with a message that says what happened', async () => {
    for (const [task, fields, message] of [
      [{ command: 'echo one; echo two >&2; echo; exit 3' }, {}, /^exit code 3: two$/],
      [{ command: 'kill -KILL $$' }, {}, /^killed by SIGKILL$/],
      [{ command: 'true' }, { workdir: '/absent' }, /cannot enter the workdir \/absent: No such/],
      [
        { script: 'x', interpreter: 'absent' },
        { env: { PATH: '/bin' } },
        /^exit code 127: .*absent/,
      ],
      [{ command: 'seq 5000 > "$ROTA_OUTPUT"' }, {}, /output is longer than 4096 bytes/],
    ]) {
      const run = await perform(cluster, task, fields);
      assert.equal(run.state, 'failed');
      assert.match(run.message, message);
    }
  });

  await t.test('find their interpreter, however they were saved', async () => {
    for (const task of [
      { script: 'echo hi' },
      { script: '\ufeff#!/usr/bin/env bash\r\nwords=(hi)\r\necho "${words[0]}"\r\n' },
      { script: '#!/usr/bin/env -S sh -c "echo  hi"' },
      { script: 'print("hi")', interpreter: 'python3 -u' },
      { script: 'console.log("hi")', interpreter: process.execPath },
    ]) {
      assert.equal((await perform(cluster, task)).log, 'hi\n');
    }
  });

  await t.test('show their log and progress while they run, without secrets', async () => {
    const command = `printf 'key: hun'; echo '40% using hunter2' > "$ROTA_PROGRESS"
      ${waitFor(cluster.path('go'))}; printf 'ter2\\n'; echo "denied $KEY"; exit 1`;
    const id = await trigger(cluster, { command }, { secrets: { env: { KEY: 'hunter2' } } });
    const { progress, message } = await until('there is progress', async () => {
      const run = await cluster.api.get(`/runs/${id}`);
      return run.progress && run;
    });
    assert.deepEqual([progress, message], [40, 'using ***']);
    await until(
      'the log is live',
      async () => (await cluster.api.get(`/runs/${id}/log`)) === 'key: ',
    );
    writeFileSync(cluster.path('go'), '');
    const run = await finished(cluster, id);
    assert.deepEqual([run.log, run.message], ['key: ***\ndenied ***\n', 'exit code 1: denied ***']);
  });

  await t.test('keep output in other encodings', async () => {
    const gbk = String.raw`printf '\304'; sleep 0.1; printf '\343\272\303 \303\334\302\353 %s\n' $KEY`;
    const command = `${gbk}; printf '\\304\\343' > "$ROTA_OUTPUT"`;
    const run = await perform(
      cluster,
      { command },
      { log_encoding: 'gbk', secrets: { env: { KEY: '密码' } } },
    );
    assert.deepEqual([run.log, run.output], ['你好 *** ***\n', '你']);
    const decoded = async (text, log_encoding) =>
      (await perform(cluster, { command: `printf '${text}'` }, { log_encoding })).log;
    assert.equal(await decoded('abc', 'CP1258'), 'abc');
    assert.match(await decoded('a\\242\\350', 'CP949'), /^a./);
    const latin = { command: String.raw`printf 'caf\351'` };
    assert.equal((await perform(cluster, latin, { log_encoding: 'Latin-1' })).log, 'café');
    assert.equal((await perform(cluster, latin)).log, String.raw`caf\xe9`);
  });

  await t.test('hand their output to dependants as data', async () => {
    const up = await cluster.createJob('up', {
      task: { command: `echo '"$(id)"' > "$ROTA_OUTPUT"` },
    });
    const down = await cluster.createJob('down', {
      task: { command: 'printf "[%s,%s]" "$ROTA_INPUTS" "$(cat "$ROTA_INPUTS_FILE")"' },
      after: ['up'],
    });
    await cluster.api.post(`/jobs/${up.id}/trigger`, {});
    const { id } = await until('the dependant has a run', async () =>
      (await cluster.api.list(`/runs?job=${down.id}`)).at(0),
    );
    const { log } = await finished(cluster, id);
    assert.deepEqual(JSON.parse(log), [{ up: '"$(id)"' }, { up: '"$(id)"' }]);
  });

  const [keeper] = readdirSync(join(executor.data, 'keepers'));
  assert.deepEqual(readdirSync(join(executor.data, 'keepers', keeper, 'scratch')), []);
});

test('HTTP tasks', async (t) => {
  const cluster = await startCluster(t);
  const { server, cert } = privateHttpsServer(cluster);
  await cluster.startExecutor('plain');
  await cluster.startExecutor('trusting', { args: ['--task-ca-file', cert] });

  const calls = [];
  const handle = ({ url, method, headers, socket }, response, body) => {
    calls.push({ url, method, headers, body, socket });
    const [, status, location] = url.match(/^\/(\d+)\?to=(.*)/) ?? [];
    if (location) return response.writeHead(Number(status), { location }).end('moved');
    if (url === '/loop') return response.writeHead(302, { location: url }).end();
    if (url === '/drop') return response.destroy();
    if (url === '/hang') return;
    response.writeHead(parseInt(url.slice(1)), url === '/302' ? { location: '/200' } : {});
    response.end(`you are ${headers.authorization}`);
  };
  const url = await serve(t, handle);

  await t.test('send the call, with the run in headers', async () => {
    const http = { url: `${url}/201`, method: 'put', headers: { 'X-A': 'b' }, body: '{"a":1}' };
    const secrets = { headers: { Authorization: 'Bearer hunter2' } };
    const run = await perform(cluster, { http }, { params: 'é\r\nX: y', secrets });
    assert.deepEqual([run.state, run.log], ['succeeded', 'you are ***']);
    const [{ method, body, headers }] = calls;
    assert.deepEqual(
      [method, body, headers['x-a'], headers['content-type'], headers['rota-run-id']],
      ['PUT', '{"a":1}', 'b', 'application/json', String(run.id)],
    );
    assert.equal(decodeURIComponent(headers['rota-params']), 'é\r\nX: y');
  });

  await t.test('call once, and fail unless the answer is 2xx', async () => {
    for (const [path, state, message] of [
      ['/500', 'failed', /^HTTP 500: you are/],
      ['/302', 'failed', /^HTTP 302: redirects are not followed/],
      ['/drop', 'failed', /reply|reset|without an answer/],
      ['/hang', 'timed_out', /timed out after 2s/],
    ]) {
      calls.length = 0;
      const timeout = path === '/hang' ? '2s' : '1m';
      const run = await perform(cluster, { http: { url: url + path } }, { timeout });
      assert.deepEqual([run.state, calls.length], [state, 1]);
      assert.match(run.message, message);
    }
  });

  await t.test('verify certificates', async () => {
    const http = { url: `${await serve(t, handle, server)}/200` };
    const on = (id) => perform(cluster, { http }, { executor_labels: { id } });
    assert.match((await on('plain')).message, /certificate/);
    assert.equal((await on('trusting')).state, 'succeeded');
  });

  const secureUrl = `https://127.0.0.1:${server.address().port}`;
  const secrets = { headers: { 'X-Key': 'hunter2' } };
  const trusting = { executor_labels: { id: 'trusting' }, secrets };
  const call = (http) => {
    calls.length = 0;
    return perform(cluster, { http }, trusting);
  };

  await t.test('encode their URL, and take the statuses that they list', async () => {
    const http = { url: `${secureUrl}/404?q=你好%20`, success_statuses: [404] };
    assert.equal((await call(http)).state, 'succeeded');
    assert.equal(calls[0].url, '/404?q=%E4%BD%A0%E5%A5%BD%20');
    assert.match((await call({ ...http, url: `${secureUrl}/200` })).message, /^HTTP 200/);
  });

  await t.test('follow redirects, and keep their headers from other servers', async () => {
    const http = { method: 'POST', body: 'a=1', headers: { 'X-A': 'b' }, follow_redirects: true };
    const run = await call({ ...http, url: `${secureUrl}/307?to=/303?to=${url}/200` });
    assert.deepEqual([run.state, run.log], ['succeeded', 'you are undefined']);
    assert.deepEqual(
      calls.map(({ method, body, headers }) => [method, body, headers['x-key'], headers['x-a']]),
      [
        ['POST', 'a=1', 'hunter2', 'b'],
        ['POST', 'a=1', 'hunter2', 'b'],
        ['GET', '', undefined, undefined],
      ],
    );
    assert.match((await call({ ...http, url: `${secureUrl}/loop` })).message, /after 10 redirects/);
  });

  await t.test('reuse a connection, but send nothing twice when it dies', async () => {
    const run = await call({ url: `${secureUrl}/307?to=/drop`, follow_redirects: true });
    assert.deepEqual([run.state, calls.length], ['failed', 2]);
    assert.match(run.message, /may have got the request/);

    calls.length = 0;
    const job = await cluster.createJob('often', {
      task: { http: { url: `${secureUrl}/200` } },
      ...trusting,
    });
    const { items } = await cluster.api.post('/triggers', {
      triggers: Array(10).fill({ job: job.id }),
    });
    for (const { id } of items) await cluster.api.runIn(id, 'succeeded');
    assert.ok(new Set(calls.map(({ socket }) => socket)).size < 10);
  });
});

test('an executor that is restricted to its named handlers', async (t) => {
  const cluster = await startCluster(t);
  const allowed = cluster.path('allowed');
  mkdirSync(join(allowed, 'inner'), { recursive: true });
  symlinkSync('/', join(allowed, 'way-out'));
  writeFileSync(
    cluster.path('executor.yaml'),
    `only_handlers: true
label: {zone: east}
allow_env: [GREETING]
allow_workdir: [${allowed}]
handlers:
  greet: echo "$GREETING $ROTA_PARAMS from $(basename "$PWD")"
`,
  );
  await cluster.startExecutor('a', { args: ['--config', cluster.path('executor.yaml')] });
  const command = await trigger(cluster, { command: 'true' });
  const greet = (fields) => perform(cluster, { handler: 'greet' }, fields);

  const run = await greet({
    params: 'you',
    env: { GREETING: 'hello' },
    workdir: join(allowed, 'inner'),
    executor_labels: { zone: 'east' },
  });
  assert.equal(run.log, 'hello you from inner\n');
  assert.match((await greet({ env: { PATH: '/tmp' } })).message, /--allow-env PATH/);
  for (const workdir of [`${allowed}/..`, `${allowed}/way-out`, `${allowed}-too`]) {
    assert.match((await greet({ workdir })).message, /does not allow the workdir/);
  }
  assert.equal((await perform(cluster, { handler: 'noop' })).state, 'succeeded');
  assert.equal((await cluster.api.get(`/runs/${command}`)).state, 'pending');
});

test(
  'a job runs as an allowed user',
  { skip: process.getuid() !== 0 && 'needs root' },
  async (t) => {
    const cluster = await startCluster(t);
    await cluster.startExecutor('a', {
      args: ['--allow-user', 'daemon'],
      env: { PRIVATE: 'root' },
    });
    const script =
      'echo $(id -un) $(id -Gn) $USER $PRIVATE; [ ~ = "$PWD" ] && echo 7 > "$ROTA_OUTPUT"';
    const run = await perform(cluster, { script }, { user: 'daemon', workdir: '~' });
    assert.deepEqual(
      [run.state, run.log, run.output],
      ['succeeded', 'daemon daemon daemon\n', '7'],
    );
    const whoami = { command: 'id -un > /dev/stderr; echo too > /dev/stdout' };
    assert.equal((await perform(cluster, whoami)).log, 'daemon\ntoo\n');

    const asRoot = await trigger(cluster, whoami, { user: 'root' });
    await until('it waits', async () =>
      /job's user/.test((await cluster.api.get(`/runs/${asRoot}`)).message),
    );
    await cluster.startExecutor('b', {
      args: ['--allow-user', 'root,bin', '--default-user', 'bin'],
    });
    assert.equal((await finished(cluster, asRoot)).log, 'root\ntoo\n');
    assert.equal(
      (await perform(cluster, whoami, { executor_labels: { id: 'b' } })).log,
      'bin\ntoo\n',
    );
  },
);

test('the examples', async (t) => {
  const cluster = await startCluster(t);
  const env = { ROTA_TOKEN: groupToken('main'), XDG_STATE_HOME: cluster.folder };
  const where = [cluster.scheduler.url, 'main'];
  cluster.own(new Process('python3', [join(root, 'examples/executor.py'), ...where, 'py'], env));
  const library = cluster.own(new Process(bin('example-executor'), [...where, 'cpp'], env));
  for (const id of ['py', 'cpp']) await cluster.executorIn(id, 'online');

  await t.test('in Python', async () => {
    const run = await perform(cluster, { handler: 'shout' }, { params: 'héllo' });
    assert.deepEqual([run.state, run.executor, run.log], ['succeeded', 'py', 'HÉLLO\n']);
  });

  await t.test('on the library', async () => {
    const count = (params, fields) => perform(cluster, { handler: 'count' }, { params, ...fields });
    const run = await count('2');
    assert.deepEqual(
      [run.state, run.log, run.output],
      ['succeeded', 'counted 1\ncounted 2\n', '2'],
    );
    assert.equal((await count('none')).message, 'params must be a positive number');
    const late = await count('9999', { timeout: '500ms' });
    assert.equal(late.state, 'timed_out');
    assert.match(late.log, /stopped early\n$/);
    const greeting = await perform(cluster, { handler: 'greet' }, { params: 'you' });
    assert.equal(greeting.log, 'hello, you\n');
    assert.equal(await library.stop(), 0);
  });
});
