// Prints the benchmarks as a Markdown table. docs/performance.md has the method.
import { cpus, totalmem } from 'node:os';
import { parseArgs } from 'node:util';

import * as backlog from './backlog.js';
import * as calls from './calls.js';
import { neighbours } from './neighbours.js';
import { cases } from './neighbours/cases.js';
import { fanOut } from './pipelines.js';
import * as scale from './scale.js';
import * as throughput from './throughput.js';

const benchmarks = { ...throughput, ...scale, ...calls, ...backlog, fanOut, neighbours };

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    quick: { type: 'boolean' },
    seconds: { type: 'string' },
    rates: { type: 'string' },
    size: { type: 'string' },
    database: { type: 'string' },
    cases: { type: 'string' },
    help: { type: 'boolean' },
  },
});

const chosenCases = values.cases?.split(',') ?? Object.keys(cases);
const unknown = [
  ...positionals.filter((name) => !(name in benchmarks)),
  ...chosenCases.filter((name) => !(name in cases)),
];
const databases = ['SQLite', 'PostgreSQL'].filter((name) =>
  name.toLowerCase().startsWith(values.database?.toLowerCase() ?? ''),
);
if (values.help || unknown.length > 0 || databases.length === 0) {
  console.log(`Usage: ./dev bench [FLAGS] [NAME...]

  --quick          Shorter runs and smaller inputs
  --seconds N      How long each load lasts (20, or 5 with --quick)
  --rates N,N      The triggers a second to try, highest first
  --size N         How many fires a backlog or items a fan-out has, or the size of the cases in --cases
  --database NAME  Backlogs, fan-outs and neighbours only on sqlite, or only on postgres
  --cases A,B      Only these cases of neighbours

Names: ${Object.keys(benchmarks).join(' ')}

Cases: ${Object.keys(cases).join(' ')}`);
  process.exit(values.help ? 0 : 2);
}

const settings = {
  quick: values.quick,
  seconds: Number(values.seconds ?? (values.quick ? 5 : 20)),
  rates: values.rates?.split(',').map(Number),
  size: values.size && Number(values.size),
  databases,
  cases: chosenCases,
  caseSize: values.cases && values.size && Number(values.size),
};

console.log(`${cpus().length} × ${cpus()[0].model}, ${Math.round(totalmem() / 2 ** 30)} GiB\n`);
console.log('| Work | Rota | BullMQ, unless named | Ratio |\n|---|---|---|---|');
const report = (work, rota, peer = '', ratio = '') =>
  console.log(`| ${work} | ${rota} | ${peer} | ${ratio} |`);
for (const name of positionals.length > 0 ? positionals : Object.keys(benchmarks)) {
  try {
    await benchmarks[name](settings, report);
  } catch (error) {
    console.error(`${name} failed:`, error);
    process.exitCode = 1;
  }
}
