import { useState } from 'preact/hooks';
import { usePaged } from '../../api/query';
import type { Schemas } from '../../api/types';
import { formatCount } from '../../lib/format';
import { href } from '../../lib/router';
import { RunLink } from '../../parts/links';
import { isFinished, Status } from '../../parts/status';
import { endedOf, Progress } from '../../parts/tally';
import { reasons } from '../../parts/terms';
import { t as parts } from '../../parts/text';
import { Card } from '../../ui/card';
import { Select } from '../../ui/choice';
import { PagedTable } from '../../ui/paged-table';
import { Empty } from '../../ui/states';
import type { Column } from '../../ui/table';
import { common } from '../../ui/text';
import { Dash } from '../../ui/time';
import { t } from './text';

type Step = Schemas['FlowStep'];

/** Where a step leads: to its run, or to all the runs of its fan-out. */
export const stepHref = ({ fire, fan_out: fanOut }: Step) =>
  fanOut?.total ? href('/runs', { fire }) : href(`/runs/${fire}`);

export function FanOutProgress({ step: { fan_out: fanOut, fire, state } }: { step: Step }) {
  if (fanOut?.total) return <Progress counts={fanOut.outcomes} total={fanOut.total} />;
  const isReading = fanOut?.total === null && fire !== null && !isFinished(state);
  const isEmpty = fanOut?.total === 0 && state === 'succeeded';
  if (!isReading && !isEmpty) return null;
  return <span class="muted small clip">{isEmpty ? t.noItems : reasons.items}</span>;
}

const columns = (withItems: boolean): (Column<Schemas['ItemFailure']> | false)[] => [
  {
    title: t.place,
    class: withItems ? 'minor' : undefined,
    cell: ({ index }) => formatCount(index + 1),
  },
  withItems && {
    title: parts.item,
    cell: ({ item }) => <span class="mono clip" title={item ?? ''} children={item} />,
  },
  { title: common.state, cell: ({ state }) => <Status state={state} /> },
  { title: common.run, cell: ({ run }) => (run ? <RunLink id={run} /> : <Dash />) },
  { title: common.message, class: 'minor prose muted', cell: ({ message }) => message },
];

function FailureTable({ flow, step }: { flow: number; step: Step }) {
  const args = { id: flow, position: step.position };
  const list = usePaged('/flows/{id}/steps/{position}/failures', args, { size: 20 });
  return (
    <PagedTable
      label={t.failuresOf(step.job_name)}
      list={list}
      rowKey={({ index }) => index}
      columns={columns(step.for_each !== null)}
      empty={<Empty title={t.noneStarted} />}
    />
  );
}

const hasFailures = ({ job, fan_out: fanOut }: Step) =>
  job !== null && fanOut !== null && endedOf(fanOut.outcomes) > fanOut.outcomes.succeeded;

/** The items and shards that went wrong, of one step at a time. */
export function Failures({ flow }: { flow: Schemas['FlowGraph'] }) {
  const [chosen, choose] = useState('');
  const steps = flow.steps.filter(hasFailures);
  const step = steps.find(({ position }) => String(position) === chosen) ?? steps[0];
  if (!step) return null;
  const others = steps.length > 1 && (
    <div class="row">
      <Select
        label={t.step}
        value={String(step.position)}
        options={steps.map(({ position, job_name }) => [String(position), job_name])}
        onChange={choose}
      />
    </div>
  );
  return (
    <Card flush title={t.failuresOf(step.job_name)} actions={others}>
      <FailureTable key={step.position} flow={flow.id} step={step} />
    </Card>
  );
}
