import { useState } from 'preact/hooks';
import { post } from '../api/client';
import type { Body, Job } from '../api/types';
import { useDraft } from '../forms/draft';
import { Form } from '../forms/form';
import { CheckList, TimeField } from '../forms/inputs';
import { closeDialog, Dialog } from '../ui/dialog';
import { Notice } from '../ui/notice';
import { common } from '../ui/text';
import { toast } from '../ui/toast';
import { FAILURES } from './status';
import { states } from './terms';
import { t } from './text';

type Filter = Body<'post', '/runs/rerun'>;

const RERUNNABLE = ['failed', 'timed_out', 'lost', 'cancelled', 'skipped'] as const;

/** Each call goes through a part of the history. */
async function rerunAll(filter: Filter): Promise<number> {
  let total = 0;
  let cursor: string | undefined;
  do {
    const part = await post('/runs/rerun', {}, { ...filter, cursor }, { readOnly: filter.dry_run });
    total += part.count;
    cursor = part.next_cursor ?? undefined;
  } while (cursor);
  return total;
}

interface Props {
  job: Job;
  /** The filters of the list that it was opened from. */
  shown: { state?: string; from?: string; to?: string };
}

/** Counts the fires that match, and only then reruns them. */
export function RerunDialog({ job, shown: { state = '', from, to } }: Props) {
  const { value, bind } = useDraft<Filter>(() => {
    const among = (list: string) => RERUNNABLE.filter((each) => list.split(',').includes(each));
    const isNarrow = among(state).length === state.split(',').length;
    return { job: job.id, from, to, states: among(isNarrow ? state : FAILURES) };
  });
  const [counted, setCounted] = useState<{ filter?: Filter; count?: number }>({});
  const count = counted.filter === value ? counted.count : undefined;

  async function submit() {
    if (!count)
      return setCounted({ filter: value, count: await rerunAll({ ...value, dry_run: true }) });
    toast(t.queued(await rerunAll(value)));
    closeDialog();
  }

  return (
    <Dialog title={job.name}>
      <Form
        action={count ? t.rerun : t.countFires}
        disabled={!value.states?.length}
        onSubmit={submit}
        onCancel={closeDialog}
      >
        <p class="muted">{t.rerunText}</p>
        <div class="fields">
          <TimeField {...bind('from')} label={common.from} />
          <TimeField {...bind('to')} label={common.to} />
        </div>
        <CheckList
          {...bind('states')}
          label={t.outcomes}
          options={RERUNNABLE.map((each) => [each, states[each]])}
        />
        <div role="status">
          {count !== undefined && (
            <Notice tone={count ? 'busy' : 'quiet'}>{t.wouldRerun(count)}</Notice>
          )}
        </div>
      </Form>
    </Dialog>
  );
}
