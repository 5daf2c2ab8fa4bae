import { usePaged } from '../../api/query';
import type { Job, Run } from '../../api/types';
import { formatDuration, formatPercent } from '../../lib/format';
import { href, useParams } from '../../lib/router';
import { NoMatch, SearchFilter } from '../../parts/filters';
import { RunStateFilter, RunTable } from '../../parts/run-table';
import { FAILURES, FINISHED, OUTCOMES, seriesOf, Status } from '../../parts/status';
import { t as parts } from '../../parts/text';
import { Card } from '../../ui/card';
import { Chart } from '../../ui/chart';
import { Stat } from '../../ui/stat';
import { common } from '../../ui/text';
import { Dash, When } from '../../ui/time';
import { JobBacklog } from './backlog';
import { t } from './text';

type Timing = ReturnType<typeof timingsOf>[number];

function timingsOf(runs: Run[]) {
  return runs
    .flatMap(({ state, started_at: start, finished_at: end }) =>
      start && end ? { state, at: Date.parse(start), ms: Date.parse(end) - Date.parse(start) } : [],
    )
    .sort((a, b) => a.at - b.at);
}

function Durations({ timings }: { timings: Timing[] }) {
  const series = OUTCOMES.map((state) => ({
    ...seriesOf(state),
    values: timings.map((each) => (each.state === state ? each.ms : null)),
  }));
  const seen = OUTCOMES.filter((state) => timings.some((each) => each.state === state));
  return (
    <Card
      title={common.duration}
      actions={seen.map((state) => (
        <Status state={state} />
      ))}
    >
      <Chart
        label={common.duration}
        kind="points"
        times={timings.map(({ at }) => at)}
        series={series}
        format={formatDuration}
      />
    </Card>
  );
}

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
