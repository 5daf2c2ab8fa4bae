import assert from 'node:assert/strict';
import { mkdirSync } from 'node:fs';
import { userInfo } from 'node:os';
import { test } from 'node:test';

import { Cli } from '../support/cli.js';
import { startCluster } from '../support/cluster.js';

const target = '-g main --executor host --timezone Europe/Berlin';
const { username, homedir } = userInfo();

test("a user's crontab runs as cron would run it", async (t) => {
  const cluster = await startCluster(t, ['host', 'elsewhere']);
  const rota = new Cli(cluster);
  const input = String.raw`
GREETING = " it's $HOME "
# m h  dom mon dow   command
30 2 * * mon-fri  echo "$LOGNAME|$PWD|$PATH|$GREETING|100\%" # a shell comment
# Feeds a program
@daily	cat; echo 'end'%it's%50\% done
SHELL=/bin/bash
HOME=/tmp
  */5 * * * 7 [[ -n $BASH ]] && echo "bash in $PWD"`;
  const result = await rota.json(`import crontab - ${target}`, { input });
  const logs = [];
  for (const { id } of result.jobs) logs.push(await rota.ok(`trigger ${id} --follow`));
  assert.deepEqual(logs, [
    `${username}|${homedir}|/usr/bin:/bin| it's $HOME |100%\n`,
    "it's\n50% done\nend\n",
    'bash in /tmp\n',
  ]);
  const runs = await cluster.api.list('/runs');
  assert.deepEqual([...new Set(runs.map((run) => run.executor))], ['host']);

  const [first, second] = await cluster.api.list('/jobs');
  assert.deepEqual(first.schedule, { cron: '30 2 * * mon-fri', timezone: 'Europe/Berlin' });
  assert.deepEqual([first.paused, first.overlap, first.misfire], [true, 'allow', 'skip']);
  assert.equal(second.description, 'Feeds a program');

  await rota.ok('job resume --group main --label crontab=host');
  const again = await rota.json(`import crontab - ${target}`, { input: `# moved\n${input}` });
  assert.equal(again.unchanged, 3);
});

test('a system crontab is read, and every line that differs is named', async (t) => {
  const cluster = await startCluster(t);
  const rota = new Cli(cluster);
  mkdirSync(cluster.path('cron.d'));
  const lines = [
    'MAILTO=ops@example.com,root',
    'DB_PASSWORD=hunter2-hunter2',
    '17 * * * * root cd / && run-parts --report /etc/cron.hourly',
    'CRON_TZ=Asia/Shanghai',
    'MAILTO=""',
    '0 4 1 * * postgres /opt/vacuum.sh',
    '@reboot root /opt/warm',
    '61 * * * * root /opt/never',
    '0 0 * * * /opt/no-user --flag',
    'not an entry',
  ];
  const file = rota.write('cron.d/ops', lines.join('\r\n'));
  const preview = await rota.fails(`import crontab ${file} ${target} --dry-run`, 1, /left out/);
  assert.doesNotMatch(preview.stdout, /hunter2/);
  assert.deepEqual(await cluster.api.list('/jobs'), []);
  assert.deepEqual(await cluster.api.list('/channels'), []);

  const { stderr } = await rota.fails(`import crontab ${file} ${target}`, 1, /no executor host/);
  const named = [...stderr.matchAll(/^cron\.d\/ops:(\d+): (left out)?/gm)];
  assert.deepEqual(
    named.map(([, line, leftOut]) => (leftOut ? -line : +line)),
    [1, 1, 7, -8, -9, -10],
  );
  const [hourly, vacuum, warm] = await cluster.api.list('/jobs');
  assert.match(hourly.name, /^run-parts-/);
  assert.deepEqual([hourly.user, hourly.alerts.channels], ['root', ['mail-ops@example.com']]);
  assert.deepEqual(hourly.secrets.env, { DB_PASSWORD: null });
  assert.deepEqual([vacuum.user, vacuum.alerts.channels], ['postgres', []]);
  assert.equal(vacuum.schedule.timezone, 'Asia/Shanghai');
  assert.equal(warm.schedule ?? null, null);
  assert.deepEqual((await cluster.api.get('/channels/mail-ops@example.com')).to, [
    'ops@example.com',
  ]);
});

test('what cannot be guessed is asked for', async (t) => {
  const rota = new Cli(await startCluster(t));
  const input = '* * * * * root /opt/job\n';
  const refuses = (flags, code, message) =>
    rota.fails(`import crontab - ${flags}`, code, message, { input });
  await refuses('-g main --executor host', 2, /--timezone is required/);
  await refuses('-g main --timezone UTC', 2, /--executor is required/);
  await refuses('-g main --executor host --timezone Mars/Olympus', 2, /Mars\/Olympus/);
  await refuses(target, 1, /<stdin>:1: "root" may be a user or a command; give --system/);
  await rota.ok(`import crontab - ${target} --system`, { input });
});
