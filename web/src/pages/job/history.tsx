import { usePaged } from '../../api/query';
import type { Job } from '../../api/types';
import { formatDuration, formatPercent } from '../../lib/format';
import { href, useParams } from '../../lib/router';
import { NoMatch, SearchFilter } from '../../parts/filters';
import { RunStateFilter, RunTable } from '../../parts/run-table';
import { FAILURES, FINISHED } from '../../parts/status';
import { t as parts } from '../../parts/text';
import { Stat } from '../../ui/stat';
import { common } from '../../ui/text';
import { Dash, When } from '../../ui/time';
import { JobBacklog } from './backlog';
import { Durations, timingsOf, Usage, type Timing } from './charts';
import { t } from './text';

function Figures({ job, timings }: { job: Job; timings: Timing[] }) {
  const { succeeded, failed, timed_out, lost } = job.status.outcomes;
  const failures = failed + timed_out + lost;
  const ended = succeeded + failures;
  const median = timings.map(({ ms }) => ms).sort((a, b) => a - b)[timings.length >> 1];
  // Rounded down, so that a job that has failed never shows 100%.
  const rate = Math.floor((succeeded / ended) * 1000) / 1000;
  return (
    <div class="stats">
      <Stat
        label={t.successRate}
        value={ended ? formatPercent(rate) : <Dash />}
        note={t.ofRuns(ended)}
      />
      <Stat
        label={t.failures}
        value={failures}
        note={t.sinceCreation}
        href={href(`/jobs/${job.id}`, { state: FAILURES })}
      />
      <Stat
        label={t.median}
        value={median === undefined ? <Dash /> : formatDuration(median)}
        note={timings.length > 0 && t.ofLast(timings.length)}
      />
      <Stat label={t.lastSuccess} value={<When time={job.status.last_success_at} />} />
    </div>
  );
}

export function JobHistory({ job }: { job: Job }) {
  const { state, key } = useParams();
  const timings = timingsOf(
    usePaged('/runs', { job: job.id, state: FINISHED }, { size: 100, every: 2 }).data?.items ?? [],
  );
  return (
    <>
      <JobBacklog job={job} />
      <Figures job={job} timings={timings} />
      {timings.length > 1 && <Durations timings={timings} />}
      <Usage timings={timings} />
      <RunTable
        ofOneJob
        title={common.runs}
        actions={[
          <SearchFilter param="key" label={parts.findKey} />,
          <div class="row" children={<RunStateFilter />} />,
        ]}
        filter={{ job: job.id, state, key }}
        empty={(state || key) && <NoMatch />}
      />
    </>
  );
}
