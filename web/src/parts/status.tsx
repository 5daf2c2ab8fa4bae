import {
  Ban,
  CircleArrowDown,
  CircleCheck,
  CircleDashed,
  CircleMinus,
  CirclePause,
  CircleQuestionMark,
  CircleX,
  Clock,
  LoaderCircle,
  SkipForward,
  TimerOff,
  TriangleAlert,
  Unplug,
  type LucideIcon,
} from 'lucide-preact';
import type { Job, RunState } from '../api/types';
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

export function jobState(job: Job): State {
  if (job.status.broken) return 'broken';
  return job.paused
    ? 'paused'
    : (job.status.recent[0] ?? job.status.last_run?.state ?? 'never_run');
}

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
