import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { after, test } from 'node:test';

import { startCluster, until } from '../support/cluster.js';
import { launchChromium, visit } from './dashboard.js';

const browser = await launchChromium();
const cluster = await startCluster(undefined, ['alpha']);
after(() => Promise.all([browser.close(), cluster.close()]));
const { api } = cluster;
const { url } = cluster.scheduler;

await api.post('/pools', { name: 'database', slots: 4 });
const waitingRules = {
  priority: 20,
  concurrency: 3,
  expires_after: '1h',
  pools: ['database'],
  alerts: { events: ['backlog_too_old'], backlog_older_than: '15m' },
};

function assertWaitingRules(job) {
  for (const [field, value] of Object.entries(waitingRules))
    assert.deepEqual(job[field], value, field);
}

test('a job is created with a preview of its schedule, and errors beside their fields', () =>
  visit(browser, url, { expected: /status of 400/ }, async (ui) => {
    await ui.open('/jobs/new');
    await ui.field('Name').fill('weekly-report');
    await ui.button('Script').click();
    await ui.page
      .getByRole('textbox', { name: 'Script', exact: true })
      .pressSequentially('echo one\necho two');

    await ui.button('Cron').click();
    await ui.field('Cron expression').fill('61 * * * *');
    await ui.field('Cron expression').and(ui.page.locator('[aria-invalid=true]')).waitFor();
    // In Quartz's dialect, 2 is Monday.
    await ui.field('Cron expression').fill('0 30 2 ? * 2');
    await ui.field('Time zone').fill('Asia/Shanghai');
    await ui.sees('At 02:30, only on Monday');
    await ui.sees(/^Mon, .*02:30:00$/, ui.page.getByRole('list', { name: 'Asia/Shanghai' }));

    const fold = ui.page.getByText('Overlap and failure');
    await fold.click();
    await ui.field('Timeout').fill('soon');
    await fold.click();
    await ui.button('Create job').click();
    await ui.field('Timeout').and(ui.page.locator('[aria-invalid=true]:focus')).waitFor();
    await ui.field('Timeout').fill('30m');
    await ui.button('Create job').click();
    await ui.heading('weekly-report');

    const [job] = await api.list('/jobs?name=weekly-report');
    assert.deepEqual(job.task, { script: 'echo one\necho two' });
    assert.deepEqual(job.schedule, { cron: '0 30 2 ? * 2', timezone: 'Asia/Shanghai' });
    assert.equal(job.timeout, '30m');
  }));

test('two people editing at once lose nothing, and a revision can be restored', async () => {
  const original = await cluster.createJob('shared', {
    task: { command: 'echo original' },
    env: { KEPT: '1' },
    secrets: { env: { PASSWORD: 'hunter2-hunter2' } },
  });
  const path = `/jobs/${original.id}`;
  await visit(browser, url, { expected: /status of 412/ }, async (ui) => {
    await ui.open(`${path}/edit`);
    await ui.field('Description').fill('mine alone');
    await ui.field('Command').fill('echo mine');
    await ui.field('Parameters').fill('mine');
    const theirs = {
      task: { command: 'echo theirs' },
      params: 'theirs',
      env: { KEPT: '1', ADDED: '2' },
    };
    await api.put(path, {
      ...original,
      ...theirs,
      ...waitingRules,
      secrets: { env: { PASSWORD: null, KEY: 'another-secret' } },
    });

    await ui.button('Save').click();
    const conflict = (field) =>
      ui.page.locator('.notice').filter({ hasText: `You both changed ${field}` });
    await ui.button('Keep mine', conflict('task')).click();
    assert.ok(await ui.button('Save').isDisabled());
    await ui.button('Take theirs', conflict('params')).click();
    await ui.button('Save').click();
    await ui.link('Revisions').click();

    const { description, task, params, env, secrets } = await api.get(path);
    assert.deepEqual(
      { description, task, params, env, secrets: secrets.env },
      {
        ...theirs,
        description: 'mine alone',
        task: { command: 'echo mine' },
        secrets: { KEY: null, PASSWORD: null },
      },
    );

    assertWaitingRules(await api.get(path));

    await ui.sees('+ echo mine');
    await ui.button('Restore').last().click();
    await ui.sees('+ echo original', ui.dialog);
    await ui.button('Restore', ui.dialog).click();
    await ui.sees('Revision 4');
    assert.deepEqual((await api.get(path)).task, original.task);
  });
});

test('saving without a change, or duplicating, keeps every field', async () => {
  await cluster.createJob('upstream');
  const before = await cluster.createJob('elaborate', {
    schedule: {
      every: '1h',
      timezone: 'Asia/Tokyo',
      jitter: '5s',
      end: '2099-01-01T00:00:00.250Z',
      exclude: { dates: ['2098-12-25'], windows: [{ from: '22:00', to: '06:00' }] },
    },
    task: { script: 'echo one\r\necho two\r\n', interpreter: 'bash' },
    after: [{ job: 'upstream', on: 'always' }],
    ...waitingRules,
    alerts: { ...waitingRules.alerts, events: [] },
    retry: { max: 2, on_lost: true },
    labels: { tier: 'gold' },
    paused: true,
  });
  await visit(browser, url, {}, async (ui) => {
    await ui.open(`/jobs/${before.id}/edit`);
    await ui.sees('echo two');
    await ui.button('Save').click();
    await ui.button('More actions').click();
    await ui.link('Duplicate').click();
    await ui.button('Create job').click();
    await ui.heading('elaborate-copy');
  });
  const [{ id }] = await api.list('/jobs?name=elaborate-copy');
  const copy = await api.get(`/jobs/${id}`);
  const { created_at, updated_at } = copy;
  assert.deepEqual(copy, { ...before, id, name: 'elaborate-copy', created_at, updated_at });
  assert.deepEqual(await api.get(`/jobs/${before.id}`), before);
});

test('filters live in the address, and a range of jobs is paused, exported and imported', async () => {
  for (const letter of 'abcd') await cluster.createJob(`bulk-${letter}`, waitingRules);
  const paused = async () => (await api.list('/jobs?q=bulk&paused=true')).map(({ name }) => name);
  await visit(browser, url, {}, async (ui) => {
    await ui.open('/jobs');
    await ui.field('Search by name').fill('BULK');
    await ui.button('All 4').waitFor();
    await ui.button('Name').click();
    await ui.page.reload();
    await ui.field('Select bulk-d').click();
    assert.deepEqual(await ui.column(2), ['bulk-d', 'bulk-c', 'bulk-b', 'bulk-a']);

    const download = ui.page.waitForEvent('download');
    await ui.button('Export').click();
    const exported = readFileSync(await (await download).path(), 'utf8');

    await ui.field('Select bulk-b').click({ modifiers: ['Shift'] });
    await ui.button('Pause', ui.page.getByRole('group', { name: '3 selected' })).click();
    await ui.button('Paused 3').waitFor();
    assert.deepEqual(await paused(), ['bulk-b', 'bulk-c', 'bulk-d']);

    // As an editor on Windows saves it.
    const edited = `\uFEFF${exported.replace('bulk-a', 'bulk-e').replaceAll('\n', '\r\n')}`;
    await ui.button('Import').click();
    await ui.field('JSON file').setInputFiles({
      name: 'jobs.json',
      mimeType: 'application/json',
      buffer: Buffer.from(edited),
    });
    await ui.button('Preview').click();
    await ui.sees('bulk-e', ui.dialog);
    assert.deepEqual(await api.list('/jobs?name=bulk-e'), []);
    await ui.button('Apply').click();
    await ui.row('bulk-e').waitFor();
  });
  assertWaitingRules((await api.list('/jobs?name=bulk-e'))[0]);
});

test('a viewer sees their own group and can change nothing', async () => {
  await cluster.createGroup('other');
  const hidden = await cluster.createJob('hidden', { group: 'other' });
  const job = await cluster.createJob('visible');
  const run = await api.runIn((await api.post(`/jobs/${job.id}/trigger`)).id);
  await api.post(`/jobs/${job.id}/trigger`, { delay: '1h' });
  await api.post('/users', {
    name: 'vera',
    password: 'a long password',
    roles: { main: 'viewer' },
  });

  const expected = new RegExp(`status of 401.*/session$|status of 40[34].*/jobs/${hidden.id}$`);
  await visit(browser, url, { token: null, expected }, async (ui) => {
    await ui.field('User name').fill('vera');
    await ui.field('Password').fill('a wrong password');
    await ui.page.keyboard.press('Enter');
    await ui.page.getByRole('alert').waitFor();
    await ui.field('Password').fill('a long password');
    await ui.page.keyboard.press('Enter');
    await ui.heading('Overview');

    const changes =
      /^(New|Import|Edit|Run now|Rerun|Cancel|Pause$|Delete|Drain|Rotate|Save|More|Users|Audit|Maintenance|End m)/;
    const main = ui.page.getByRole('main');
    const pages = {
      '/jobs': 'visible',
      [`/jobs/${job.id}`]: 'Next due',
      [`/runs?job=${job.id}`]: 'Not due yet',
      '/pools': 'database',
      [`/jobs/${job.id}/edit`]: 'Only an operator',
      [`/runs/${run.id}`]: 'Timeline',
      '/executors': 'alpha',
      '/settings/users': 'balanced',
    };
    for (const [path, text] of Object.entries(pages)) {
      await ui.open(path);
      await ui.sees(text);
      const controls = main
        .getByRole('button', { name: changes })
        .or(main.getByRole('link', { name: changes }))
        .or(main.getByRole('checkbox'));
      assert.equal(await controls.count(), 0, path);
      assert.doesNotMatch(await main.innerText(), /hidden|\bother\b/, path);
    }
    await ui.page.goto(`${url}/#/jobs/${hidden.id}`);
    await main.getByRole('alert').waitFor();

    await ui.button('Sign out').click();
    await ui.heading('Sign in');
  });
});

test('markup in names, parameters and logs stays text', async () => {
  const markup = '<img src=x onerror=alert(1)><b>&amp;';
  const job = await cluster.createJob(markup, {
    description: markup,
    params: markup,
    labels: { note: markup },
    task: { command: 'echo "$ROTA_PARAMS"; exit 1' },
  });
  const run = await api.runIn(
    (await api.post(`/jobs/${job.id}/trigger`, { params: markup, key: markup })).id,
  );
  await visit(browser, url, {}, async (ui) => {
    const pages = [
      '/',
      '/jobs',
      `/jobs/${job.id}`,
      '/runs',
      '/assignments',
      '/settings/audit',
      `/runs/${run.id}`,
    ];
    for (const path of pages) {
      await ui.open(path);
      await until(`${path} shows the text`, async () =>
        (await ui.page.getByRole('main').innerText()).includes(markup),
      );
      assert.equal(await ui.page.locator('main :is(img, b)').count(), 0, path);
    }
    await ui.field('Search the log').fill('(1)><B>');
    assert.equal(await ui.page.locator('.log mark').innerText(), '(1)><b>');
    assert.equal(await ui.page.locator('.log-rows').innerText(), markup);
  });
});
