import { useContext } from 'preact/hooks';
import type { Query } from '../../api/query';
import type { JobDefinition, Schedule } from '../../api/types';
import { within, type Binding } from '../../forms/draft';
import { Refusal } from '../../forms/form';
import { Checkbox, ListField, TextField, TimeField } from '../../forms/inputs';
import { Cell, RowsField } from '../../forms/rows';
import { useSettled } from '../../lib/hooks';
import { FireList, ScheduleWords, useNextFires, type Fires } from '../../parts/schedule';
import { Card, Fold } from '../../ui/card';
import { Segments } from '../../ui/choice';
import { common } from '../../ui/text';
import { CalendarFields } from './calendar';
import { CronFields, Presets } from './crons';
import { useKind } from './kinds';
import type { JobDraft } from './task';
import { t } from './text';

interface Exclusion {
  dates?: string[];
  windows?: { from: string; to: string }[];
}

const ZONES = ['UTC', ...Intl.supportedValuesOf('timeZone')];
const HOUR_MS = 3_600_000;

const blanks = () => ({
  manual: undefined,
  cron: { cron: '0 9 * * *', timezone: Intl.DateTimeFormat().resolvedOptions().timeZone },
  every: { every: '5m' },
  delay: { delay: '5m' },
  at: { at: new Date(Math.ceil(Date.now() / HOUR_MS) * HOUR_MS).toISOString() },
});
type Kind = keyof ReturnType<typeof blanks>;
const KINDS = Object.keys(blanks()) as Kind[];

function Limits({ bind }: JobDraft) {
  const exclude = within(bind('schedule.exclude') as Binding<Exclusion>);
  return (
    <Fold title={t.limits} summary={t.limitsSummary}>
      <div class="fields">
        <TimeField {...bind('schedule.start')} label={t.start} hint={t.localTime} />
        <TimeField {...bind('schedule.end')} label={t.end} hint={t.localTime} />
        <TextField {...bind('schedule.jitter')} label={t.jitter} placeholder={t.none} />
      </div>
      <ListField {...exclude('dates')} label={t.excludedDates} placeholder="2027-12-25" mono />
      <RowsField
        {...exclude('windows')}
        label={t.excludedWindows}
        blank={{ from: '22:00', to: '06:00' }}
      >
        {(span, change) => [
          <Cell
            label={common.from}
            value={span.from}
            onChange={(from) => change({ ...span, from })}
          />,
          <Cell label={common.to} value={span.to} onChange={(to) => change({ ...span, to })} />,
        ]}
      </RowsField>
    </Fold>
  );
}

function Preview({ job, fires: { data, error } }: { job: JobDefinition; fires: Query<Fires> }) {
  return (
    <div class="preview stack" role="group" aria-label={t.preview}>
      <p class={error ? 'muted wrap' : 'name'} aria-live="polite">
        {error ? error.message : <ScheduleWords job={job} />}
      </p>
      {data && <FireList {...data} />}
    </div>
  );
}

function Timing({ draft, kind }: { draft: JobDraft; kind: Exclude<Kind, 'manual'> }) {
  const { bind, value } = draft;
  const fires = useNextFires(useSettled(value.schedule));
  const whole = { schedule: value.schedule ?? {}, onChange: bind('schedule').onChange };
  return (
    <Refusal.Provider value={useContext(Refusal) ?? fires.error}>
      {kind === 'cron' && <Presets {...whole} />}
      <div class="halves">
        <div class="stack">
          {kind === 'cron' && <CronFields {...whole} />}
          {(kind === 'every' || kind === 'delay') && (
            <TextField
              {...bind(`schedule.${kind}`)}
              label={t.interval}
              hint={t.durationHint}
              required
              mono
            />
          )}
          {kind === 'at' && (
            <TimeField {...bind('schedule.at')} label={common.time} hint={t.localTime} required />
          )}
          {(kind !== 'at' || whole.schedule.calendar) && (
            <TextField
              {...bind('schedule.timezone')}
              label={t.timezone}
              placeholder="UTC"
              suggestions={ZONES}
            />
          )}
          <CalendarFields {...whole} />
        </div>
        <Preview job={value} fires={fires} />
      </div>
      {kind !== 'at' && <Limits {...draft} />}
    </Refusal.Provider>
  );
}

export function ScheduleCard(draft: JobDraft) {
  const { value, onChange } = draft.bind('schedule');
  const [kind, setKind] = useKind<Kind, Schedule | undefined>(blanks(), value, onChange);
  const options = KINDS.map((each) => [each, t[each]] as const);
  const kinds = (
    <Segments label={t.scheduleKind} value={kind} options={options} onChange={setKind} />
  );
  return (
    <Card title={common.schedule} actions={kinds}>
      {kind === 'manual' ? (
        <p class="muted">{t.manualText}</p>
      ) : (
        <Timing key={kind} draft={draft} kind={kind} />
      )}
      <Checkbox {...draft.bind('paused')} label={t.startPaused} />
    </Card>
  );
}
