import { History } from 'lucide-preact';
import { usePaged } from '../../api/query';
import type { Backfill } from '../../api/types';
import { useParams } from '../../lib/router';
import { FilterChip, GroupFilter } from '../../parts/filters';
import { BackfillLink, JobLink } from '../../parts/links';
import { ListCard } from '../../parts/list-card';
import { Status } from '../../parts/status';
import { Progress } from '../../parts/tally';
import { Page } from '../../ui/page';
import { Empty } from '../../ui/states';
import type { Column } from '../../ui/table';
import { common } from '../../ui/text';
import { When } from '../../ui/time';
import { rangeOf } from './range';
import { t } from './text';

const columns = (): Column<Backfill>[] => [
  { title: common.backfill, cell: ({ id }) => <BackfillLink id={id} /> },
  { title: common.job, cell: (each) => <JobLink id={each.job} name={each.job_name} /> },
  { title: common.state, cell: ({ state }) => <Status state={state} /> },
  { title: t.range, class: 'minor', cell: rangeOf },
  {
    title: common.progress,
    class: 'minor',
    cell: ({ dates, total }) => <Progress counts={dates} total={total} />,
  },
  { title: common.group, class: 'minor muted', cell: ({ group }) => group },
  { title: t.actor, class: 'minor muted', cell: ({ actor }) => actor },
  { title: common.created, class: 'end', cell: (each) => <When time={each.created_at} /> },
];

export function BackfillsPage() {
  const { group, job } = useParams();
  const list = usePaged('/backfills', { group, job });
  return (
    <Page title={common.backfills} subtitle={t.subtitle}>
      <div class="row">
        <GroupFilter />
        <FilterChip param="job" label={common.job} text={list.data?.items[0]?.job_name} />
      </div>
      <ListCard label={common.backfills} list={list} columns={columns()}>
        <Empty icon={History} title={t.none}>
          {t.noneText}
        </Empty>
      </ListCard>
    </Page>
  );
}
