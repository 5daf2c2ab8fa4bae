import { CalendarDays, Pencil, Plus } from 'lucide-preact';
import { remove } from '../../api/client';
import { usePaged } from '../../api/query';
import { can } from '../../api/session';
import type { Calendar } from '../../api/types';
import { formatCount, formatDay } from '../../lib/format';
import { Collection } from '../../parts/collection';
import { calendarEditorHref, calendarHref } from '../../parts/links';
import { Status } from '../../parts/status';
import { Button } from '../../ui/button';
import { Page } from '../../ui/page';
import { Empty } from '../../ui/states';
import type { Column } from '../../ui/table';
import { common } from '../../ui/text';
import { Dash } from '../../ui/time';
import { weekdayNames } from './days';
import { t } from './text';

const columns = (): Column<Calendar>[] => [
  {
    title: t.coversUntil,
    cell: ({ status }) => (
      <span class="inline">
        {status.covers_until ? formatDay(status.covers_until) : <Dash />}
        {status.running_out && <Status pill state="running_out" />}
      </span>
    ),
  },
  { title: t.weekdays, class: 'minor muted', cell: weekdayNames },
  { title: t.holidays, class: 'minor end', cell: ({ holidays }) => formatCount(holidays.length) },
  { title: t.workdays, class: 'minor end', cell: ({ workdays }) => formatCount(workdays.length) },
  { title: common.jobs, class: 'minor end', cell: ({ status }) => formatCount(status.jobs) },
  {
    title: common.description,
    class: 'minor fill',
    cell: ({ description }) => <span class="muted clip">{description}</span>,
  },
];

export function CalendarsPage() {
  const manages = can('administrator');
  const create = manages && (
    <Button kind="primary" icon={Plus} href={calendarEditorHref()}>
      {t.newCalendar}
    </Button>
  );
  return (
    <Page title={common.calendars} subtitle={t.subtitle} actions={create}>
      <Collection
        list={usePaged('/calendars', {}, { every: 5 })}
        columns={columns()}
        link={({ name }) => calendarHref(name)}
        more={({ name }) =>
          manages && (
            <Button
              kind="plain"
              icon={Pencil}
              label={t.editCalendar(name)}
              href={calendarEditorHref(name)}
            />
          )
        }
        remove={manages && { run: (name) => remove('/calendars/{name}', { name }) }}
        empty={
          <Empty icon={CalendarDays} title={t.none}>
            {t.noneText}
          </Empty>
        }
      />
    </Page>
  );
}
