import { now } from '../api/cluster';
import { formatDuration, formatRelative, formatTime } from '../lib/format';
import { Store, useStore } from '../lib/store';

const seconds = new Store(0);
setInterval(() => seconds.set(seconds.value + 1), 1000);

/** The scheduler's time, renewed every second. */
export function useNow(): number {
  useStore(seconds);
  return now();
}

export const Dash = () => <span class="muted">–</span>;

/** A time relative to now, with the exact one on hover. */
export function When({ time }: { time?: string | null }) {
  const present = useNow();
  if (!time) return <Dash />;
  return (
    <time dateTime={time} title={formatTime(time)}>
      {formatRelative(Date.parse(time) - present)}
    </time>
  );
}

/** The time between two moments, or since the first. */
export function Elapsed({ from, to }: { from?: string | null; to?: string | null }) {
  const present = useNow();
  if (!from) return <Dash />;
  return <>{formatDuration((to ? Date.parse(to) : present) - Date.parse(from))}</>;
}
