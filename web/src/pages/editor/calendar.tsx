import { useAll } from '../../api/query';
import { SelectField } from '../../forms/inputs';
import { CalendarNotice } from '../../parts/calendar-notice';
import { holidayRules } from '../../parts/terms';
import { optionsOf, plainOptions } from '../../ui/choice';
import { common } from '../../ui/text';
import type { ScheduleProps } from './crons';
import { withCalendar } from './presets';
import { t } from './text';

export function CalendarFields({ schedule, onChange }: ScheduleProps) {
  const calendars = useAll('/calendars', {}, { every: 0 }).data;
  const names = calendars?.map(({ name }) => name) ?? [];
  return (
    <>
      <SelectField
        name="schedule.calendar"
        label={common.calendar}
        hint={calendars?.length === 0 ? t.noCalendars : undefined}
        value={schedule.calendar}
        options={[['', t.none], ...plainOptions(names)]}
        onChange={(name) => onChange(withCalendar(schedule, name || undefined))}
      />
      {schedule.calendar && (
        <SelectField
          name="schedule.on_holiday"
          label={t.onHoliday}
          value={schedule.on_holiday}
          options={optionsOf(holidayRules)}
          onChange={(rule) => onChange({ ...schedule, on_holiday: rule })}
        />
      )}
      <CalendarNotice calendar={calendars?.find(({ name }) => name === schedule.calendar)} />
    </>
  );
}
