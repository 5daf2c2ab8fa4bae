import {
  Ban,
  CalendarX,
  CircleArrowDown,
  CircleCheck,
  CircleDashed,
  CircleMinus,
  CirclePause,
  CircleQuestionMark,
  CircleX,
  Clock,
  Flag,
  Hourglass,
  LoaderCircle,
  SkipForward,
  TimerOff,
  TriangleAlert,
  Unplug,
  Wrench,
  type LucideIcon,
} from 'lucide-preact';
import type { Job, RunState, Schemas } from '../api/types';
import { classes } from '../lib/classes';
import type { Tone } from '../ui/notice';
import { states } from './terms';

export type State = keyof typeof states;

/** Each state has a shape of its own, so that colour is never the only sign. */
const LOOKS: Record<State, [Tone, LucideIcon]> = {
  pending: ['quiet', Clock],
  running: ['busy', LoaderCircle],
  succeeded: ['good', CircleCheck],
  failed: ['bad', CircleX],
  timed_out: ['bad', TimerOff],
  cancelled: ['quiet', Ban],
  lost: ['warn', CircleQuestionMark],
  skipped: ['quiet', SkipForward],
  online: ['good', CircleCheck],
  draining: ['warn', CircleArrowDown],
  drained: ['quiet', CircleMinus],
  offline: ['bad', Unplug],
  paused: ['quiet', CirclePause],
  broken: ['bad', TriangleAlert],
  never_run: ['quiet', CircleDashed],
  delivered: ['good', CircleCheck],
  finished: ['quiet', Flag],
  queued: ['quiet', Hourglass],
  maintenance: ['warn', Wrench],
  running_out: ['warn', CalendarX],
};

export const OUTCOMES = [
  'succeeded',
  'failed',
  'timed_out',
  'lost',
  'cancelled',
  'skipped',
] as const;
export const RUN_STATES = ['pending', 'running', ...OUTCOMES] as const;
export const FAILURES = 'failed,timed_out,lost';
export const FINISHED = OUTCOMES.join(',');
export const isFailure = (state: RunState) => FAILURES.split(',').includes(state);
export const isFinished = (state: RunState) => state !== 'pending' && state !== 'running';
export const toneOf = (state: State) => LOOKS[state][0];
export const iconOf = (state: State) => LOOKS[state][1];

export function jobState({ paused, status }: Job): State {
  if (status.broken) return 'broken';
  if (paused) return 'paused';
  if (status.failing) return status.last_failure?.state ?? 'failed';
  const last = status.last_run?.state;
  // A one-off has no due time left as soon as it fires, which is before its run ends.
  if (status.finished && (!last || isFinished(last))) return 'finished';
  return status.recent[0] ?? last ?? 'never_run';
}

export const flowState = ({ queued, state }: Schemas['Flow']): State => (queued ? 'queued' : state);

/** A broken job keeps its due time, but will not fire at it. */
export const nextFireOf = (job: Job) => (job.status.broken ? null : job.next_fire_at);

export function Status({ state, pill }: { state: State; pill?: boolean }) {
  const [tone, Icon] = LOOKS[state];
  return (
    <span class={classes('status', tone, pill && 'pill')}>
      <Icon class={classes(state === 'running' && 'spinning')} />
      {states[state]}
    </span>
  );
}

const RECENT_FIRES = 15;

/** The outcomes of a job's last fires, with the newest on the right. */
export function Outcomes({ recent }: { recent: RunState[] }) {
  const label = recent.map((state) => states[state]).join(', ') || states.never_run;
  return (
    <span class="outcomes" role="img" aria-label={label}>
      {Array.from({ length: RECENT_FIRES }, (_, index) => {
        const state = recent[RECENT_FIRES - 1 - index];
        return <span class={state && toneOf(state)} title={state && states[state]} />;
      })}
    </span>
  );
}

/** How a chart draws the runs that ended in a state. */
export const seriesOf = (state: RunState) => ({
  label: states[state],
  color: `--${toneOf(state)}-fill`,
  marked: isFailure(state),
});
