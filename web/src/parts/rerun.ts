import { ApiError, post } from '../api/client';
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

/** While too many flows are going, only a flow as a whole can queue. Its page has that button. */
function leadToFlow(error: unknown): undefined {
  const problem = error instanceof ApiError ? error.problem : undefined;
  if (problem?.code !== 'flow_has_no_turn') throw error;
  toast(t.noTurn, 'bad');
  navigate(`/flows/${problem.arguments.flow}`);
}

/** A step runs again in its own flow, which is then the page to watch. */
export async function rerun(id: number): Promise<void> {
  const run = await post('/runs/{id}/retry', { id }).catch(leadToFlow);
  if (!run) return;
  // A new flow would have the id of the new run.
  if (run.flow === null || run.flow === run.id) return showNewRun(run);
  toast(t.repairing(run.flow));
  navigate(`/flows/${run.flow}`);
}
