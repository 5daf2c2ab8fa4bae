import { useState } from 'preact/hooks';
import { ApiError, get, post, put } from '../../api/client';
import type { Job, JobDefinition } from '../../api/types';
import { useDraft, withValue } from '../../forms/draft';
import { Form } from '../../forms/form';
import { SelectField, TextField } from '../../forms/inputs';
import { useLeaveWarning } from '../../forms/leave-warning';
import { navigate } from '../../lib/router';
import { definitionOf } from '../../parts/definition';
import { Card } from '../../ui/card';
import { plainOptions } from '../../ui/choice';
import { Notice } from '../../ui/notice';
import { common } from '../../ui/text';
import { toast } from '../../ui/toast';
import { Advanced } from './advanced';
import { merge, same, type Conflict, type Merge } from './merge';
import { MergeNotice } from './merge-notice';
import { ScheduleCard } from './schedule';
import { TaskCard } from './task';
import { t } from './text';

interface Props {
  /** The job as the editor opened it. Absent for a new one. */
  job?: Job;
  initial: JobDefinition;
  groups: string[];
}

export function Editor({ job, initial, groups }: Props) {
  const draft = useDraft(initial);
  const { bind, value } = draft;
  const [base, setBase] = useState(job);
  const [merged, setMerged] = useState<Merge<JobDefinition> | undefined>(undefined);

  useLeaveWarning(!same(value, initial));

  /** Brings in what someone else saved since `base`. */
  async function catchUp(before: Job) {
    const latest = await get('/jobs/{id}', { id: before.id });
    const result = merge(definitionOf(before), value, definitionOf(latest));
    setBase(latest);
    setMerged(result);
    draft.set(result.value);
    scrollTo(0, 0);
  }

  async function save() {
    try {
      const saved = base
        ? await put('/jobs/{id}', { id: base.id }, value, { revision: base.revision })
        : await post('/jobs', {}, value);
      toast(common.saved);
      navigate(`/jobs/${saved.id}`);
    } catch (error) {
      if (!(base && error instanceof ApiError && error.status === 412)) throw error;
      await catchUp(base);
    }
  }

  function settle(conflict: Conflict, side: 'mine' | 'theirs') {
    if (side === 'theirs') draft.set(withValue(value, conflict.keys, conflict.theirs));
    setMerged(
      merged && { ...merged, conflicts: merged.conflicts.filter((each) => each !== conflict) },
    );
  }

  const unsettled = merged?.conflicts.length ?? 0;
  return (
    <div class="editor">
      <Form
        action={job ? common.save : t.createJob}
        disabled={unsettled > 0}
        onSubmit={save}
        onCancel={() => navigate(job ? `/jobs/${job.id}` : '/jobs')}
      >
        {base?.status.broken && (
          <Notice tone="warn" title={t.broken}>
            <p class="wrap">{base.status.broken.message}</p>
            <p>{t.brokenText}</p>
          </Notice>
        )}
        {merged && <MergeNotice merged={merged} onSettle={settle} />}
        {/* Controls keep text as it was typed, so they start afresh when a merge changes it. */}
        <div class="stack" key={`${base?.revision} ${unsettled}`}>
          <Card>
            <div class="fields">
              <TextField {...bind('name')} label={common.name} required />
              <SelectField {...bind('group')} label={common.group} options={plainOptions(groups)} />
            </div>
            <TextField {...bind('description')} label={common.description} rows={1} />
          </Card>
          <TaskCard {...draft} />
          <ScheduleCard {...draft} />
          <Advanced {...draft} />
        </div>
      </Form>
    </div>
  );
}
