import { post } from '../../api/client';
import { useLoad } from '../../api/query';
import type { JobDefinition } from '../../api/types';
import { NumberField, SelectField, TextField } from '../../forms/inputs';
import { useSettled } from '../../lib/hooks';
import { fanOutWords, upstreamsOf } from '../../parts/schedule';
import { joins } from '../../parts/terms';
import { t as parts } from '../../parts/text';
import { warningWords } from '../../parts/warnings';
import { Button } from '../../ui/button';
import { Fold } from '../../ui/card';
import { optionsOf, plainOptions } from '../../ui/choice';
import { Notice } from '../../ui/notice';
import type { JobDraft } from './task';
import { t } from './text';
import { UpstreamField } from './upstream';

/** A dry run of the job's dependencies alone, so that the rest of the form may be unfinished. */
function useSeparateParents(job: JobDefinition) {
  const after = upstreamsOf(job).filter((upstream) => upstream.job !== '');
  const matters = after.length > 1 && (job.join ?? 'flow') === 'flow';
  const trial = { name: job.name || 'new-job', group: job.group, task: { handler: 'noop' }, after };
  const asked = useSettled(matters ? JSON.stringify(trial) : null, 400);
  const load = () => post('/jobs/apply', {}, { dry_run: true, jobs: [trial] }, { readOnly: true });
  const warnings = useLoad(asked, load, { every: 0, keep: true }).data?.jobs[0]?.warnings;
  return matters
    ? warnings?.find((each) => each.message_code === 'parents_share_no_flow')
    : undefined;
}

export function Workflow(draft: JobDraft) {
  const { bind, value } = draft;
  const upstreams = upstreamsOf(value).map(({ job }) => job);
  const warning = useSeparateParents(value);
  return (
    <>
      <Fold title={t.workflow} summary={upstreams.join(', ') || t.workflowSummary}>
        <UpstreamField {...draft} />
        {(upstreams.length > 1 || (value.join ?? 'flow') !== 'flow') && (
          <SelectField
            {...bind('join')}
            label={parts.join}
            hint={{ flow: t.joinFlow, any: t.joinAny, all: t.joinAll }[value.join ?? 'flow']}
            options={optionsOf(joins)}
          />
        )}
        <div class="fields">
          <TextField
            {...bind('flow_timeout')}
            label={parts.flowTimeout}
            hint={t.flowTimeoutHint}
            placeholder={t.none}
          />
          <NumberField
            {...bind('flow_concurrency')}
            label={parts.flowConcurrency}
            hint={t.flowConcurrencyHint}
            placeholder={t.noLimit}
          />
        </div>
      </Fold>
      {/* Outside the fold, which may be closed. */}
      {warning && (
        <div role="status">
          <Notice
            tone="warn"
            action={<Button onClick={() => bind('join').onChange('all')}>{t.waitForAll}</Button>}
          >
            {warningWords(warning)}
          </Notice>
        </div>
      )}
    </>
  );
}

export function FanOut({ bind, value }: JobDraft) {
  const lists = upstreamsOf(value)
    .filter(({ job }) => job !== '')
    .map(({ job, group = value.group }) => (group === value.group ? `${job}` : `${group}/${job}`));
  const list = bind('for_each');
  return (
    <Fold title={t.fanOut} summary={fanOutWords(value) ?? t.fanOutSummary}>
      <div class="fields">
        <SelectField
          name={list.name}
          label={t.forEach}
          hint={lists.length > 0 ? t.forEachHint : t.noLists}
          value={String(list.value ?? '')}
          options={[['', t.none], ...plainOptions(lists)]}
          onChange={(job) => list.onChange(job || undefined)}
        />
        <NumberField
          {...bind('shards')}
          label={t.shards}
          hint={t.shardsHint}
          placeholder={t.none}
        />
        <NumberField
          {...bind('max_parallel')}
          label={parts.maxParallel}
          hint={t.maxParallelHint}
          placeholder={t.noLimit}
        />
      </div>
    </Fold>
  );
}
