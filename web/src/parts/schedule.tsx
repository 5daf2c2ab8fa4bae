import { post } from '../api/client';
import { useLoad, type Query } from '../api/query';
import type { JobDefinition, Schedule, Schemas } from '../api/types';
import { formatInZone, formatTime } from '../lib/format';
import { useModule } from '../lib/hooks';
import { When } from '../ui/time';
import { t } from './text';

const loadWords = () => import('./cron-words');

export type Upstream = Extract<Schemas['Upstream'], object>;

export const upstreamsOf = (job: JobDefinition): Upstream[] =>
  (job.after ?? []).map((each) => (typeof each === 'object' ? each : { job: each }));

export const cronsOf = (schedule?: Schedule | null): string[] => [schedule?.cron ?? []].flat();

function CronWords({ schedule }: { schedule: Schedule }) {
  const module = useModule(loadWords);
  return (
    <>
      {cronsOf(schedule)
        .map((cron) => module?.cronInWords(cron) ?? cron)
        .join('; ')}{' '}
      <span class="muted">{schedule.timezone ?? 'UTC'}</span>
    </>
  );
}

function timingWords(schedule: Schedule) {
  const { every, delay, at } = schedule;
  if (every) return t.every(every);
  if (delay) return t.delay(delay);
  return at ? t.once(formatTime(at)) : <CronWords schedule={schedule} />;
}

function calendarWords({ calendar, on_holiday: rule = 'skip' }: Schedule) {
  const words = { skip: t.skipHolidays, next: t.nextWorkday, previous: t.previousWorkday };
  return calendar && ` · ${words[rule](calendar)}`;
}

/** When a job runs, as a phrase. */
export function ScheduleWords({ job }: { job: JobDefinition }) {
  const { schedule, join = 'flow' } = job;
  if (schedule) return <>{[timingWords(schedule), calendarWords(schedule)]}</>;
  const names = upstreamsOf(job).map((upstream) => upstream.job);
  if (names.length === 0) return <>{t.manual}</>;
  const words = { flow: t.after, any: t.afterAny, all: t.afterAll };
  return <>{words[names.length > 1 ? join : 'flow'](names.join(', '))}</>;
}

/** How a fire becomes many runs, if it does. */
export function fanOutWords({ for_each: list, shards }: JobDefinition): string | undefined {
  if (list) return t.forEach(String(list));
  return shards ? t.shards(shards) : undefined;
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

export function formatFire(time: string, timezone: string): string {
  const day = { weekday: 'short', year: 'numeric', month: 'short', day: 'numeric' } as const;
  const clock = { hour: '2-digit', minute: '2-digit', second: '2-digit' } as const;
  return formatInZone(time, timezone, { ...day, ...clock });
}

export function FireList({ times, timezone }: Fires) {
  if (times.length === 0) return <p class="muted">{t.noFires}</p>;
  return (
    <ol class="fires stack tight" aria-label={timezone}>
      {times.map((time) => (
        <li class="row">
          <span class="grow nowrap">{formatFire(time, timezone)}</span>
          <span class="muted">
            <When time={time} />
          </span>
        </li>
      ))}
    </ol>
  );
}
