import { CalendarClock, Coffee } from 'lucide-preact';
import { usePaged } from '../../api/query';
import { href } from '../../lib/router';
import { JobLink, RunLink, ViewAll } from '../../parts/links';
import { ScheduleWords } from '../../parts/schedule';
import { Card } from '../../ui/card';
import { Empty, Loaded } from '../../ui/states';
import { Elapsed, When } from '../../ui/time';
import { t } from './text';

const size = 6;

export function RunningNow({ group }: { group?: string }) {
  const filter = { group, state: 'running' };
  return (
    <Card flush title={t.runningNow} actions={<ViewAll to={href('/runs', filter)} />}>
      <Loaded query={usePaged('/runs', filter, { size })}>
        {({ items }) =>
          items.length === 0 ? (
            <Empty icon={Coffee} title={t.nothingRunning} />
          ) : (
            <ul class="list">
              {items.map((run) => (
                <li key={run.id}>
                  <RunLink id={run.id} />
                  <JobLink id={run.job} name={run.job_name} />
                  <span class="muted small clip grow">{run.executor}</span>
                  {run.progress !== null && <span class="muted small">{run.progress}%</span>}
                  <span class="small nowrap">
                    <Elapsed from={run.started_at} />
                  </span>
                </li>
              ))}
            </ul>
          )
        }
      </Loaded>
    </Card>
  );
}

export function ComingUp({ group }: { group?: string }) {
  const filter = { group, sort: 'next_fire_at' };
  return (
    <Card flush title={t.comingUp} actions={<ViewAll to={href('/jobs', filter)} />}>
      <Loaded query={usePaged('/jobs', { ...filter, broken: 'false' }, { size })}>
        {({ items }) => {
          const due = items.filter((job) => job.next_fire_at);
          if (due.length === 0) return <Empty icon={CalendarClock} title={t.nothingDue} />;
          return (
            <ul class="list">
              {due.map((job) => (
                <li key={job.id}>
                  <JobLink id={job.id} name={job.name} />
                  <span class="muted small clip grow">
                    <ScheduleWords job={job} />
                  </span>
                  <span class="small">
                    <When time={job.next_fire_at} />
                  </span>
                </li>
              ))}
            </ul>
          );
        }}
      </Loaded>
    </Card>
  );
}
