// docs/pipeline-tutorial.md, with a crash of the scheduler in the middle of the backfill.
import assert from 'node:assert/strict';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';

import { Cli } from '../support/cli.js';
import { root, until } from '../support/cluster.js';
import { readLines } from '../support/executors.js';
import { clusterStarters } from '../support/postgres.js';

const holidays = ['2025-01-01', '2025-05-01', '2025-12-25', '2025-12-26'];
const badDay = '2025-03-12';
const workingDays = Array.from({ length: 365 }, (_, i) => new Date(Date.UTC(2025, 0, 1 + i)))
  .filter((day) => day.getUTCDay() % 6 !== 0)
  .map((day) => day.toISOString().slice(0, 10))
  .filter((day) => !holidays.includes(day));
const partitions = workingDays.flatMap((day) =>
  [...(day.endsWith('-01') ? ['monthly'] : []), 'north', 'south'].map((name) => `${day} ${name}`),
);

describe('the tutorial', { concurrency: true }, () => {
  for (const [database, start] of Object.entries(clusterStarters)) {
    test(`publishes each partition of each working day once, on ${database}`, async (t) => {
      const cluster = await start(t, []);
      const { api } = cluster;
      const cli = new Cli(cluster);
      const warehouse = cluster.path('warehouse');
      const ledger = (name) =>
        readLines(join(warehouse, name))
          .filter((line) => line.startsWith('2025'))
          .sort();
      await cluster.createGroup('sales');
      await cluster.startExecutor('a', { group: 'sales', env: { WAREHOUSE: warehouse } });
      await cli.ok(['apply', '-f', join(root, 'examples/pipeline.yaml')]);
      await cli.ok('trigger sales/dump --follow');

      mkdirSync(join(warehouse, badDay));
      writeFileSync(join(warehouse, badDay, 'south.raw'), 'corrupt\n');
      const year = 'job backfill sales/dump --from 2025-01-01 --to 2025-12-31';
      assert.equal((await cli.json(`${year} --dry-run`)).total, 257);
      const { id } = await cli.json(`${year} --concurrency 4`);
      const progress = () => api.get(`/backfills/${id}`);
      await until('a third is done', async () => (await progress()).dates.succeeded > 80, 120_000);
      await cluster.scheduler.restart('SIGKILL');
      assert.ok(ledger('published.log').length < partitions.length - 2, 'the crash came in time');
      await until('it has ended', async () => (await progress()).state !== 'running', 240_000);

      const grid = await api.get(`/backfills/${id}/dates?state=failed`);
      assert.deepEqual(
        grid.items.map((date) => [date.scheduled_date, ...date.steps]),
        [[badDay, 'succeeded', 'failed', 'skipped', 'skipped']],
      );
      const others = partitions.filter((line) => !line.startsWith(badDay));
      assert.deepEqual(ledger('published.log'), others);
      const failing = async () => (await api.list('/jobs?failing=true')).map((job) => job.name);
      assert.deepEqual(await failing(), ['transform']);

      writeFileSync(join(warehouse, badDay, 'south.raw'), '');
      await cli.ok(`backfill rerun ${id} --wait`);
      assert.deepEqual(ledger('published.log'), partitions);
      assert.deepEqual(
        ledger('transformed.log'),
        partitions.map((line) => `${line}.raw`),
      );
      assert.equal((await progress()).dates.succeeded, workingDays.length);
      assert.deepEqual(await failing(), []);
    });
  }
});
