import { usePaged } from '../../api/query';
import type { Backlog } from '../../api/types';
import { formatRate } from '../../lib/format';
import { JobLink, WaitingLink } from '../../parts/links';
import { reasons } from '../../parts/terms';
import { t as parts } from '../../parts/text';
import { Card } from '../../ui/card';
import { PagedTable } from '../../ui/paged-table';
import type { Column } from '../../ui/table';
import { common } from '../../ui/text';
import { Elapsed, When } from '../../ui/time';
import { t } from './text';

const columns = (): Column<Backlog>[] => [
  { title: common.job, cell: (each) => <JobLink id={each.job} name={each.job_name} /> },
  { title: common.group, class: 'minor muted', cell: (each) => each.group },
  {
    title: common.waiting,
    class: 'end',
    cell: (each) => <WaitingLink job={each.job} count={each.waiting} />,
  },
  { title: parts.oldest, class: 'end', cell: (each) => <Elapsed from={each.oldest} /> },
  { title: parts.rate, class: 'minor end', cell: (each) => formatRate(each.rate) },
  {
    title: parts.whyWaiting,
    class: 'minor muted',
    cell: ({ reason, next_due: next }) => [
      reason && reasons[reason],
      next && [' · ', <When time={next} />],
    ],
  },
];

export function Backlogs({ group }: { group?: string }) {
  const list = usePaged('/backlogs', { group }, { size: 5 });
  if (!list.data?.items.length && !list.previous) return null;
  return (
    <Card flush title={t.backlogs}>
      <PagedTable label={t.backlogs} list={list} rowKey={({ job }) => job} columns={columns()} />
    </Card>
  );
}
