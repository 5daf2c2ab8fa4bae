import { get } from '../../api/client';
import { usePages, useQuery } from '../../api/query';
import type { Backfill, RunState, Schemas } from '../../api/types';
import { classes } from '../../lib/classes';
import { href, useParams } from '../../lib/router';
import { NoMatch, StateFilter } from '../../parts/filters';
import { JobLink } from '../../parts/links';
import { formatFire } from '../../parts/schedule';
import { iconOf, RUN_STATES, toneOf } from '../../parts/status';
import { states } from '../../parts/terms';
import { Card } from '../../ui/card';
import { Pager } from '../../ui/paged-table';
import { Loaded } from '../../ui/states';
import { bandsOf, scaleOf, type Band, type DueDate, type Scale } from './bands';
import { t } from './text';

type Page = Schemas['BackfillGrid'];

export const DATE_STATES = ['pending', 'running', 'succeeded', 'failed', 'cancelled'] as const;

/** A page holds a year, unless its flows have so many steps that it would be slow to draw. */
const MOST_DATES = 366;
const MOST_CELLS = 5000;

const dateHref = ({ flow, fire }: DueDate) => href(flow ? `/flows/${flow}` : `/runs/${fire}`);
const nameOf = (step: Page['steps'][number]) => step.job_name || t.hiddenJob;
const wordsOf = (state?: RunState | null) => (state ? states[state] : t.noRecord);

/** Success is a plain square, so that every other state stands out by its sign. */
function Mark({ state }: { state?: RunState | null }) {
  const Icon = state && state !== 'succeeded' ? iconOf(state) : undefined;
  return <span class={classes('mark', state && toneOf(state))}>{Icon && <Icon />}</span>;
}

interface BandProps {
  band: Band;
  steps: Page['steps'];
  scale: Scale;
  timezone: string;
}

function BandTable({ band: { title, dates }, steps, scale, timezone }: BandProps) {
  const times = dates.map((date) => formatFire(date.scheduled_at, timezone));
  return (
    <div class="table-scroll">
      <table class="band">
        <caption>{title}</caption>
        <thead>
          <tr>
            <th scope="col">
              <span class="unseen">{t.step}</span>
            </th>
            {dates.map((date, column) => (
              <th scope="col" class={classes(date.state === 'failed' && 'bad')}>
                <a href={dateHref(date)} title={`${times[column]} · ${states[date.state]}`}>
                  {scale.headingOf(date)}
                </a>
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {steps.map((step, row) => (
            <tr>
              <th scope="row">
                <JobLink id={step.job} name={nameOf(step)} />
              </th>
              {dates.map((date, column) => {
                const label = `${times[column]} · ${nameOf(step)} · ${wordsOf(date.steps[row])}`;
                // The keyboard reaches the same flow through the column's heading.
                return (
                  <td>
                    <a href={dateHref(date)} title={label} aria-label={label} tabIndex={-1}>
                      <Mark state={date.steps[row]} />
                    </a>
                  </td>
                );
              })}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

function Bands({ page, timezone }: { page: Page; timezone: string }) {
  const { items, steps } = page;
  const scale = scaleOf(items, timezone);
  const bands = bandsOf(items, scale);
  const widest = Math.max(...bands.map(({ dates }) => dates.length));
  const names = Math.min(160, 16 + 7 * Math.max(...steps.map((step) => nameOf(step).length), 4));
  const sizes = {
    '--names': `${names}px`,
    '--column': `${scale.column}px`,
    '--columns': `${widest}`,
  };
  const shown = new Set(items.flatMap((date) => date.steps));
  return (
    <div class="card-body stack">
      <div class="row legend muted small">
        {[...RUN_STATES, null]
          .filter((state) => shown.has(state))
          .map((state) => (
            <span class="inline">
              <Mark state={state} />
              {wordsOf(state)}
            </span>
          ))}
      </div>
      <div class="bands" style={sizes}>
        {bands.map((band) => (
          <BandTable band={band} steps={steps} scale={scale} timezone={timezone} />
        ))}
      </div>
      {page.steps_omitted && <p class="muted small">{t.stepsOmitted(steps.length)}</p>}
    </div>
  );
}

function GridPages({ backfill, limit }: { backfill: Backfill; limit: number }) {
  const { id, timezone } = backfill;
  const { state } = useParams();
  // Each answer has its own columns, so a page is one call and never several joined.
  const load = (cursor?: string) => get('/backfills/{id}/dates', { id, state, limit, cursor });
  const pages = usePages(`${id} ${state} ${limit}`, load);
  return (
    <>
      <Loaded query={pages}>
        {(page) =>
          page.items.length > 0 ? <Bands page={page} timezone={timezone} /> : <NoMatch />
        }
      </Loaded>
      <Pager {...pages} />
    </>
  );
}

/** A backfill's dates against the steps of their flows. */
export function Grid({ backfill }: { backfill: Backfill }) {
  const sample = useQuery('/backfills/{id}/dates', { id: backfill.id, limit: 1 }, { every: 5 });
  const limitFor = ({ steps }: Page) => Math.min(MOST_DATES, Math.floor(MOST_CELLS / steps.length));
  return (
    <Card
      flush
      title={t.grid}
      actions={<div class="row" children={<StateFilter among={DATE_STATES} />} />}
    >
      <Loaded query={sample}>
        {(page) => <GridPages backfill={backfill} limit={limitFor(page)} />}
      </Loaded>
    </Card>
  );
}
