import { CircleCheck, CircleX, Clock, Play, Server, TriangleAlert } from 'lucide-preact';
import { now } from '../../api/cluster';
import { useQuery } from '../../api/query';
import type { Schemas } from '../../api/types';
import { href, useParams } from '../../lib/router';
import { GroupFilter } from '../../parts/filters';
import { FAILURES } from '../../parts/status';
import { Page } from '../../ui/page';
import { Stat } from '../../ui/stat';
import { Loaded } from '../../ui/states';
import { common } from '../../ui/text';
import { ComingUp, RunningNow } from './activity';
import { Attention } from './attention';
import { Backlogs } from './backlogs';
import { FirstSteps } from './first-steps';
import { History } from './history';
import { t } from './text';

function Counts({ overview, group }: { overview: Schemas['Overview']; group?: string }) {
  const { jobs, executors, last_day: day } = overview;
  const from = new Date(now() - 86_400_000).toISOString();
  const runs = (state: string, since?: string) => href('/runs', { group, state, from: since });
  return (
    <div class="stats">
      <Stat
        icon={TriangleAlert}
        label={t.failingJobs}
        value={jobs.failing}
        tone={jobs.failing > 0 && 'bad'}
        note={t.ofJobs(jobs.total)}
        href={href('/jobs', { group, state: 'failing' })}
      />
      <Stat
        icon={Play}
        label={t.runningNow}
        value={overview.running}
        note={t.runningNote}
        href={runs('running')}
      />
      <Stat
        icon={Clock}
        label={common.waiting}
        value={overview.pending}
        note={t.waitingNote}
        href={runs('pending')}
      />
      <Stat
        icon={CircleCheck}
        label={t.succeededRuns}
        value={day.succeeded}
        note={t.lastDay}
        href={runs('succeeded', from)}
      />
      <Stat
        icon={CircleX}
        label={t.failedRuns}
        value={day.failed + day.timed_out + day.lost}
        note={t.lastDay}
        href={runs(FAILURES, from)}
      />
      <Stat
        icon={Server}
        label={t.executorsOnline}
        value={executors.online}
        note={t.ofExecutors(Object.values(executors).reduce((sum, count) => sum + count))}
        href={href('/executors', { group, state: 'online' })}
      />
    </div>
  );
}

export function OverviewPage() {
  const { group } = useParams();
  const query = useQuery('/overview', { group }, { keep: true });
  return (
    <Page title={common.overview} actions={<GroupFilter />}>
      <Loaded query={query}>
        {(overview) =>
          overview.jobs.total === 0 ? (
            <FirstSteps group={group} hasExecutor={overview.executors.online > 0} />
          ) : (
            <>
              <Attention overview={overview} group={group} />
              <Counts overview={overview} group={group} />
              <Backlogs group={group} />
              <History group={group} />
              <div class="halves">
                <RunningNow group={group} />
                <ComingUp group={group} />
              </div>
            </>
          )
        }
      </Loaded>
    </Page>
  );
}
