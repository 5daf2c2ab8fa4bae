// The crash tests are only as good as their judge, so it is shown each fault that it must catch.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { findFaults, findRequestFaults, mostAtOnce } from '../support/ledger.js';

const job = { name: 'job', overlap: 'queue', everyMs: 1000, firstDue: 1000 };
const iso = (second) => new Date(second * 1000).toISOString();
const record = (id, second, state, more) => ({
  id,
  state,
  scheduled_at: iso(second),
  count: 1,
  ...more,
});
const entry = (step, run, second) => ({ step, run, due: second * 1000 });

const history = () => [
  record(1, 1, 'succeeded'),
  record(2, 2, 'skipped', { count: 3, last_scheduled_at: iso(4) }),
  record(3, 5, 'lost'),
  record(4, 6, 'succeeded'),
];
const written = () => [
  entry('start', 1, 1),
  entry('end', 1, 1),
  entry('start', 3, 5),
  entry('start', 4, 6),
  entry('end', 4, 6),
];

test('the judge accepts a true history', () => {
  assert.deepEqual(findFaults(job, history(), written()), []);
});

const faults = {
  'a due time without a record': [(runs) => runs.splice(1, 1), /has the records \[\]/],
  'a due time with two': [(runs) => runs.push(record(5, 3, 'lost')), /has the records \[2,5\]/],
  'a miscounted stretch': [(runs) => (runs[1].last_scheduled_at = iso(5)), /counts 3 due times/],
  'a time that was never due': [(runs) => runs.push(record(5, 2.5, 'lost')), /never due/],
  'a run that started twice': [(_, log) => log.push(entry('start', 3, 5)), /wrote "start start"/],
  'a success that never ran': [(_, log) => log.splice(0, 2), /is succeeded .* wrote ""/],
  'a skip that ran': [(_, log) => log.push(entry('start', 2, 2)), /is skipped/],
  'a run without a record': [(_, log) => log.push(entry('start', 9, 7)), /not on record/],
  'a run for the wrong time': [(_, log) => (log[2].due = 6000), /another due time/],
  'an overlap': [(_, log) => log.push(entry('end', 3, 5)), /4 started while run 3/],
};
for (const [name, [plant, expected]] of Object.entries(faults)) {
  test(`the judge catches ${name}`, () => {
    const [runs, entries] = [history(), written()];
    plant(runs, entries);
    assert.match(findFaults(job, runs, entries).join('\n'), expected);
  });
}

const backlog = () => ({
  requests: new Map([
    [1, { params: 'a', due: 1000 }],
    [2, { params: 'b', due: 2000, cancelled: true }],
  ]),
  runs: [record(1, 1, 'succeeded'), record(2, 2, 'cancelled')],
  log: ['start', 'end'].map((step) => ({ ...entry(step, 1, 1), at: 1000, params: 'a' })),
});
const faultsOf = ({ requests, runs, log }) => findRequestFaults(job, requests, runs, log);

test('the judge accepts a true backlog', () => assert.deepEqual(faultsOf(backlog()), []));

const requestFaults = {
  'a request without a record': [({ runs }) => runs.pop(), /request 2 has no record/],
  'a request stored twice': [({ runs }) => runs.push(record(3, 1, 'lost')), /never accepted/],
  'a skipped request': [({ runs, log }) => log.splice(0) && (runs[0].state = 'skipped'), /skipped/],
  'a cancel that nobody won': [({ requests }) => (requests.get(2).cancelled = false), /answered/],
  'a cancel that did not hold': [({ requests }) => (requests.get(1).cancelled = true), /answered/],
  'a cancelled request that ran': [({ log }) => log.push(entry('start', 2, 2)), /is cancelled/],
  'a request that ran twice': [({ log }) => log.push(...log), /"start end start end"/],
  'replaced parameters that ran': [({ log }) => (log[0].params = 'old'), /got "old"/],
  'an early start': [({ log }) => (log[0].at = 999), /1 ms early/],
};
for (const [name, [plant, expected]] of Object.entries(requestFaults)) {
  test(`the judge catches ${name}`, () => {
    const planted = backlog();
    plant(planted);
    assert.match(faultsOf(planted).join('\n'), expected);
  });
}

test('the judge counts the tasks that were going at once', () => {
  const steps = 'start end start start end start start end'.split(' ');
  assert.equal(mostAtOnce(steps.map((step) => ({ step }))), 3);
});
