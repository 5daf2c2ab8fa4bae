import { Ban, RotateCw } from 'lucide-preact';
import { post } from '../../api/client';
import { useQuery } from '../../api/query';
import { can } from '../../api/session';
import type { Schemas } from '../../api/types';
import { formatTime } from '../../lib/format';
import { href, navigate } from '../../lib/router';
import { JobLink, RunLink, ViewAll } from '../../parts/links';
import { isFailure, Status } from '../../parts/status';
import { Button } from '../../ui/button';
import { Card } from '../../ui/card';
import { Notice } from '../../ui/notice';
import { Page } from '../../ui/page';
import { PagedTable, useLocalPages } from '../../ui/paged-table';
import { Loaded } from '../../ui/states';
import type { Column } from '../../ui/table';
import { common } from '../../ui/text';
import { Dash } from '../../ui/time';
import { FlowGraph } from './graph';
import { t } from './text';

type Flow = Schemas['FlowGraph'];
type Step = Schemas['FlowStep'];

/** Steps and edges together. Beyond it, layout takes seconds and the picture tells nothing. */
const MOST_DRAWN = 400;

const columns = (): Column<Step>[] => [
  {
    title: common.job,
    cell: (step) => <JobLink id={step.job} name={step.job_name || t.hiddenJob} />,
  },
  { title: common.state, cell: (step) => <Status state={step.state} /> },
  { title: common.run, cell: (step) => (step.fire ? <RunLink id={step.fire} /> : <Dash />) },
  { title: common.group, class: 'minor muted', cell: (step) => step.group },
  { title: common.message, class: 'minor prose muted', cell: (step) => step.message },
];

const urgency = ({ state }: Step) => (isFailure(state) ? 0 : state === 'running' ? 1 : 2);

function Action({ flow: { id, state, steps } }: { flow: Flow }) {
  if (state === 'succeeded' || !steps.every(({ group }) => can('operator', group))) return null;
  if (state === 'running') {
    return (
      <Button icon={Ban} onClick={() => post('/flows/{id}/cancel', { id })}>
        {t.cancel}
      </Button>
    );
  }
  const rerun = async () => navigate(`/flows/${(await post('/flows/{id}/rerun', { id })).id}`);
  return (
    <Button kind="primary" icon={RotateCw} onClick={rerun}>
      {t.rerun}
    </Button>
  );
}

function FlowView({ flow }: { flow: Flow }) {
  const { id, steps } = flow;
  const drawn = steps.reduce((sum, { after }) => sum + 1 + after.length, 0) <= MOST_DRAWN;
  const list = useLocalPages(drawn ? steps : steps.toSorted((a, b) => urgency(a) - urgency(b)));
  return (
    <Page
      title={`${flow.job_name} #${id}`}
      badge={<Status pill state={flow.state} />}
      subtitle={`${formatTime(flow.started_at)} · ${t.stepCount(steps.length)}`}
      back={{ href: href('/flows'), label: common.flows }}
      actions={<Action flow={flow} />}
    >
      {drawn ? (
        <Card flush children={<FlowGraph flow={flow} />} />
      ) : (
        <Notice tone="quiet">{t.tooLarge}</Notice>
      )}
      <Card
        flush
        title={t.steps}
        actions={<ViewAll to={href('/runs', { flow: id })} label={common.runs} />}
      >
        <PagedTable
          label={t.steps}
          list={list}
          rowKey={({ position }) => position}
          columns={columns()}
        />
      </Card>
    </Page>
  );
}

export function FlowPage({ id }: { id: string }) {
  return (
    <Loaded page query={useQuery('/flows/{id}', { id })}>
      {(flow) => <FlowView flow={flow} />}
    </Loaded>
  );
}
