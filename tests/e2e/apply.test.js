import assert from 'node:assert/strict';
import { test } from 'node:test';

import { Cli } from '../support/cli.js';
import { startCluster } from '../support/cluster.js';

const billing = `
x-defaults: &defaults
  group: billing
  retry: {max: 2, on_lost: yes}
groups:
  - name: billing
    ring: {scheme: dubbo, max_load_factor: 1.25}
jobs:
  - <<: *defaults
    name: load
    task: {command: true}
    after: [extract, {job: 2024, on: failure}, {job: seed, group: main}]
  - <<: *defaults
    name: extract
    schedule: {cron: "0 30 2 * * ?", timezone: Asia/Shanghai}
    task:
      script: |
        echo one

          echo two
    params: 007
    env: {PORT: 8080, COUNTRY: NO, VERSION: 1.10, max: 3}
    secrets: {env: {PASSWORD: hunter2-hunter2}}
`.replace('job: 2024', 'job: "2024"');
const yearly = `jobs: [{name: 2024, group: billing, task: {handler: noop}, paused: true}]`;

async function applied(t) {
  const cluster = await startCluster(t);
  await cluster.createJob('seed');
  const rota = new Cli(cluster);
  rota.write('billing.yaml', billing);
  rota.write('yearly.yaml', yearly);
  return { cluster, rota, apply: 'apply -f billing.yaml -f yearly.yaml' };
}

const counts = ({ created, updated, deleted, unchanged }) => [created, updated, deleted, unchanged];

test('apply shows a diff, keeps scalars as typed, and changes nothing twice', async (t) => {
  const { cluster, rota, apply } = await applied(t);
  const preview = await rota.ok(`${apply} --dry-run`);
  assert.match(preview, /job billing\/extract would be created\n/);
  assert.doesNotMatch(preview, /hunter2/);
  assert.equal((await cluster.api.list('/jobs')).length, 1);

  assert.match(await rota.ok(apply), /group billing created\n {2}its executor token: \S+/);
  const job = await rota.json('job view extract');
  assert.deepEqual(job.env, { PORT: '8080', COUNTRY: 'NO', VERSION: '1.10', max: '3' });
  assert.deepEqual([job.params, job.retry.max, job.retry.on_lost], ['007', 2, true]);
  assert.equal(await rota.ok(apply), 'Jobs: 0 created, 0 updated, 0 deleted, 3 unchanged\n');

  rota.write('billing.yaml', `\uFEFF${billing.replaceAll('\n', '\r\n')}`);
  assert.deepEqual(counts(await rota.json(apply)), [0, 0, 0, 3]);
  rota.write('billing.yaml', billing.replace('0 30 2', '0 45 2'));
  assert.match(await rota.ok(`${apply} --dry-run`), /\n- .*0 30 2.*\n\+ .*0 45 2.*\nJobs: /);
});

test('--prune stays within the groups that the files name', async (t) => {
  const { cluster, rota, apply } = await applied(t);
  await rota.ok(apply);
  await cluster.createJob('stray', { group: 'billing' });
  assert.deepEqual(counts(await rota.json(apply)), [0, 0, 0, 3]);
  assert.deepEqual(counts(await rota.json(`${apply} --prune`)), [0, 0, 1, 3]);
  assert.equal((await cluster.api.list('/jobs?group=main')).length, 1);
});

test('--prune needs a list of jobs, even an empty one', async (t) => {
  const { rota } = await applied(t);
  const groups = 'groups: [{name: main}]\n';
  for (const input of [groups, `${groups}jobs:\n`]) {
    await rota.fails('apply -f - --prune', 1, /needs a `jobs` list/, { input });
  }
  const emptied = await rota.json('apply -f - --prune', { input: `${groups}jobs: []\n` });
  assert.deepEqual(counts(emptied), [0, 0, 1, 0]);
});

test('an export rebuilds the same jobs elsewhere, without secrets', async (t) => {
  const { cluster, rota, apply } = await applied(t);
  await rota.ok(apply);
  const awkward = ['', 'null', 'No', '1e3', '0x1d', ' a', 'a: b', 'a #b', '- a', '*', '"', '\\'];
  awkward.push('a\n', 'a\nb', 'a\n\n', '\na', 'a \nb', 'a\r\nb', 'a\n\tb', 'a\n---\n...\n#b');
  awkward.push('\x04\x1b\x7f\x85\xa0\u2028\ufeff', '报表 😀', '~', 'a\tb', '<<');
  const env = Object.fromEntries(awkward.map((text, index) => [`V${index}`, text]));
  await cluster.createJob('awkward', { env, labels: { null: 'x', 1: 'y' } });

  const { stdout: exported, stderr } = await rota.run('export');
  assert.doesNotMatch(exported, /hunter2|token/);
  assert.match(stderr, /secrets of 1 job are left out/);
  assert.deepEqual(counts(await rota.json('apply -f -', { input: exported })), [0, 0, 0, 5]);
  const input = await rota.ok('export --json');
  assert.deepEqual(counts(await rota.json('apply -f -', { input })), [0, 0, 0, 5]);

  const elsewhere = new Cli(cluster, { ROTA_URL: (await cluster.startScheduler()).url });
  await elsewhere.ok('apply -f -', { input: exported });
  assert.equal(await elsewhere.ok('export'), exported);
  assert.deepEqual((await elsewhere.json('job view awkward')).env, env);
});

test('an error gives the file, line and field, and nothing is applied', async (t) => {
  const { cluster, rota } = await applied(t);
  const good = '  - {name: good, group: main, task: {handler: noop}}\n';
  rota.write('good.yaml', `jobs:\n${good.replace('good', 'fine')}`);
  const bad = (fields) => `jobs:\n${good}  - name: bad\n    group: main\n${fields}`;
  const task = '    task: {handler: noop}\n';
  const bomb = Array.from(
    { length: 12 },
    (_, i) => `x-${i + 1}: &a${i + 1} [${`*a${i},`.repeat(9)}]`,
  );
  const cases = [
    [bad(`${task}    schedule:\n      cron: 61 * * * *\n`), /:7: jobs\[1\]\.schedule\.cron: /],
    [bad(`${task}    timout: 5s\n`), /:6: jobs\[1\]\.timout: /],
    [bad('    schedule:\n      cron: */5 * * * *\n'), /:6: .*starts with \* or @ in quotes/],
    ['jobs:\n\t- name: x\n', /:2: .*not tabs/],
    [bad(''), /:3: jobs\[1\]\.task: /],
    [bad(`${task}${task}`), /:6: task: appears twice/],
    [bad(`    params: "open\n${task}`), /:5: a quote .* is never closed/],
    [bad(`${task}---\njobs: []\n`), /:7: a second document/],
    [bad('    task:\n      command: !x y\n'), /:6: YAML reads !x as a tag/],
    ['job: []', /:1: job: unknown field/],
    ['# nothing\n', / is empty/],
    [',', /:1: unexpected text/],
    [`jobs: ${'['.repeat(100_000)}`, /:1: nested more than 32/],
    ['jobs: &a [*a]', /:1: nested more than 32/],
    [['x-0: &a0 [a]', ...bomb].join('\n'), /:\d+: aliases make this file expand/],
    [Buffer.from('jobs: []\n# caf\xe9', 'latin1'), /:2: this is not UTF-8/],
    [JSON.stringify({ jobs: [{ group: 'main', name: 7 }] }, null, '\t'), /:5: jobs\[0\]\.name: /],
  ];
  for (const [text, message] of cases) {
    rota.write('bad.yaml', text);
    const named = new RegExp(`^rota: bad\\.yaml${message.source}`);
    await rota.fails('apply -f good.yaml -f bad.yaml --prune', 1, named);
  }
  assert.deepEqual(
    (await cluster.api.list('/jobs')).map((job) => job.name),
    ['seed'],
  );
});

test('lists and exports go through every page', async (t) => {
  const { rota } = await applied(t);
  const line = (_, i) => `- {name: job-${i}, group: main, task: {handler: noop}}\n`;
  await rota.ok('apply -f -', { input: `jobs:\n${Array.from({ length: 2100 }, line).join('')}` });
  assert.equal((await rota.json('export')).jobs.length, 2101);
  assert.equal((await rota.json('job list --limit 1001')).length, 1001);
  assert.equal(await rota.ok('job pause --all'), '2101 jobs paused\n');
});
