import { post } from '../api/client';
import { useLoad, type Query } from '../api/query';
import type { JobDefinition, Schedule, Schemas } from '../api/types';
import { formatDate, formatTime } from '../lib/format';
import { useModule } from '../lib/hooks';
import { When } from '../ui/time';
import { t } from './text';

const loadWords = () => import('./cron-words');

export type Upstream = Extract<Schemas['Upstream'], object>;

export const upstreamsOf = (job: JobDefinition): Upstream[] =>
  (job.after ?? []).map((each) => (typeof each === 'object' ? each : { job: each }));

function CronWords({ cron, timezone = 'UTC' }: Schedule & { cron: string }) {
  const words = useModule(loadWords)?.cronInWords(cron);
  return (
    <>
      {words ?? cron} <span class="muted">{timezone}</span>
    </>
  );
}

/** When a job runs, as a phrase. */
export function ScheduleWords({ job }: { job: JobDefinition }) {
  const { cron, every, delay, at, timezone } = job.schedule ?? {};
  if (cron) return <CronWords cron={cron} timezone={timezone} />;
  if (every) return <>{t.every(every)}</>;
  if (delay) return <>{t.delay(delay)}</>;
  if (at) return <>{t.once(formatTime(at))}</>;
  const names = upstreamsOf(job).map((upstream) => upstream.job);
  return <>{names.length > 0 ? t.after(names.join(', ')) : t.manual}</>;
}

export interface Fires {
  times: string[];
  timezone: string;
}

/** The next due times, as the scheduler works them out. `after` gives a fixed rate its phase. */
export function useNextFires(schedule?: Schedule | null, after?: string): Query<Fires> {
  const body = schedule && { schedule, after, count: schedule.delay ? 1 : 5 };
  const load = async () => {
    const { times } = await post('/schedules/preview', {}, body ?? undefined, { readOnly: true });
    return { times, timezone: schedule?.timezone ?? 'UTC' };
  };
  return useLoad(body ? JSON.stringify(body) : null, load, { keep: true, every: after ? 0 : 1 });
}

/** The browser may not know a zone that the scheduler does. */
function inZone(time: string, timeZone: string): string {
  const day = { weekday: 'short', year: 'numeric', month: 'short', day: 'numeric' } as const;
  const clock = { hour: '2-digit', minute: '2-digit', second: '2-digit' } as const;
  try {
    return formatDate(time, { ...day, ...clock, timeZone });
  } catch {
    return time;
  }
}

export function FireList({ times, timezone }: Fires) {
  if (times.length === 0) return <p class="muted">{t.noFires}</p>;
  return (
    <ol class="fires stack tight" aria-label={timezone}>
      {times.map((time) => (
        <li class="row">
          <span class="grow nowrap">{inZone(time, timezone)}</span>
          <span class="muted">
            <When time={time} />
          </span>
        </li>
      ))}
    </ol>
  );
}
