import type { Schemas } from '../../api/types';
import { formatDay, formatInZone } from '../../lib/format';

export type DueDate = Schemas['BackfillDate'];

/** A stretch of the grid that is drawn as one table. */
export interface Band {
  title: string;
  dates: DueDate[];
}

/** How the grid is cut and its columns are headed. `column` is a column's width in pixels. */
export interface Scale {
  column: number;
  longest: number;
  titleOf: (date: DueDate) => string;
  headingOf: (date: DueDate) => string;
}

/** A table for each month, or for each day if some day has several due times. */
export function scaleOf(dates: DueDate[], timezone: string): Scale {
  if (new Set(dates.map((date) => date.scheduled_date)).size === dates.length) {
    return {
      column: 18,
      longest: 31,
      titleOf: (date) => formatDay(date.scheduled_date, { year: 'numeric', month: 'long' }),
      headingOf: (date) => String(Number(date.scheduled_date.slice(-2))),
    };
  }
  return {
    column: 34,
    longest: 24,
    titleOf: (date) => formatDay(date.scheduled_date),
    headingOf: (date) => formatInZone(date.scheduled_at, timezone, { timeStyle: 'short' }),
  };
}

export function bandsOf(dates: DueDate[], { longest, titleOf }: Scale): Band[] {
  const bands: Band[] = [];
  for (const date of dates) {
    const title = titleOf(date);
    const last = bands.at(-1);
    if (last?.title === title && last.dates.length < longest) last.dates.push(date);
    else bands.push({ title, dates: [date] });
  }
  return bands;
}
