import uPlot from 'uplot';
import { formatDate, formatTime } from '../lib/format';
import { resolveColor } from '../lib/theme';

interface Series {
  label: string;
  /** The name of a CSS variable. */
  color: string;
  /** Sets it apart by more than colour: bars are hatched, and points are rings. */
  marked?: boolean;
  values: (number | null)[];
}

export interface PlotSpec {
  kind: 'bars' | 'lines' | 'points';
  /** In milliseconds, ascending. */
  times: number[];
  series: Series[];
  format: (value: number) => string;
}

const FONT = '11px Inter, sans-serif';
const DAY_MS = 86_400_000;

/** Bars are stacked by drawing running totals, the tallest first. */
function toData({ kind, times, series }: PlotSpec): uPlot.AlignedData {
  let totals = times.map(() => 0);
  const rows = series.map(({ values }) =>
    kind === 'bars' ? (totals = totals.map((sum, at) => sum + (values[at] ?? 0))) : values,
  );
  return [times, ...rows.reverse()];
}

function hatching(color: string, ground: string): CanvasPattern | string {
  const size = Math.round(5 * devicePixelRatio);
  const tile = Object.assign(document.createElement('canvas'), { width: size, height: size });
  const pen = tile.getContext('2d');
  if (!pen) return color;
  pen.fillStyle = color;
  pen.fillRect(0, 0, size, size);
  pen.strokeStyle = ground;
  pen.stroke(new Path2D(`M0,${size}L${size},0`));
  return pen.createPattern(tile, 'repeat') ?? color;
}

function toSeries(kind: PlotSpec['kind'], { marked, color: variable }: Series): uPlot.Series {
  const color = resolveColor(variable);
  const ground = resolveColor('--surface');
  if (kind === 'bars') {
    const paths = uPlot.paths.bars?.({ size: [0.72, 24] });
    return {
      paths,
      width: 0,
      fill: marked ? hatching(color, ground) : color,
      points: { show: false },
    };
  }
  if (kind === 'lines')
    return {
      stroke: color,
      width: 1.75,
      spanGaps: true,
      points: { show: true, size: 3, fill: color },
    };
  const shape = marked ? { size: 10, width: 2, fill: ground } : { size: 6, fill: color };
  return { paths: () => null, points: { show: true, stroke: color, ...shape } };
}

function formatTick(time: number, step: number): string {
  if (step >= DAY_MS) return formatDate(time, { month: 'short', day: 'numeric' });
  return formatDate(time, { timeStyle: step < 60_000 ? 'medium' : 'short' });
}

/** A uPlot chart in the dashboard's style, which follows the size of its host. */
export class Plot {
  private readonly chart: uPlot;
  private readonly tip = Object.assign(document.createElement('div'), { className: 'chart-tip' });
  private readonly observer: ResizeObserver;

  constructor(
    host: HTMLElement,
    private spec: PlotSpec,
  ) {
    const size = () => ({ width: host.clientWidth, height: host.clientHeight });
    const axis = { stroke: resolveColor('--muted'), font: FONT, ticks: { show: false } };
    const options: uPlot.Options = {
      ...size(),
      ms: 1,
      padding: [8, 12, 0, 0],
      legend: { show: false },
      cursor: { y: false, points: { show: false }, drag: { x: false } },
      scales: {
        x: { range: (_, min, max) => this.timeRange(min, max) },
        y: { range: (_, __, max) => [0, Math.max(4, max * 1.1)] },
      },
      axes: [
        {
          ...axis,
          size: 28,
          space: 80,
          grid: { show: false },
          values: (_, ticks, __, ___, step) => ticks.map((time) => formatTick(time, step)),
        },
        {
          ...axis,
          size: 58,
          space: 36,
          grid: { stroke: resolveColor('--line'), width: 1 },
          values: (_, ticks) => ticks.map(this.spec.format),
        },
      ],
      series: [{}, ...spec.series.map((each) => toSeries(spec.kind, each)).reverse()],
      hooks: { setCursor: [(chart) => this.showTip(chart)] },
    };
    this.chart = new uPlot(options, toData(spec), host);
    this.chart.over.append(this.tip);
    this.observer = new ResizeObserver(() => this.chart.setSize(size()));
    this.observer.observe(host);
  }

  update(spec: PlotSpec): void {
    this.spec = spec;
    this.chart.setData(toData(spec));
  }

  destroy(): void {
    this.observer.disconnect();
    this.chart.destroy();
  }

  /** Leaves half a step at each end, so that the outer bars and points are whole. */
  private timeRange(min: number, max: number): uPlot.Range.MinMax {
    const margin = (max - min) / Math.max(1, this.spec.times.length - 1) / 2 || 30_000;
    return [min - margin, max + margin];
  }

  private showTip({ cursor: { idx, left = 0 }, over }: uPlot): void {
    const { times, series, format } = this.spec;
    const time = times[idx ?? -1];
    const lines = series.flatMap(({ label, values }) => {
      const value = values[idx ?? -1];
      return typeof value === 'number' ? [`${label}: ${format(value)}`] : [];
    });
    this.tip.textContent = time === undefined ? '' : [formatTime(time), ...lines].join('\n');
    this.tip.style.left = `${left}px`;
    this.tip.classList.toggle('flipped', left > over.clientWidth / 2);
  }
}
