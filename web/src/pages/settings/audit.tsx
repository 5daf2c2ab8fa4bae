import { usePaged } from '../../api/query';
import type { Schemas } from '../../api/types';
import { href, useParams } from '../../lib/router';
import { FilterChip, GroupFilter, SearchFilter } from '../../parts/filters';
import { calendarHref, JobLink, poolHref } from '../../parts/links';
import { ListCard } from '../../parts/list-card';
import { Empty } from '../../ui/states';
import type { Column } from '../../ui/table';
import { common } from '../../ui/text';
import { When } from '../../ui/time';
import { auditActions, t } from './text';

function Target({ action, job, target }: Schemas['AuditEntry']) {
  if (job) return <JobLink id={job} name={target} />;
  if (action.startsWith('pool.') && action !== 'pool.delete')
    return <a class="name clip" href={poolHref(target)} children={target} />;
  if (action.startsWith('calendar.') && action !== 'calendar.delete')
    return <a class="name clip" href={calendarHref(target)} children={target} />;
  return <span class="name clip">{target}</span>;
}

const columns = (): Column<Schemas['AuditEntry']>[] => [
  { title: common.time, cell: ({ at }) => <When time={at} /> },
  {
    title: t.actor,
    cell: ({ actor }) => (
      <a class="clip" href={href('/settings/audit', { actor })}>
        {actor}
      </a>
    ),
  },
  {
    title: t.action,
    cell: ({ action }) => (
      <a class="tag" href={href('/settings/audit', { action })} title={action}>
        {auditActions[action] ?? action}
      </a>
    ),
  },
  { title: t.target, cell: (entry) => <Target {...entry} /> },
  { title: common.group, class: 'minor muted', cell: ({ group }) => group },
  {
    title: common.details,
    class: 'minor fill',
    cell: ({ detail }) => (
      <span class="muted clip" title={detail}>
        {detail}
      </span>
    ),
  },
  { title: t.address, class: 'minor muted', cell: ({ address }) => address },
];

export function Audit() {
  const { group, actor, action } = useParams();
  const list = usePaged('/audit', { group, actor, action });
  return (
    <>
      <div class="row">
        <SearchFilter param="actor" label={t.byActor} />
        <GroupFilter />
        <FilterChip param="action" label={t.action} text={action && auditActions[action]} />
      </div>
      <ListCard label={t.audit} list={list} columns={columns()}>
        <Empty title={common.none} />
      </ListCard>
    </>
  );
}
