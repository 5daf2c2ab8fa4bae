import type { Run } from '../../api/types';
import { formatClock, formatDuration, formatTime } from '../../lib/format';
import { RunLink } from '../../parts/links';
import { placeInFire } from '../../parts/run-table';
import { Status, toneOf } from '../../parts/status';
import { Card } from '../../ui/card';
import { Pager, useLocalPages } from '../../ui/paged-table';
import { useNow } from '../../ui/time';
import { t } from './text';

const DAY_MS = 86_400_000;

/**
 * A run waits from its due time, or from the end of the attempt before it. A backfill or a rerun
 * waits from when it was asked for, and a step from the start of its flow.
 */
function spansOf(runs: Run[], now: number, flowStart?: string) {
  const time = (at?: string | null) => (at ? Date.parse(at) : undefined);
  return runs
    .toSorted((a, b) => a.shard_index - b.shard_index || a.attempt - b.attempt)
    .map((run, index, sorted) => {
      const before = run.attempt > 1 ? sorted[index - 1] : undefined;
      const end = time(run.finished_at) ?? now;
      const start = time(run.started_at) ?? end;
      const due = Date.parse(
        before?.finished_at ?? run.not_before ?? flowStart ?? run.scheduled_at,
      );
      return { run, isEarly: !run.started_at && due > end, due: Math.min(start, due), start, end };
    });
}

interface Props {
  current: Run;
  runs: Run[];
  flowStart?: string;
}

/** The attempts and shards of one fire, on one time axis. There is none before it is due. */
export function Timeline({ current, runs, flowStart }: Props) {
  const spans = spansOf(runs, useNow(), flowStart);
  const pages = useLocalPages(spans, 20);
  if (spans.every(({ isEarly }) => isEarly)) return null;
  const first = Math.min(...spans.map(({ due }) => due));
  const last = Math.max(...spans.map(({ end }) => end));
  const percent = (ms: number) => `${(ms / Math.max(1, last - first)) * 100}%`;
  const place = (from: number, to: number) => ({
    left: percent(from - first),
    width: percent(to - from),
  });
  const format = last - first < DAY_MS ? formatClock : formatTime;
  const axis = <span class="muted small">{`${format(first)} – ${format(last)}`}</span>;
  return (
    <Card flush title={t.timeline} actions={axis}>
      <ol class="list timeline">
        {pages.data?.items.map(({ run, due, start, end }) => (
          <li key={run.id} aria-current={runs.length > 1 && run.id === current.id}>
            <div>
              <span class="inline">
                <RunLink id={run.id} />
                <Status state={run.state} />
              </span>
              <span class="muted small clip">
                {[placeInFire(run), run.executor].filter(Boolean).join(' · ')}
              </span>
            </div>
            <div class={`track ${toneOf(run.state)}`}>
              <span class="waiting" style={place(due, start)} />
              {run.started_at && <span style={place(start, end)} />}
            </div>
            <div class="small">
              {run.started_at && <span class="clip">{formatDuration(end - start)}</span>}
              <span class="muted clip">{`${t.waited} ${formatDuration(start - due)}`}</span>
            </div>
          </li>
        ))}
      </ol>
      <Pager {...pages} />
    </Card>
  );
}
