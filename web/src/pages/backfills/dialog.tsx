import { useState } from 'preact/hooks';
import { post } from '../../api/client';
import { useLoad } from '../../api/query';
import type { Job, Schemas } from '../../api/types';
import { useDraft } from '../../forms/draft';
import { NumberField, TextField, TimeField } from '../../forms/inputs';
import { useSettled } from '../../lib/hooks';
import { navigate } from '../../lib/router';
import { formatFire } from '../../parts/schedule';
import { warningWords } from '../../parts/warnings';
import { Facts } from '../../ui/card';
import { Segments } from '../../ui/choice';
import { FormDialog } from '../../ui/dialog';
import { Notice } from '../../ui/notice';
import { common } from '../../ui/text';
import { t } from './text';

interface Range {
  from?: string;
  to?: string;
}

const UNITS = ['days', 'times'] as const;

/** The dry run of a range. It has no data until that is for the range as it now stands. */
function usePlan(id: number, { from, to }: Range) {
  const key = from && to ? `${from} ${to}` : null;
  const settled = useSettled(key, 300) === key;
  const body = { from: from ?? '', to: to ?? '', dry_run: true };
  const load = async () => {
    const answer = await post('/jobs/{id}/backfill', { id }, body, { readOnly: true });
    return 'times' in answer ? answer : undefined;
  };
  return useLoad(settled ? key : null, load, { every: 0 });
}

function Plan({ total, times, timezone }: Schemas['BackfillPlan']) {
  const fire = (time?: string) => time && formatFire(time, timezone);
  return (
    <Notice tone="busy" title={t.wouldFire(total, timezone)}>
      <Facts
        items={[
          [t.first, fire(times[0])],
          [t.last, total > 1 && fire(times.at(-1))],
        ]}
      />
    </Notice>
  );
}

export function BackfillDialog({ job }: { job: Job }) {
  const [unit, setUnit] = useState<(typeof UNITS)[number]>('days');
  const { value, bind, set } = useDraft<Range & { concurrency?: number }>({});
  const { data: plan, error } = usePlan(job.id, value);

  function changeUnit(next: typeof unit) {
    if (next !== unit) set({ concurrency: value.concurrency });
    setUnit(next);
  }

  async function start() {
    const { from = '', to = '', concurrency } = value;
    const answer = await post('/jobs/{id}/backfill', { id: job.id }, { from, to, concurrency });
    if ('id' in answer) navigate(`/backfills/${answer.id}`);
  }

  return (
    <FormDialog title={t.title(job.name)} action={t.start} disabled={!plan} onSubmit={start}>
      <p class="muted">{t.dialogText}</p>
      <Segments
        label={t.range}
        value={unit}
        options={UNITS.map((each) => [each, t[each]])}
        onChange={changeUnit}
      />
      <div class="stack tight">
        <div class="fields">
          {(['from', 'to'] as const).map((end) =>
            unit === 'days' ? (
              <TextField {...bind(end)} type="date" label={common[end]} required />
            ) : (
              <TimeField {...bind(end)} label={common[end]} required />
            ),
          )}
        </div>
        <p class="muted small">
          {unit === 'days' ? t.daysHint(job.schedule?.timezone ?? 'UTC') : t.timesHint}
        </p>
      </div>
      <NumberField
        {...bind('concurrency')}
        label={t.concurrency}
        hint={t.concurrencyHint}
        placeholder={job.flow_timeout && !job.flow_concurrency ? '1' : t.noLimit}
      />
      <div role="status" class="stack tight">
        {plan && <Plan {...plan} />}
        {plan?.warnings?.map((warning) => <Notice tone="warn">{warningWords(warning)}</Notice>)}
        {error && <Notice tone="warn">{error.message}</Notice>}
      </div>
    </FormDialog>
  );
}
