import { useId } from 'preact/hooks';
import { useQuery } from '../../api/query';
import { Cell, RowsField } from '../../forms/rows';
import { useSettled } from '../../lib/hooks';
import { useGroups } from '../../parts/filters';
import { upstreamsOf, type Upstream } from '../../parts/schedule';
import { conditions } from '../../parts/terms';
import { optionsOf, plainOptions, Select } from '../../ui/choice';
import { common } from '../../ui/text';
import type { JobDraft } from './task';
import { t } from './text';

interface RowProps {
  upstream: Upstream;
  groups: string[];
  ownGroup: string;
  onChange: (upstream: Upstream) => void;
}

function UpstreamRow({ upstream, groups, ownGroup, onChange }: RowProps) {
  const { job, group = ownGroup, on = 'success' } = upstream;
  const list = useId();
  const q = useSettled(String(job));
  const matches = useQuery('/jobs', { group, q, limit: 20 }, { every: 0, keep: true }).data?.items;
  // The id is left out, since it would still name the job that was there before.
  const change = (fields: Partial<Upstream>) => onChange({ job, group, on, ...fields });
  return (
    <>
      <Select
        label={common.group}
        value={group}
        options={plainOptions(groups)}
        onChange={(to) => change({ group: to })}
      />
      <Cell
        label={common.job}
        value={String(job)}
        list={list}
        required
        onChange={(to) => change({ job: to })}
      />
      <datalist id={list}>{matches?.map(({ name }) => <option value={name} />)}</datalist>
      <Select
        label={t.condition}
        value={on}
        options={optionsOf(conditions)}
        onChange={(to) => change({ on: to })}
      />
    </>
  );
}

export function UpstreamField({ value, bind }: JobDraft) {
  const groups = useGroups().data?.map(({ name }) => name) ?? [];
  return (
    <RowsField<Upstream>
      {...bind('after')}
      value={upstreamsOf(value)}
      label={t.after}
      blank={{ job: '' }}
    >
      {(upstream, change) => (
        <UpstreamRow upstream={upstream} groups={groups} ownGroup={value.group} onChange={change} />
      )}
    </RowsField>
  );
}
