import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { after, test } from 'node:test';
import { isDeepStrictEqual } from 'node:util';

import { adminToken, Cluster, startCluster, until } from '../support/cluster.js';
import { launchChromium, visit } from './dashboard.js';

const browser = await launchChromium();
after(() => browser.close());

test('woken at night: see what failed, where and why, and rerun it', async (t) => {
  const cluster = await startCluster(t, ['alpha']);
  const { api } = cluster;
  const repaired = cluster.path('repaired');
  const command = `seq 1 500; [ -e ${repaired} ] || { echo 'the bucket is full'; exit 3; }`;
  const job = await cluster.createJob('upload-backup', { task: { command } });
  await cluster.createJob('never-ran');
  const failed = await api.runIn((await api.post(`/jobs/${job.id}/trigger`)).id);

  await visit(browser, cluster.scheduler.url, {}, async (ui) => {
    assert.ok(!ui.page.url().includes(adminToken));
    const attention = ui.card('Needs attention');
    await ui.sees('the bucket is full', attention);
    assert.match(await attention.innerText(), /Failed[^]*upload-backup[^]*alpha/);

    await ui.page.getByRole('link', { name: 'Failing jobs' }).click();
    await ui.row('upload-backup').waitFor();
    assert.deepEqual(await ui.column(2), ['upload-backup']);
    await ui.page.goBack();

    await ui.link('Log').click();
    await ui.sees('Failed on alpha');
    await ui.sees('the bucket is full', ui.card('Log'));
    await ui.field('Search the log').fill('123');
    await ui.card('Log').locator('[data-row="123"] mark').waitFor();
    const download = ui.page.waitForEvent('download');
    await ui.link('Download').click();
    assert.equal(
      readFileSync(await (await download).path(), 'utf8'),
      await api.get(`/runs/${failed.id}/log`),
    );

    writeFileSync(repaired, '');
    await ui.button('Rerun').click();
    await ui.sees('Succeeded');
    await ui.link('Overview').click();
    await ui.sees('Nothing needs attention');
  });
});

test('adding a host: the jobs that the page says will move are those that do', async (t) => {
  const cluster = await startCluster(t, ['alpha', 'bravo']);
  const jobs = Array.from({ length: 18 }, (_, n) => ({
    name: `job-${n}`,
    group: 'main',
    task: { handler: 'noop' },
  }));
  await cluster.api.post('/jobs/apply', { jobs });
  const assignments = () => cluster.api.list('/groups/main/assignments');
  const before = await assignments();

  await visit(browser, cluster.scheduler.url, {}, async (ui) => {
    await ui.link('Assignments').click();
    await ui.sees('on 2 executors');
    assert.equal(await ui.page.locator('.ring .dot').count(), jobs.length);
    await ui.field('New executor').fill('charlie');
    await ui.button('Preview joining').click();
    const moving = ui.card('Jobs that would move');
    const foretold = await until('only moves are listed', async () => {
      const [names, targets] = [await ui.column(1, moving), await ui.column(4, moving)];
      return (
        names.length === targets.length &&
        isDeepStrictEqual([...new Set(targets)], ['charlie']) &&
        ui.column(1, moving)
      );
    });
    await ui.sees(`${foretold.length} of 18 jobs would move`);

    const charlie = await cluster.startExecutor('charlie');
    const moved = (await assignments()).filter(
      (now, index) => now.executor !== before[index].executor,
    );
    assert.deepEqual(
      foretold,
      moved.map((each) => each.job_name),
    );
    await ui.button('Back to now').click();
    await ui.sees('on 3 executors');

    await ui.field('Find a job').fill(moved[0].job_name);
    await ui
      .row(new RegExp(`^${moved[0].job_name}${moved[0].job}charlie${moved[0].next_executor}$`))
      .waitFor();

    await charlie.kill();
    await ui.sees('on 2 executors');
    const left = ui
      .card('Joins and leaves')
      .getByRole('listitem')
      .filter({ hasText: 'charlie left' });
    await left.getByRole('button').click();
    await ui.dialog.waitFor();
    assert.deepEqual(await ui.column(1, ui.dialog), foretold);
  });
});

test('an empty installation leads to the first executor and the first job', async (t) => {
  const cluster = new Cluster(t);
  await cluster.startScheduler();
  await visit(browser, cluster.scheduler.url, {}, async (ui) => {
    await ui.button('New group').click();
    await ui.field('Name').fill('first');
    await ui.button('Create').click();
    const command = await ui.dialog.getByText('rota-executor').innerText();
    assert.ok(command.includes(`--scheduler ${cluster.scheduler.url} --group first`));
    const [, token] = command.match(/^ROTA_TOKEN=(\S+)/);
    await cluster.startExecutor('alpha', { group: 'first', env: { ROTA_TOKEN: token } });
    await ui.button('Close').click();

    await ui.link('Open the editor').click();
    await ui.field('Name').fill('hello');
    await ui
      .field('Command')
      .fill('echo started; echo 40 > "$ROTA_PROGRESS"; sleep 1; echo later; sleep 300');
    await ui.button('Create job').click();
    await ui.button('Run now').click();
    await ui.sees('later', ui.card('Log'));
    await ui.sees('40%');
    await ui.button('Cancel run').click();
    await ui.sees('Cancelled');
  });
});

test('a flow is rerun from the job that failed', async (t) => {
  const cluster = await startCluster(t, ['alpha']);
  const repaired = cluster.path('repaired');
  const root = await cluster.createJob('extract');
  await cluster.createJob('clean', {
    after: ['extract'],
    task: { command: `test -e ${repaired}` },
  });
  await cluster.createJob('load', { after: ['clean'] });
  const { id } = await cluster.api.post(`/jobs/${root.id}/trigger`);

  await visit(browser, cluster.scheduler.url, {}, async (ui) => {
    await ui.link('Flows').click();
    await ui.link(`#${id}`).click();
    await ui.link('clean Failed').waitFor();
    writeFileSync(repaired, '');
    await ui.button('Rerun from the failed jobs').click();
    await ui.link('load Succeeded').waitFor();
  });
  assert.equal((await cluster.api.get(`/jobs/${root.id}`)).status.runs, 1);
});

test('updates can be paused, and an outage shows until the scheduler is back', async (t) => {
  const cluster = await startCluster(t);
  await cluster.createJob('first');
  await visit(
    browser,
    cluster.scheduler.url,
    { expected: /net::ERR_|status of 503/ },
    async (ui) => {
      await ui.open('/jobs');
      const resume = ui.button('Paused', ui.page.getByRole('banner'));
      await ui.button('Live').click();
      await resume.waitFor();
      await cluster.createJob('second');
      // Longer than the two seconds between updates.
      await ui.page.waitForTimeout(2500);
      assert.deepEqual(await ui.column(2), ['first']);
      await resume.click();
      await ui.row('second').waitFor();

      await cluster.scheduler.kill();
      const banner = ui.page.getByRole('alert').filter({ hasText: 'cannot be reached' });
      await banner.waitFor();
      assert.deepEqual(await ui.column(2), ['first', 'second']);
      await cluster.scheduler.start().ready();
      await cluster.createJob('third');
      await ui.row('third').waitFor();
      assert.equal(await banner.count(), 0);
    },
  );
});
