import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { after, test } from 'node:test';

import { startCluster, until } from '../support/cluster.js';
import { launchChromium, visit } from './dashboard.js';

const browser = await launchChromium();
const cluster = await startCluster(undefined, ['alpha']);
after(() => Promise.all([browser.close(), cluster.close()]));
const { api } = cluster;
const { url } = cluster.scheduler;

const trigger = (job, fields) => api.post(`/jobs/${job.id}/trigger`, fields);

function triggerMany(job, count, fieldsOf = () => ({})) {
  const triggers = Array.from({ length: count }, (_, n) => ({ job: job.id, ...fieldsOf(n) }));
  return api.post('/triggers', { triggers });
}

async function fill(ui, fields) {
  for (const [name, value] of Object.entries(fields)) await ui.field(name).fill(value);
}

async function choose(ui, action) {
  await ui.button('More actions').click();
  await ui.button(action).click();
}

test('a backlog is seen from the overview, searched by key and cancelled', async () => {
  await cluster.createGroup('unstaffed');
  const job = await cluster.createJob('close-order', { group: 'unstaffed' });
  const { items } = await triggerMany(job, 1200, (n) => ({ key: `order-${n}` }));

  await visit(browser, url, {}, async (ui) => {
    await ui.row(/close-order.*1,200.*No executor/, ui.card('Largest backlogs')).waitFor();
    await ui.link('Jobs').click();
    await ui.link('Pending', ui.row('close-order')).waitFor();
    await ui.link('1,200', ui.row('close-order')).click();
    await ui.field('Find by key').fill('order-700');
    await ui.row('order-700').waitFor();
    assert.deepEqual(await ui.column(2), [`#${items[700].id}`]);

    await ui.link('close-order').click();
    await ui.sees('Why it waits: No executor', ui.card('Backlog'));
    assert.match(await ui.card('Backlog').innerText(), /Waiting\s+1,200[^]*Longest wait\s+\d/);
    await ui.field('Find by key').fill('order-7');
    await ui.link(`#${items[7].id}`).waitFor();

    await ui.button('Cancel all').click();
    await ui.sees('Cancel 1,200 waiting fires?', ui.dialog);
    assert.equal((await api.get(`/jobs/${job.id}/backlog`)).waiting, 1200);
    await ui.button('Cancel all', ui.dialog).click();
    await ui.sees('1,200 fires cancelled');
    await ui.card('Backlog').waitFor({ state: 'detached' });
    await ui.sees('Cancelled', ui.row('order-7'));

    await ui.open('/settings/audit');
    await ui.row(/Trigger job.*close-order/).waitFor();
    await ui.row(/Cancel backlog.*close-order/).waitFor();
  });
});

test('a fire is delayed, moved by its key, and never reads as late', async () => {
  const job = await cluster.createJob('remind');
  await api.runIn((await trigger(job)).id);
  await visit(
    browser,
    url,
    { timezoneId: 'Asia/Shanghai', expected: /status of 400/ },
    async (ui) => {
      await ui.open(`/jobs/${job.id}`);
      await choose(ui, 'Run later…');
      await fill(ui, { Delay: '2h', Key: 'user-1', Priority: '101', 'Expires after': '10m' });
      assert.deepEqual(await ui.accessibilityFaults(), []);
      await ui.button('Run later').click();
      await ui.field('Priority').and(ui.page.locator('[aria-invalid=true]')).waitFor();
      await ui.field('Priority').fill('7');
      await ui.button('Run later').click();

      await ui.sees('Pending · Not due yet');
      await ui.sees('in 2h');
      assert.match(await ui.card('Details').innerText(), /Key\s+user-1\s+Priority\s+7[^]*Expires/);
      assert.equal(await ui.card('Timeline').count(), 0);
      const [run] = await api.list(`/runs?job=${job.id}&key=user-1`);
      assert.equal(Date.parse(run.expires_at) - Date.parse(run.scheduled_at), 600_000);

      await ui.open('/jobs?q=remind');
      assert.match(await ui.row('remind').locator('time').innerText(), /^now$| ago$/);
      await ui.link('remind').click();
      await ui.sees(/^Next duein 2h/, ui.card('Backlog'));
      await ui.sees('of the last 1 run');

      // The delay that was typed first is not sent with the time.
      const nextYear = new Date().getFullYear() + 1;
      await choose(ui, 'Run later…');
      await ui.field('Delay').fill('5m');
      await ui.button('At a time').click();
      await fill(ui, { Time: `${nextYear}-06-01T08:00`, Key: 'user-1' });
      await ui.button('Run later').click();
      await ui.sees(`Replaced #${run.id}`);
      await ui.sees(`It can start at Jun 1, ${nextYear}, 08:00:00`);
      const moved = await api.get(`/runs/${run.id}`);
      assert.equal(Date.parse(moved.scheduled_at), Date.UTC(nextYear, 5, 1));
    },
  );
});

test('after a fix, failed fires are counted and then rerun together', async () => {
  const repaired = cluster.path('repaired');
  const job = await cluster.createJob('export', { task: { command: `test -e ${repaired}` } });
  const outcomes = async () => (await api.get(`/jobs/${job.id}`)).status.outcomes;
  await triggerMany(job, 3);
  await until('all have failed', async () => (await outcomes()).failed === 3);
  writeFileSync(repaired, '');

  await visit(browser, url, {}, async (ui) => {
    await ui.open(`/runs?job=${job.id}&state=lost`);
    await ui.button('Rerun failures…').click();
    await ui.button('Count').click();
    await ui.sees('0 fires would be rerun');
    await ui.field('Failed', ui.dialog).check();
    await ui.button('Count').click();
    await ui.sees('3 fires would be rerun');
    assert.deepEqual(await ui.accessibilityFaults(), []);
    assert.equal((await api.list(`/runs?job=${job.id}`)).length, 3);
    await ui.button('Rerun', ui.dialog).click();
    await ui.sees('3 fires queued');
    await until('all have succeeded', async () => (await outcomes()).succeeded === 3);

    await ui.open(`/jobs/${job.id}`);
    await choose(ui, 'Rerun failures…');
    await ui.button('Count').click();
    await ui.sees('0 fires would be rerun');
  });
});

test('a pool is created, used by a job, watched, widened and deleted', async () => {
  const job = await cluster.createJob('query', { task: { command: 'sleep 300' } });
  // A live update may ask for the pool just after it is deleted.
  const expected = /status of 40[49].*\/pools\/warehouse$/;
  await visit(browser, url, { expected }, async (ui) => {
    await ui.link('Pools').click();
    await ui.button('New pool').click();
    await fill(ui, { Name: 'warehouse', Slots: '1', 'Most starts': '50', 'In any span of': '1m' });
    await ui.field('Only for some groups').check();
    await ui.field('main').check();
    assert.deepEqual(await ui.accessibilityFaults(), []);
    await ui.button('Create').click();
    await ui.row(/warehouse0 \/ 1at once0 \/ 50in 1m.*main/).waitFor();

    await ui.open(`/jobs/${job.id}/edit`);
    for (const fold of ['Overlap and failure', 'Priority and pools', 'Alerts'])
      await ui.page.getByRole('heading', { name: fold }).click();
    await fill(ui, {
      Concurrency: '3',
      Priority: '-5',
      'Expires after': '1h',
      'Backlog older than': '15m',
    });
    await ui.field('warehouse').check();
    await ui.button('Save').click();
    await ui.link('Revisions').click();
    await ui.sees('+ ["warehouse"]');
    assert.match(
      await ui.card('Details').innerText(),
      /Concurrency\s+3\s+Priority\s+-5\s+Expires after\s+1h\s+Pools\s+warehouse\s+Backlog alert\s+15m/,
    );

    const [holder, waiter] = (await triggerMany(job, 2)).items;
    await ui.link('warehouse').click();
    await ui.link(`#${holder.id}`, ui.card('Holding a slot')).waitFor();
    await ui.link(`#${waiter.id}`, ui.card('Waiting for it')).click();
    await ui.sees('Pending · A pool is at its limit');
    await ui.link('See the pool').click();

    await ui.button('Edit').click();
    await fill(ui, { Slots: '2', 'Most starts': '', 'In any span of': '' });
    await ui.button('Save').click();
    await ui.link(`#${waiter.id}`, ui.card('Holding a slot')).waitFor();
    const { slots, rate, groups } = await api.get('/pools/warehouse');
    assert.deepEqual([slots, rate ?? null, groups], [2, null, ['main']]);

    await ui.button('Delete').click();
    await ui.button('Delete', ui.dialog).click();
    await ui.dialog.getByRole('alert').waitFor();
    await api.delete(`/jobs/${job.id}`);
    await until(
      'its runs have ended',
      async () => (await api.get('/pools/warehouse')).status.used === 0,
    );
    await ui.button('Delete', ui.dialog).click();
    await ui.sees('No pools yet');

    await ui.open('/settings/audit');
    for (const action of ['Create', 'Edit', 'Delete'])
      await ui.row(`${action} poolwarehouse`).waitFor();
  });
});

test('only an administrator of all groups sets the limits of a backlog, or manages pools', async (t) => {
  await api.post('/pools', { name: 'shared', slots: 1 });
  t.after(() => api.delete('/pools/shared'));
  async function editGroup(ui) {
    await ui.open('/settings');
    await ui.button('Edit main').click();
    await ui.dialog.getByRole('heading', { name: 'Backlog' }).click();
  }
  async function save(ui) {
    await ui.button('Save').click();
    await ui.dialog.waitFor({ state: 'detached' });
  }

  await visit(browser, url, {}, async (ui) => {
    await editGroup(ui);
    await fill(ui, { 'Most fires waiting': '5000', 'Most bytes waiting': '2000000' });
    assert.deepEqual(await ui.accessibilityFaults(), []);
    await save(ui);
  });

  const { token } = await api.post('/tokens', { name: 'local', roles: { main: 'administrator' } });
  await visit(browser, url, { token }, async (ui) => {
    await editGroup(ui);
    assert.equal(await ui.field('Most fires waiting').inputValue(), '5000');
    assert.ok(await ui.field('Most fires waiting').isDisabled());
    await ui.field('Description').fill('Ours');
    await save(ui);

    for (const path of ['/pools', '/pools/shared']) {
      await ui.open(path);
      await ui.sees('shared');
      assert.equal(await ui.page.getByRole('main').getByRole('button').count(), 0, path);
    }
  });
  const group = await api.get('/groups/main');
  assert.deepEqual(
    [group.description, group.max_waiting, group.max_waiting_bytes],
    ['Ours', 5000, 2_000_000],
  );
});
