// Times the dashboard on a large installation: `node tests/browser/measure.js DATA`, where DATA
// was made by fill_history. It adds a job with a 50 MB log to that installation.
import { Cluster, until } from '../support/cluster.js';
import { launchChromium, visit } from './dashboard.js';

const ROUNDS = 5;
const LOG_LINES = 1_000_000;
const group = 'group-1';

const print = (name, ...figures) => console.log(name.padEnd(52), ...figures);

/** In the page: the time from a change of address until all of the new page is drawn. */
async function timeNavigation(path) {
  const drawn = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  const start = performance.now();
  location.hash = path;
  do await drawn();
  while (!document.querySelector('h1') || document.querySelector('.loading'));
  if (document.querySelector('[role=alert]:not(.notice:has(strong))'))
    throw new Error(`${path} failed`);
  return performance.now() - start;
}

async function timePage(ui, path) {
  const times = [];
  for (let round = 0; round < ROUNDS; round++) {
    await ui.open('/nowhere');
    times.push(Math.round(await ui.page.evaluate(timeNavigation, path)));
  }
  times.sort((a, b) => a - b);
  print(path, `median ${times[ROUNDS >> 1]} ms, worst ${times.at(-1)} ms`);
}

async function timeLogSearch(ui, run) {
  await ui.open(`/runs/${run}`);
  await ui.page.evaluate(() => {
    window.pauses = [];
    const note = (list) => window.pauses.push(...list.getEntries().map((task) => task.duration));
    new PerformanceObserver(note).observe({ type: 'longtask' });
  });
  const start = Date.now();
  await ui.field('Search the log').fill('line 0999000 ');
  await ui.page.locator('.current[data-row="999000"]').waitFor();
  const pause = Math.max(0, ...(await ui.page.evaluate(() => window.pauses)));
  print(
    'load and search all of the log',
    `${Date.now() - start} ms, longest pause over 50 ms: ${pause} ms`,
  );
}

const cluster = new Cluster();
const browser = await launchChromium();
try {
  const { api, url } = await cluster.startScheduler({ data: process.argv[2] });
  for (const n of [0, 1, 2]) await cluster.startExecutor(`executor-${n}`, { group });
  const command = `seq -f 'line %07.0f of a log that is fifty bytes a line.' 1 ${LOG_LINES}`;
  const job = await cluster.createJob(`long-log-${Date.now()}`, { group, task: { command } });
  const { id: run } = await api.post(`/jobs/${job.id}/trigger`);
  const finished = await until(
    'the log is written',
    async () => {
      const each = await api.get(`/runs/${run}`);
      return each.finished_at && each;
    },
    120_000,
  );
  print('log size', finished.log_size, 'bytes');

  await visit(browser, url, {}, async (ui) => {
    await ui.open('/');
    await ui.page.locator('.chart canvas').first().waitFor();
    print('first load', await ui.bytesLoaded(), 'bytes');
    const pages = [
      '/',
      `/assignments?group=${group}`,
      `/assignments?group=${group}&add=executor-3`,
      '/jobs',
      '/jobs?q=job-7777',
      '/jobs?state=failing&sort=-last_run',
      '/jobs/11',
      '/jobs/11/edit',
      '/runs',
      '/runs?state=failed,timed_out,lost',
      '/runs?state=cancelled',
      `/runs?group=${group}&executor=executor-1`,
      `/runs/${run}`,
      '/flows',
      '/executors',
      '/settings',
    ];
    for (const path of pages) await timePage(ui, path);
    await timeLogSearch(ui, run);
  });
} finally {
  await Promise.all([browser.close(), cluster.close()]);
}
