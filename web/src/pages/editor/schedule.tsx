import { useContext } from 'preact/hooks';
import type { Query } from '../../api/query';
import type { Schedule } from '../../api/types';
import { within, type Binding } from '../../forms/draft';
import { Refusal } from '../../forms/form';
import { Checkbox, ListField, TextField, TimeField } from '../../forms/inputs';
import { Cell, RowsField } from '../../forms/rows';
import { FireList, ScheduleWords, type Fires } from '../../parts/schedule';
import { Card, Fold } from '../../ui/card';
import { Segments } from '../../ui/choice';
import { common } from '../../ui/text';
import { useKind } from './kinds';
import type { JobDraft } from './task';
import { t } from './text';

interface Exclusion {
  dates?: string[];
  windows?: { from: string; to: string }[];
}

const ZONES = ['UTC', ...Intl.supportedValuesOf('timeZone')];
const BLANKS = {
  manual: undefined,
  cron: { cron: '0 9 * * *', timezone: Intl.DateTimeFormat().resolvedOptions().timeZone },
  every: { every: '5m' },
  delay: { delay: '5m' },
  at: {},
};
type Kind = keyof typeof BLANKS;
const KINDS = Object.keys(BLANKS) as Kind[];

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

export function ScheduleCard({ draft, fires }: { draft: JobDraft; fires: Query<Fires> }) {
  const { bind } = draft;
  const schedule = bind('schedule');
  const [kind, setKind] = useKind<Kind, Schedule | undefined>(
    BLANKS,
    schedule.value,
    schedule.onChange,
  );
  const kinds = (
    <Segments
      label={t.scheduleKind}
      value={kind}
      options={KINDS.map((each) => [each, t[each]])}
      onChange={setKind}
    />
  );
  const refusal = useContext(Refusal) ?? fires.error;
  if (kind === 'manual') {
    return (
      <Card title={common.schedule} actions={kinds}>
        <p class="muted">{t.manualText}</p>
      </Card>
    );
  }
  return (
    <Card title={common.schedule} actions={kinds}>
      <Refusal.Provider key={kind} value={refusal}>
        <div class="fields">
          {kind === 'cron' && (
            <TextField
              {...bind('schedule.cron')}
              label={t.expression}
              hint={t.expressionHint}
              required
              mono
            />
          )}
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
          <TextField
            {...bind('schedule.timezone')}
            label={t.timezone}
            placeholder="UTC"
            suggestions={ZONES}
          />
        </div>
        {kind !== 'at' && <Limits {...draft} />}
      </Refusal.Provider>
    </Card>
  );
}

export function SchedulePreview({ draft, fires }: { draft: JobDraft; fires: Query<Fires> }) {
  const { data, error } = fires;
  return (
    <Card title={t.preview} actions={data && <span class="tag">{data.timezone}</span>}>
      {error ? (
        <p class="muted wrap">{error.message}</p>
      ) : (
        <p class="name" aria-live="polite">
          <ScheduleWords job={draft.value} />
        </p>
      )}
      {data && <FireList {...data} />}
      <Checkbox {...draft.bind('paused')} label={t.startPaused} />
    </Card>
  );
}
