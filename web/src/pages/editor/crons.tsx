import { Plus, X } from 'lucide-preact';
import type { Schedule } from '../../api/types';
import { FieldGroup } from '../../forms/field';
import { TextField } from '../../forms/inputs';
import { cronsOf } from '../../parts/schedule';
import { Button } from '../../ui/button';
import { common } from '../../ui/text';
import { presetOf, PRESETS, timeOfDay, withPreset } from './presets';
import { t } from './text';

const MOST_CRONS = 16;

export interface ScheduleProps {
  schedule: Schedule;
  onChange: (schedule: Schedule) => void;
}

export function CronFields({ schedule, onChange }: ScheduleProps) {
  const crons = cronsOf(schedule);
  const several = crons.length > 1;
  const set = (next: string[]) => onChange({ ...schedule, cron: next.length > 1 ? next : next[0] });
  return (
    <div class="stack tight">
      {crons.map((cron, index) => {
        const label = index === 0 ? t.expression : `${t.expression} ${index + 1}`;
        return (
          <div class="removable">
            <TextField
              name={several ? `schedule.cron[${index}]` : 'schedule.cron'}
              label={label}
              hint={index === crons.length - 1 ? t.expressionHint : undefined}
              value={cron}
              onChange={(typed = '') => set(crons.with(index, typed))}
              required
              mono
            />
            {several && (
              <Button
                kind="plain"
                icon={X}
                label={`${common.remove} ${label}`}
                onClick={() => set(crons.toSpliced(index, 1))}
              />
            )}
          </div>
        );
      })}
      {crons.length < MOST_CRONS && (
        <div>
          <Button icon={Plus} onClick={() => set([...crons, ''])}>
            {t.addExpression}
          </Button>
        </div>
      )}
    </div>
  );
}

/** Writes the expression, for those who would rather not. */
export function Presets({ schedule, onChange }: ScheduleProps) {
  const chosen = presetOf(schedule);
  return (
    <div class="row presets">
      <FieldGroup
        name="preset"
        label={t.presets}
        hint={schedule.calendar ? undefined : t.presetsHint}
      >
        <div class="row">
          {PRESETS.map((preset) => (
            <Button
              pressed={preset === chosen}
              onClick={() => onChange(withPreset(schedule, preset))}
            >
              {t[preset]}
            </Button>
          ))}
        </div>
      </FieldGroup>
      {chosen && (
        <TextField
          name="time_of_day"
          type="time"
          label={t.timeOfDay}
          value={timeOfDay(schedule)}
          onChange={(time) => onChange(withPreset(schedule, chosen, time))}
        />
      )}
    </div>
  );
}
