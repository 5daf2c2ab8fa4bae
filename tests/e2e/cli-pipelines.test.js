// Pipelines from the command line: calendars, following a flow, backfills and maintenance.
import assert from 'node:assert/strict';
import { rmSync } from 'node:fs';
import { test } from 'node:test';

import { Cli } from '../support/cli.js';
import { Api, startCluster, until } from '../support/cluster.js';
import { PostgresCluster } from '../support/postgres.js';
import { startReceiver } from '../support/receivers.js';

const nextYear = new Date().getUTCFullYear() + 1;

const feed = `\uFEFFBEGIN:VCALENDAR
BEGIN:VEVENT
DTSTART;VALUE=DATE:20251001
DTEND;VALUE=DATE:20251004
SUMMARY:国庆节（休）
END:VEVENT
BEGIN:VEVENT
DTSTART;VALUE=DATE:20250928
SUMMARY:国庆节
 （班）
END:VEVENT
END:VCALENDAR
`.replaceAll('\n', '\r\n');

const waitFor = (file) => `until [ -e ${file} ]; do sleep 0.02; done`;

test('calendars', async (t) => {
  const cluster = await startCluster(t);
  const rota = new Cli(cluster);
  const datesOf = async (name) => {
    const { holidays, workdays } = await rota.json(`calendar view ${name}`);
    return [holidays.join(' '), workdays.join(' ')];
  };

  await t.test('a feed makes a calendar, whose working Sunday is a due time', async () => {
    const importing = `calendar import china -f ${rota.write('china.ics', feed)}`;
    assert.match(await rota.ok(`${importing} --dry-run`), /^\+ 2025-09-28 workday\nWould create/m);
    await rota.fails('calendar view china', 1, /china/);
    await rota.fails(importing, 0, /running out: it has no dates after 2025-12-31/);
    assert.match(await rota.ok('calendar list'), /^china +\S+ +3 +1 +2025-12-31 \(running out\)/m);

    await rota.ok('job create daily -g main --handler noop --cron @daily --calendar china');
    assert.equal(
      await rota.ok('job backfill daily --from 2025-09-27 --to 2025-10-05 --dry-run'),
      ['28', '29', '30'].map((day) => `2025-09-${day}  2025-09-${day}T00:00:00Z\n`).join(''),
    );
    assert.match(await rota.ok('status'), /^Calendars running out +china$/m);
    await rota.fails('calendar delete china', 1, /job/);
  });

  await t.test('a list adds to it, wins where they disagree, or replaces it', async () => {
    const input = `date,name\n2025/9/28,Off after all\n${nextYear}年1月1日,"New year, at last"\n`;
    assert.equal((await rota.run('calendar import china -f -', { input })).stderr, '');
    assert.deepEqual(await datesOf('china'), [
      `2025-09-28 2025-10-01 2025-10-02 2025-10-03 ${nextYear}-01-01`,
      '',
    ]);
    await rota.ok('calendar import china -f - --replace', { input: '2025-10-11 补班' });
    assert.deepEqual(await datesOf('china'), ['', '2025-10-11']);
  });

  await t.test('a file that cannot be read changes nothing, and is told where', async () => {
    const refused = (name, text, message) =>
      rota.fails(`calendar import china --replace -f ${rota.write(name, text)}`, 1, message);
    await refused('a.txt', '2027-01-01\n01/02/2027\n', /a\.txt: line 2: in "01\/02\/2027" either/);
    await refused('b.ics', feed.replace('20251004', 'soon'), /b\.ics: line 4: "DTEND/);
    await refused('c.txt', Buffer.from('\uFEFF2027-01-01', 'utf16le'), /c\.txt:1: .* as UTF-8/);
    await refused('d.txt', '2027-01-01\n\x1b[2Jnext', /line 2: "\\\w+\[2Jnext"/);
    assert.deepEqual(await datesOf('china'), ['', '2025-10-11']);
  });

  await t.test('reading a file takes any signed-in caller, and stores nothing', async () => {
    const { token } = await cluster.api.post('/tokens', { name: 'v', roles: { main: 'viewer' } });
    const read = (key) =>
      new Api(cluster.scheduler.url, key).call('POST', '/calendars/import', { text: '20270101' });
    assert.deepEqual((await read(token)).body, { holidays: ['2027-01-01'], workdays: [] });
    assert.equal((await read('')).status, 401);
  });

  await t.test('an edit keeps what it does not name', async () => {
    await rota.ok('calendar create gulf --weekdays sun,mon --holidays 2027-03-07..2027-03-08');
    await rota.ok('calendar edit gulf --add-workdays 2027-03-13 --remove 2027-03-07');
    assert.deepEqual(await datesOf('gulf'), ['2027-03-08', '2027-03-13']);
    assert.deepEqual((await rota.json('calendar view gulf')).weekdays.sort(), ['mon', 'sun']);
    assert.equal(await rota.ok('completion --for=:calendar --for=:import --for=:g'), 'gulf\n');
  });

  await t.test('edits at the same moment all count', async () => {
    await rota.ok('calendar create busy');
    const dates = [1, 2, 3, 4, 5, 6].map((day) => `2027-08-0${day}`);
    await Promise.all(dates.map((date) => rota.ok(`calendar edit busy --add-holidays ${date}`)));
    assert.deepEqual((await rota.json('calendar view busy')).holidays, dates);
    await rota.ok('calendar delete busy');
  });

  await t.test('calendars and the new fields go through apply and export', async () => {
    const input = `
calendars:
  - {name: rare, weekdays: [], workdays: [2027-03-01, 2027-03-02]}
jobs:
  - name: a
    group: main
    schedule: {cron: ['0 1 * * *', '0 2 * * *'], calendar: rare, on_holiday: next}
    shards: 3
    max_parallel: 2
    flow_concurrency: 1
    task: {handler: noop}
  - {name: b, group: main, schedule: {cron: '0 3 * * *'}, task: {handler: noop}}
  - {name: both, group: main, after: [a, b], task: {handler: noop}}
  - {name: each, group: main, after: [b], for_each: b, task: {handler: noop}}
`;
    const applied = await rota.fails('apply -f -', 0, /Warning: main\/both: .*join/, { input });
    assert.match(applied.stdout, /^calendar rare created$/m);
    const jobs = await rota.ok('job list');
    assert.match(
      jobs,
      /0 1 \* \* \* \| 0 2 \* \* \*, working days of rare \(else next\), 3 shards/,
    );
    assert.match(jobs, /each +for each of b/);

    const exported = await rota.ok('export -g main');
    assert.doesNotMatch(exported, /gulf/);
    assert.match(await rota.ok('apply -f -', { input: exported }), /^Jobs: 0 created, 0 updated/);
    const moved = { input: exported.replace('2027-03-02', '2027-03-03') };
    const diff = await rota.ok('apply -f - --dry-run', moved);
    assert.match(diff, /^calendar rare would be updated\n-[^+]*2027-03-02[^]*\+.*2027-03-03/);
    assert.doesNotMatch(diff, /2027-03-01/);
  });
});

test('a pipeline', async (t) => {
  const cluster = await startCluster(t, ['a']);
  const { api } = cluster;
  const rota = new Cli(cluster);
  const shellJob = (name, command, fields) =>
    cluster.createJob(name, { task: { command }, ...fields });
  const receiver = await startReceiver(t);
  await api.post('/channels', { name: 'ops', kind: 'webhook', url: receiver.url });

  // `transform` fails for the item "eu" on a day that has a file named for it, or for "any".
  const broken = (day) => cluster.path(`broken-${day}`);
  await shellJob('dump', `printf 'us\\neu\\n' >"$ROTA_OUTPUT"; echo dumped`, {
    schedule: { cron: '30 0 * * *', timezone: 'Europe/Berlin' },
    paused: true,
  });
  await shellJob(
    'transform',
    `if [ $ROTA_ITEM = eu ] && [ -e ${broken('any')} -o -e ${broken('$ROTA_SCHEDULED_DATE')} ]
     then exit 3; fi; echo "$ROTA_ITEM done" >"$ROTA_OUTPUT"`,
    { after: ['dump'], for_each: 'dump', alerts: { channels: ['ops'] } },
  );
  await shellJob('publish', 'true', { after: ['transform'] });

  await t.test('a backfill has every date, shows the bad one, and is repaired', async () => {
    rota.write('broken-2025-12-29', '');
    const range = '--from 2025-12-01 --to 2025-12-30 --concurrency 3';
    const { stdout } = await rota.fails(`job backfill dump ${range} --wait`, 1, /backfill rerun/);
    const [, id] = stdout.match(/^Backfill (\d+) .*failed; 30 dates: 29 succeeded, 1 failed$/m);
    assert.match(await rota.ok('backfill list'), /main\/dump +failed +30\/30 +1 /);
    const grid = await rota.ok(`backfill view ${id} --limit 2`);
    assert.match(grid, /^DATE +DUE +FLOW +STATE +dump +transform +publish$/m);
    assert.match(grid, /^2025-12-01 +2025-11-30T23:30:00Z +\d+( +succeeded){4}$/m);
    assert.match(grid, /^2025-12-29 +\S+ +\d+ +failed +succeeded +failed +skipped$/m);
    const { items } = await rota.json(`backfill view ${id} --state failed`);
    assert.deepEqual(
      items.map((date) => date.steps),
      [['succeeded', 'failed', 'skipped']],
    );
    assert.match(await rota.ok(`flow list --backfill ${id} -s failed`), /failed +2025-12-29/);
    assert.match(await rota.ok('job list --failing'), /transform .* failing/);

    rmSync(broken('2025-12-29'));
    assert.match(await rota.ok(`backfill rerun ${id} --wait`), /30 dates: 30 succeeded\n/);
    await rota.fails(`backfill rerun ${id}`, 1, /^rota: /);
  });

  await t.test('its alerts give the due date, and only the repair recovers', async () => {
    const { alerts } = receiver;
    await until('the recovery has arrived', () => alerts().length >= 2);
    assert.deepEqual(
      alerts().map((alert) => [alert.event, alert.scheduled_date, alert.scheduled_at]),
      ['failed', 'recovered'].map((event) => [event, '2025-12-29', '2025-12-28T23:30:00Z']),
    );
    assert.match(await rota.ok('alert list --event failed'), /transform +2025-12-29/);
  });

  await t.test('--follow tells each step, and exits with the code of a later one', async () => {
    const good = await rota.fails('trigger dump --follow', 0, /2 items: 2 succeeded/);
    assert.equal(good.stdout, 'dumped\n');
    assert.match(good.stderr, /main\/publish: succeeded\nFlow \d+ of main\/dump: succeeded\n$/);

    rota.write('broken-any', '');
    const { stderr } = await rota.fails('trigger dump --follow', 3, /1 succeeded, 1 failed/);
    const [, run] = stderr.match(/^1 +eu +failed +(\d+) +exit code 3/m);
    const [, flow] = stderr.match(/^Flow (\d+) of main\/dump: failed/m);
    assert.match(await rota.ok(`flow view ${flow}`), /0 \(for each\)[^]*2 items: [^]*\n1 +eu /);
    const failures = await rota.json(`flow failures ${flow} transform`);
    assert.deepEqual(
      failures.map((each) => each.item),
      ['eu'],
    );
    assert.match(await rota.ok(`run list --flow ${flow}`), /main\/transform \[eu\] +failed/);
    await rota.fails(`run watch ${run}`, 3, /1 failed/);
    await rota.fails(`flow output ${flow} nothing`, 1, /no step "nothing"/);

    await rota.fails(`run retry ${run} --follow`, 3, new RegExp(`Flow ${flow} .*: failed`));
    rmSync(broken('any'));
    const [{ run: again }] = await rota.json(`flow failures ${flow} 1`);
    await rota.fails(`run retry ${again} --follow`, 0, /main\/publish: succeeded/);
    assert.equal(await rota.ok(`flow output ${flow} transform`), 'us done\neu done\n');
  });

  await t.test('a wide fan-out gives counts and its first failures, and no logs', async () => {
    await shellJob('wide', 'echo noise; [ $ROTA_SHARD_INDEX -ge 12 ]', { shards: 40 });
    const result = await rota.fails('trigger wide -f', 1, /40 shards: 28 succeeded, 12 failed/);
    assert.equal(result.stdout, '');
    assert.equal(result.stderr.match(/^\d+ +- +failed/gm).length, 10);
    const [, command] = result.stderr.match(/`rota (flow failures .*)` lists them all/);
    assert.equal((await rota.json(command)).length, 12);
  });

  await t.test('items cannot drive the terminal, and an empty list succeeds', async () => {
    await shellJob('list', 'printf %s "$ROTA_PARAMS" >"$ROTA_OUTPUT"');
    await shellJob('refuse', 'false', { after: ['list'], for_each: 'list' });
    const params = JSON.stringify(['\x1b[2Ja\nFlow 1: succeeded']);
    const { stderr } = await rota.fails(['trigger', 'list', '-f', '-p', params], 1, /\[2Ja/);
    for (const text of [stderr, await rota.ok('run list --job refuse')]) {
      assert.ok(!text.includes('\x1b') && !text.includes('\nFlow 1: succeeded'), text);
    }
    await rota.fails('trigger list -f -p []', 0, /refuse: succeeded \(0 items\)/);
  });

  await t.test("a step's retry is awaited, and a cancelled flow exits with 130", async () => {
    await shellJob('first', 'true');
    await shellJob('second', '[ -z "$ROTA_FLOW_PARAMS" ] || sleep 60; [ $ROTA_ATTEMPT = 2 ]', {
      after: ['first'],
      retry: { max: 1, backoff: '200ms' },
    });
    const runs = await rota.json('trigger first --follow');
    assert.deepEqual(
      runs.map((run) => `${run.job_name} ${run.state}`),
      ['first succeeded', 'second failed', 'second succeeded'],
    );
    const followed = rota.fails('trigger first -p slow --follow', 130, /first: cancelled/);
    const { flow } = await until('the second step runs', async () =>
      (await rota.json('run list --job second --state running')).at(0),
    );
    await rota.ok(`flow cancel ${flow}`);
    await followed;
  });

  await t.test('a first step that is skipped ends the wait', async () => {
    const gate = cluster.path('busy-gate');
    const job = await shellJob('busy', waitFor(gate), { overlap: 'skip' });
    await cluster.createJob('after-busy', { after: ['busy'] });
    await api.runIn((await rota.json('trigger busy')).id, 'running');
    await rota.fails('trigger busy --follow', 75, /skipped/);
    const { status, body } = await api.call('POST', `/jobs/${job.id}/trigger?wait=1m`);
    assert.deepEqual([status, body.outcome], [200, 'skipped']);
    rota.write('busy-gate', '');
  });

  await t.test('maintenance holds a backfill, which can be cancelled', async () => {
    await rota.fails(
      'group maintenance start main --for 1h --until 2999-01-01T00:00:00Z',
      2,
      /both/,
    );
    assert.match(await rota.ok('group maintenance start main --for 1h'), /maintenance until \d{4}/);
    assert.match(await rota.ok('group list'), /^main .* until \S+Z/m);
    assert.match(await rota.ok('status'), /^In maintenance +main$/m);
    const { id, dates } = await rota.json('job backfill dump --from 2025-06-01 --to 2025-06-02');
    assert.equal(dates.pending, 2);
    assert.match(await rota.ok(`backfill cancel ${id}`), /^backfill \d+ of main\/dump: /);
    await rota.ok('group maintenance end main');
    assert.doesNotMatch(await rota.ok('status'), /maintenance/);
    assert.match(await rota.ok(`backfill view ${id}`), /cancelled; 2 dates: 2 cancelled/);
    assert.match(await rota.ok('job list -s dump'), /dump .* paused/);
  });

  await t.test('a one-off shows as finished, and --all points to maintenance', async () => {
    await cluster.createJob('once', { schedule: { at: new Date(Date.now() + 500).toISOString() } });
    await until('it has finished', async () =>
      / finished /.test(await rota.ok('job list -s once')),
    );
    await rota.fails('job pause --all', 0, /rota group maintenance/);
  });
});

test('a trigger that waits, through a follower', async (t) => {
  const cluster = await PostgresCluster.start(t, 2);
  const leader = await cluster.leader();
  const { api, url } = await cluster.follower();
  await cluster.startExecutor('e1', { url });
  const rota = new Cli(cluster);
  const trigger = (job, wait, key) =>
    api.call('POST', `/jobs/${job.id}/trigger?wait=${wait}`, {}, key && { 'idempotency-key': key });
  const summary = ({ status, body }) => `${status} ${body.state} ${body.outcome}`;

  await t.test("it has the flow's outcome, and can be taken up again by its key", async () => {
    const head = await cluster.createJob('head');
    const command = `${waitFor(cluster.path('gate'))}; false`;
    await cluster.createJob('tail', { after: ['head'], task: { command } });
    await api.runIn((await trigger(head, '0s', 'k')).body.id, 'succeeded');
    assert.equal(summary(await trigger(head, '100ms', 'k')), '202 succeeded running');

    // Far more of them than there are workers, and a read still gets through.
    const waiting = Array.from({ length: 100 }, () => trigger(head, '1m', 'k'));
    assert.equal(summary(await trigger(head, '300ms', 'k')), '202 succeeded running');
    assert.equal((await api.list('/flows')).length, 1);
    rota.write('gate', '');
    const answers = new Set((await Promise.all(waiting)).map(summary));
    assert.deepEqual([...answers], ['200 succeeded failed']);
  });

  await t.test('without a flow it has the outcome of the last attempt', async () => {
    const job = await cluster.createJob('flaky', {
      task: { command: '[ $ROTA_ATTEMPT = 2 ]' },
      retry: { max: 1, backoff: '200ms' },
    });
    const refused = await trigger(job, '11m');
    assert.deepEqual([refused.status, refused.body.field], [400, 'wait']);
    assert.equal(summary(await trigger(job, '1m')), '200 failed succeeded');
    assert.equal((await api.list(`/runs?job=${job.id}`)).length, 2);
  });

  await t.test('a leader that stops answers those who wait', async () => {
    const job = await cluster.createJob('long', {
      task: { command: waitFor(cluster.path('end')) },
    });
    const answer = trigger(job, '10m');
    await until('it runs', async () => (await api.list(`/runs?job=${job.id}&state=running`)).at(0));
    await leader.stop();
    assert.equal(summary(await answer), '202 running running');
    rota.write('end', '');
  });
});
