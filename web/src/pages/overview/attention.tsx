import { RotateCw, ScrollText } from 'lucide-preact';
import type { ComponentChildren } from 'preact';
import { usePaged, useQuery } from '../../api/query';
import { can } from '../../api/session';
import type { Job, Schemas } from '../../api/types';
import { formatDay } from '../../lib/format';
import { href } from '../../lib/router';
import { calendarHref, JobLink } from '../../parts/links';
import { EndMaintenance, maintenanceWords } from '../../parts/maintenance';
import { rerun } from '../../parts/rerun';
import { Status, type State } from '../../parts/status';
import { t as parts } from '../../parts/text';
import { Button } from '../../ui/button';
import { Card } from '../../ui/card';
import { Notice } from '../../ui/notice';
import { When } from '../../ui/time';
import { t } from './text';

const SHOWN = 5;

function FailingJob({ job }: { job: Job }) {
  const run = job.status.last_failure;
  return (
    <li class="trouble">
      <Status pill state={run?.state ?? 'failed'} />
      <div class="grow">
        <div class="inline">
          <JobLink id={job.id} name={job.name} />
          <span class="muted small clip">
            {[job.group, run?.executor].filter(Boolean).join(' · ')}
          </span>
        </div>
        <span class="muted small clip" title={run?.message}>
          {run?.message}
        </span>
      </div>
      {run && (
        <div class="row">
          <span class="muted small">
            <When time={run.finished_at} />
          </span>
          <Button icon={ScrollText} href={href(`/runs/${run.id}`)}>
            {t.seeLog}
          </Button>
          {can('operator', job.group) && (
            <Button icon={RotateCw} onClick={() => rerun(run.id)}>
              {parts.rerun}
            </Button>
          )}
        </div>
      )}
    </li>
  );
}

const BrokenJob = ({ job }: { job: Job }) => (
  <li class="trouble">
    <Status pill state="broken" />
    <div class="grow">
      <JobLink id={job.id} name={job.name} />
      <span class="muted small clip" title={job.status.broken?.message}>
        {job.status.broken?.message}
      </span>
    </div>
  </li>
);

interface TroubleProps {
  state: State;
  text: string;
  note?: string | null;
  to: string;
  children?: ComponentChildren;
}

function Trouble({ state, text, note, to, children }: TroubleProps) {
  return (
    <li class="trouble">
      <Status pill state={state} />
      <div class="grow">
        <a class="name" href={to}>
          {text}
        </a>
        <span class="muted small clip">{note}</span>
      </div>
      {children && <div class="row">{children}</div>}
    </li>
  );
}

function GroupInMaintenance({ name }: { name: string }) {
  const group = useQuery('/groups/{name}', { name }, { every: 5 }).data;
  return (
    <Trouble
      state="maintenance"
      text={parts.inMaintenance(name)}
      note={group && maintenanceWords(group)}
      to={href('/settings/groups')}
    >
      <EndMaintenance name={name} />
    </Trouble>
  );
}

function CalendarRunningOut({ name }: { name: string }) {
  const end = useQuery('/calendars/{name}', { name }, { every: 0 }).data?.status.covers_until;
  return (
    <Trouble
      state="running_out"
      text={parts.runningOut(name)}
      note={end && parts.coversUntil(formatDay(end))}
      to={calendarHref(name)}
    />
  );
}

export function Attention({ overview, group }: { overview: Schemas['Overview']; group?: string }) {
  const { jobs, executors, groups_without_executors: stranded } = overview;
  const { groups_in_maintenance: held, calendars_running_out: calendars } = overview;
  // By name, so that rows stay under the pointer while jobs go on failing.
  const failing = usePaged(
    '/jobs',
    { group, failing: true, broken: 'false', sort: '-last_run' },
    { size: SHOWN },
  ).data?.items.toSorted((a, b) => a.name.localeCompare(b.name));
  const offline = useQuery(
    '/executors',
    executors.offline > 0 ? { group, state: 'offline', limit: 30 } : null,
  ).data?.items;
  const broken = useQuery('/jobs', jobs.broken > 0 ? { group, broken: true, limit: SHOWN } : null)
    .data?.items;
  const named = stranded.length + held.length + calendars.length;
  if (jobs.broken + jobs.failing + executors.offline + named === 0) {
    return <Notice tone="good">{t.allWell}</Notice>;
  }
  const linkToAll = (state: 'broken' | 'failing', words: (count: number) => string) =>
    jobs[state] > SHOWN && (
      <a class="link small" href={href('/jobs', { group, state })}>
        {words(jobs[state])}
      </a>
    );
  const links = (
    <>
      {linkToAll('broken', t.moreBroken)}
      {linkToAll('failing', t.moreFailing)}
    </>
  );
  return (
    <Card flush title={t.attention} actions={links}>
      <ul class="list">
        {held.slice(0, SHOWN).map((name) => (
          <GroupInMaintenance key={name} name={name} />
        ))}
        {stranded.slice(0, SHOWN).map((name) => (
          <Trouble
            state="offline"
            text={t.noExecutor(name)}
            to={href('/executors', { group: name })}
          />
        ))}
        {broken?.map((job) => <BrokenJob key={job.id} job={job} />)}
        {failing?.map((job) => <FailingJob key={job.id} job={job} />)}
        {executors.offline > 0 && (
          <Trouble
            state="offline"
            text={t.offline(executors.offline)}
            note={offline?.map(({ id }) => id).join(', ')}
            to={href('/executors', { group, state: 'offline' })}
          />
        )}
        {calendars.slice(0, SHOWN).map((name) => (
          <CalendarRunningOut key={name} name={name} />
        ))}
      </ul>
    </Card>
  );
}
