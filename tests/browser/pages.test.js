import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer, request } from 'node:http';
import { after, test } from 'node:test';

import { Api, startCluster, until } from '../support/cluster.js';
import { launchChromium, visit } from './dashboard.js';

const browser = await launchChromium();
const cluster = await startCluster(undefined, ['alpha', 'bravo']);
after(() => Promise.all([browser.close(), cluster.close()]));
const { api } = cluster;
const { url } = cluster.scheduler;

const job = await cluster.createJob('extract', {
  schedule: { cron: '0 3 * * *' },
  task: { script: 'echo "no such table"; exit 1' },
});
await cluster.createJob('load', { after: ['extract'] });
const run = await api.runIn((await api.post(`/jobs/${job.id}/trigger`)).id);

await api.post('/pools', { name: 'closed', slots: 0, rate: { count: 10, per: '1s' } });
const queued = await cluster.createJob('queued', { pools: ['closed'] });
await api.post(`/jobs/${queued.id}/trigger`, { key: 'now', priority: 5 });
const delayed = await api.post(`/jobs/${queued.id}/trigger`, { key: 'later', delay: '30d' });

await api.post('/calendars', {
  name: 'office',
  holidays: ['2020-01-01'],
  workdays: ['2020-01-04'],
});
const sharded = await cluster.createJob('sharded', {
  schedule: { cron: ['0 4 * * *', '0 16 * * SAT'], calendar: 'office' },
  shards: 2,
  task: { command: 'test $ROTA_SHARD_INDEX = 0' },
});
const range = { from: '2020-01-01', to: '2020-01-03' };
const backfill = await api.post(`/jobs/${sharded.id}/backfill`, range);
await until(
  'the backfill has ended',
  async () => (await api.get(`/backfills/${backfill.id}`)).state === 'failed',
);

const PAGES = [
  '/assignments?add=charlie&remove=bravo',
  '/',
  '/jobs',
  `/jobs/${job.id}`,
  `/jobs/${job.id}/edit`,
  '/runs',
  `/runs/${run.id}`,
  `/jobs/${queued.id}`,
  `/runs?job=${queued.id}`,
  `/runs/${delayed.id}`,
  '/pools',
  '/pools/closed',
  '/flows',
  `/flows/${run.id}`,
  `/flows/${backfill.items[0].id}`,
  '/backfills',
  `/backfills/${backfill.id}`,
  '/calendars',
  '/calendars/office',
  '/calendars/edit/office',
  `/jobs/${sharded.id}/edit`,
  '/executors',
  '/alerts',
  '/settings',
  '/reference?q=trigger',
];

async function checkPages(ui) {
  for (const path of PAGES) {
    await ui.open(path);
    await ui.page.evaluate(() =>
      document.querySelectorAll('details').forEach((each) => (each.open = true)),
    );
    assert.deepEqual(await ui.accessibilityFaults(), [], path);
    const overflow = await ui.page.evaluate(
      () => document.documentElement.scrollWidth - innerWidth,
    );
    assert.ok(overflow <= 0, `${path} is ${overflow}px wider than the window`);
  }
}

test('every page passes axe: English, light, on a desktop', () =>
  visit(browser, url, {}, checkPages));

test('every page passes axe: Chinese, dark, on a phone', () => {
  const phone = { locale: 'zh-CN', colorScheme: 'dark', viewport: { width: 375, height: 700 } };
  return visit(browser, url, phone, async (ui) => {
    await ui.heading('概览');
    await checkPages(ui);
    await ui.button('菜单').click();
    await ui.button('Switch to English').click();
    await ui.page.reload();
    await ui.heading('API reference');
  });
});

test('the first load, with charts and font, is under 150 kB', () =>
  visit(browser, url, {}, async (ui) => {
    await ui.page.locator('.chart canvas').first().waitFor();
    await ui.sees('At 03:00');
    const bytes = await ui.bytesLoaded();
    assert.ok(bytes > 0 && bytes < 150_000, `${bytes} bytes`);
  }));

test('it works under the sub-path of a proxy', async (t) => {
  const proxy = createServer((incoming, outgoing) => {
    if (!incoming.url.startsWith('/tools/rota/')) return outgoing.writeHead(404).end();
    const { method, headers } = incoming;
    const upstream = request(url + incoming.url.slice('/tools/rota'.length), { method, headers });
    upstream.on('response', (answer) =>
      answer.pipe(outgoing.writeHead(answer.statusCode, answer.headers)),
    );
    incoming.pipe(upstream.on('error', () => outgoing.destroy()));
  });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  t.after(() => proxy.close());
  await visit(browser, `http://127.0.0.1:${proxy.address().port}/tools/rota`, {}, async (ui) => {
    await ui.open(`/runs/${run.id}`);
    await ui.page.reload();
    await ui.button('Rerun in its flow').click();
    await ui.link('extract Failed').click();
    await ui.sees('no such table', ui.card('Log'));
  });
});

test('a long log opens at its end, and a search reaches all of it', async () => {
  const long = await cluster.createJob('long', { task: { command: 'seq 1 500000' } });
  const { id } = await api.runIn((await api.post(`/jobs/${long.id}/trigger`)).id);
  await visit(browser, url, {}, async (ui) => {
    await ui.open(`/runs/${id}`);
    await ui.sees('500000', ui.card('Log'));
    await ui.sees('This is the end of a log');
    for (const line of ['54321', '499999']) {
      await ui.field('Search the log').fill(line);
      assert.equal(await ui.page.locator(`.current[data-row="${line}"]`).innerText(), line);
    }
  });
});

test('an administrator manages users, tokens, channels and executors', () =>
  visit(browser, url, {}, async (ui) => {
    async function create(section, button, fields) {
      await ui.open(`/settings/${section}`);
      await ui.button(button).click();
      for (const [name, value] of Object.entries(fields))
        await ui.field(name, ui.dialog).fill(value);
      assert.deepEqual(await ui.accessibilityFaults(), [], section);
      await ui.button('Create').click();
      await ui.row(fields.Name).waitFor();
    }

    await create('users', 'New user', { Name: 'olga', Password: 'a long password' });
    await ui.button('Edit olga').click();
    await ui.field('Role').selectOption('operator');
    await ui.button('Save').click();
    await ui.sees('Operator · All groups');

    await create('channels', 'New channel', {
      Name: 'mail',
      Recipients: 'a@example.com, b@example.com',
      Host: '127.0.0.1',
      Sender: 'rota@example.com',
    });
    await ui.button('Edit mail').click();
    await ui.field('Description').fill('On call');
    await ui.button('Save').click();
    await ui.row('On call').waitFor();
    assert.deepEqual((await api.get('/channels/mail')).to, ['a@example.com', 'b@example.com']);

    await create('tokens', 'New token', { Name: 'deploy' });
    const client = new Api(url, await ui.dialog.locator('pre').innerText());
    assert.equal((await client.call('GET', '/jobs')).status, 200);
    await ui.page.keyboard.press('Escape');
    await ui.button('Revoke deploy').click();
    await ui.button('Revoke', ui.dialog).click();
    await ui.row('deploy').waitFor({ state: 'detached' });
    assert.equal((await client.call('GET', '/jobs')).status, 401);

    await ui.open('/executors');
    await ui.button('alpha').click();
    await ui.sees('Variables, Secrets, Working folder', ui.dialog);
    await ui.button('Close', ui.dialog).click();
    await ui.button('Drain', ui.row('alpha')).click();
    await ui.button('Drain', ui.dialog).click();
    await ui.sees('Drained', ui.row('alpha'));
    await ui.button('Undrain').click();
    await ui.sees('Online', ui.row('alpha'));
  }));
