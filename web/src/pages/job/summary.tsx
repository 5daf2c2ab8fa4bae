import { useQuery } from '../../api/query';
import type { Job } from '../../api/types';
import { href } from '../../lib/router';
import { BackfillLink, calendarHref, JobLink, poolLinks, tagsOf, ViewAll } from '../../parts/links';
import {
  cronsOf,
  fanOutWords,
  FireList,
  ScheduleWords,
  upstreamsOf,
  useNextFires,
} from '../../parts/schedule';
import { nextFireOf, Status } from '../../parts/status';
import { conditions, joins, misfires, overlaps, routes } from '../../parts/terms';
import { t as parts } from '../../parts/text';
import { Card, Facts } from '../../ui/card';
import { Snippet } from '../../ui/snippet';
import { common } from '../../ui/text';
import { t as jobs } from '../jobs/text';
import { t } from './text';

function NextFires({ job, first }: { job: Job; first: string }) {
  const { data } = useNextFires(job.schedule, first);
  // Those after a delay depend on when each run ends.
  const later = job.schedule?.delay
    ? []
    : (data?.times ?? []).filter((time) => Date.parse(time) > Date.parse(first));
  const timezone = job.schedule?.timezone ?? 'UTC';
  return (
    <Card title={t.nextFires} actions={<span class="tag">{timezone}</span>}>
      <FireList times={[first, ...later].slice(0, 5)} timezone={timezone} />
    </Card>
  );
}

function useOwner({ id, group, route = 'consistent_hash', name }: Job) {
  const args = route === 'consistent_hash' ? { name: group, q: name } : null;
  const items = useQuery('/groups/{name}/assignments', args, { every: 2 }).data?.items;
  return items?.find(({ job }) => job === id)?.executor;
}

function Upstreams({ job }: { job: Job }) {
  return upstreamsOf(job).map((upstream) => (
    <div class="row">
      <JobLink id={upstream.id ?? null} name={String(upstream.job)} />
      <span class="muted">{conditions[upstream.on ?? 'success']}</span>
    </div>
  ));
}

function useLastBackfill({ id: job }: Job) {
  const last = useQuery('/backfills', { job, limit: 1 }, { every: 2 }).data?.items[0];
  return (
    last && (
      <span class="row">
        <BackfillLink id={last.id} />
        <Status state={last.state} />
        <ViewAll to={href('/backfills', { job })} />
      </span>
    )
  );
}

export function JobSummary({ job }: { job: Job }) {
  const { group, limits, owner, task } = job;
  const executor = useOwner(job);
  const nextFire = nextFireOf(job);
  const backfill = useLastBackfill(job);
  const crons = cronsOf(job.schedule).map((cron) => <div children={<code>{cron}</code>} />);
  const calendar = job.schedule?.calendar;
  const link = (to: string, text?: string | null) =>
    text && <a class="link" href={to} children={text} />;
  return (
    <div class="stack">
      <Card title={common.details}>
        <Facts
          items={[
            [common.group, link(href('/jobs', { group }), group)],
            [common.schedule, <ScheduleWords job={job} />],
            ['Cron', crons.length > 0 && crons],
            [common.calendar, calendar && link(calendarHref(calendar), calendar)],
            [t.after, Boolean(job.after?.length) && <Upstreams job={job} />],
            [parts.join, (job.after?.length ?? 0) > 1 && joins[job.join ?? 'flow']],
            [t.fanOut, fanOutWords(job)],
            [parts.maxParallel, job.max_parallel],
            [parts.flowTimeout, job.flow_timeout],
            [parts.flowConcurrency, job.flow_concurrency],
            [t.lastBackfill, backfill],
            [common.route, routes[job.route ?? 'consistent_hash']],
            [t.goesTo, link(href('/assignments', { group, q: job.name }), executor)],
            [t.executorLabels, tagsOf(job.executor_labels)],
            [t.overlap, overlaps[job.overlap ?? 'queue']],
            [t.concurrency, job.overlap !== 'allow' && job.concurrency !== 1 && job.concurrency],
            [common.priority, job.priority || undefined],
            [parts.expiresAfter, job.expires_after],
            [common.pools, poolLinks(job.pools)],
            [t.backlogAlert, job.alerts?.backlog_older_than],
            [parts.lateAfter, job.alerts?.late_after],
            [t.misfire, job.schedule && misfires[job.misfire ?? 'run_once']],
            [t.timeout, job.timeout],
            [t.retries, job.retry?.max],
            [parts.memoryLimit, limits?.memory],
            [parts.cpuLimit, limits?.cpus && t.cores(limits.cpus)],
            [parts.processLimit, limits?.processes],
            [parts.logEncoding, job.log_encoding],
            [parts.successStatuses, task.http?.success_statuses?.join(', ')],
            [t.redirects, task.http?.follow_redirects && t.followed],
            [jobs.owner, link(href('/jobs', { q: owner }), owner)],
            [common.labels, tagsOf(job.labels, (label) => href('/jobs', { label }))],
            ['ID', job.id],
          ]}
        />
      </Card>
      <Card
        title={t.task}
        actions={task.interpreter && <span class="tag">{task.interpreter}</span>}
      >
        <Snippet
          text={
            task.command ??
            task.script ??
            task.handler ??
            `${task.http?.method ?? 'GET'} ${task.http?.url}`
          }
        />
      </Card>
      {nextFire && <NextFires job={job} first={nextFire} />}
      {job.status.finished && (
        <Card title={t.nextFires}>
          <p class="muted">{parts.noFires}</p>
        </Card>
      )}
    </div>
  );
}
