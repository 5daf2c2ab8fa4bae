import assert from 'node:assert/strict';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { after, test } from 'node:test';

import { closeServer, startCluster, until } from '../support/cluster.js';
import { launchChromium, visit } from './dashboard.js';

const browser = await launchChromium();
after(() => browser.close());

const unfold = (ui, title) => ui.page.locator('summary').filter({ hasText: title }).click();
const lines = (file) => readFileSync(file, 'utf8').trim().split('\n');

async function openBackfillDialog(ui, job) {
  await ui.open(`/jobs/${job.id}`);
  await ui.button('More actions').click();
  await ui.button('Backfill').click();
}

const flowIn = (api, id, state) =>
  until(`flow ${id} is ${state}`, async () => {
    return (await api.call('GET', `/flows/${id}`)).body.state === state;
  });

test('a fan-out is one step whose failures are listed, and a rerun repairs its flow', async (t) => {
  const cluster = await startCluster(t, ['alpha']);
  const { api } = cluster;
  const [repaired, ledger] = [cluster.path('repaired'), cluster.path('ledger')];
  const dump = await cluster.createJob('dump', {
    task: { command: 'seq -f "part-%02g-$(printf %0200d 0)" 1 30 > "$ROTA_OUTPUT"' },
  });
  await cluster.createJob('transform', {
    after: ['dump'],
    for_each: 'dump',
    task: {
      command: `[ $ROTA_SHARD_INDEX -lt 8 -o -e ${repaired} ] && echo "$ROTA_ITEM" >> ${ledger}`,
    },
  });
  await cluster.createJob('publish', { after: ['transform'] });
  const { id } = await api.post(`/jobs/${dump.id}/trigger`, { params: 'region=north' });
  await flowIn(api, id, 'failed');

  await visit(browser, cluster.scheduler.url, {}, async (ui) => {
    await ui.open('/jobs');
    await ui.sees('For each item of dump', ui.row('transform'));

    await ui.open(`/flows/${id}`);
    assert.equal(await ui.page.locator('.graph-step').count(), 3);
    await ui.sees('Succeeded 8 · Failed 22', ui.card('Steps'));
    await ui.sees('region=north', ui.card('Parameters'));
    assert.deepEqual(await ui.accessibilityFaults(), []);
    const download = ui.page.waitForEvent('download');
    await ui
      .row('dump')
      .getByRole('link', { name: /^Download 6\.\d kB$/ })
      .click();
    assert.equal(lines(await (await download).path()).length, 30);

    const failures = ui.card('Failures of transform');
    assert.equal((await ui.column(2, failures)).length, 20);
    await ui.button('Next', failures).click();
    await ui.row('part-30', failures).getByRole('link').click();
    await ui.sees('part-30', ui.card('Item'));
    await ui.sees('item 30/30', ui.card('Timeline'));

    writeFileSync(repaired, '');
    await ui.button('Rerun in its flow').click();
    await ui.heading(`dump #${id}`);
    await ui.link('publish Succeeded').waitFor();
    await ui.sees('Succeeded 30', ui.card('Steps'));
    assert.equal(await failures.count(), 0);
  });
  assert.equal(lines(ledger).length, 30);
  assert.equal((await api.list('/flows')).length, 1);
});

test('an empty list and a malformed one each say what became of them', async (t) => {
  const cluster = await startCluster(t, ['alpha']);
  const { api } = cluster;
  const dump = await cluster.createJob('dump', {
    task: { command: 'printf %s "$ROTA_PARAMS" > "$ROTA_OUTPUT"' },
  });
  await cluster.createJob('transform', { after: ['dump'], for_each: 'dump' });
  const empty = await api.post(`/jobs/${dump.id}/trigger?wait=20s`, { params: '[]' });
  const malformed = await api.post(`/jobs/${dump.id}/trigger?wait=20s`, { params: '["a", ' });
  const { message } = (await api.get(`/flows/${malformed.id}`)).steps[1];

  await visit(browser, cluster.scheduler.url, {}, async (ui) => {
    await ui.open(`/flows/${empty.id}`);
    await ui.link('transform Succeeded The list is empty').waitFor();
    await ui.open(`/flows/${malformed.id}`);
    await ui.link('transform Failed').click();
    await ui.sees(message, ui.page.getByRole('alert'));
  });
});

test('Rerun on the overview leads to the flow, whose rerun queues behind another', async (t) => {
  const cluster = await startCluster(t, ['alpha']);
  const { api } = cluster;
  const [repaired, released] = [cluster.path('repaired'), cluster.path('released')];
  const dump = await cluster.createJob('dump', {
    flow_concurrency: 1,
    task: { command: `until [ -z "$ROTA_PARAMS" -o -e ${released} ]; do sleep 0.1; done` },
  });
  await cluster.createJob('load', { after: ['dump'], task: { command: `test -e ${repaired}` } });
  const { id } = await api.post(`/jobs/${dump.id}/trigger?wait=20s`);
  const other = await api.post(`/jobs/${dump.id}/trigger`, { params: 'slow' });
  await api.runIn(other.id, 'running');
  writeFileSync(repaired, '');

  await visit(browser, cluster.scheduler.url, { expected: /status of 409.*retry$/ }, async (ui) => {
    await ui.button('Rerun').click();
    await ui.heading(`dump #${id}`);
    await ui.sees('Too many flows are going');
    await ui.button('Rerun from the failed jobs').click();
    await ui.sees('This rerun waits for its turn');
    await ui.open('/flows');
    await ui.sees('Queued', ui.row(`#${id}`));
    writeFileSync(released, '');
    await ui.sees('Succeeded', ui.row(`#${id}`));
  });
  assert.equal((await api.list('/flows')).length, 2);
});

test('an import previews its calendars and its warnings', async (t) => {
  const cluster = await startCluster(t);
  const job = (name, fields) => ({ name, group: 'main', task: { handler: 'noop' }, ...fields });
  const schedule = { cron: '0 1 * * *', calendar: 'office' };
  const jobs = [job('a', { schedule }), job('b', { schedule }), job('c', { after: ['a', 'b'] })];
  const buffer = Buffer.from(JSON.stringify({ calendars: [{ name: 'office' }], jobs }));

  await visit(browser, cluster.scheduler.url, {}, async (ui) => {
    await ui.open('/jobs');
    await ui.button('Import').click();
    await ui
      .field('JSON file')
      .setInputFiles({ name: 'jobs.json', mimeType: 'application/json', buffer });
    await ui.button('Preview').click();
    await ui.sees('office', ui.dialog);
    await ui.sees('a and b never share a flow', ui.dialog);
    await ui.button('Apply').click();
    await ui.row('After a, b').waitFor();
  });
  assert.equal((await cluster.api.get('/calendars/office')).status.jobs, 2);
});

test('a backfill is previewed, shows its bad day in the grid, and is repaired', async (t) => {
  const cluster = await startCluster(t, ['alpha']);
  const { api } = cluster;
  const repaired = cluster.path('repaired');
  const dump = await cluster.createJob('dump', {
    schedule: { cron: '30 0 * * *', timezone: 'Europe/Berlin' },
  });
  await cluster.createJob('publish', {
    after: ['dump'],
    task: { command: `[ $ROTA_SCHEDULED_DATE != 2025-02-03 -o -e ${repaired} ]` },
  });

  const options = { timezoneId: 'America/Los_Angeles', expected: /status of 400.*backfill$/ };
  await visit(browser, cluster.scheduler.url, options, async (ui) => {
    await openBackfillDialog(ui, dump);
    await ui.field('From').fill('2025-01-25');
    await ui.field('To').fill('2025-01-01');
    await ui.dialog.locator('.notice.warn').waitFor();
    assert.ok(await ui.button('Start backfill').isDisabled());
    await ui.field('To').fill('2025-02-05');
    await ui.field('Dates at once').fill('3');
    await ui.sees('12 due times in Europe/Berlin', ui.dialog);
    await ui.sees('Sat, Jan 25, 2025, 00:30:00', ui.dialog);
    assert.deepEqual(await ui.accessibilityFaults(), []);
    assert.deepEqual(await api.list('/backfills'), []);
    await ui.button('Start backfill').click();

    await ui.sees('Jan 25, 2025 – Feb 5, 2025 · Europe/Berlin · 3 at once');
    await ui.sees('12/12');
    const grid = ui.card('Dates and steps');
    const cells = (name) => grid.getByRole('link', { name });
    await until('the grid is complete', async () => (await cells(/· Succeeded$/).count()) === 23);
    assert.deepEqual(await grid.locator('caption').allTextContents(), [
      'January 2025',
      'February 2025',
    ]);
    await ui.field('State').selectOption('failed');
    await grid.getByText('January 2025').waitFor({ state: 'detached' });
    await cells('Mon, Feb 3, 2025, 00:30:00 · publish · Failed').click();
    await ui.sees('Due Feb 3, 2025');
    await ui.link('publish Failed').waitFor();

    await ui.page.goBack();
    writeFileSync(repaired, '');
    await ui.button('Rerun the failed dates').click();
    await ui.sees('Rerunning 1 date');
    await ui.sees('Nothing matches these filters', grid);
    await ui.page.getByRole('navigation').getByRole('link', { name: 'Backfills' }).click();
    await ui.sees('Succeeded', ui.row('dump'));
  });
  assert.equal((await api.get(`/jobs/${dump.id}`)).status.runs, 12);
});

test('a long backfill is paged by the year, and can be cancelled', async (t) => {
  const cluster = await startCluster(t);
  const job = await cluster.createJob('dump', { schedule: { cron: '0 3 * * *' } });
  const range = { from: '2024-01-01', to: '2025-01-31' };
  const { id } = await cluster.api.post(`/jobs/${job.id}/backfill`, range);

  await visit(browser, cluster.scheduler.url, {}, async (ui) => {
    await ui.open(`/backfills/${id}`);
    const grid = ui.card('Dates and steps');
    assert.equal(await grid.locator('caption').count(), 12);
    await ui.button('Next').click();
    await ui.sees('January 2025', grid);
    await ui.button('Cancel backfill').click();
    await ui.sees('Cancel 397 dates?');
    await ui.button('Cancel backfill', ui.dialog).click();
    await ui.button('Rerun the cancelled dates').waitFor();
    await ui.link('Cancelled 397').waitFor();
  });
});

test('a calendar is imported and edited, and gives the last working day of a month', async (t) => {
  const cluster = await startCluster(t);
  const { api } = cluster;
  const year = new Date().getUTCFullYear() + 1;
  const file = (name, buffer) => ({ name, mimeType: 'text/plain', buffer });
  const ics = [
    'BEGIN:VCALENDAR',
    'VERSION:2.0',
    'BEGIN:VEVENT',
    'UID:national-day',
    `DTSTART;VALUE=DATE:${year}1001`,
    `DTEND;VALUE=DATE:${year}1003`,
    'SUMMARY:National Day',
    'END:VEVENT',
    'END:VCALENDAR',
    '',
  ].join('\r\n');
  const sunday = [1, 2, 3, 4, 5, 6, 7].find((day) => new Date(year, 2, day).getDay() === 0);

  // A live update may ask for the calendar between its deletion and the change of page.
  const expected = /status of 400.*(import|preview)$|status of 40[49].*calendars\/china$/;
  await visit(browser, cluster.scheduler.url, { expected }, async (ui) => {
    await ui.link('Calendars').click();
    await ui.link('New calendar').click();
    await ui.field('Name').fill('china');
    const upload = ui.field('Import from a file');
    await upload.setInputFiles(file('wrong.txt', Buffer.from(`${year}-13-45\n`)));
    await ui.sees('wrong.txt: ', ui.page.getByRole('alert'));
    await upload.setInputFiles(file('holidays.ics', Buffer.from(ics)));
    await ui.sees('Read 2 holidays');
    await upload.setInputFiles(file('more.txt', Buffer.from(`\ufeff${year}-05-01\r\n`, 'utf16le')));
    await ui.sees('Read 1 holiday and');
    await ui.button('Next year').click();
    await ui.button(`Mar ${sunday + 7}, ${year}: Weekend`).focus();
    await ui.page.keyboard.press('ArrowUp');
    await ui.page.keyboard.press('Space');
    assert.equal(await ui.field('Extra working days').inputValue(), `${year}-03-0${sunday}`);
    await ui.button('Create').click();
    await ui.heading('china');
    const { holidays, workdays } = await api.get('/calendars/china');
    assert.deepEqual(holidays, [`${year}-05-01`, `${year}-10-01`, `${year}-10-02`]);
    assert.deepEqual(workdays, [`${year}-03-0${sunday}`]);

    await ui.open('/jobs/new');
    await ui.field('Name').fill('payroll');
    await ui.field('Command').fill('true');
    await ui.button('Cron').click();
    await ui.button('Last working day of the month').click();
    await ui.field('Time of day').fill('18:00');
    assert.equal(await ui.field('Cron expression').inputValue(), '0 0 18 LW * ?');
    await ui.field('Calendar').selectOption('china');
    await ui.sees('or the previous working day of china');
    await ui.button('Create job').click();
    await ui.heading('payroll');
    const [{ schedule }] = await api.list('/jobs');
    assert.deepEqual(
      [schedule.cron, schedule.calendar, schedule.on_holiday],
      ['0 0 18 L * ?', 'china', 'previous'],
    );

    await ui.link('china').click();
    await ui.button('Delete').click();
    await ui.button('Delete', ui.dialog).click();
    await ui.dialog.getByRole('alert').waitFor();
    await api.delete(`/jobs/${(await api.list('/jobs'))[0].id}`);
    await ui.button('Delete', ui.dialog).click();
    await ui.sees('No calendars yet');
  });
});

test('the preview of every working day leaves out a holiday and has a working Sunday', async (t) => {
  const cluster = await startCluster(t);
  const days = { holidays: ['2100-03-08'], workdays: ['2100-03-07'] };
  await cluster.api.post('/calendars', { name: 'china', ...days });
  const schedule = { cron: '0 9 * * *', start: '2100-03-05T00:00:00Z' };
  const job = await cluster.createJob('report', { schedule });

  await visit(browser, cluster.scheduler.url, {}, async (ui) => {
    await ui.open(`/jobs/${job.id}/edit`);
    await ui.field('Calendar').selectOption('china');
    await ui.button('Every working day').click();
    const preview = ui.page.getByRole('group', { name: 'Next fires' });
    await ui.sees('Mar 11', preview);
    const shown = (await preview.innerText()).match(/\w+, Mar \d+/g);
    assert.deepEqual(shown.slice(0, 3), ['Fri, Mar 5', 'Sun, Mar 7', 'Tue, Mar 9']);
  });
});

test('the editor points out separate parents, and keeps what it was not asked to change', async (t) => {
  const cluster = await startCluster(t);
  const { api } = cluster;
  await api.post('/calendars', { name: 'office' });
  await cluster.createJob('orders', { schedule: { cron: '0 1 * * *' } });
  await cluster.createJob('stock', { schedule: { cron: '0 2 * * *' } });
  const child = await cluster.createJob('report', { after: ['orders', 'stock'] });
  const full = await cluster.createJob('full', {
    schedule: { cron: ['0 1 * * *', '30 13 * * *'], calendar: 'office', on_holiday: 'next' },
    shards: 8,
    max_parallel: 2,
    flow_timeout: '2h',
    flow_concurrency: 3,
    alerts: { late_after: '3h', events: ['late', 'calendar_ending'] },
  });

  await visit(browser, cluster.scheduler.url, {}, async (ui) => {
    async function save(job) {
      await ui.button('Save').click();
      await ui.card('Details').waitFor();
      return api.get(`/jobs/${job.id}`);
    }

    await ui.open(`/jobs/${child.id}/edit`);
    await ui.sees('orders and stock never share a flow');
    await ui.button('Wait for all of them').click();
    await ui.page.getByText('never share a flow, so').waitFor({ state: 'detached' });
    assert.equal((await save(child)).join, 'all');
    await ui.sees('After all of orders, stock');

    await ui.open(`/jobs/${full.id}/edit`);
    await ui.button('Remove Cron expression').click();
    await ui.button('Add an expression').click();
    await ui.field('Cron expression 2').fill('0 22 * * *');
    const edited = await save(full);
    assert.deepEqual(edited.schedule, { ...full.schedule, cron: ['30 13 * * *', '0 22 * * *'] });
    for (const field of ['shards', 'max_parallel', 'flow_timeout', 'flow_concurrency', 'alerts'])
      assert.deepEqual(edited[field], full[field], field);
    await ui.sees('8 shards', ui.card('Details'));

    await ui.open('/jobs/new');
    await ui.field('Name').fill('transform');
    await ui.field('Command').fill('true');
    await unfold(ui, 'Workflow');
    await ui.button('Add', ui.page.getByRole('group', { name: 'Run after' })).click();
    await ui.field('Job').fill('orders');
    await unfold(ui, 'Fan-out');
    await ui.field('For each item of').selectOption('orders');
    await ui.field('Most runs at once').fill('4');
    await ui.button('Create job').click();
    await ui.heading('transform');
    const [created] = await api.list('/jobs?name=transform');
    assert.deepEqual([created.for_each, created.max_parallel], ['orders', 4]);
  });
});

test('maintenance shows wherever nothing runs, and its end lets the work go', async (t) => {
  const cluster = await startCluster(t, ['alpha']);
  const { api } = cluster;
  const job = await cluster.createJob('report');

  await visit(browser, cluster.scheduler.url, {}, async (ui) => {
    await ui.open('/settings/groups');
    await ui.button('Maintenance of main').click();
    await ui.button('Start maintenance').click();
    await ui.sees('Nothing starts until it is ended');
    await ui.button('Maintenance of main').click();
    await ui.field('Until').fill('2035-01-01T06:00');
    await ui.button('Save').click();
    await ui.sees('Nothing starts until Jan 1, 2035, 06:00:00');

    const { id } = await api.post(`/jobs/${job.id}/trigger`);
    await ui.open(`/runs/${id}`);
    await ui.sees('The group is in maintenance');
    for (const path of ['/jobs', `/jobs/${job.id}`, '/']) {
      await ui.open(path);
      await ui.sees('The group main is in maintenance');
      assert.deepEqual(await ui.accessibilityFaults(), [], path);
    }
    await ui.button('End maintenance').click();
    await ui.sees('Nothing needs attention');
    assert.equal((await api.runIn(id)).state, 'succeeded');
    await ui.open('/settings/audit');
    await ui.link('End maintenance').waitFor();
  });
});

test('a failure needs attention past a cancelled fire, as does a calendar that ends', async (t) => {
  const cluster = await startCluster(t, ['alpha']);
  const { api } = cluster;
  const hook = createServer((_, response) => response.end()).listen(0, '127.0.0.1');
  await once(hook, 'listening');
  t.after(() => closeServer(hook));
  const url = `http://127.0.0.1:${hook.address().port}/`;
  await api.post('/channels', { name: 'hook', kind: 'webhook', url });
  await api.post('/calendars', { name: 'old', holidays: ['2020-01-01'] });
  await cluster.createJob('yearly', {
    schedule: { cron: '0 0 1 7 *', calendar: 'old', on_holiday: 'next' },
  });
  await cluster.createJob('one-off', {
    schedule: { at: new Date(Date.now() + 1500).toISOString() },
  });
  const job = await cluster.createJob('upload', {
    task: { command: 'echo "the bucket is full"; exit 3' },
    alerts: { channels: ['hook'] },
  });
  const failed = await api.runIn((await api.post(`/jobs/${job.id}/trigger`)).id);
  const later = await api.post(`/jobs/${job.id}/trigger`, { delay: '1h' });
  await api.post(`/runs/${later.id}/cancel`);

  await visit(browser, cluster.scheduler.url, {}, async (ui) => {
    const attention = ui.card('Needs attention');
    await ui.sees('the bucket is full', attention);
    assert.equal(await ui.link('Log').getAttribute('href'), `#/runs/${failed.id}`);
    await ui.link('The calendar old is running out of dates').click();
    await ui.sees('It knows no holidays after Dec 31, 2020');

    await ui.open('/jobs');
    await ui.sees('Finished', ui.row('one-off'));
    await ui.sees('Failed', ui.row('upload'));

    await ui.open('/alerts');
    const due = new Date(failed.scheduled_at);
    const date = due.toLocaleDateString('en', { dateStyle: 'medium', timeZone: 'UTC' });
    await ui.sees(date, ui.row('upload'));
  });
});
