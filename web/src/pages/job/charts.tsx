import type { Run } from '../../api/types';
import { formatDuration, formatMemory, MEBIBYTE, parseDuration } from '../../lib/format';
import { OUTCOMES, seriesOf, Status } from '../../parts/status';
import { t as parts } from '../../parts/text';
import { Card } from '../../ui/card';
import { Chart } from '../../ui/chart';
import { common } from '../../ui/text';

export type Timing = ReturnType<typeof timingsOf>[number];

export function timingsOf(runs: Run[]) {
  return runs
    .flatMap(({ state, usage, started_at: start, finished_at: end }) =>
      start && end
        ? { state, usage, at: Date.parse(start), ms: Date.parse(end) - Date.parse(start) }
        : [],
    )
    .sort((a, b) => a.at - b.at);
}

interface Props<Point> {
  label: string;
  points: Point[];
  measure: (point: Point) => number;
  format: (value: number) => string;
}

/** One figure of each run, as a point in the colour of its outcome. */
function RunChart<Point extends Timing>({ points, measure, ...chart }: Props<Point>) {
  const series = OUTCOMES.map((state) => ({
    ...seriesOf(state),
    values: points.map((each) => (each.state === state ? measure(each) : null)),
  }));
  return <Chart {...chart} kind="points" times={points.map(({ at }) => at)} series={series} />;
}

export function Durations({ timings }: { timings: Timing[] }) {
  const seen = OUTCOMES.filter((state) => timings.some((each) => each.state === state));
  return (
    <Card
      title={common.duration}
      actions={seen.map((state) => (
        <Status state={state} />
      ))}
    >
      <RunChart
        label={common.duration}
        points={timings}
        measure={({ ms }) => ms}
        format={formatDuration}
      />
    </Card>
  );
}

export function Usage({ timings }: { timings: Timing[] }) {
  const points = timings.flatMap((each) => (each.usage ? { ...each, ...each.usage } : []));
  if (points.length === 0) return null;
  return (
    <div class="halves">
      <Card title={parts.cpuTime}>
        <RunChart
          label={parts.cpuTime}
          points={points}
          measure={({ cpu_time }) => parseDuration(cpu_time)}
          format={formatDuration}
        />
      </Card>
      <Card title={parts.peakMemory}>
        {/* In mebibytes, so that the ticks fall on round numbers. */}
        <RunChart
          label={parts.peakMemory}
          points={points}
          measure={({ peak_memory }) => peak_memory / MEBIBYTE}
          format={(mebibytes) => formatMemory(mebibytes * MEBIBYTE)}
        />
      </Card>
    </div>
  );
}
