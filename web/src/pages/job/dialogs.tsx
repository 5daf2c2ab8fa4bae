import { useState } from 'preact/hooks';
import { post } from '../../api/client';
import type { Body, Job } from '../../api/types';
import { useDraft } from '../../forms/draft';
import { ListField, TextField, TimeField } from '../../forms/inputs';
import { showNewRun } from '../../parts/rerun';
import { WaitingFields } from '../../parts/waiting-fields';
import { Fold } from '../../ui/card';
import { Segments } from '../../ui/choice';
import { FormDialog } from '../../ui/dialog';
import { common } from '../../ui/text';
import { t as jobs } from '../jobs/text';
import { t } from './text';

const TIMINGS = ['now', 'delay', 'at'] as const;

type Timing = (typeof TIMINGS)[number];

export function TriggerDialog({ job, initial }: { job: Job; initial: Timing }) {
  const { value, bind } = useDraft<Body<'post', '/jobs/{id}/trigger'>>({ params: job.params });
  const [timing, setTiming] = useState(initial);
  const request = {
    ...value,
    // Parameters that were cleared override the job's with nothing.
    params: (value.params ?? '') === (job.params ?? '') ? undefined : (value.params ?? ''),
    delay: timing === 'delay' ? value.delay : undefined,
    at: timing === 'at' ? value.at : undefined,
  };
  const trigger = () => post('/jobs/{id}/trigger', { id: job.id }, request).then(showNewRun);
  return (
    <FormDialog
      title={job.name}
      action={timing === 'now' ? jobs.runNow : t.addFire}
      onSubmit={trigger}
    >
      <Segments
        label={t.when}
        value={timing}
        onChange={setTiming}
        options={TIMINGS.map((each) => [each, t[each]])}
      />
      {timing === 'delay' && (
        <TextField {...bind('delay')} label={t.delayField} hint={t.delayHint} required />
      )}
      {timing === 'at' && (
        <TimeField {...bind('at')} label={common.time} hint={t.localTime} required />
      )}
      <TextField {...bind('params')} label={common.params} rows={3} mono />
      <TextField {...bind('key')} label={common.key} hint={t.keyHint} mono />
      <WaitingFields priority={bind('priority')} expiry={bind('expires_after')} defaults={job} />
      <Fold
        title={t.routing}
        summary={[value.hash_key, ...(value.executors ?? [])].filter(Boolean).join(', ')}
      >
        <TextField
          {...bind('hash_key')}
          label={common.hashKey}
          placeholder={job.hash_key ?? String(job.id)}
          mono
        />
        <ListField {...bind('executors')} label={t.onlyExecutors} />
      </Fold>
    </FormDialog>
  );
}
