import { Workflow } from 'lucide-preact';
import { usePaged } from '../../api/query';
import type { Schemas } from '../../api/types';
import { formatCount } from '../../lib/format';
import { href, useParams } from '../../lib/router';
import { GroupFilter, StateFilter } from '../../parts/filters';
import { JobLink } from '../../parts/links';
import { ListCard } from '../../parts/list-card';
import { Status } from '../../parts/status';
import { Page } from '../../ui/page';
import { Empty } from '../../ui/states';
import type { Column } from '../../ui/table';
import { common } from '../../ui/text';
import { Elapsed, When } from '../../ui/time';
import { t } from './text';

const columns = (): Column<Schemas['Flow']>[] => [
  {
    title: common.flow,
    cell: ({ id }) => (
      <a class="link" href={href(`/flows/${id}`)}>
        #{id}
      </a>
    ),
  },
  { title: t.firstJob, cell: (flow) => <JobLink id={flow.job} name={flow.job_name} /> },
  { title: common.state, cell: (flow) => <Status state={flow.state} /> },
  { title: common.group, class: 'minor muted', cell: (flow) => flow.group },
  { title: t.steps, class: 'minor end', cell: (flow) => formatCount(flow.step_count) },
  { title: common.started, class: 'end', cell: (flow) => <When time={flow.started_at} /> },
  {
    title: common.duration,
    class: 'minor end',
    cell: (flow) => <Elapsed from={flow.started_at} to={flow.finished_at} />,
  },
];

export function FlowsPage() {
  const { group, state } = useParams();
  const list = usePaged('/flows', { group, state });
  return (
    <Page title={common.flows} subtitle={t.subtitle}>
      <div class="row">
        <StateFilter among={['running', 'succeeded', 'failed', 'cancelled']} />
        <GroupFilter />
      </div>
      <ListCard label={common.flows} list={list} columns={columns()}>
        <Empty icon={Workflow} title={t.noFlows}>
          {t.noFlowsText}
        </Empty>
      </ListCard>
    </Page>
  );
}
