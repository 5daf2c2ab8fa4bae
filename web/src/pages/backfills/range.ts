import type { Backfill } from '../../api/types';
import { formatInZone } from '../../lib/format';

/** The days of a backfill in its schedule's zone, or the times if it lies within one day. */
export function rangeOf({ from, to, timezone }: Backfill): string {
  const day = (time: string) => formatInZone(time, timezone, { dateStyle: 'medium' });
  const clock = (time: string) => formatInZone(time, timezone, { timeStyle: 'short' });
  if (day(from) !== day(to)) return `${day(from)} – ${day(to)}`;
  return `${day(from)} ${clock(from)} – ${clock(to)}`;
}
