import { can } from '../api/session';
import type { Calendar } from '../api/types';
import { formatDay } from '../lib/format';
import { Button } from '../ui/button';
import { Notice } from '../ui/notice';
import { calendarEditorHref } from './links';
import { t } from './text';

/** Warns of a calendar that is running out of dates. */
export function CalendarNotice({ calendar }: { calendar?: Calendar }) {
  if (!calendar?.status.running_out) return null;
  const { name, status } = calendar;
  const add = can('administrator') && <Button href={calendarEditorHref(name)}>{t.addDates}</Button>;
  return (
    <Notice tone="warn" title={t.runningOut(name)} action={add}>
      {status.covers_until && <p>{t.coversUntil(formatDay(status.covers_until))}</p>}
    </Notice>
  );
}
