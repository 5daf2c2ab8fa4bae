import type { Schemas } from '../api/types';
import { t } from './text';

/** What an apply or a backfill points out, in the user's language if the dashboard knows the warning. */
export function warningWords(warning: Schemas['Warning']): string {
  const { first = '', second = '', backfill = '', calendar = '' } = warning.message_arguments;
  const known: Record<string, string> = {
    parents_share_no_flow: t.shareNoFlow(first, second),
    backfill_overlaps: t.backfillOverlaps(backfill),
    backfill_outside_calendar: t.outsideCalendar(calendar),
  };
  return known[warning.message_code ?? ''] ?? warning.message;
}
