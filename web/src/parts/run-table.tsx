import { Ban, ListChecks, RotateCw } from 'lucide-preact';
import type { ComponentChildren } from 'preact';
import { post } from '../api/client';
import { usePaged } from '../api/query';
import { canSomewhere } from '../api/session';
import type { Args, Run } from '../api/types';
import { formatCount } from '../lib/format';
import { Button } from '../ui/button';
import { Card } from '../ui/card';
import { PagedTable } from '../ui/paged-table';
import { BulkBar, reportBulk, useSelection } from '../ui/selection';
import { Empty } from '../ui/states';
import type { Column } from '../ui/table';
import { common } from '../ui/text';
import { Elapsed, When } from '../ui/time';
import { StateFilter } from './filters';
import { ExecutorLink, JobLink, RunLink } from './links';
import { FAILURES, FINISHED, RUN_STATES, Status } from './status';
import { reasons } from './terms';
import { t } from './text';

/** Which attempt, and which item or shard, a run is, where there is more than one. */
export const placeInFire = (run: Run) =>
  [
    run.shard_total > 1 &&
      (run.item === undefined ? t.shard : t.itemOf)(run.shard_index + 1, run.shard_total),
    run.attempt > 1 && t.attempt(run.attempt),
  ]
    .filter(Boolean)
    .join(' · ');

/** A run's message, unless it only repeats the state. In a backlog, the reason says it all. */
export function remarkOf({ message, message_code, state, reason }: Run): string {
  if (reason && (reason === 'delayed' || message_code?.startsWith('backlog_')))
    return reasons[reason];
  return message_code === `run_${state}` ? '' : message;
}

export const RunStateFilter = () => (
  <StateFilter
    among={RUN_STATES}
    extra={[
      [FAILURES, t.anyFailure],
      [FINISHED, t.anyOutcome],
    ]}
  />
);

/** A column in which none of these runs has a value is left out. */
export const runColumns = (runs: Run[], withJob = true): (Column<Run> | false)[] => [
  { title: common.run, cell: (run) => <RunLink id={run.id} /> },
  withJob && { title: common.job, cell: (run) => <JobLink id={run.job} name={run.job_name} /> },
  {
    title: common.state,
    cell: (run) => [
      <Status state={run.state} />,
      run.count > 1 && <span class="muted small"> ×{formatCount(run.count)}</span>,
    ],
  },
  runs.some(({ key }) => key) && {
    title: common.key,
    class: withJob ? 'minor' : undefined,
    cell: ({ key }) => <span class="mono clip" title={key} children={key} />,
  },
  runs.some(({ item }) => item) && {
    title: t.item,
    class: 'minor',
    cell: ({ item }) => <span class="mono clip" title={item} children={item} />,
  },
  runs.some(({ priority }) => priority) && {
    title: common.priority,
    class: 'minor end',
    cell: ({ priority }) => priority,
  },
  runs.some(({ executor }) => executor) && {
    title: common.executor,
    class: 'minor',
    cell: (run) => <ExecutorLink group={run.group} id={run.executor} />,
  },
  {
    title: t.due,
    class: withJob ? 'minor' : undefined,
    cell: (run) => <When time={run.scheduled_at} />,
  },
  runs.some(({ started_at }) => started_at) && {
    title: common.duration,
    class: 'minor end',
    cell: (run) => <Elapsed from={run.started_at} to={run.finished_at} />,
  },
  {
    title: common.message,
    class: 'minor fill',
    cell: (run) => (
      <span class="muted clip" title={run.message}>
        {[placeInFire(run), remarkOf(run)].filter(Boolean).join(' · ')}
      </span>
    ),
  },
];

interface Props {
  filter: Args<'get', '/runs'>;
  /** On a job's own page. */
  ofOneJob?: boolean;
  title?: string;
  actions?: ComponentChildren;
  empty?: ComponentChildren;
}

export function RunTable({ filter, ofOneJob, title, actions, empty }: Props) {
  const selection = useSelection<Run>(JSON.stringify(filter), (run) => `#${run.id}`);
  const ids = selection.rows.map(({ id }) => id);
  // New runs would push the selected ones out of sight.
  const list = usePaged('/runs', filter, { size: ofOneJob ? 15 : 50, every: ids.length ? 0 : 1 });
  const bulk = (action: 'cancel' | 'retry') => async () =>
    reportBulk(selection, await post('/runs/bulk', {}, { action, ids }));
  return (
    <>
      <Card flush title={title} actions={actions}>
        <PagedTable
          label={common.runs}
          list={list}
          rowKey={(run) => run.id}
          columns={runColumns(list.data?.items ?? [], !ofOneJob)}
          selection={canSomewhere('operator') ? selection : undefined}
          empty={empty || <Empty icon={ListChecks} title={t.noRuns} />}
        />
      </Card>
      <BulkBar selection={selection}>
        <Button icon={RotateCw} onClick={bulk('retry')}>
          {t.rerun}
        </Button>
        <Button icon={Ban} onClick={bulk('cancel')}>
          {t.cancelRuns}
        </Button>
      </BulkBar>
    </>
  );
}
