import { Pencil, Trash2 } from 'lucide-preact';
import { remove } from '../../api/client';
import { useQuery } from '../../api/query';
import { can } from '../../api/session';
import { formatDay } from '../../lib/format';
import { href, navigate } from '../../lib/router';
import { CalendarNotice } from '../../parts/calendar-notice';
import { calendarEditorHref } from '../../parts/links';
import { Button } from '../../ui/button';
import { confirmDelete } from '../../ui/dialog';
import { Page } from '../../ui/page';
import { Stat } from '../../ui/stat';
import { Loaded } from '../../ui/states';
import { common } from '../../ui/text';
import { Dash } from '../../ui/time';
import { weekdayNames } from './days';
import { t } from './text';
import { Year } from './year';

function Actions({ name }: { name: string }) {
  const deleteCalendar = () =>
    remove('/calendars/{name}', { name }).then(() => navigate('/calendars'));
  return (
    <>
      <Button icon={Trash2} onClick={() => confirmDelete(name, deleteCalendar)}>
        {common.delete}
      </Button>
      <Button icon={Pencil} href={calendarEditorHref(name)}>
        {common.edit}
      </Button>
    </>
  );
}

export function CalendarPage({ id: name }: { id: string }) {
  return (
    <Loaded page query={useQuery('/calendars/{name}', { name }, { every: 5 })}>
      {(calendar) => {
        const { jobs, covers_until: end, running_out: runningOut } = calendar.status;
        return (
          <Page
            title={calendar.name}
            subtitle={[calendar.description, weekdayNames(calendar)].filter(Boolean).join(' · ')}
            back={{ href: href('/calendars'), label: common.calendars }}
            actions={can('administrator') && <Actions name={name} />}
          >
            <CalendarNotice calendar={calendar} />
            <div class="stats">
              <Stat label={t.holidays} value={calendar.holidays.length} />
              <Stat label={t.workdays} value={calendar.workdays.length} />
              <Stat
                label={t.coversUntil}
                value={end ? formatDay(end) : <Dash />}
                tone={runningOut && 'warn'}
              />
              <Stat label={common.jobs} value={jobs} />
            </div>
            <Year days={calendar} />
          </Page>
        );
      }}
    </Loaded>
  );
}
