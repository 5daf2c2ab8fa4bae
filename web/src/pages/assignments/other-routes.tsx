import { useQuery } from '../../api/query';
import { formatCount } from '../../lib/format';
import { href } from '../../lib/router';
import { routes } from '../../parts/terms';
import { Card } from '../../ui/card';
import { Meter } from '../../ui/stat';
import { ExecutorName } from './executor-name';
import type { Scene } from './model';
import { t } from './text';

const MOST_EXECUTORS = 10;

/** These routes have no fixed owners, so this counts the runs that each executor got. */
export function OtherRoutesCard({ scene: { group, paint } }: { scene: Scene }) {
  const { data } = useQuery('/groups/{name}/distribution', { name: group }, { every: 2 });
  const counts = data?.items.filter(({ route }) => route !== 'consistent_hash') ?? [];
  if (!data || counts.length === 0) return null;
  return (
    <Card title={t.otherRoutes} foot={t.ofLatestRuns(data.runs)}>
      <div class="routes">
        {[...new Set(counts.map(({ route }) => route))].map((route) => {
          const rows = counts
            .filter((each) => each.route === route)
            .sort((a, b) => b.runs - a.runs);
          const most = rows[0]?.runs ?? 1;
          return (
            <div class="stack tight">
              <h3>
                <a href={href('/jobs', { group, route })}>{routes[route]}</a>
              </h3>
              {rows
                .slice(0, MOST_EXECUTORS)
                .sort((a, b) => a.executor.localeCompare(b.executor))
                .map(({ executor, runs }) => (
                  <a
                    class="route-row small"
                    style={paint(executor)}
                    href={href('/runs', { group, executor })}
                  >
                    <ExecutorName id={executor} paint={paint} />
                    <Meter label={executor} fraction={runs / most} />
                    <span>{formatCount(runs)}</span>
                  </a>
                ))}
              {rows.length > MOST_EXECUTORS && (
                <span class="muted small">{t.andMore(rows.length - MOST_EXECUTORS)}</span>
              )}
            </div>
          );
        })}
      </div>
    </Card>
  );
}
