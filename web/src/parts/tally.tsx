import type { RunState } from '../api/types';
import { formatCount } from '../lib/format';
import { isFinished, RUN_STATES, toneOf } from './status';
import { states } from './terms';
import { t } from './text';

/** How many of a fan-out's items, or of a backfill's dates, are in each state. */
export type Counts = Partial<Record<RunState, number>>;

const entriesOf = (counts: Counts) =>
  RUN_STATES.map((state) => [state, counts[state] ?? 0] as const).filter(([, count]) => count > 0);

export const endedOf = (counts: Counts) =>
  entriesOf(counts).reduce((sum, [state, count]) => sum + (isFinished(state) ? count : 0), 0);

export const countsInWords = (counts: Counts) =>
  entriesOf(counts)
    .map(([state, count]) => `${states[state]} ${formatCount(count)}`)
    .join(' · ');

/** A progress bar with a stretch for each outcome. One failure in a million still shows. */
function Tally({ counts, total }: { counts: Counts; total: number }) {
  const ended = endedOf(counts);
  const rest = total - ended - (counts.running ?? 0);
  const stretches = entriesOf(counts).filter(([state]) => isFinished(state));
  if (counts.running) stretches.push(['running', counts.running]);
  return (
    <span
      class="tally"
      role="progressbar"
      aria-label={t.ended(ended, total)}
      aria-valuenow={ended}
      aria-valuemax={total}
      title={countsInWords(counts)}
    >
      {stretches.map(([state, count]) => (
        <span key={state} class={toneOf(state)} style={{ flexGrow: count }} />
      ))}
      {rest > 0 && <span style={{ flexGrow: rest }} />}
    </span>
  );
}

/** The bar, with how many have ended. */
export const Progress = ({ counts, total }: { counts: Counts; total: number }) => (
  <span class="row progress">
    <Tally counts={counts} total={total} />
    <span class="small">{`${formatCount(endedOf(counts))}/${formatCount(total)}`}</span>
  </span>
);
