import { post } from '../api/client';
import { navigate } from '../lib/router';
import { toast } from '../ui/toast';
import { t } from './text';

export function showNewRun({ id }: { id: number }): void {
  toast(t.startedRun(id));
  navigate(`/runs/${id}`);
}

export const rerun = (id: number) => post('/runs/{id}/retry', { id }).then(showNewRun);
