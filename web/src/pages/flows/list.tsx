import { Workflow } from 'lucide-preact';
import { usePaged } from '../../api/query';
import type { Schemas } from '../../api/types';
import { formatCount, formatDay, formatTime } from '../../lib/format';
import { useParams } from '../../lib/router';
import { FilterChip, GroupFilter, StateFilter } from '../../parts/filters';
import { FlowLink, JobLink } from '../../parts/links';
import { ListCard } from '../../parts/list-card';
import { flowState, Status } from '../../parts/status';
import { t as parts } from '../../parts/text';
import { Page } from '../../ui/page';
import { Empty } from '../../ui/states';
import type { Column } from '../../ui/table';
import { common } from '../../ui/text';
import { Elapsed, When } from '../../ui/time';
import { t } from './text';

const columns = (): Column<Schemas['Flow']>[] => [
  { title: common.flow, cell: ({ id }) => <FlowLink id={id} /> },
  { title: t.firstJob, cell: (flow) => <JobLink id={flow.job} name={flow.job_name} /> },
  { title: common.state, cell: (flow) => <Status state={flowState(flow)} /> },
  {
    title: parts.dueDate,
    cell: ({ scheduled_at: at, scheduled_date: date }) => (
      <time dateTime={at} title={formatTime(at)} children={formatDay(date)} />
    ),
  },
  { title: common.group, class: 'minor muted', cell: (flow) => flow.group },
  { title: t.steps, class: 'minor end', cell: (flow) => formatCount(flow.step_count) },
  { title: common.started, class: 'minor end', cell: (flow) => <When time={flow.started_at} /> },
  {
    title: common.duration,
    class: 'minor end',
    cell: (flow) => <Elapsed from={flow.started_at} to={flow.finished_at} />,
  },
];

export function FlowsPage() {
  const { group, state, backfill } = useParams();
  const list = usePaged('/flows', { group, state, backfill });
  return (
    <Page title={common.flows} subtitle={t.subtitle}>
      <div class="row">
        <StateFilter among={['running', 'succeeded', 'failed', 'cancelled']} />
        <GroupFilter />
        <FilterChip param="backfill" label={common.backfill} />
      </div>
      <ListCard label={common.flows} list={list} columns={columns()}>
        <Empty icon={Workflow} title={t.noFlows}>
          {t.noFlowsText}
        </Empty>
      </ListCard>
    </Page>
  );
}
