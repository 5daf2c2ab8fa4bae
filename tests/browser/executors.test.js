import assert from 'node:assert/strict';
import { after, test } from 'node:test';

import { Api, groupToken, startCluster, until } from '../support/cluster.js';
import { waitFor } from '../support/executors.js';
import { startProxy } from '../support/faults.js';
import { launchChromium, visit } from './dashboard.js';

const browser = await launchChromium();
const cluster = await startCluster(undefined, ['alpha'], { args: ['--lost-after', '5s'] });
after(() => Promise.all([browser.close(), cluster.close()]));
const { api } = cluster;
const { url } = cluster.scheduler;

const endless = { command: `echo going; ${waitFor(cluster.path('never'))}` };

const fact = (within, term) => within.locator(`dt:text-is("${term}") + dd`).innerText();

async function assertSurvivesTheEditor(ui, { id, name }) {
  const before = await api.get(`/jobs/${id}`);
  await ui.open(`/jobs/${id}/edit`);
  await ui.button('Save').click();
  await ui.link('Revisions').waitFor();
  assert.deepEqual(await api.get(`/jobs/${id}`), before, name);
}

test('limits and a log encoding are set, shown, kept and cleared', () =>
  visit(browser, url, { expected: /status of 400/ }, async (ui) => {
    await ui.open('/jobs/new');
    await ui.field('Name').fill('bounded');
    await ui.field('Command').fill('true');
    await ui.page.getByText('Environment', { exact: true }).click();
    await ui.field('Log encoding').fill('GBK');
    await ui.page.getByText('Resource limits').click();
    await ui.field('Memory limit').fill('1KiB');
    await ui.field('CPU limit').fill('1.5');
    await ui.field('Process limit').fill('200');
    await ui.button('Create job').click();
    await ui.field('Memory limit').and(ui.page.locator('[aria-invalid=true]:focus')).waitFor();
    await ui.field('Memory limit').fill('512MiB');
    await ui.button('Create job').click();
    await ui.heading('bounded');

    const [job] = await api.list('/jobs?name=bounded');
    assert.deepEqual(job.limits, { memory: '512MiB', cpus: 1.5, processes: 200 });
    const terms = ['Memory limit', 'CPU limit', 'Process limit', 'Log encoding'];
    assert.deepEqual(await Promise.all(terms.map((term) => fact(ui.card('Details'), term))), [
      '512MiB',
      '1.5 cores',
      '200',
      'GBK',
    ]);
    await assertSurvivesTheEditor(ui, job);

    await ui.open(`/jobs/${job.id}/edit`);
    await ui.page.getByText('Resource limits').click();
    for (const term of terms.slice(0, 3)) await ui.field(term).clear();
    await ui.button('Save').click();
    await ui.link('Revisions').waitFor();
    assert.deepEqual((await api.get(`/jobs/${job.id}`)).limits, {});
  }));

test('the success statuses and redirects of an HTTP task are set, shown and kept', () =>
  visit(browser, url, { expected: /status of 400/ }, async (ui) => {
    await ui.open('/jobs/new');
    await ui.field('Name').fill('probe');
    await ui.button('HTTP').click();
    await ui.field('URL').fill(`${url}/readyz`);
    await ui.field('Follow redirects').check();
    await ui.field('Success statuses').fill('200, gone');
    await ui.button('Create job').click();
    await ui.field('Success statuses').and(ui.page.locator('[aria-invalid=true]')).waitFor();
    await ui.field('Success statuses').fill('200，404');
    await ui.button('Create job').click();
    await ui.heading('probe');

    const [job] = await api.list('/jobs?name=probe');
    assert.deepEqual(job.task.http.success_statuses, [200, 404]);
    assert.equal(await fact(ui.card('Details'), 'Success statuses'), '200, 404');
    assert.equal(await fact(ui.card('Details'), 'Redirects'), 'Followed');
    await assertSurvivesTheEditor(ui, job);
  }));

test('usage is shown and charted for processes only', async () => {
  const runOnce = async (name, task) => {
    const job = await cluster.createJob(name, { task });
    return api.runIn((await api.post(`/jobs/${job.id}/trigger`)).id);
  };
  const command = await runOnce('command', { command: 'true' });
  const handler = await runOnce('handler', { handler: 'noop' });
  await visit(browser, url, {}, async (ui) => {
    await ui.open(`/runs/${command.id}`);
    assert.match(await fact(ui.card('Details'), 'CPU time'), /^[\d.]+ m?s$/);
    assert.match(await fact(ui.card('Details'), 'Peak memory'), /^[\d.]+ MiB$/);
    await ui.open(`/jobs/${command.job}`);
    for (const title of ['CPU time', 'Peak memory'])
      await ui.card(title).locator('canvas').waitFor();
    assert.deepEqual(await ui.accessibilityFaults(), []);

    await ui.open(`/jobs/${handler.job}`);
    await ui.sees('of the last 1 run');
    assert.equal(await ui.card('CPU time').count(), 0);
  });
});

test('an executor is draining while it has a run, and then drained', async () => {
  await cluster.createGroup('busy');
  await cluster.startExecutor('bravo', { group: 'busy' });
  const job = await cluster.createJob('endless', { group: 'busy', task: endless });
  const run = await api.runIn((await api.post(`/jobs/${job.id}/trigger`)).id, 'running');
  await api.post('/executors/drain', { group: 'busy', id: 'bravo' });
  await visit(browser, url, {}, async (ui) => {
    await ui.open('/executors');
    await ui.sees('Draining', ui.row('bravo'));
    await api.post(`/runs/${run.id}/cancel`);
    await ui.field('State').selectOption('drained');
    await ui.row('alpha').waitFor({ state: 'detached' });
    await ui.sees('Drained', ui.row('bravo'));
    await ui.open('/?group=busy');
    await ui.sees('of 1 known');
  });
});

test('an executor says why it cannot run tasks, and which users it allows', async (t) => {
  await cluster.createGroup('unfit');
  const problem = 'its disk is full';
  const profile = { tasks: ['command'], users: ['backup', 'www-data'], problem };
  const executor = new Api(url, groupToken('unfit'));
  let isOver = false;
  const heartbeats = (async () => {
    const who = { group: 'unfit', id: 'charlie', incarnation: 'first' };
    for (let beat = 1; !isOver; beat++)
      await executor.post('/executor/heartbeat', { ...who, beat, profile });
  })();
  t.after(() => {
    isOver = true;
    return heartbeats;
  });

  await visit(browser, url, {}, async (ui) => {
    await ui.open('/executors');
    await ui.sees(problem, ui.row('charlie'));
    await ui.sees('Draining', ui.row('charlie'));
    assert.deepEqual(await ui.accessibilityFaults(), []);
    await ui.button('charlie').click();
    await ui.sees(problem, ui.dialog);
    assert.equal(await fact(ui.dialog, 'Allowed users'), 'backup, www-data');
  });
});

test('a lost run that may still be going is cancelled from its page', async (t) => {
  await cluster.createGroup('far');
  const proxy = await startProxy(t, cluster.scheduler);
  await cluster.startExecutor('delta', { group: 'far', url: proxy.url });
  const job = await cluster.createJob('stranded', { group: 'far', task: endless });
  const { id } = await api.post(`/jobs/${job.id}/trigger`);
  await until('it is going', () => api.get(`/runs/${id}/log`));
  proxy.cut();
  await api.runIn(id, 'lost');
  await visit(browser, url, {}, async (ui) => {
    await ui.open(`/runs/${id}`);
    await ui.button('Cancel run').click();
    await ui.sees('Its executor will be asked to stop it');
    proxy.restore();
    await ui.button('Release').waitFor({ state: 'detached' });
    assert.equal(await ui.button('Cancel run').count(), 0);
  });
});
