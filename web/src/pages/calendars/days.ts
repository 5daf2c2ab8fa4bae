// Dates are texts such as "2027-03-01", and are reckoned with as midnights in UTC.
import type { Calendar } from '../../api/types';
import { formatDay } from '../../lib/format';

export type Days = Pick<Calendar, 'weekdays' | 'holidays' | 'workdays'>;
export type Dates = Omit<Days, 'weekdays'>;
export type DayKind = 'working' | 'weekend' | 'holiday' | 'extra';

export const WEEKDAYS = ['mon', 'tue', 'wed', 'thu', 'fri', 'sat', 'sun'] as const;

const DAY_MS = 86_400_000;
const A_MONDAY = '2024-01-01';

export const addDays = (date: string, count: number) =>
  new Date(Date.parse(date) + count * DAY_MS).toISOString().slice(0, 10);

/** 0 for Monday. */
export const weekdayOf = (date: string) => (new Date(date).getUTCDay() + 6) % 7;

export const weekdayName = (index: number, weekday: 'narrow' | 'short' = 'short') =>
  formatDay(addDays(A_MONDAY, index), { weekday });

export const weekdayNames = ({ weekdays }: Days) =>
  WEEKDAYS.flatMap((day, index) => (weekdays.includes(day) ? weekdayName(index) : [])).join(' ');

/** The dates of a year, month by month. */
export const monthsOf = (year: number): string[][] =>
  Array.from({ length: 12 }, (_, month) => {
    const first = new Date(Date.UTC(year, month, 1)).toISOString();
    const length = new Date(Date.UTC(year, month + 1, 0)).getUTCDate();
    return Array.from({ length }, (_, day) => addDays(first, day));
  });

const isWeekday = ({ weekdays }: Days, date: string) =>
  weekdays.some((day) => day === WEEKDAYS[weekdayOf(date)]);

export function kindOf(days: Days, date: string): DayKind {
  if (days.holidays.includes(date)) return 'holiday';
  if (days.workdays.includes(date)) return 'extra';
  return isWeekday(days, date) ? 'working' : 'weekend';
}

export const isWorking = (kind: DayKind) => kind === 'working' || kind === 'extra';

/** Adds dates. One that was in the other list leaves it, since none may be in both. */
export function withDates(before: Dates, added: Dates): Dates {
  const merged = (old: string[], more: string[], others: string[]) =>
    [...new Set([...old.filter((date) => !others.includes(date)), ...more])].sort();
  return {
    holidays: merged(before.holidays, added.holidays, added.workdays),
    workdays: merged(before.workdays, added.workdays, added.holidays),
  };
}

/** Turns a working day into a day off, or back. It is listed only if its weekday disagrees. */
export function toggled(days: Days, date: string): Dates {
  const works = !isWorking(kindOf(days, date));
  const listed = works === isWeekday(days, date) ? [] : [date];
  const others = (dates: string[]) => dates.filter((each) => each !== date);
  return withDates(
    { holidays: others(days.holidays), workdays: others(days.workdays) },
    { holidays: works ? [] : listed, workdays: works ? listed : [] },
  );
}
