import { language, messages } from './i18n';

const units = messages({
  day: ['d', '天'],
  hour: ['h', '小时'],
  minute: ['m', '分'],
  second: ['s', '秒'],
  millisecond: ['ms', '毫秒'],
  perMinute: ['/min', '/分'],
  perSecond: ['/s', '/秒'],
});

const SPANS = [
  ['day', 86_400_000],
  ['hour', 3_600_000],
  ['minute', 60_000],
  ['second', 1000],
] as const;

/** Intl objects are slow to make, so each is made once for each language and set of options. */
function cached<Options, Format>(make: new (locale: string, options: Options) => Format) {
  const made = new Map<string, Format>();
  return (options: Options): Format => {
    const key = language.value + JSON.stringify(options);
    const format = made.get(key) ?? new make(language.value, options);
    made.set(key, format);
    return format;
  };
}
const numbers = cached<Intl.NumberFormatOptions, Intl.NumberFormat>(Intl.NumberFormat);
const dates = cached<Intl.DateTimeFormatOptions, Intl.DateTimeFormat>(Intl.DateTimeFormat);
const relatives = cached<Intl.RelativeTimeFormatOptions, Intl.RelativeTimeFormat>(
  Intl.RelativeTimeFormat,
);

export const formatCount = (count: number) => numbers({ maximumFractionDigits: 1 }).format(count);
export const formatCompact = (count: number) => numbers({ notation: 'compact' }).format(count);
export const formatPercent = (fraction: number) =>
  numbers({ style: 'percent', maximumFractionDigits: 1 }).format(fraction);

/** With one decimal always, so that a column of them lines up. */
export const formatShare = (fraction: number) =>
  numbers({ style: 'percent', minimumFractionDigits: 1 }).format(fraction);

export function formatBytes(bytes: number): string {
  if (bytes < 1000) return `${bytes} B`;
  if (bytes < 1e6) return `${formatCount(bytes / 1e3)} kB`;
  return bytes < 1e9 ? `${formatCount(bytes / 1e6)} MB` : `${formatCount(bytes / 1e9)} GB`;
}

export const MEBIBYTE = 2 ** 20;

/** In binary units, as a job's memory limit is written. */
export function formatMemory(bytes: number): string {
  const mebibytes = bytes / MEBIBYTE;
  return mebibytes < 1024
    ? `${formatCount(mebibytes)} MiB`
    : `${formatCount(mebibytes / 1024)} GiB`;
}

/** By the minute when it is slow, so that it is not rounded to nothing. */
export const formatRate = (perSecond: number) =>
  perSecond < 1
    ? `${formatCount(perSecond * 60)}${units.perMinute}`
    : `${formatCount(perSecond)}${units.perSecond}`;

/** The two largest units, such as "1h 30m". */
export function formatDuration(ms: number): string {
  if (ms < 1000) return `${Math.max(0, Math.round(ms))} ${units.millisecond}`;
  if (ms < 60_000) return `${formatCount(ms / 1000)} ${units.second}`;
  const first = SPANS.findIndex(([, size]) => ms >= size);
  return SPANS.slice(first, first + 2)
    .map(([unit, size], index) => {
      const whole = index === 0 ? ms : ms % (SPANS[first]?.[1] ?? 1);
      return [Math.floor(whole / size), units[unit]] as const;
    })
    .filter(([count]) => count > 0)
    .map(([count, unit]) => `${count}${unit}`)
    .join(' ');
}

/** The milliseconds in one of the API's durations, such as "1m30s250ms". */
export function parseDuration(text: string): number {
  let total = 0;
  for (const [, count, suffix] of text.matchAll(/([\d.]+)(ms|[dhms])/g)) {
    const span = SPANS.find(([unit]) => unit[0] === suffix);
    total += Number(count) * (span?.[1] ?? 1);
  }
  return total;
}

/** "5 min. ago" for a negative offset, "in 5 min." for a positive one. */
export function formatRelative(offsetMs: number): string {
  const [unit, size] = SPANS.find(([, each]) => Math.abs(offsetMs) >= each) ?? SPANS[3];
  const count = Math.round(offsetMs / size);
  return relatives({ style: 'narrow', numeric: count === 0 ? 'auto' : 'always' }).format(
    count,
    unit,
  );
}

export const formatDate = (time: string | number, options: Intl.DateTimeFormatOptions) =>
  dates({ hourCycle: 'h23', ...options }).format(new Date(time));

export const formatTime = (time: string | number) =>
  formatDate(time, { dateStyle: 'medium', timeStyle: 'medium' });

export const formatClock = (time: string | number) => formatDate(time, { timeStyle: 'medium' });

/** A date such as "2027-03-01", which is the same in every zone. */
export const formatDay = (
  date: string,
  options: Intl.DateTimeFormatOptions = { dateStyle: 'medium' },
) => formatDate(date, { ...options, timeZone: 'UTC' });

/** The browser may not know a zone that the scheduler does. */
export function formatInZone(time: string, timeZone: string, options: Intl.DateTimeFormatOptions) {
  try {
    return formatDate(time, { ...options, timeZone });
  } catch {
    return time;
  }
}

/** An RFC 3339 time as the value of a datetime-local input, and back. */
export function toLocalInput(time: string): string {
  const date = new Date(time);
  if (Number.isNaN(date.getTime())) return '';
  return new Date(date.getTime() - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 19);
}

export const fromLocalInput = (text: string) => new Date(text).toISOString();
