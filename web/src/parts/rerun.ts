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

export const rerun = (id: number) => post('/runs/{id}/retry', { id }).then(showNewRun);
