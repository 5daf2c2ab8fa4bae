import { post } from '../api/client';
import type { Run } from '../api/types';
import { formatTime } from '../lib/format';
import { navigate } from '../lib/router';
import { toast } from '../ui/toast';
import { t } from './text';

export function showNewRun({
  id,
  reason,
  scheduled_at: due,
  replaced,
}: Run & { replaced?: boolean }): void {
  if (replaced) toast(t.replacedRun(id));
  else toast(reason === 'delayed' ? t.delayedRun(id, formatTime(due)) : t.startedRun(id));
  navigate(`/runs/${id}`);
}

/** A step runs again in its own flow, which is then the page to watch. */
export async function rerun(id: number): Promise<void> {
  const run = await post('/runs/{id}/retry', { id });
  // A new flow would have the id of the new run.
  if (run.flow === null || run.flow === run.id) return showNewRun(run);
  toast(t.repairing(run.flow));
  navigate(`/flows/${run.flow}`);
}
