// Common patterns of working days, as schedules.
import type { Schedule } from '../../api/types';

export const PRESETS = ['everyWorkday', 'firstWorkday', 'lastWorkday'] as const;
export type Preset = (typeof PRESETS)[number];

/**
 * Quartz's day of month, month and day of week. With a calendar they name any day, and leave the
 * judging to it, since a Sunday may be a working day.
 */
const DAYS = {
  everyWorkday: { plain: '? * MON-FRI', withCalendar: '* * ?', rule: undefined },
  firstWorkday: { plain: '1W * ?', withCalendar: '1 * ?', rule: 'next' },
  lastWorkday: { plain: 'LW * ?', withCalendar: 'L * ?', rule: 'previous' },
} as const;

/** "HH:MM" of a single expression that names one time of day. */
export function timeOfDay({ cron }: Schedule): string | undefined {
  if (typeof cron !== 'string') return undefined;
  const fields = cron.trim().split(/\s+/);
  const [minute = '', hour = ''] = fields.slice(fields.length > 5 ? 1 : 0);
  if (![minute, hour].every((field) => /^\d\d?$/.test(field))) return undefined;
  return `${hour.padStart(2, '0')}:${minute.padStart(2, '0')}`;
}

export function withPreset(
  schedule: Schedule,
  preset: Preset,
  time = timeOfDay(schedule),
): Schedule {
  const [hour = 9, minute = 0] = time?.split(':').map(Number) ?? [];
  const { plain, withCalendar, rule } = DAYS[preset];
  return {
    ...schedule,
    cron: `0 ${minute} ${hour} ${schedule.calendar ? withCalendar : plain}`,
    on_holiday: schedule.calendar ? rule : undefined,
  };
}

export const presetOf = (schedule: Schedule) =>
  PRESETS.find((preset) => {
    const { cron, on_holiday: rule = 'skip' } = withPreset(schedule, preset);
    return cron === schedule.cron && rule === (schedule.on_holiday ?? 'skip');
  });

/** A preset keeps its meaning when a calendar comes or goes. */
export function withCalendar(schedule: Schedule, calendar?: string): Schedule {
  const preset = presetOf(schedule);
  const changed = { ...schedule, calendar, on_holiday: calendar ? schedule.on_holiday : undefined };
  return preset ? withPreset(changed, preset) : changed;
}
