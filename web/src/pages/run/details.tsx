import type { Run, Schemas } from '../../api/types';
import {
  formatBytes,
  formatDuration,
  formatMemory,
  formatTime,
  parseDuration,
} from '../../lib/format';
import { href } from '../../lib/router';
import {
  BackfillLink,
  ExecutorLink,
  FlowLink,
  JobLink,
  OutputLink,
  poolLinks,
} from '../../parts/links';
import { remarkOf } from '../../parts/run-table';
import { routes, triggers } from '../../parts/terms';
import { t as parts } from '../../parts/text';
import { Card, Facts } from '../../ui/card';
import { Snippet } from '../../ui/snippet';
import { common } from '../../ui/text';
import { Elapsed } from '../../ui/time';
import { t } from './text';

interface Props {
  run: Run;
  flow?: Schemas['FlowGraph'];
}

/** It is kept with the run's step, where a fan-out's outputs are joined. */
function LargeOutput({ run, flow, size }: Props & { size: number }) {
  const step = flow?.steps.find(({ fire }) => fire === run.fire);
  if (!flow || !step || run.shard_total > 1) return <>{formatBytes(size)}</>;
  return <OutputLink flow={flow.id} position={step.position} size={size} />;
}

export function RunDetails({ run, flow }: Props) {
  const backfill = run.backfill ?? flow?.backfill;
  const time = (at?: string | null) => at && formatTime(at);
  const inputs = run.inputs && JSON.stringify(run.inputs, null, 2);
  const data = [
    [parts.item, run.item],
    [common.params, run.params],
    [t.inputs, inputs],
    [t.output, run.output],
  ];
  return (
    <div class="stack">
      <Card title={common.details}>
        <Facts
          items={[
            [common.job, <JobLink id={run.job} name={run.job_name} />],
            [common.group, run.group],
            [t.trigger, [triggers[run.trigger], run.actor].filter(Boolean).join(' · ')],
            [common.flow, run.flow && <FlowLink id={run.flow} />],
            [common.backfill, backfill && <BackfillLink id={backfill} />],
            [
              common.key,
              run.key && (
                <a
                  class="link mono"
                  href={href('/runs', { job: run.job, key: run.key })}
                  children={run.key}
                />
              ),
            ],
            [common.priority, run.priority],
            [parts.due, time(run.scheduled_at)],
            [t.notBefore, time(run.not_before)],
            [t.expires, !run.started_at && time(run.expires_at)],
            [common.started, time(run.started_at)],
            [t.finished, time(run.finished_at)],
            [
              common.duration,
              run.started_at && <Elapsed from={run.started_at} to={run.finished_at} />,
            ],
            [parts.cpuTime, run.usage && formatDuration(parseDuration(run.usage.cpu_time))],
            [parts.peakMemory, run.usage && formatMemory(run.usage.peak_memory)],
            [t.exitCode, run.exit_code],
            [
              t.output,
              run.output_size && <LargeOutput run={run} flow={flow} size={run.output_size} />,
            ],
            [common.message, ['running', 'succeeded'].includes(run.state) && remarkOf(run)],
            [common.executor, run.executor && <ExecutorLink group={run.group} id={run.executor} />],
            [t.poolsHeld, poolLinks(run.pools)],
            [common.route, routes[run.route]],
            [t.routing, run.routing],
            [common.hashKey, run.hash_key],
            [
              common.revision,
              <a class="link" href={href(`/jobs/${run.job}`, { tab: 'revisions' })}>
                {run.revision}
              </a>,
            ],
          ]}
        />
      </Card>
      {data.map(
        ([title, text]) => text && <Card title={title} children={<Snippet text={text} />} />,
      )}
    </div>
  );
}
