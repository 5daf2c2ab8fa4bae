// Puts each of packaging/prometheus-rules.yml through `promtool test rules`, a sample a minute.
import assert from 'node:assert/strict';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { test } from 'node:test';
import { succeed } from '../support/cli.js';
import { root, startCluster, until } from '../support/cluster.js';

const rules = join(root, 'packaging/prometheus-rules.yml');

const of = (instance, name, labels = '') => `${name}{job="rota",instance="${instance}",${labels}}`;
const misfires = (instance) => of(instance, 'rota_skips_total', 'reason="misfire"');
const lost = (instance) => of(instance, 'rota_runs_total', 'outcome="lost"');
const epoch = (instance) => of(instance, 'rota_epoch');

/** A hundred a minute are within `bound`. From minute 20, as many again are not. */
const slowing = (name, bound) => ({
  [of('a', `${name}_bucket`, `le="${bound}"`)]: '0+100x60',
  [of('a', `${name}_bucket`, `le="${bound * 4}"`)]: '0+100x19 2100+200x40',
  [of('a', `${name}_bucket`, 'le="+Inf"')]: '0+100x19 2100+200x40',
});

/** The ways in which a counter of the leader's can say that something has just happened. */
const counted = (counter) => [
  {
    when: 'the leader counts one more',
    series: { [counter('a')]: '0x29 1x30', [epoch('a')]: '1x60' },
    firing: [30, 38],
    quiet: [5, 29, 41],
  },
  {
    when: 'a new leader is first seen with a count',
    series: {
      [counter('a')]: '0x28 stale',
      [epoch('a')]: '1x28 stale',
      [counter('b')]: '_x30 7x30',
      [epoch('b')]: '_x30 2x30',
    },
    firing: [30, 38],
    quiet: [29, 41],
  },
  {
    when: 'the leader comes back from a long outage with a count',
    series: { [counter('a')]: '0x4 stale _x24 7x30', [epoch('a')]: '1x4 stale _x24 2x30' },
    firing: [30, 38],
    quiet: [29, 41],
  },
  {
    when: 'a restart between two scrapes ends at the same count',
    series: { [counter('a')]: '7x60', [epoch('a')]: '1x29 2x30' },
    firing: [30, 38],
    quiet: [29, 41],
  },
  {
    when: 'a takeover costs nothing',
    series: { [counter('b')]: '_x30 0x30', [epoch('b')]: '_x30 2x30' },
    quiet: [30, 35],
  },
  {
    when: 'an old count is seen again after a gap in the scrapes',
    series: { [counter('a')]: '7x14 stale _x14 7x30', [epoch('a')]: '1x14 stale _x14 1x30' },
    quiet: [30, 35],
  },
];

/** For each alert: series, and the minutes at which it is firing or quiet. */
const stories = {
  RotaHasNoLeader: [
    {
      when: 'a takeover is quick, and then nobody leads',
      series: {
        [of('a', 'rota_leader')]: '1x4 0x20',
        [of('b', 'rota_leader')]: '0x5 1x3 0x10',
      },
      firing: [11],
      quiet: [4, 5, 6, 10],
    },
  ],
  RotaSchedulerDown: [
    {
      when: 'a scheduler stops answering',
      series: { [of('a', 'up')]: '1x4 0x10', 'up{job="other"}': '0x15' },
      firing: [10],
      quiet: [9],
    },
  ],
  RotaCannotCommit: [
    {
      when: 'commits fail briefly, and then for long',
      series: { [of('a', 'rota_storage_failing')]: '0 1 0 1 1 0' },
      firing: [4],
      quiet: [1, 3, 5],
    },
  ],
  RotaHasNoExecutors: [
    {
      when: 'jobs are created before an executor is there',
      series: {
        [of('a', 'rota_executors', 'state="online"')]: '0x9 1x5',
        [of('a', 'rota_executors', 'state="offline"')]: '0x15',
        [of('a', 'rota_jobs')]: '0x4 3x10',
      },
      firing: [7],
      quiet: [4, 6, 10],
    },
  ],
  RotaSkipsDueTimes: [
    ...counted(misfires),
    {
      when: 'a job asks for its skips',
      series: { [of('a', 'rota_skips_total', 'reason="overlap"')]: '1+1x20', [epoch('a')]: '1x20' },
      quiet: [5, 15],
    },
  ],
  RotaLosesRuns: counted(lost),
  RotaRunsStartLate: [
    {
      when: 'half the runs are late',
      series: slowing('rota_lateness_seconds', 5),
      firing: [31],
      quiet: [19, 29],
    },
  ],
  RotaBacklogIsOld: [
    {
      when: 'a fire goes on waiting',
      series: { [of('a', 'rota_backlog_age_seconds')]: '0+60x70 0' },
      firing: [66],
      quiet: [65, 71],
    },
  ],
  RotaCommitsAreSlow: [
    {
      when: 'half the commits are slow',
      series: slowing('rota_commit_duration_seconds', 0.25),
      firing: [31],
      quiet: [19, 29],
    },
  ],
};

async function checkStory(t, alert, { series, firing = [], quiet }) {
  const expect = (count) => (minute) => ({
    expr: `count(ALERTS{alertname="${alert}",alertstate="firing"}) or vector(0)`,
    eval_time: `${minute}m`,
    exp_samples: [{ labels: '{}', value: count }],
  });
  const story = {
    interval: '1m',
    input_series: Object.entries(series).map(([series, values]) => ({ series, values })),
    promql_expr_test: [...firing.map(expect(1)), ...quiet.map(expect(0))],
  };
  const folder = mkdtempSync(join(tmpdir(), 'rota-rules-'));
  t.after(() => rmSync(folder, { recursive: true }));
  const file = join(folder, 'story.json');
  writeFileSync(file, JSON.stringify({ rule_files: [rules], tests: [story] }));
  await succeed('promtool', ['test', 'rules', file]);
}

for (const [alert, list] of Object.entries(stories)) {
  for (const story of list)
    test(`${alert}, when ${story.when}`, (t) => checkStory(t, alert, story));
}

test('every rule has a story', () => {
  const alerts = readFileSync(rules, 'utf8').match(/(?<=- alert: )\w+/g);
  assert.deepEqual(alerts, Object.keys(stories));
});

test('the skips of a real outage fire RotaSkipsDueTimes', async (t) => {
  const cluster = await startCluster(t, ['a']);
  const scrape = async () => {
    const text = await (await fetch(`${cluster.scheduler.url}/metrics`)).text();
    const read = (pattern) => Number(pattern.exec(text)[1]);
    return [read(/^rota_epoch (\d+)/m), read(/^rota_skips_total\{reason="misfire"\} (\d+)/m)];
  };
  const [firstEpoch] = await scrape();
  await cluster.createJob('ticks', { schedule: { every: '100ms' }, misfire_grace: '1s' });
  await cluster.scheduler.kill();
  const killedAt = Date.now();
  await until('due times are past their grace', () => Date.now() > killedAt + 1500);
  await cluster.scheduler.start().ready();
  await until('the skips are counted', async () => (await scrape())[1]);
  const [secondEpoch, skips] = await scrape();
  assert.ok(secondEpoch > firstEpoch);

  await checkStory(t, 'RotaSkipsDueTimes', {
    series: {
      [misfires('a')]: `0x4 stale _x24 ${skips}x30`,
      [epoch('a')]: `${firstEpoch}x4 stale _x24 ${secondEpoch}x30`,
    },
    firing: [30],
    quiet: [29, 41],
  });
});
