import { CirclePlay, Pause, Pencil, Play } from 'lucide-preact';
import { post } from '../../api/client';
import { can } from '../../api/session';
import type { Backlog, Job } from '../../api/types';
import { href } from '../../lib/router';
import { JobLink, WaitingLink } from '../../parts/links';
import { cronsOf, fanOutWords, ScheduleWords } from '../../parts/schedule';
import { FINISHED, jobState, nextFireOf, Outcomes, Status } from '../../parts/status';
import { states } from '../../parts/terms';
import { t as parts } from '../../parts/text';
import { Button } from '../../ui/button';
import type { Column } from '../../ui/table';
import { common } from '../../ui/text';
import { Dash, When } from '../../ui/time';
import { toast } from '../../ui/toast';
import { togglePaused } from './actions';
import { t } from './text';

function RowActions({ job }: { job: Job }) {
  if (job.status.broken) {
    return (
      <div class="row">
        {' '}
        <Button
          kind="plain"
          icon={Pencil}
          label={common.edit}
          href={href(`/jobs/${job.id}/edit`)}
        />
      </div>
    );
  }
  const trigger = async () => {
    toast(parts.startedRun((await post('/jobs/{id}/trigger', { id: job.id })).id));
  };
  return (
    <div class="row">
      <Button kind="plain" icon={Play} label={t.runNow} onClick={trigger} />
      <Button
        kind="plain"
        icon={job.paused ? CirclePlay : Pause}
        label={job.paused ? t.resume : t.pause}
        onClick={() => togglePaused(job)}
      />
    </div>
  );
}

function ScheduleOrCause({ job }: { job: Job }) {
  const cause = job.status.broken?.message;
  if (cause) return <span class="clip" title={cause} children={cause} />;
  const fanOut = fanOutWords(job);
  // "For each item of dump" already says that it runs after dump.
  const saysAll = job.for_each && job.after?.length === 1 && !job.schedule;
  return (
    <span class="clip" title={cronsOf(job.schedule).join('\n')}>
      {saysAll ? fanOut : [<ScheduleWords job={job} />, fanOut && ` · ${fanOut}`]}
    </span>
  );
}

/** Behind a backlog, the newest run has not started, and may be due in a year. */
function LastRun({ job }: { job: Job }) {
  const { last_run: run, recent, last_success_at: success } = job.status;
  if (!run) return <Dash />;
  if (run.state === 'pending' && recent[0] === 'succeeded') {
    return (
      <a href={href(`/jobs/${job.id}`, { state: FINISHED })}>
        <When time={success} />
      </a>
    );
  }
  return (
    <a href={href(`/runs/${run.id}`)}>
      {run.state === 'pending' ? (
        <span class="muted">{states.pending}</span>
      ) : (
        <When time={run.started_at ?? run.finished_at ?? run.scheduled_at} />
      )}
    </a>
  );
}

export const jobColumns = (withActions: boolean, backlogs: Backlog[]): (Column<Job> | false)[] => [
  { title: common.name, sort: 'name', cell: (job) => <JobLink id={job.id} name={job.name} /> },
  { title: common.state, cell: (job) => <Status state={jobState(job)} /> },
  {
    title: common.group,
    class: 'minor',
    cell: (job) => <span class="muted clip">{job.group}</span>,
  },
  {
    title: common.schedule,
    class: 'minor fill',
    cell: (job) => <ScheduleOrCause job={job} />,
  },
  { title: t.recent, class: 'minor', cell: (job) => <Outcomes recent={job.status.recent} /> },
  {
    title: t.lastRun,
    class: 'minor',
    sort: 'last_run',
    cell: (job) => <LastRun job={job} />,
  },
  backlogs.length > 0 && {
    title: common.backlog,
    class: 'minor end',
    cell: ({ id }) => (
      <WaitingLink job={id} count={backlogs.find(({ job }) => job === id)?.waiting ?? 0} />
    ),
  },
  { title: t.nextFire, sort: 'next_fire_at', cell: (job) => <When time={nextFireOf(job)} /> },
  withActions && { cell: (job) => can('operator', job.group) && <RowActions job={job} /> },
];
