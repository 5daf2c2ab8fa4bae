// The worst legal work of one group, beside another group's every-second jobs. Each case gets a
// fresh scheduler under a memory cap. Lateness is reported; a missed fire, a scheduler that ends
// and a wrong result fail the benchmark.
import { AssertionError } from 'node:assert';
import { execFileSync } from 'node:child_process';
import { setTimeout as delay } from 'node:timers/promises';

import { startNeighbour, withClusterOn } from './load.js';
import {
  mb,
  millisecondsOf,
  ms,
  peakMb,
  resetPeak,
  seconds,
  sum,
  whole,
  wholeSecondFrom,
} from './measure.js';
import { cases } from './neighbours/cases.js';
import { longestWorkMs, Stage } from './neighbours/stage.js';

const capGib = 3;
const allowedLatenessMs = 100;
/** As in arrivals.hpp. */
const latestCountedMs = 20_000;
/** What the work leaves for the scheduler to do after its last answer counts too. */
const aftermathMs = 300;

async function watch(stage, { prepare }, size) {
  const { cluster } = stage;
  const { at, work } = await prepare(stage, size);
  const { pid } = cluster.scheduler.child;
  execFileSync('prlimit', [`--pid=${pid}`, `--data=${capGib * 2 ** 30}`, '--core=0']);
  resetPeak(cluster.scheduler);
  stage.failIfSchedulerEnds();

  const { perSecond, arrivalsUntil } = await startNeighbour(cluster);
  const start = wholeSecondFrom(Date.now());
  if (at < start) throw new Error('preparing took longer than planned');
  await delay((at ?? start) - Date.now());
  const loggedBefore = cluster.scheduler.output.length;
  let wrong;
  const took = await millisecondsOf(() =>
    work().catch((error) => {
      if (!(error instanceof AssertionError)) throw error;
      wrong = error;
    }),
  );
  const end = wholeSecondFrom(Date.now() + aftermathMs);
  const arrivals = await arrivalsUntil(end);

  let missed = 0;
  for (let second = start; second < end; second += 1000) {
    const { count } = arrivals.between(second, second + 1000);
    if (count > perSecond) throw new Error('a due time arrived twice');
    missed += perSecond - count;
  }
  const { worst } = arrivals.between(start, end);
  const longSteps =
    cluster.scheduler.output.slice(loggedBefore).match(/a (round|commit|step) of .* took .*/g) ??
    [];
  return { worst, missed, peak: peakMb(cluster.scheduler), took, wrong, longSteps };
}

const measure = (database, heavy, size) =>
  withClusterOn(
    database,
    async (cluster) => {
      const stage = new Stage(cluster);
      const overdue = setTimeout(stage.fail, 2 * longestWorkMs, new Error('it did not finish'));
      try {
        return await Promise.race([watch(stage, heavy, size), stage.failure]);
      } catch (error) {
        // A broken connection is noticed a moment before the end of the process that caused it.
        await Promise.race([stage.failure, delay(1000)]);
        throw error;
      } finally {
        clearTimeout(overdue);
        stage.clear();
      }
    },
    ['--log-level', 'debug'],
  );

const figures = ({ worst, missed, peak }) =>
  `${ms(worst)}${worst < latestCountedMs ? '' : ' or more'}; ${whole(missed)}; ${mb(peak)}`;

const lengthOf = (step) => parseInt(step.split('took ')[1]);

const sentences = (...parts) => parts.filter(Boolean).join('. ');

const row = (result) =>
  sentences(
    'took' in result && `${figures(result)}; ${seconds(result.took)}`,
    result.wrong && `Failed: ${result.wrong.message.split('\n')[0].slice(0, 100)}`,
  );

function summary(results, failed) {
  const highest = (field) => Math.max(0, ...results.map((result) => result[field]));
  const missed = sum(results.map((result) => result.missed));
  const late = results.filter(({ worst }) => worst > allowedLatenessMs).map(({ name }) => name);
  return sentences(
    figures({ worst: highest('worst'), missed, peak: highest('peak') }),
    late.length > 0 && `Over ${ms(allowedLatenessMs)}: ${late.join(', ')}`,
    failed.length > 0 && `Failed: ${failed.join(', ')}`,
  );
}

export async function neighbours({ quick, databases, cases: chosen, caseSize }, report) {
  const failures = [];
  for (const database of databases) {
    report(
      `${database}: another group's every-second jobs, under a cap of ${capGib} GiB`,
      'worst lateness; fires missed; peak memory; time of the heavy work',
    );
    const results = [];
    const failed = [];
    for (const name of chosen) {
      const heavy = cases[name];
      const size = caseSize ?? (quick ? heavy.quick : heavy.full);
      const title = `… \`${name}\`: ${heavy.title.replaceAll('#', whole(size))}`;
      const result = await measure(database, heavy, size).catch((wrong) => ({ wrong }));
      if (result.wrong) console.error(`${name} failed:`, result.wrong);
      if (result.worst > allowedLatenessMs) {
        const longest = result.longSteps.sort((a, b) => lengthOf(b) - lengthOf(a)).slice(0, 5);
        console.error(`${name}: ${longest.join('; ')}`);
      }
      if (result.wrong || result.missed > 0) failed.push(name);
      if ('took' in result) results.push({ name, ...result });
      report(title, row(result));
    }
    report(`${database}: worst of these cases`, summary(results, failed));
    failures.push(...failed.map((name) => `${name} on ${database}`));
  }
  if (failures.length > 0) throw new Error(failures.join(', '));
}
