import { Ban, RotateCw } from 'lucide-preact';
import { post } from '../../api/client';
import { useQuery } from '../../api/query';
import { can } from '../../api/session';
import type { Schemas } from '../../api/types';
import { formatDay, formatTime } from '../../lib/format';
import { href, navigate } from '../../lib/router';
import { BackfillLink, JobLink, OutputLink, RunLink, ViewAll } from '../../parts/links';
import { flowState, isFailure, Status } from '../../parts/status';
import { countsInWords } from '../../parts/tally';
import { Button } from '../../ui/button';
import { Card } from '../../ui/card';
import { Notice } from '../../ui/notice';
import { Page } from '../../ui/page';
import { PagedTable, useLocalPages } from '../../ui/paged-table';
import { Snippet } from '../../ui/snippet';
import { Loaded } from '../../ui/states';
import type { Column } from '../../ui/table';
import { common } from '../../ui/text';
import { Dash } from '../../ui/time';
import { Failures, FanOutProgress, stepHref } from './fan-out';
import { FlowGraph } from './graph';
import { t } from './text';

type Flow = Schemas['FlowGraph'];
type Step = Schemas['FlowStep'];

/** Steps and edges together. Beyond it, layout takes seconds and the picture tells nothing. */
const MOST_DRAWN = 400;

const hasOutput = (step: Step) => Boolean(step.output_size || step.output || step.output_omitted);

function Runs({ step }: { step: Step }) {
  if (!step.fire) return <Dash />;
  if (!step.fan_out?.total) return <RunLink id={step.fire} />;
  return <a class="link" href={stepHref(step)} children={t.allRuns} />;
}

const columns = ({ id, steps }: Flow): (Column<Step> | false)[] => [
  {
    title: common.job,
    cell: (step) => <JobLink id={step.job} name={step.job_name || t.hiddenJob} />,
  },
  { title: common.state, cell: (step) => <Status state={step.state} /> },
  steps.some((step) => step.fan_out) && {
    title: common.progress,
    class: 'minor',
    cell: (step) => [
      <FanOutProgress step={step} />,
      step.fan_out && <span class="muted small">{countsInWords(step.fan_out.outcomes)}</span>,
    ],
  },
  { title: common.run, cell: (step) => <Runs step={step} /> },
  steps.some(hasOutput) && {
    title: t.output,
    class: 'prose',
    cell: (step) =>
      hasOutput(step) && <OutputLink flow={id} position={step.position} size={step.output_size} />,
  },
  { title: common.group, class: 'minor muted', cell: (step) => step.group },
  { title: common.message, class: 'minor prose muted', cell: (step) => step.message },
];

function Subtitle({ flow }: { flow: Flow }) {
  const started = t.startedAt(formatTime(flow.started_at));
  return (
    <>
      <time dateTime={flow.scheduled_at} title={formatTime(flow.scheduled_at)}>
        {t.due(formatDay(flow.scheduled_date))}
      </time>
      {` · ${started} · ${t.stepCount(flow.steps.length)}`}
      {flow.backfill && [` · ${common.backfill} `, <BackfillLink id={flow.backfill} />]}
    </>
  );
}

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
      badge={<Status pill state={flowState(flow)} />}
      subtitle={<Subtitle flow={flow} />}
      back={{ href: href('/flows'), label: common.flows }}
      actions={<Action flow={flow} />}
    >
      {flow.queued && <Notice tone="quiet">{t.queued}</Notice>}
      {drawn ? (
        <Card flush children={<FlowGraph flow={flow} />} />
      ) : (
        <Notice tone="quiet">{t.tooLarge}</Notice>
      )}
      <Failures flow={flow} />
      <Card
        flush
        title={t.steps}
        actions={<ViewAll to={href('/runs', { flow: id })} label={common.runs} />}
      >
        <PagedTable
          label={t.steps}
          list={list}
          rowKey={({ position }) => position}
          columns={columns(flow)}
        />
      </Card>
      {flow.params && <Card title={common.params} children={<Snippet text={flow.params} />} />}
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
