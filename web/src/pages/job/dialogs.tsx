import { post } from '../../api/client';
import type { Body, Job } from '../../api/types';
import { useDraft } from '../../forms/draft';
import { ListField, TextField, TimeField } from '../../forms/inputs';
import { showNewRun } from '../../parts/rerun';
import { FormDialog } from '../../ui/dialog';
import { common } from '../../ui/text';
import { toast } from '../../ui/toast';
import { t as jobs } from '../jobs/text';
import { t } from './text';

export function TriggerDialog({ job }: { job: Job }) {
  const { value, bind } = useDraft<Body<'post', '/jobs/{id}/trigger'>>({ params: job.params });
  // Parameters that were cleared override the job's with nothing.
  const params = (value.params ?? '') === (job.params ?? '') ? undefined : (value.params ?? '');
  const trigger = () =>
    post('/jobs/{id}/trigger', { id: job.id }, { ...value, params }).then(showNewRun);
  return (
    <FormDialog title={job.name} action={jobs.runNow} onSubmit={trigger}>
      <TextField {...bind('params')} label={common.params} rows={3} mono />
      <TextField
        {...bind('hash_key')}
        label={common.hashKey}
        placeholder={job.hash_key ?? String(job.id)}
        mono
      />
      <ListField {...bind('executors')} label={t.onlyExecutors} />
    </FormDialog>
  );
}

export function BackfillDialog({ job }: { job: Job }) {
  const { value, bind } = useDraft<{ from?: string; to?: string }>({});
  async function backfill() {
    const { from = '', to = '' } = value;
    const { items } = await post('/jobs/{id}/backfill', { id: job.id }, { from, to });
    toast(t.backfilled(items.length));
  }
  return (
    <FormDialog title={job.name} action={t.backfill} onSubmit={backfill}>
      <p class="muted">{t.backfillText}</p>
      <div class="fields">
        <TimeField {...bind('from')} label={common.from} required />
        <TimeField {...bind('to')} label={common.to} required />
      </div>
    </FormDialog>
  );
}
