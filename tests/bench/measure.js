// Readings of processes and of time, and the forms in which they are printed.
import { existsSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

const statusField = (process, name) =>
  Number(
    readFileSync(`/proc/${process.child.pid}/status`, 'utf8').match(
      new RegExp(`${name}:\\s+(\\d+)`),
    )[1],
  );

export const residentMb = (process) => statusField(process, 'VmRSS') / 1024;
export const peakMb = (process) => statusField(process, 'VmHWM') / 1024;
export const resetPeak = (process) => writeFileSync(`/proc/${process.child.pid}/clear_refs`, '5');

/** The processor time of all the process's threads. */
export function cpuSeconds(process) {
  const tasks = `/proc/${process.child.pid}/task`;
  const nanoseconds = readdirSync(tasks).map((task) =>
    Number(readFileSync(join(tasks, task, 'schedstat'), 'utf8').split(' ')[0]),
  );
  return sum(nanoseconds) / 1e9;
}

export const folderBytes = (folder) =>
  existsSync(folder)
    ? sum(
        readdirSync(folder)
          .filter((name) => name !== 'rota.reserve')
          .map((name) => statSync(join(folder, name)).size),
      )
    : 0;

export const sum = (numbers) => numbers.reduce((total, each) => total + each, 0);

export function percentile(numbers, share) {
  const sorted = [...numbers].sort((a, b) => a - b);
  return sorted[Math.min(sorted.length - 1, Math.floor(sorted.length * share))];
}

export const wholeSecondFrom = (time) => Math.ceil(time / 1000) * 1000;

export async function millisecondsOf(work) {
  const began = performance.now();
  await work();
  return performance.now() - began;
}

/** Arrivals as the executors print them: for each due second, a count for each millisecond late. */
export class Arrivals {
  constructor(outputs) {
    this.seconds = outputs.flatMap((output) =>
      Object.entries(JSON.parse(output.match(/^arrivals (.*)$/m)[1])),
    );
  }

  /** Of those that were due in [from, to), in epoch milliseconds. */
  between(from = 0, to = Infinity) {
    const byLateness = [];
    for (const [second, counts] of this.seconds) {
      if (second * 1000 < from || second * 1000 >= to) continue;
      counts.forEach((count, late) => (byLateness[late] = (byLateness[late] ?? 0) + count));
    }
    const count = sum(byLateness);
    const lateness = (share) => {
      let seen = 0;
      return byLateness.findIndex((each) => (seen += each) >= count * share);
    };
    return { count, p50: lateness(0.5), p99: lateness(0.99), worst: lateness(1) };
  }
}

export const whole = (number) => Math.round(number).toLocaleString('en-US');
export const ms = (number) =>
  `${number < 10 && !Number.isInteger(number) ? number.toFixed(1) : whole(number)} ms`;
export const seconds = (milliseconds) => `${(milliseconds / 1000).toFixed(1)} s`;
export const mb = (number) => `${whole(number)} MB`;
export const times = (ratio) => `${ratio.toFixed(1)}×`;
