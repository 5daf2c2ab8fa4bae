import { RotateCw, ScrollText } from 'lucide-preact';
import { usePaged, useQuery } from '../../api/query';
import { can } from '../../api/session';
import type { Job, Schemas } from '../../api/types';
import { href } from '../../lib/router';
import { JobLink } from '../../parts/links';
import { rerun } from '../../parts/rerun';
import { FAILURES, Status } from '../../parts/status';
import { t as parts } from '../../parts/text';
import { Button } from '../../ui/button';
import { Card } from '../../ui/card';
import { Notice } from '../../ui/notice';
import { When } from '../../ui/time';
import { t } from './text';

const SHOWN = 5;

function FailingJob({ job }: { job: Job }) {
  // The job's last run may be a newer one that is still going, or a shard that succeeded.
  const run = usePaged('/runs', { job: job.id, state: FAILURES }, { size: 1 }).data?.items[0];
  return (
    <li class="trouble">
      <Status pill state={job.status.recent[0] ?? 'failed'} />
      <div class="grow">
        <div class="inline">
          <JobLink id={job.id} name={job.name} />
          <span class="muted small clip">
            {[job.group, run?.executor].filter(Boolean).join(' · ')}
          </span>
        </div>
        <span class="muted small clip" title={run?.message}>
          {run?.message ?? '…'}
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

function ExecutorTrouble({ text, note, to }: { text: string; note?: string; to: string }) {
  return (
    <li class="trouble">
      <Status pill state="offline" />
      <div class="grow">
        <a class="name" href={to}>
          {text}
        </a>
        <span class="muted small clip">{note}</span>
      </div>
    </li>
  );
}

export function Attention({ overview, group }: { overview: Schemas['Overview']; group?: string }) {
  const { jobs, executors, groups_without_executors: stranded } = overview;
  // By name, so that rows stay under the pointer while jobs go on failing.
  const failing = usePaged(
    '/jobs',
    { group, last_outcome: FAILURES, broken: 'false', sort: '-last_run' },
    { size: SHOWN },
  ).data?.items.toSorted((a, b) => a.name.localeCompare(b.name));
  const offline = useQuery(
    '/executors',
    executors.offline > 0 ? { group, state: 'offline', limit: 30 } : null,
  ).data?.items;
  const broken = useQuery('/jobs', jobs.broken > 0 ? { group, broken: true, limit: SHOWN } : null)
    .data?.items;
  if (jobs.broken + jobs.failing + executors.offline + stranded.length === 0) {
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
        {stranded.slice(0, SHOWN).map((name) => (
          <ExecutorTrouble text={t.noExecutor(name)} to={href('/executors', { group: name })} />
        ))}
        {broken?.map((job) => <BrokenJob key={job.id} job={job} />)}
        {failing?.map((job) => <FailingJob key={job.id} job={job} />)}
        {executors.offline > 0 && (
          <ExecutorTrouble
            text={t.offline(executors.offline)}
            note={offline?.map(({ id }) => id).join(', ')}
            to={href('/executors', { group, state: 'offline' })}
          />
        )}
      </ul>
    </Card>
  );
}
