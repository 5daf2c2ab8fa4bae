import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { after, test } from 'node:test';

import { startCluster } from '../support/cluster.js';
import { launchChromium, visit } from './dashboard.js';

const browser = await launchChromium();
after(() => browser.close());

const noSuchZone = /"Asia\/Atlantis" is not a time zone/;

/** Six broken jobs: "zoneless" is in a zone that does not exist, and the others cannot be parsed. */
async function startDamagedCluster(t) {
  const cluster = await startCluster(t, ['alpha']);
  const { scheduler } = cluster;
  const jobs = {};
  const schedule = { cron: '0 3 1 1 *', timezone: 'Asia/Tokyo' };
  for (const name of ['zoneless', 'healthy', ...[1, 2, 3, 4, 5].map((i) => `garbled-${i}`)]) {
    jobs[name] = await cluster.createJob(name, { schedule, task: { command: `echo ${name}` } });
  }
  await scheduler.stop();
  execFileSync('sqlite3', [
    join(scheduler.data, 'rota.db'),
    `UPDATE jobs SET definition = replace(definition, 'Tokyo', 'Atlantis') WHERE name = 'zoneless';
     UPDATE jobs SET definition = '{"name": ' WHERE name LIKE 'garbled-%'`,
  ]);
  await scheduler.start().ready();
  return { api: cluster.api, url: scheduler.url, jobs };
}

test('broken jobs are shown with their cause, and are repaired, restored or deleted', async (t) => {
  const { api, url, jobs } = await startDamagedCluster(t);
  const stored = (name) => api.get(`/jobs/${jobs[name].id}`);

  // The editor previews the schedule that it is given.
  await visit(browser, url, { expected: /status of 400.*schedules\/preview/ }, async (ui) => {
    const notice = ui.page.getByRole('alert').filter({ hasText: 'does not run until' });
    await ui.sees(noSuchZone, ui.card('Needs attention'));
    await ui.link('healthy', ui.card('Coming up')).waitFor();
    assert.equal(await ui.card('Coming up').getByRole('listitem').count(), 1);
    assert.deepEqual(await ui.accessibilityFaults(), []);

    await ui.link('All 6 broken jobs').click();
    await ui.sees(noSuchZone, ui.row('zoneless'));
    await ui.sees('malformed JSON', ui.row('garbled-1'));
    assert.deepEqual(await ui.column(3), Array(6).fill('Broken'));
    assert.deepEqual(await ui.accessibilityFaults(), []);

    await ui.link('zoneless').click();
    await ui.sees(noSuchZone, notice);
    assert.equal(await ui.button('Pause').or(ui.card('Next fires')).count(), 0);
    assert.deepEqual(await ui.accessibilityFaults(), []);

    await ui.link('Edit').click();
    await ui.sees('Check every field before you save');
    await ui.field('Time zone').and(ui.page.locator('[aria-invalid=true]')).waitFor();
    await ui.field('Time zone').fill('Asia/Seoul');
    await ui.button('Save').click();
    await ui.card('Next fires').waitFor();
    assert.equal(await notice.count(), 0);
    const repaired = await stored('zoneless');
    assert.deepEqual(
      [repaired.schedule.timezone, repaired.status.broken],
      ['Asia/Seoul', undefined],
    );

    await ui.open(`/jobs/${jobs['garbled-1'].id}?tab=revisions`);
    await ui.sees('malformed JSON', notice);
    await ui.button('Restore').click();
    await ui.button('Restore', ui.dialog).click();
    await notice.waitFor({ state: 'detached' });
    assert.deepEqual((await stored('garbled-1')).task, { command: 'echo garbled-1' });

    await ui.open(`/jobs/${jobs['garbled-2'].id}`);
    await ui.heading('garbled-2');
    await ui.button('More actions').click();
    await ui.button('Delete').click();
    await ui.button('Delete', ui.dialog).click();
    await ui.heading('Jobs');
    assert.deepEqual(
      (await api.list('/jobs?broken=true')).map(({ name }) => name),
      ['garbled-3', 'garbled-4', 'garbled-5'],
    );
  });
});
