import { useState } from 'preact/hooks';
import { useAll, useQuery } from '../../api/query';
import type { Group } from '../../api/types';
import { navigate, useParams } from '../../lib/router';
import { useGroups } from '../../parts/filters';
import { plainOptions, Select } from '../../ui/choice';
import { Notice } from '../../ui/notice';
import { Page } from '../../ui/page';
import { Empty, Loaded } from '../../ui/states';
import { common } from '../../ui/text';
import { BalanceCard } from './balance';
import { KeyLookupCard } from './key-lookup';
import { MembershipCard } from './membership';
import { painter, useWhatIf } from './model';
import { OtherRoutesCard } from './other-routes';
import { OwnersCard } from './owners';
import { RingCard } from './ring';
import { t } from './text';
import { WhatIfCard } from './what-if';

function GroupAssignments({ group }: { group: string }) {
  const { executor } = useParams();
  const [hovered, onHover] = useState<string | undefined>(undefined);
  const query = useQuery(
    '/groups/{name}/ring',
    { name: group, ...useWhatIf().query },
    { keep: true },
  );
  const known = useAll('/executors', { group }, { every: 5 }).data?.map(({ id }) => id) ?? [];
  const ring = query.data;
  if (!ring) return [<Loaded query={query} children={() => null} />, query.error && <WhatIfCard />];
  const scene = { group, ring, paint: painter(ring, known), focus: hovered ?? executor, onHover };
  return (
    <>
      {ring.unassigned > 0 && <Notice tone="warn">{t.unassigned(ring.unassigned)}</Notice>}
      <div class="assignments">
        <RingCard scene={scene} />
        <div class="stack">
          {ring.members.length > 0 && <BalanceCard scene={scene} />}
          <WhatIfCard ring={ring} />
        </div>
      </div>
      <div class="assignments">
        <OwnersCard scene={scene} />
        <div class="stack">
          <MembershipCard scene={scene} />
          <KeyLookupCard scene={scene} />
        </div>
      </div>
      <OtherRoutesCard scene={scene} />
    </>
  );
}

const busiestOf = (groups: Group[] = []) =>
  groups.toSorted((a, b) => b.status.jobs - a.status.jobs)[0];

export function AssignmentsPage() {
  const groups = useGroups();
  const group = useParams().group ?? busiestOf(groups.data)?.name;
  const options = plainOptions(groups.data?.map(({ name }) => name) ?? []);
  const choice = group && (
    <Select
      label={common.group}
      value={group}
      options={options}
      onChange={(to) => navigate('/assignments', { group: to })}
    />
  );
  return (
    <Page title={common.assignments} subtitle={t.subtitle} actions={choice}>
      {group ? (
        <GroupAssignments key={group} group={group} />
      ) : (
        <Loaded query={groups}>{() => <Empty title={t.noGroups} />}</Loaded>
      )}
    </Page>
  );
}
