import { useRef, useState } from 'preact/hooks';
import { post, put } from '../../api/client';
import { useQuery } from '../../api/query';
import { can } from '../../api/session';
import type { Calendar } from '../../api/types';
import { useDraft } from '../../forms/draft';
import { Form } from '../../forms/form';
import { CheckList, LinesField, TextField } from '../../forms/inputs';
import { useLeaveWarning } from '../../forms/leave-warning';
import { href, navigate } from '../../lib/router';
import { calendarHref } from '../../parts/links';
import { Card } from '../../ui/card';
import { Notice } from '../../ui/notice';
import { Page } from '../../ui/page';
import { Loaded } from '../../ui/states';
import { common } from '../../ui/text';
import { toast } from '../../ui/toast';
import { toggled, weekdayName, WEEKDAYS, withDates, type Dates, type Days } from './days';
import { ImportField } from './import';
import { t } from './text';
import { Year } from './year';

/** A list that is typed away is left out. */
type Input = Pick<Calendar, 'name' | 'weekdays'> & Partial<Calendar>;

const BLANK: Input = { name: '', weekdays: WEEKDAYS.slice(0, 5) };

function Editor({ calendar }: { calendar?: Calendar }) {
  const [initial] = useState<Input>(calendar ?? BLANK);
  const { value, bind, set } = useDraft(initial);
  const { weekdays, holidays = [], workdays = [] } = value;
  const days: Days = { weekdays, holidays, workdays };
  // The lists keep text as it was typed, so they start afresh when something else changes them.
  const [generation, setGeneration] = useState(0);
  // The form may have changed while a file was being read.
  const latest = useRef({ value, days });
  latest.current = { value, days };

  useLeaveWarning(value !== initial);

  function setDates(dates: Dates) {
    set({ ...latest.current.value, ...dates });
    setGeneration((count) => count + 1);
  }

  async function save() {
    const { name } = calendar
      ? await put('/calendars/{name}', { name: calendar.name }, value, {
          revision: initial.status?.digest,
        })
      : await post('/calendars', {}, value);
    toast(common.saved);
    navigate(`/calendars/${name}`);
  }

  const list = { rows: 6, mono: true };
  return (
    <div class="editor">
      <Form
        action={calendar ? common.save : common.create}
        onSubmit={save}
        onCancel={() => navigate(calendar ? `/calendars/${calendar.name}` : '/calendars')}
      >
        <Card>
          <div class="fields">
            {!calendar && <TextField {...bind('name')} label={common.name} required />}
            <TextField {...bind('description')} label={common.description} />
          </div>
          <CheckList
            {...bind('weekdays')}
            label={t.weekdays}
            options={WEEKDAYS.map((day, index) => [day, weekdayName(index)])}
          />
        </Card>
        <Card title={t.dates}>
          <ImportField onRead={(dates) => setDates(withDates(latest.current.days, dates))} />
          <div class="halves" key={generation}>
            <LinesField
              {...bind('holidays')}
              {...list}
              label={t.holidays}
              hint={t.holidaysHint}
              placeholder="2027-10-01"
            />
            <LinesField
              {...bind('workdays')}
              {...list}
              label={t.workdays}
              hint={t.workdaysHint}
              placeholder="2027-10-09"
            />
          </div>
        </Card>
        <Year days={days} onToggle={(date) => setDates(toggled(days, date))} />
        {calendar && calendar.status.jobs > 0 && (
          <Notice tone="quiet">{t.reschedules(calendar.status.jobs)}</Notice>
        )}
      </Form>
    </div>
  );
}

/** Edits a calendar, or without a name creates one. */
export function EditCalendarPage({ id: name }: { id: string }) {
  const query = useQuery('/calendars/{name}', name ? { name } : null, { every: 0 });
  const back = name
    ? { href: calendarHref(name), label: name }
    : { href: href('/calendars'), label: common.calendars };
  const editor = name ? (
    <Loaded query={query}>{(calendar) => <Editor calendar={calendar} />}</Loaded>
  ) : (
    <Editor />
  );
  return (
    <Page title={name ? t.editCalendar(name) : t.newCalendar} back={back}>
      {can('administrator') ? editor : <Notice tone="warn">{t.notAllowed}</Notice>}
    </Page>
  );
}
