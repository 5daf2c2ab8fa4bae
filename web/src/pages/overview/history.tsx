import { get } from '../../api/client';
import { now } from '../../api/cluster';
import { useLoad } from '../../api/query';
import { formatCompact, formatCount, formatDuration } from '../../lib/format';
import { href } from '../../lib/router';
import { preference, useStore } from '../../lib/store';
import { OUTCOMES, seriesOf, Status } from '../../parts/status';
import { Card } from '../../ui/card';
import { Chart } from '../../ui/chart';
import { Segments } from '../../ui/choice';
import { Loaded } from '../../ui/states';
import { t } from './text';

const HOUR_MS = 3_600_000;
const PERIODS = {
  hour: { span: HOUR_MS, step: '1m' },
  day: { span: 24 * HOUR_MS, step: '30m' },
  week: { span: 168 * HOUR_MS, step: '3h' },
};
const NAMES = ['hour', 'day', 'week'] as const;
const period = preference('period', NAMES, 'hour');

async function loadHistory(name: keyof typeof PERIODS, group?: string) {
  const { span, step } = PERIODS[name];
  const from = new Date(now() - span).toISOString();
  const { points } = await get('/series', { group, from, step });
  return { from, points, times: points.map(({ at }) => Date.parse(at)) };
}

type Props = Awaited<ReturnType<typeof loadHistory>>;

function OutcomeChart({ from, points, times, group }: Props & { group?: string }) {
  const series = OUTCOMES.map((state) => {
    const values = points.map(({ outcomes }) => outcomes[state]);
    const total = values.reduce((sum, value) => sum + value, 0);
    return { state, total, values, ...seriesOf(state) };
  });
  return (
    <>
      <Chart label={t.outcomes} kind="bars" times={times} series={series} format={formatCompact} />
      <div class="row legend">
        {series
          .filter(({ state, total }) => total > 0 || state === 'succeeded')
          .map(({ state, total }) => (
            <a class="inline small" href={href('/runs', { group, state, from })}>
              <Status state={state} />
              {formatCount(total)}
            </a>
          ))}
      </div>
    </>
  );
}

function LatenessChart({ points, times }: Props) {
  const series = [
    { label: t.mean, color: '--accent', values: points.map((each) => each.lateness_mean_ms) },
    { label: t.worst, color: '--quiet-fill', values: points.map((each) => each.lateness_max_ms) },
  ];
  const started = points.reduce((sum, each) => sum + each.started, 0);
  const total = points.reduce((sum, each) => sum + each.started * (each.lateness_mean_ms ?? 0), 0);
  const figures = [total / started, Math.max(...points.map((each) => each.lateness_max_ms ?? 0))];
  return (
    <>
      <Chart
        label={t.lateness}
        kind="lines"
        times={times}
        series={series}
        format={formatDuration}
      />
      <div class="row legend">
        {series.map(({ label, color }, index) => (
          <span class="inline small">
            <span class="swatch" style={{ '--fill': `var(${color})` }} />
            <span class="muted">{label}</span>
            {started > 0 ? formatDuration(figures[index] ?? 0) : '–'}
          </span>
        ))}
      </div>
    </>
  );
}

export function History({ group }: { group?: string }) {
  const name = useStore(period);
  const query = useLoad(`${name} ${group}`, () => loadHistory(name, group), {
    keep: true,
    every: 2,
  });
  const choice = (
    <Segments
      label={t.period}
      value={name}
      options={NAMES.map((each) => [each, t[each]])}
      onChange={(to) => period.set(to)}
    />
  );
  return (
    <div class="halves">
      <Card title={t.outcomes} actions={choice}>
        <Loaded query={query}>{(history) => <OutcomeChart {...history} group={group} />}</Loaded>
      </Card>
      <Card title={t.lateness}>
        <Loaded query={query}>{(history) => <LatenessChart {...history} />}</Loaded>
      </Card>
    </div>
  );
}
